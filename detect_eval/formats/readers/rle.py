"""COCO's run-length masks, with the runs as a list or packed into a string."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from detect_eval.arrays import Bools, Bytes, Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.masks import Masks, strings_of
from detect_eval.data.values import Converter
from detect_eval.errors import quote
from detect_eval.formats.parsing.records import Records
from detect_eval.formats.scanning.records import ScannedRecords
from detect_eval.formats.scanning.schema import Field, Schema, Unscannable
from detect_eval.kernels.runs import MOST_PIXELS, NOT_PACKED, Runs, Strings
from detect_eval.kernels.scanner.values import OF_CHARACTERS, OF_NUMBERS

MASK = Schema((Field.numbers("size", 2), Field.lists("counts")), is_single=True)

_CURE = "Encode the mask again."


def read_masks(given: Sequence[Any], convert: Converter) -> Masks | None:
    """From each record's ``segmentation``, of which only the JSON objects are masks."""
    is_mask = np.array([type(value) is dict and bool(value) for value in given], bool)
    rows = np.flatnonzero(is_mask)
    if not len(rows):
        return None
    masks = Records([given[row] for row in rows.tolist()], lambda mask: f"{convert.locate(rows[mask])}, segmentation")
    return masks_of(masks, is_mask)


def masks_of(masks: Records, is_mask: Bools) -> Masks:
    """From the JSON objects of the records that have one."""
    convert, sizes = masks.convert, _sizes(masks)
    listed, list_starts, characters, starts = _counts(masks)
    for run in np.flatnonzero((listed % 1 != 0) | (np.abs(listed) > MOST_PIXELS))[:1]:
        convert.over(list_starts).fail(run, f"counts has {listed[run]:g}, which is no number of pixels. {_CURE}")
    text = _with_listed(Strings(characters, starts[:-1], starts[1:]), listed, list_starts)
    found, totals = Masks.measured(text, sizes)
    for mask in np.flatnonzero(totals == NOT_PACKED)[:1]:
        string = characters[starts[mask] : starts[mask + 1]].tobytes().decode(errors="surrogatepass")
        problem = "which is no string of runs as the COCO API packs them, or is cut short"
        convert.fail(mask, f"counts is {quote(string)}, {problem}. {_CURE}")
    for mask in np.flatnonzero(totals != sizes[:, 0] * sizes[:, 1])[:1]:
        width, height = sizes[mask]
        fault = "a run has a negative length" if totals[mask] < 0 else f"its runs cover {totals[mask]:,}"
        problem = f"the mask's size is {height} high and {width} wide, or {width * height:,} pixels, but {fault}."
        convert.fail(mask, f"{problem} {_CURE}")
    if is_mask.all():
        return found
    # The records without a mask take the extra row.
    return Masks.concatenate([found, Masks.none(1)]).take(np.where(is_mask, np.cumsum(is_mask) - 1, len(sizes)))


def _sizes(masks: Records) -> Ints:
    """As width and height."""
    sizes = masks.tuples("size", 2, "Give [height, width].")
    heights, widths = sizes.T
    is_whole = (heights == heights.round()) & (widths == widths.round())
    for mask in np.flatnonzero(~(is_whole & (heights >= 1) & (widths >= 1) & (heights * widths <= MOST_PIXELS)))[:1]:
        problem = f"Give [height, width] in whole pixels, at most {MOST_PIXELS:,} in all."
        masks.convert.fail(mask, f"size is {masks.column('size')[mask]}. {problem}")
    return sizes[:, ::-1].astype(np.int64, order="C")


def _counts(masks: Records) -> tuple[Floats, Ints, Bytes, Ints]:
    """Each mask has its runs either among the listed ones or in the characters. Both come with their starts."""
    if isinstance(masks, ScannedRecords):
        scanned = masks.lists("counts")
        is_list, is_string = scanned.form == OF_NUMBERS, scanned.form == OF_CHARACTERS
        if scanned.inner.any() or not (is_list | is_string).all():
            raise Unscannable
        text = scanned.characters, ragged.starts_of(scanned.size * is_string)
        return scanned.numbers, ragged.starts_of(scanned.size * is_list), *text
    counts, convert = masks.required("counts"), masks.convert
    convert.require(counts, lambda value: type(value) in (str, list), "counts is {}. Give a list of runs, or a string.")
    strings = [value.encode(errors="surrogatepass") if type(value) is str else b"" for value in counts]
    text = np.frombuffer(b"".join(strings), np.uint8), ragged.starts_of(list(map(len, strings)))
    return *convert.lists([value if type(value) is list else () for value in counts], "counts"), *text


def _with_listed(text: Strings, lengths: Floats, starts: Ints) -> Strings:
    if not len(lengths):
        return text
    listed = strings_of(Runs(lengths.astype(np.int32), starts[:-1], starts[1:]), are_lengths=True)
    is_listed, offset = np.diff(starts) > 0, len(text.characters)
    ends = (np.where(is_listed, ours + offset, theirs) for ours, theirs in zip(listed[1:], text[1:], strict=True))
    return Strings(np.concatenate([text.characters, listed.characters]), *ends)
