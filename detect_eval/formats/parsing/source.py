"""A file as bytes, text, rows, JSON or XML. Syntax errors are dealt with here, for every reader."""

import gc
import os
import re
import sys
from bisect import bisect
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from itertools import islice
from json import JSONDecodeError, JSONDecoder, detect_encoding
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from detect_eval.data.capacity import NESTING
from detect_eval.data.paths import STANDARD_INPUT, split_suffix, stem
from detect_eval.data.refs import Ref
from detect_eval.data.values import as_name
from detect_eval.errors import InputError
from detect_eval.formats.parsing.cells import COMMENT_MARKS
from detect_eval.formats.parsing.decoding import TELLING_BYTES, decoded, encoding_of, unzipped
from detect_eval.formats.parsing.folders import FOR_READING, Listing, prefix_of

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

    from detect_eval.formats.parsing.lines import Lines

GZIP_MARK = b"\x1f\x8b"
# Joining files leaves byte-order marks between their lines, and DOS leaves a Ctrl-Z at the end.
_BLANK = re.compile(rf"(?:[\s\ufeff\x1a]+|(?:{'|'.join(COMMENT_MARKS)})[^\r\n]*)*")
_JSON_START = re.compile(r"""\{\s*(?:["'}/]|\w+\s*:|\Z)|\[\s*(?:["{\[\]]|\Z)|\[[-\w\s.,]*\]\s*\Z""")
_UNICODE_SUFFIXES = (".json", ".jsonl", ".ndjson", ".geojson", ".yaml", ".yml", ".toml", ".pbtxt")
_XML_START = re.compile(r"<[?!]|<[^>]*>\s*(?:<|\Z)")
_LINE_END = re.compile(r"\r\n?|\n")
_SMALL_FILE = 1 << 16
_LONG_TEXT, _STRETCHES, _LINES_A_STRETCH, _FIRST_LINES = 1 << 20, 40, 50, 300
_QUESTION_MARK = ord("?")
_JSON_DECODER = JSONDecoder()


