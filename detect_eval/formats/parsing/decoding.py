"""From a file's bytes to its text: gzip, and encodings."""

import codecs
import io
import re

from detect_eval.data.capacity import EXPANSION
from detect_eval.errors import InputError, option, quote

TELLING_BYTES = 4096
# UTF-32 comes first, as its mark starts like that of UTF-16.
_BYTE_ORDER_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    ((codecs.BOM_UTF8,), "utf-8-sig"),
)
# The starts of Excel's old workbooks, and what the zip files of its new ones and of LibreOffice's hold.
_WORKBOOK = re.compile(rb"\xd0\xcf\x11\xe0|PK.*(?:xl/|opendocument\.spreadsheet)", re.DOTALL)
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers")
_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")
_BEFORE_THE_TEXT = b" \t\r\n\0\xef\xbb\xbf\xfe\xff"
_BYTES_AT_A_TIME = 1 << 20
# Up to these, the files of an input may repeat themselves as much as they like.
_HARMLESS_BYTES, _HARMLESS_ROWS = 32 << 20, 500_000
# A row takes time and memory however short it is.
_BYTES_A_ROW = 100


def unzipped(data: bytes, name: str) -> bytes:
    import gzip
    import zlib

    packed, unpacked, most, opener, rows = io.BytesIO(data), io.BytesIO(), EXPANSION.most, b"", 0
    try:
        with gzip.GzipFile(fileobj=packed) as file:
            while piece := file.read(_BYTES_AT_A_TIME):
                opener = opener or piece[:TELLING_BYTES].lstrip(_BEFORE_THE_TEXT)[:1]
                unpacked.write(piece)
                rows += _rows_in(piece, opener)
                is_dense = unpacked.tell() + _BYTES_A_ROW * rows > most * packed.tell()
                size = max(unpacked.tell(), rows * _HARMLESS_BYTES // _HARMLESS_ROWS)
                if is_dense and EXPANSION.tallied(size, name) > _HARMLESS_BYTES:
                    weighing = f"each row or record counts as {_BYTES_A_ROW} bytes more"
                    raise EXPANSION.refusal(f"{name} is a gzip file that expands too far ({weighing})")
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file ({error}). Compress or copy it again.") from None
    return unpacked.getvalue()


def _rows_in(piece: bytes, opener: bytes) -> int:
    """Or the objects and lists of JSON, or the elements of XML, whose lines say nothing."""
    if opener in (b"{", b"["):
        return piece.count(b"{") + piece.count(b"[")
    if opener == b"<":
        return piece.count(b"<") - piece.count(b"</")
    return piece.count(b"\n") or piece.count(b"\r")


def check_encoding(encoding: str, where: str) -> None:
    try:
        b" ".decode(encoding, "replace")
    except (LookupError, ValueError, TypeError):
        raise InputError(
            f"{where} is {quote(encoding)}, which is no known encoding. Name one such as utf-8, cp1252 or gbk."
        ) from None


def encoding_of(start: bytes, name: str, given: str | None) -> str:
    """What the file's first bytes state, else the given one, else UTF-8. A binary file is refused."""
    encoding = next((own for marks, own in _BYTE_ORDER_MARKS if start.startswith(marks)), given or "utf-8")
    if declared := _DECLARED_ENCODING.match(start):
        # .NET declares UTF-16 whatever it writes, and this declaration has one byte a letter.
        encoding = "utf-8" if declared[1].lower().startswith(b"utf") else declared[1].decode()
        check_encoding(encoding, f"{name}: the declared encoding")
    if "\0" in start.decode(encoding, "replace"):
        if _WORKBOOK.match(start) or name.lower().endswith(WORKBOOK_SUFFIXES):
            raise InputError(f"{name} is a workbook. Open it in a spreadsheet, and save it as CSV.")
        as_utf_16 = option("encoding", "utf-16-le")
        cure = f"Give a file of labels or predictions, or for UTF-16 without a byte-order mark, {as_utf_16}"
        raise InputError(f"{name} is a binary file, not text. {'Unpack it first' if start[:2] == b'PK' else cure}.")
    return encoding


def decoded(data: bytes, name: str, encoding: str, *, takes_option: bool) -> str:
    try:
        return data.decode(encoding)
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        cure = "Save the file as UTF-8"
        if takes_option and not _DECLARED_ENCODING.match(data):
            cure += f", or name its encoding, such as {option('encoding', 'cp1252')} for Excel on a Western Windows"
        raise InputError(f"{name}, line {line}: the text is not {encoding.upper()}. {cure}.") from None
