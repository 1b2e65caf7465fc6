"""A whole side as Python holds it: parsed JSON, an object of the COCO API, or a data frame."""

import json
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from detect_eval.adapters.values import plain
from detect_eval.data.table import Table
from detect_eval.errors import InputError
from detect_eval.formats.held import Held
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.reading import read_file
from detect_eval.formats.recognition import recognise


def held(given: Any) -> Held | None:
    """None for what is no whole side."""
    if hasattr(given, "to_dict") and hasattr(given, "columns"):
        from detect_eval.adapters.data_frames import read_frame

        return Held("frame", partial(read_frame, given))
    if hasattr(given, "imgToAnns"):
        given = _before_load_res(given.dataset)
    if isinstance(given, Mapping) or _are_records(given):
        # As JSON it takes the very path of a file, and shares nothing with the caller's objects.
        text = cache(lambda: json.dumps(given, default=_as_json, skipkeys=True).encode())
        return Held("dict" if isinstance(given, Mapping) else "list", partial(_read_json, text))
    return None


def is_one_side(given: object) -> bool:
    """Whether a dict or a list is COCO's own, and not several runs."""
    return _is_document(given) or (_are_records(given) and not any(map(_is_document, given[:1])))  # type: ignore[index]


def _is_document(given: object) -> bool:
    return isinstance(given, Mapping) and len(given.keys() & {"images", "annotations", "categories"}) >= 2


def _are_records(given: object) -> bool:
    return isinstance(given, list | tuple) and (not given or isinstance(given[0], Mapping))


def _before_load_res(dataset: dict[str, Any]) -> dict[str, Any]:
    """``loadRes`` gives each mask a box, as an array, which would be scored in its place."""
    first: dict[str, Any] = next(iter(dataset.get("annotations", ())), {})
    if "score" in first and isinstance(first.get("bbox"), np.ndarray) and isinstance(first.get("segmentation"), dict):
        return dataset | {"annotations": [record | {"bbox": []} for record in dataset["annotations"]]}
    return dataset


def _as_json(value: Any) -> Any:
    is_simple = isinstance(value, np.generic | np.ndarray) and value.dtype.kind in "biuf" and value.itemsize <= 8
    simple = value.tolist() if is_simple else plain(value)
    return str(value) if simple is value else simple


def _read_json(text: Callable[[], bytes], name: str, reading: Reading) -> Table:
    try:
        data = text()
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is more than JSON can hold ({error}). Give plain records.") from None
    source = Source(name, piped=data)
    try:
        return read_file(source, reading)
    except InputError as error:
        if recognise(source):
            raise
        raise InputError(f"{error.message} For what a detector returns, use Evaluator.") from None