@contextmanager
def paused_gc() -> Iterator[None]:
    """Parsed files hold no cycles, so searching their millions of new objects for some is wasted time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _starts_as_json(start: bytes) -> bool:
    return _JSON_START.match(start.replace(b"\0", b"").decode("latin-1").lstrip()) is not None


def _lines_from(text: str, start: int, count: int) -> int:
    """Where so many lines end."""
    ends = (end.end() for end in _LINE_END.finditer(text, start))
    return next(islice(ends, count - 1, None), len(text))


class Source:
    """Each view of the file is made at most once, so recognising a format costs no second parse."""

    piped: bytes | None = None
    _text: str | None = None
    _opener: str | None = None
    _is_whole = True

    def __init__(
        self, path: Path | str, folder: Path | None = None, *, piped: bytes | None = None, encoding: str | None = None
    ) -> None:
        """``folder`` is the one that the user gave, if the file was found in it."""
        self.name, self.folder, self.piped, self.encoding = str(path), folder, piped, encoding
        own, self.suffix = split_suffix(self.name.rpartition(os.sep)[2])
        self.stem = as_name(own)

    @staticmethod
    def at(given: "str | os.PathLike[str]", encoding: str | None = None) -> "Source":
        """The file, or for ``-`` standard input."""
        if given != "-":
            return Source(Path(given), encoding=encoding)
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("- stands for standard input, and nothing is piped into it. Give a file.")
        stream = getattr(sys.stdin, "buffer", None)
        if stream is None:
            return Source(Path(STANDARD_INPUT), piped=sys.stdin.read().encode())
        return Source(Path(STANDARD_INPUT), piped=stream.read(), encoding=encoding)

    @cached_property
    def path(self) -> Path:
        """Made only if it is asked for, as a folder has thousands of files."""
        return Path(self.name)

    @cached_property
    def listing(self) -> Listing:
        """Of the folder that was given, or else of the file's own."""
        return Listing(self.folder or self.path.parent)

    @property
    def subfolder(self) -> PurePosixPath:
        """Where the file lies within the folder that was given."""
        return PurePosixPath(*self.path.parent.relative_to(self.folder).parts) if self.folder else _subfolder("")

    @property
    def image_name(self) -> str:
        """The image that the file is named after: its path within the folder that was given, without the suffix."""
        return as_name(str(self.subfolder / self.stem)) if self.folder else self.stem

    def image_called(self, name: str | None) -> Ref:
        """Renaming the files leaves the name inside them behind, so the file's own is kept as a second one."""
        own = self.image_name
        name = as_name(name or own)
        return Ref(name, None if self.piped is not None or stem(name) == stem(own) else own)

    def read_bytes(self, *, is_text: bool = False) -> bytes:
        try:
            data = self._from_disk(is_text) if self.piped is None else self.piped
        except OSError as error:
            raise InputError(f"{self.name} cannot be read: {error.strerror}. Check the path.") from None
        return unzipped(data, self.name) if data.startswith(GZIP_MARK) else data

    @property
    def text(self) -> str:
        if self._text is None:
            data = self.read_bytes(is_text=True)
            # Without a mark, a declaration or a zero byte, nothing else can name the encoding.
            is_plain = self.encoding is None and data.isascii() and 0 not in data and _QUESTION_MARK not in data
            self._text = data.decode() if is_plain else self._decoded(data)
        return self._text

    @property
    def has_lines(self) -> bool:
        """Whether there are any ``lines``, which the first character nearly always tells."""
        text = self.text
        return text[:1].isalnum() or bool(text and not text.isspace() and self.lines)

    @property
    def first_character(self) -> str:
        if self._opener is None:
            start = self._skip_blank(0)
            self._opener = self.text[start : start + 1]
        return self._opener

    @property
    def is_json(self) -> bool:
        """A title or a name may start with a bracket too."""
        if self.first_character not in ("{", "["):
            return False
        return self.suffix in (".json", ".jsonl") or bool(_JSON_START.match(self.text, self._skip_blank(0)))

    @property
    def is_xml(self) -> bool:
        if self.first_character != "<":
            return False
        is_likely = self.suffix == ".xml" or _XML_START.match(self.text, self._skip_blank(0))
        return bool(is_likely or self.text[-200:].rstrip("\x1a \t\r\n").endswith(">"))

    @property
    def first_json(self) -> Any:
        """The first JSON value in the file, or None if it is no JSON."""
        return self.json_values[0][1] if self.is_json else None

    @property
    def first_record(self) -> Any:
        """The same, or its first item if it is a list."""
        first = self.first_json
        return first[0] if isinstance(first, list) and first else first

    @property
    def json(self) -> Any:
        """The file's only JSON value."""
        if not self.json_values:
            raise InputError(f"{self.name} is empty, where JSON is needed. Write the file again.")
        if len(self.json_values) > 1:
            where = f", line {self.line_at(self.json_values[1][0])}"
            raise InputError(f"{self.name}{where}: this format is a single JSON value. Put each in a file of its own.")
        return self.json_values[0][1]

    @cached_property
    def json_values(self) -> list[tuple[int, Any]]:
        """The JSON values that follow each other in the file, each with its offset in the text."""
        values = []
        start = self._skip_blank(0)
        while start < len(self.text):
            try:
                value, end = _JSON_DECODER.raw_decode(self.text, start)
            except JSONDecodeError as error:
                raise self._bad_json(start, error) from None
            except RecursionError:
                raise self.too_deep() from None
            except ValueError:
                problem = "the JSON has a number that is too long. Correct it."
                raise InputError(f"{self.name}, line {self.line_at(start)}: {problem}") from None
            values.append((start, value))
            start = self._skip_blank(end)
        self.check_nesting([value for _, value in values])
        return values

    @cached_property
    def xml(self) -> "Element":
        from detect_eval.formats.parsing.elements import children_of, parsed

        start = self._skip_blank(0)
        root = parsed(self.text[start:].rstrip("\x1a"), self.name, self.line_at(start))
        self.check_nesting([root], children_of)
        return root

    @cached_property
    def lines(self) -> "Lines":
        """Those that are neither blank nor comments, each with its number and its cells."""
        from detect_eval.formats.parsing.lines import Lines

        return Lines.of([self.text])

    @property
    def excerpt(self) -> "Source":
        """Enough to recognise rows by: of a long file, its first lines and some from all over."""
        return self._excerpt if len(self.text) > _LONG_TEXT and self._is_whole else self

    @cached_property
    def _excerpt(self) -> "Source":
        text, stretches, end = self.text, [], 0
        for place in range(0, len(text), len(text) // _STRETCHES + 1):
            # But for the first, a stretch begins within a line.
            start = _lines_from(text, max(place, end), 1) if place else 0
            end = _lines_from(text, start, _LINES_A_STRETCH if place else _FIRST_LINES)
            stretches.append(text[start:end])
        short = Source(self.name, self.folder, piped=self.piped, encoding=self.encoding)
        short._text, short._is_whole = "".join(stretches), False
        return short

    def line_at(self, offset: int) -> int:
        return len(_LINE_END.findall(self.text, 0, offset)) + 1

    def lines_at(self, offsets: list[int]) -> list[int]:
        ends = [0, *(found.end() for found in _LINE_END.finditer(self.text))]
        return [bisect(ends, offset) for offset in offsets]

    def too_deep(self) -> InputError:
        return NESTING.refusal(f"{self.name} is nested too deeply")

    def check_nesting(self, level: list[Any], children: Callable[..., list[Any]] = gc.get_referents) -> None:
        """``children`` gives the members of all its arguments. For JSON the collector lists them fastest."""
        for _ in range(NESTING.most + 1):
            level = children(*level)
            if not level:
                return
        raise self.too_deep()

    def _from_disk(self, is_text: bool) -> bytes:
        """Without a file object, which would cost a small file more than its bytes do."""
        descriptor = os.open(self.name, FOR_READING)
        try:
            start = os.read(descriptor, _SMALL_FILE)
            if not (more := start and os.read(descriptor, TELLING_BYTES)):
                return start
            start += more
            if is_text and len(start) >= TELLING_BYTES and not start.startswith(GZIP_MARK):
                # A video or a model is refused before it is read whole.
                self._encoding_of(start[:TELLING_BYTES])
            with open(descriptor, "rb", buffering=0, closefd=False) as file:
                return start + file.readall()
        finally:
            os.close(descriptor)

    def _decoded(self, data: bytes) -> str:
        start = data[:TELLING_BYTES]
        return decoded(data, self.name, self._encoding_of(start), takes_option=not self._is_always_unicode(start))

    def _is_always_unicode(self, start: bytes) -> bool:
        return self.suffix in _UNICODE_SUFFIXES or _starts_as_json(start)

    def _encoding_of(self, start: bytes) -> str:
        if _starts_as_json(start):
            return encoding_of(start, self.name, detect_encoding(start))  # as its standard has it
        return encoding_of(start, self.name, None if self.suffix in _UNICODE_SUFFIXES else self.encoding)

    def _skip_blank(self, offset: int) -> int:
        text = self.text
        if text[offset : offset + 1] in "<{[":  # or the end
            return offset
        blank = _BLANK.match(text, offset)
        return blank.end() if blank else offset

    def _bad_json(self, start: int, error: JSONDecodeError) -> InputError:
        first, line = self.line_at(start), self.line_at(min(error.pos, len(self.text.rstrip())))
        cause = "it ends too early" if self._skip_blank(error.pos) == len(self.text) else error.msg.removesuffix(" at")
        within = f", in the value that starts on line {first}" if 1 < first < line or first == line - 1 else ""
        return InputError(
            f"{self.name}, line {line}, column {error.colno}: not valid JSON ({cause}{within}). Correct it, or write "
            "the file again if it was cut short."
        )


class _Listed(Source):
    """A file of a listing, which has taken its name apart already."""

    def __init__(self, listing: Listing, row: int, prefix: str, encoding: str | None) -> None:
        self.listing, self.folder, self.encoding = listing, listing.folder, encoding
        self._within = listing.names[row]
        self.name, self.stem, self.suffix = prefix + self._within, as_name(listing.stems[row]), listing.suffixes[row]
        if os.sep != "/":
            self.name = prefix + self._within.replace("/", os.sep)

    @property
    def subfolder(self) -> PurePosixPath:
        return _subfolder(self._within.rpartition("/")[0])

    @property
    def image_name(self) -> str:
        folder, slash, _ = self._within.rpartition("/")
        return as_name(folder + slash + self.stem) if slash else self.stem


_subfolder = lru_cache(PurePosixPath)


def sources_in(listing: Listing, suffixes: Container[str], encoding: str | None = None) -> list[Source]:
    prefix = prefix_of(listing.folder)
    return [_Listed(listing, row, prefix, encoding) for row in listing.rows(suffixes)]
