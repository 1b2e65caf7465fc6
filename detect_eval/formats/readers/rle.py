"""COCO's run-length masks, with the runs as a list or packed into a string."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from detect_eval.arrays import Bytes, Ints
from detect_eval.data import ragged
from detect_eval.data.masks import Masks
from detect_eval.data.values import Converter
from detect_eval.formats.parsing.records import Records
from detect_eval.kernels.runs import FIRST_CHARACTER, MORE, MOST_PIXELS, Runs, add_up_runs, unpack_strings

_CURE = "Encode the mask again."
# The last character of a run is one of the lower half.
_PACKED = re.compile("(?:[0-o]*[0-O])?")


def read_masks(given: Sequence[Any], convert: Converter) -> Masks | None:
    """From each record's ``segmentation``, of which only the JSON objects are masks."""
    rows = np.array([row for row, value in enumerate(given) if type(value) is dict and value], np.int64)
    if not len(rows):
        return None
    masks = Records([given[row] for row in rows.tolist()], lambda mask: f"{convert.locate(rows[mask])}, segmentation")
    sizes = _sizes(masks)
    runs = _lengths(masks.required("counts"), masks.convert)

    totals = np.empty(len(rows), np.int64)
    add_up_runs.for_work(len(runs.bounds) // 2)(runs, totals)
    for mask in np.flatnonzero(totals != sizes.prod(axis=1))[:1]:
        width, height = sizes[mask]
        found = "a run has a negative length" if totals[mask] < 0 else f"its runs cover {totals[mask]:,}"
        problem = f"the mask's size is {height} high and {width} wide, or {width * height:,} pixels, but {found}."
        masks.convert.fail(mask, f"{problem} {_CURE}")

    # The records without a mask take the extra row.
    places = np.full(len(given), len(rows))
    places[rows] = np.arange(len(rows))
    padded = Runs(runs.bounds, np.append(runs.first, 0), np.append(runs.last, 0))
    return Masks.of(padded, np.vstack([sizes, [0, 0]])).take(places)


def _sizes(masks: Records) -> Ints:
    given, convert = masks.required("size"), masks.convert
    convert.require(given, lambda size: type(size) is list and len(size) == 2, "size is {}. Give [height, width].")
    sizes = convert.within(lambda item: item // 2).finite(list(chain.from_iterable(given)), "size").reshape(-1, 2)
    for mask in np.flatnonzero(((sizes < 1) | (sizes % 1 != 0)).any(axis=1) | (sizes.prod(axis=1) > MOST_PIXELS))[:1]:
        problem = f"Give [height, width] in whole pixels, at most {MOST_PIXELS:,} in all."
        convert.fail(mask, f"size is {given[mask]}. {problem}")
    return sizes[:, ::-1].astype(np.int64)


def _lengths(counts: list[Any], convert: Converter) -> Runs:
    """The lengths of the runs, where their bounds will be. Those from lists come first."""
    convert.require(counts, lambda value: type(value) in (str, list), "counts is {}. Give a list of runs, or a string.")
    lists = [value if type(value) is list else () for value in counts]
    list_starts = ragged.starts_of(list(map(len, lists)))
    by_run = convert.within(lambda run: ragged.owner(list_starts, run))
    listed = by_run.finite(list(chain.from_iterable(lists)), "counts")
    for run in np.flatnonzero((listed % 1 != 0) | (np.abs(listed) > MOST_PIXELS))[:1]:
        by_run.fail(run, f"counts has {listed[run]:g}, which is no number of pixels. {_CURE}")

    text, text_starts, run_counts = _strings([value if type(value) is str else "" for value in counts], convert)
    string_starts = ragged.starts_of(run_counts) + len(listed)
    lengths = np.empty(string_starts[-1], np.int32)
    lengths[: len(listed)] = listed
    if len(text):
        unpack_strings.for_work(len(text))(text, text_starts, string_starts[:-1], lengths)
    first = np.where(run_counts > 0, string_starts[:-1], list_starts[:-1])
    return Runs(lengths, first, first + run_counts + np.diff(list_starts))


def _strings(strings: list[str], convert: Converter) -> tuple[Bytes, Ints, Ints]:
    """All the characters, where each string starts, and how many runs it holds."""
    problem = f"counts is {{}}, which is no string of runs as the COCO API packs them, or is cut short. {_CURE}"
    convert.require(strings, lambda string: _PACKED.fullmatch(string) is not None, problem)
    starts = ragged.starts_of(list(map(len, strings)))
    text = np.frombuffer("".join(strings).encode(), np.uint8)
    # Most runs take one character, so the others are the fewer to list.
    unfinished = np.flatnonzero(text >= FIRST_CHARACTER + MORE)
    return text, starts, np.diff(starts - np.searchsorted(unfinished, starts))
