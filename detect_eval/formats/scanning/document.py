"""Walks the outermost value of a file, and has its long lists of records scanned."""

import codecs
import json
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from detect_eval.formats.parsing.records import Records
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.scanning.content import Content
from detect_eval.formats.scanning.parallel import scan_sequence
from detect_eval.formats.scanning.records import ScannedRecords
from detect_eval.formats.scanning.schema import Schema, Unscannable

_WINDOW, _PIECE = 1 << 12, 1 << 20
# With more than this outside its lists, the file is of another format, and parsing it here would be wasted.
_MOST_PARSED_BYTES, _MOST_MEMBERS = 8 << 20, 64


class ScannedSource(Source):
    """Its first value is enough to recognise the format: of a list it has the first item alone.

    In an object, the members that ``lists`` names are ``ScannedRecords``.
    """

    def __init__(self, source: Source, lists: Mapping[str, Schema]) -> None:
        super().__init__(source.path, source.folder, piped=source.piped)
        self._content, self._lists, self._parsed = Content(source), lists, 0
        self._stage = f"Reading {Path(self.name).name}"
        has_mark = self._content.between(0, len(codecs.BOM_UTF8)) == codecs.BOM_UTF8
        self._start, self._opening = self._next(len(codecs.BOM_UTF8) * has_mark)
        if self._opening not in (b"[", b"{"):
            raise Unscannable

    @property
    def first_character(self) -> str:
        return self._opening.decode()

    @property
    def is_json(self) -> bool:
        return True

    @property
    def first_json(self) -> Any:
        return self._first[0]

    @property
    def json(self) -> Any:
        self._expect(self._first[1], b"")
        return self.first_json

    def records(self, schema: Schema) -> Records:
        if self._opening == b"{":
            return ScannedRecords(scan_sequence(self._content, self._start, schema, self._stage, in_lines=True)[0])
        records, end = self._list_at(self._start, schema)
        self._expect(end, b"")
        return records

    def locator(self, count: int) -> Callable[[int], str]:
        """For its so many records. The scanner keeps no lines, so each must have the next one."""
        if self._opening == b"[":
            return lambda row: f"{self.name}, record {row + 1}"
        content = self._content
        tail = content.between(max(content.size - _WINDOW, 0), content.size)
        end = content.size - len(tail) + len(tail.rstrip())
        pieces = (content.between(start, min(start + _PIECE, end)) for start in range(0, end, _PIECE))
        if sum(piece.count(b"\n") for piece in pieces) != count - 1:
            raise Unscannable
        return lambda row: f"{self.name}, line {row + 1}"

    @cached_property
    def _first(self) -> tuple[Any, int]:
        """With the position after what was read."""
        position, mark = self._next(self._start + 1)
        if self._opening == b"[":
            item, end = self._value_at(position)
            return [item], end
        members: dict[str, Any] = {}
        while mark == b'"' and len(members) < _MOST_MEMBERS:
            key, position = self._value_at(position)
            position, mark = self._next(self._expect(position, b":"))
            if key in self._lists and mark == b"[" and self._next(position + 1)[1] == b"{":
                members[key], position = self._list_at(position, self._lists[key])
            else:
                members[key], position = self._value_at(position)
            if self._next(position)[1] == b"}":
                return members, self._expect(position, b"}")
            position, mark = self._next(self._expect(position, b","))
        raise Unscannable

    def _list_at(self, position: int, schema: Schema) -> tuple[ScannedRecords, int]:
        columns, end = scan_sequence(self._content, self._next(position + 1)[0], schema, self._stage, in_lines=False)
        return ScannedRecords(columns), end

    def _next(self, position: int) -> tuple[int, bytes]:
        """The next byte that is not blank, or none at the end."""
        while window := self._content.between(position, position + _WINDOW):
            rest = window.lstrip(b" \t\r\n")
            position += len(window) - len(rest)
            if rest:
                return position, rest[:1]
        return position, b""

    def _expect(self, position: int, mark: bytes) -> int:
        position, found = self._next(position)
        if found != mark:
            raise Unscannable
        return position + 1

    def _value_at(self, position: int) -> tuple[Any, int]:
        """Parsed by the standard library, from ever more of the file until the value ends within it."""
        size = _WINDOW
        while self._parsed < _MOST_PARSED_BYTES:
            window = self._content.between(position, position + size)
            text = codecs.utf_8_decode(window)[0]
            try:
                value, end = json.JSONDecoder().raw_decode(text)
            except (ValueError, RecursionError):
                end = len(text)
            # A number may go on beyond the window.
            if end + len("e+") < len(text) or (end < len(text) and len(window) < size):
                self.check_nesting([[value]])
                length = len(text[:end].encode())
                self._parsed += length
                return value, position + length
            if len(window) < size or size > _MOST_PARSED_BYTES:
                break
            size *= 8
        raise Unscannable


def listed_records(source: Source, schema: Schema) -> Records:
    """Those of one JSON array, or of JSON Lines."""
    return source.records(schema) if isinstance(source, ScannedSource) else Records.listed_in(source)
