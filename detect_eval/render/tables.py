"""The pieces that the summaries on the terminal are made of."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

from rich.cells import cell_len
from rich.text import Text

from detect_eval.errors import Spell, as_flags, option
from detect_eval.text import inert, listed, may_command, printable, shortened, shown

WIDTH, LABEL = 80, 13
RATIOS = ("precision", "recall", "f1")
_SHORTEST_NAME, _LONGEST_NAME = 14, 26


@dataclass(frozen=True)
class Listing:
    title: str
    rows: Sequence[Sequence[str]]  # the first is the header
    texts: int  # how many columns are words, before the numbers
    ends_in_words: bool = False  # the last column is too


def warning_lines(warnings: Iterable[str]) -> list[Text]:
    """Not wrapped, so that a name can be searched for and copied."""
    return [Text.assemble(("Warning: ", "bold yellow"), printable(warning)) for warning in warnings]


def paragraphs(*blocks: Sequence[Text], spell: Spell = as_flags) -> list[Text]:
    """Every summary is put together here, so no line of one can command a CI service."""
    lines = [line for block in blocks if block for line in (*block, Text())][:-1]
    return [line if (safe := inert(spell(line.plain))) == line.plain else Text(safe, line.style) for line in lines]


def under_label(label: str, remarks: Iterable[str]) -> list[str]:
    return [f"{'' if row else label:<{LABEL}}{remark}" for row, remark in enumerate(remarks)]


def cells(figures: Mapping[str, Any], names: Iterable[str]) -> list[str]:
    return [shown(figures[name]) if name in figures else "" for name in names]


def headline(name: str, value: float | None, remark: str, width: int = 0) -> Text:
    """``width`` is that of the longest name beside it."""
    return Text.assemble((f"{name:<{max(width, 15)}} {shown(value):>5}", "bold"), f"  {remark}".rstrip())


def table(rows: Sequence[Sequence[str]]) -> list[Text]:
    """The first row is the header. The first column is set left and cut to fit, and the others are set right."""
    widths = _widths(rows)[1:]
    room = min(max(WIDTH - sum(widths) - 2 * len(widths), _SHORTEST_NAME), _LONGEST_NAME)
    return aligned([rows[0], *([shortened(name, room), *others] for name, *others in rows[1:])], 1)


def aligned(rows: Sequence[Sequence[str]], left: int, *, ends_in_words: bool = False) -> list[Text]:
    """The first row is the header. So many columns are set left, and the others right."""
    lines = list(map(Text, aligned_lines(list(zip(*rows, strict=True)), left, ends_in_words=ends_in_words)))
    lines[0].stylize("underline")
    return lines


def aligned_lines(columns: Sequence[Sequence[str]], left: int, *, ends_in_words: bool = False) -> list[str]:
    """The same from columns, and without styles, as a gate can list a hundred thousand rows."""
    words = [place < left or (ends_in_words and place == len(columns) - 1) for place in range(len(columns))]
    return list(map(str.rstrip, map("  ".join, zip(*map(_padded, columns, words), strict=True))))


def _padded(column: Sequence[str], is_set_left: bool) -> Iterable[str]:
    pad, distinct = str.ljust if is_set_left else str.rjust, set(column)
    if (whole := "".join(distinct)).isascii() and whole.isprintable() and not may_command(whole):
        return map(pad, column, repeat(max(map(len, distinct))))
    safe = {cell: inert(printable(cell)) for cell in distinct}  # before they are measured
    width = max(map(cell_len, safe.values()))
    return map({cell: pad(text, width - cell_len(text) + len(text)) for cell, text in safe.items()}.__getitem__, column)


def _widths(rows: Sequence[Sequence[str]]) -> list[int]:
    return [max(map(cell_len, column)) for column in zip(*rows, strict=True)]


def side_by_side(left: list[Text], right: list[Text]) -> list[Text]:
    if not left:
        return right
    width = left[0].cell_len
    left = left + [Text(" " * width)] * (len(right) - len(left))
    return [Text.assemble(line, "    ", right[row]) if row < len(right) else line for row, line in enumerate(left)]


def worst_classes(classes: Mapping[str, Mapping[str, Any]], most: int) -> list[str]:
    return sorted(classes, key=lambda name: -classes[name]["fp"] - classes[name]["fn"])[:most]


def more_classes(which: str, shown: int, total: int, noun: str = "classes") -> list[Text]:
    line = Text(f"  (those {which}, of {total:,} {noun}; {option('json')} has them all)", "dim")
    return [line] if shown < total else []


def best_lines(best: Mapping[str, Any], keyword: str, value: float | None, settings: Mapping[str, Any]) -> list[str]:
    """The value is given in full, since a rounded one could let another record in or out."""
    goal = " and ".join(settings["limit"])
    if value is None:
        return [f"no {option(keyword)} gives {goal or 'a prediction'}"]
    names = [settings["best"], *RATIOS, *(re.split("[<>]", limit)[0] for limit in settings["limit"])]
    within = f" with {goal}" if goal else ""
    return [f"{option(keyword, value)} gives the best {settings['best']}{within}:", listed(best, names)]
