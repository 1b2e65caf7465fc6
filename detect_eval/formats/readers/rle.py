"""COCO's run-length masks, with the runs as a list or packed into a string."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.masks import Masks
from detect_eval.data.values import Converter
from detect_eval.errors import quote
from detect_eval.formats.parsing.records import Records
from detect_eval.formats.scanning.records import ScannedRecords
from detect_eval.formats.scanning.schema import Field, Schema, Unscannable
from detect_eval.kernels.runs import MOST_PIXELS, NOT_PACKED, Runs, Strings, add_up_runs, count_runs, unpack_strings
from detect_eval.kernels.scanner.values import OF_CHARACTERS, OF_NUMBERS
from detect_eval.kernels.threads import spread_groups

MASK = Schema((Field.numbers("size", 2), Field.lists("counts")), is_single=True)

_CURE = "Encode the mask again."
_CHARACTERS_FOR_A_THREAD = 200_000


def read_masks(given: Sequence[Any], convert: Converter) -> Masks | None:
    """From each record's ``segmentation``, of which only the JSON objects are masks."""
    is_mask = np.array([type(value) is dict and bool(value) for value in given], bool)
    rows = np.flatnonzero(is_mask)
    if not len(rows):
        return None
    masks = Records([given[row] for row in rows.tolist()], lambda mask: f"{convert.locate(rows[mask])}, segmentation")
    return _parsed_masks(masks, is_mask)


def _parsed_masks(masks: Records, is_mask: Bools) -> Masks:
    sizes, convert = _sizes(masks), masks.convert
    counts = masks.required("counts")
    convert.require(counts, lambda value: type(value) in (str, list), "counts is {}. Give a list of runs, or a string.")
    listed, list_starts = convert.lists([value if type(value) is list else () for value in counts], "counts")
    strings = [value.encode(errors="surrogatepass") if type(value) is str else b"" for value in counts]
    text = Strings(np.frombuffer(b"".join(strings), np.uint8), ragged.starts_of(list(map(len, strings))))
    return _masks(is_mask, sizes, listed, list_starts, text, convert)


def scanned_masks(masks: ScannedRecords, is_mask: Bools) -> Masks | None:
    if not len(masks):
        return None
    sizes, counts = masks.tuples("size"), masks.lists("counts")
    is_list, is_string = counts.form == OF_NUMBERS, counts.form == OF_CHARACTERS
    if sizes is None or counts.inner.any() or not (is_list | is_string).all() or _are_wrong(sizes).any():
        raise Unscannable
    text = Strings(counts.characters, ragged.starts_of(counts.size * is_string))
    return _masks(is_mask, sizes, counts.numbers, ragged.starts_of(counts.size * is_list), text, masks.convert)


def _sizes(masks: Records) -> Floats:
    given, convert = masks.required("size"), masks.convert
    sizes = convert.tuples(given, 2, "size", "Give [height, width].")
    for mask in np.flatnonzero(_are_wrong(sizes))[:1]:
        problem = f"Give [height, width] in whole pixels, at most {MOST_PIXELS:,} in all."
        convert.fail(mask, f"size is {given[mask]}. {problem}")
    return sizes


def _are_wrong(sizes: Floats) -> Bools:
    heights, widths = sizes.T
    is_whole = (heights == heights.round()) & (widths == widths.round())
    wrong: Bools = ~(is_whole & (heights >= 1) & (widths >= 1) & (heights * widths <= MOST_PIXELS))
    return wrong


def _masks(
    is_mask: Bools, given_sizes: Floats, listed: Floats, list_starts: Ints, text: Strings, convert: Converter
) -> Masks:
    """Each mask has its runs either among the ``listed`` ones or in the text."""
    for run in np.flatnonzero((listed % 1 != 0) | (np.abs(listed) > MOST_PIXELS))[:1]:
        convert.over(list_starts).fail(run, f"counts has {listed[run]:g}, which is no number of pixels. {_CURE}")
    runs, totals = _bounds(listed, list_starts, text, convert)
    sizes = given_sizes[:, ::-1].astype(np.int64, order="C")
    for mask in np.flatnonzero(totals != sizes[:, 0] * sizes[:, 1])[:1]:
        width, height = sizes[mask]
        found = "a run has a negative length" if totals[mask] < 0 else f"its runs cover {totals[mask]:,}"
        problem = f"the mask's size is {height} high and {width} wide, or {width * height:,} pixels, but {found}."
        convert.fail(mask, f"{problem} {_CURE}")
    if is_mask.all():
        return Masks.of(runs, sizes)
    # The records without a mask take the extra row.
    padded = Runs(runs.bounds, np.append(runs.first, 0), np.append(runs.last, 0))
    return Masks.of(padded, np.vstack([sizes, [0, 0]])).take(np.where(is_mask, np.cumsum(is_mask) - 1, len(sizes)))


def _bounds(listed: Floats, list_starts: Ints, text: Strings, convert: Converter) -> tuple[Runs, Ints]:
    """The bounds of the runs, those from lists first, and how many pixels each mask's cover."""
    run_counts, totals = _run_counts(text, convert), np.zeros(len(list_starts) - 1, np.int64)
    string_starts = ragged.starts_of(run_counts) + len(listed)
    first = np.where(run_counts > 0, string_starts[:-1], list_starts[:-1])
    runs = Runs(np.empty(string_starts[-1], np.int32), first, first + run_counts + np.diff(list_starts))
    if len(listed):
        runs.bounds[: len(listed)] = listed
        add_up_runs.for_work(len(listed) // 2)(Runs(runs.bounds, list_starts[:-1], list_starts[1:]), totals)
    if len(text.characters):
        kernel = unpack_strings.for_work(2 * len(text.characters))
        spread_groups(
            lambda start, stop: kernel(text, start, stop, runs, totals), text.starts, least=_CHARACTERS_FOR_A_THREAD
        )
    return runs, totals


def _run_counts(text: Strings, convert: Converter) -> Ints:
    counts = np.zeros(len(text.starts) - 1, np.int64)
    if len(text.characters):
        kernel = count_runs.for_work(len(text.characters))
        spread_groups(
            lambda start, stop: kernel(text, start, stop, counts), text.starts, least=_CHARACTERS_FOR_A_THREAD
        )
    for mask in np.flatnonzero(counts == NOT_PACKED)[:1]:
        string = text.characters[text.starts[mask] : text.starts[mask + 1]].tobytes().decode(errors="surrogatepass")
        problem = "which is no string of runs as the COCO API packs them, or is cut short"
        convert.fail(mask, f"counts is {quote(string)}, {problem}. {_CURE}")
    return counts
