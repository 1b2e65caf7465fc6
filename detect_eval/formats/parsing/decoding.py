"""From a file's bytes to its text: gzip, and encodings."""

import codecs
import io
import re

from detect_eval.data.capacity import EXPANSION
from detect_eval.errors import InputError

TELLING_BYTES = 4096
# UTF-32 comes first, as its mark starts like that of UTF-16.
_BYTE_ORDER_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    ((codecs.BOM_UTF8,), "utf-8-sig"),
)
_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")
# Up to the first, a file may repeat itself as much as it likes.
_HARMLESS_BYTES, _BYTES_AT_A_TIME = 32 << 20, 1 << 20


def unzipped(data: bytes, name: str) -> bytes:
    import gzip
    import zlib

    packed, unpacked, most = io.BytesIO(data), io.BytesIO(), EXPANSION.most
    try:
        with gzip.GzipFile(fileobj=packed) as file:
            while unpacked.write(file.read(_BYTES_AT_A_TIME)):
                if unpacked.tell() > max(_HARMLESS_BYTES, most * packed.tell()):
                    raise EXPANSION.refusal(f"{name} is a gzip file that expands too far")
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file ({error}). Compress or copy it again.") from None
    return unpacked.getvalue()


def decoded(data: bytes, name: str) -> str:
    encodings = likely_encodings(data[:TELLING_BYTES], name)
    for encoding in encodings:
        try:
            return data.decode(encoding)
        except (UnicodeError, LookupError) as error:
            line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
    raise InputError(f"{name}, line {line}: the text is not {encoding.upper()}. Save the file as UTF-8.")


def likely_encodings(start: bytes, name: str) -> list[str]:
    """From the file's first bytes. A binary file is refused."""
    for marks, encoding in _BYTE_ORDER_MARKS:
        if start.startswith(marks):
            return [encoding]
    if start[:4].count(0) == 2 and start[0] != start[1]:
        return ["utf-16-le" if start[0] else "utf-16-be"]
    if b"\0" in start:
        cure = "Unpack it first" if start.startswith(b"PK") else "Give a file of labels or predictions"
        raise InputError(f"{name} is a binary file, not text. {cure}.")
    # dlib declares ISO-8859-1 whatever bytes it writes, and text that decodes as UTF-8 is hardly ever else.
    declared = _DECLARED_ENCODING.match(start)
    return ["utf-8", *([declared[1].decode()] if declared else [])]
