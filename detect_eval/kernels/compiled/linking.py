"""Puts an ELF object file for x86-64 into memory. Loading LLVM for that would add 40 MB and a tenth to a usual run."""

import ctypes
import mmap
import struct
from functools import cache
from typing import NamedTuple

_SECTION, _SYMBOL, _RELOCATION = map(struct.Struct, ("<4xIQ8xQQIIQ8x", "<I2xHQ8x", "<QIIq"))
_SECTIONS = struct.Struct("<40xQ12xH")  # where their headers start, and how many there are
_SYMBOL_TABLE, _RELOCATIONS, _ZEROS = 2, 4, 8  # kinds of section
_WRITTEN, _LOADED = 1, 2  # their flags
_UNDEFINED = 0
_ABSOLUTE_ADDRESS = 1  # R_X86_64_64, the only relocation of the large code model


class _Section(NamedTuple):
    kind: int
    flags: int
    offset: int
    size: int
    link: int
    applies_to: int
    alignment: int

    def within(self, code: bytes) -> bytes:
        return bytes(self.size) if self.kind == _ZEROS else code[self.offset : self.offset + self.size]


def linked(code: bytes) -> dict[str, int]:
    """The address of each symbol. The memory is never freed, and never both writable and executable."""
    first, count = _SECTIONS.unpack_from(code)
    sections = [_Section(*fields) for fields in _SECTION.iter_unpack(code[first : first + count * _SECTION.size])]
    image, starts = bytearray(), {}
    for index, section in enumerate(sections):
        if section.flags & _WRITTEN:
            raise ValueError("the code has variables")
        if section.flags & _LOADED:
            image += bytes(-len(image) % max(section.alignment, 1))
            starts[index] = len(image)
            image += section.within(code)

    base = _new_pages(len(image))
    (table,) = (section for section in sections if section.kind == _SYMBOL_TABLE)
    text, names, addresses = sections[table.link].within(code), [], []
    for start, owner, value in _SYMBOL.iter_unpack(table.within(code)):
        names.append(name := text[start : text.index(0, start)].decode())
        is_foreign = name and owner == _UNDEFINED  # LLVM turns some loops into memset or memcpy
        addresses.append(_address_in_libc(name) if is_foreign else base + starts.get(owner, 0) + value)
    for section in sections:
        if section.kind == _RELOCATIONS:
            for place, kind, symbol, addend in _RELOCATION.iter_unpack(section.within(code)):
                if kind != _ABSOLUTE_ADDRESS:
                    raise ValueError(f"the code has a relocation of type {kind}")
                struct.pack_into("<Q", image, starts[section.applies_to] + place, addresses[symbol] + addend)

    ctypes.memmove(base, bytes(image), len(image))
    if _libc().mprotect(ctypes.c_void_p(base), ctypes.c_size_t(len(image)), mmap.PROT_READ | mmap.PROT_EXEC):
        raise OSError(ctypes.get_errno(), "memory cannot be made executable")
    return dict(zip(names, addresses, strict=True))


@cache
def _libc() -> ctypes.CDLL:
    library = ctypes.CDLL(None, use_errno=True)
    library.mmap.restype = ctypes.c_ssize_t
    return library


def _address_in_libc(name: str) -> int:
    return ctypes.c_size_t.from_buffer(_libc()[name]).value


def _new_pages(size: int) -> int:
    access, kind = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
    address: int = _libc().mmap(None, ctypes.c_size_t(size), access, kind, -1, ctypes.c_long(0))
    if address == -1:
        raise MemoryError
    return address
