"""Label Studio's JSON export: a list of tasks, each an image with its annotations and predictions."""

import math
import re
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.data.paths import is_image_name
from detect_eval.data.table import Images, Layout, Ref, Table
from detect_eval.data.values import as_flag, as_name
from detect_eval.errors import InputError, counted, examples, quote
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.drawn import Drawn, undrawn
from detect_eval.formats.parsing.records import Records, field_of, keys_of
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.readers.brush import brush_bitmap

_SHAPES = ("rectangle", "polygon", "ellipse", "brush", "magicwand", "keypoint", "vector", "bitmask")
# An uploaded file gets a folder and a random prefix.
_UPLOADED = re.compile(r"^(?:/data/)?upload/\d+/[0-9a-f]{8}-")


def recognise(source: Source) -> bool:
    first = source.first_json
    keys = keys_of(first[0] if isinstance(first, list) and first else first)
    return "data" in keys and bool(keys & {"annotations", "completions", "predictions"})


def read(source: Source, reading: Reading) -> Table:
    tasks = Records.listed_in(source)
    refs = tuple(Ref(_image_name(tasks, row, data)) for row, data in enumerate(tasks.required("data")))
    versions, part, warnings = _versions(source, tasks, reading)
    chosen = Records([found[0] if found else {} for found in versions], tasks.convert.locate)
    results = [
        _regions(found, field_of(version, "score"))
        for found, version in zip(chosen.column("result"), chosen.rows, strict=True)
    ]
    regions, image = chosen.children(results, "result", "region")

    convert = regions.convert
    own_sizes = convert.sizes(regions.column("original_width"), regions.column("original_height"))
    sizes = np.full((len(tasks), 2), np.nan)
    np.fmax.at(sizes, image, own_sizes)
    # Predictions may come without sizes. Percentages are then normalised coordinates.
    normalised = bool(len(regions) and np.isnan(sizes[image]).all())
    drawn = _drawn(regions, np.ones_like(own_sizes) if normalised else sizes[image], normalised)
    names = regions.column("labels")
    convert.require(names, lambda found: len(found) < 2, "the region has several classes: {}. Keep one.")
    classes, label = convert.labels([next(iter(found), None) for found in names], "the label")
    table = Table.of(
        source.name,
        Images(refs, sizes),
        image,
        undrawn(len(regions)),
        classes=classes,
        label=label,
        score=regions.scores(),
        attributes=regions.nested_attributes("attributes"),
        normalised=normalised,
        layout=Layout((f"its {part}",)),
        warnings=tuple(warnings),
    )
    return drawn.fill(table)


def _image_name(tasks: Records, row: int, data: Any) -> str:
    texts = [value for value in (data.values() if isinstance(data, dict) else ()) if isinstance(value, str)]
    named = field_of(data, "image")
    paths = [_path(named)] if isinstance(named, str) else list(map(_path, texts))
    paths = paths if len(paths) == 1 else list(filter(is_image_name, paths))
    if len(paths) != 1 or not paths[0]:
        tasks.convert.fail(row, f"data is {quote(data)}, which does not name one image. Put its path under 'image'.")
    return as_name(paths[0])


def _path(address: str) -> str:
    """The file that a path or a URL leads to. Local storage has it after ``?d=``."""
    if "://" not in address and not address.startswith("/data/"):
        return _UPLOADED.sub("", address)
    try:
        url = urlsplit(address)
    except ValueError:
        return address
    return _UPLOADED.sub("", parse_qs(url.query.replace("+", "%2B")).get("d", [unquote(url.path)])[0])


def _versions(source: Source, tasks: Records, reading: Reading) -> tuple[list[list[Any]], str, list[str]]:
    """Each task's annotations or predictions, which of the two they are, and any warnings."""
    lists = {field: tasks.column(field) for field in ("annotations", "completions", "predictions")}
    for field, column in lists.items():
        tasks.convert.require(column, lambda found: isinstance(found, list | None), f"{field} is {{}}, not a list.")
    given = [ours or older or [] for ours, older in zip(lists["annotations"], lists["completions"], strict=True)]
    labelled = [[version for version in found if not as_flag(field_of(version, "was_cancelled"))] for found in given]
    predicted = [found or [] for found in lists["predictions"]]
    wants_predictions = not any(labelled) if reading.is_truth is None else not reading.is_truth
    part, versions = (
        ("predictions", predicted) if wants_predictions and tasks.has("predictions") else ("annotations", labelled)
    )
    if part == "predictions" and any(isinstance(version, int) for found in versions for version in found):
        raise InputError(
            f"{source.name} has only the ids of its predictions. Export the tasks with the predictions in full."
        )

    warnings = []
    if several := sum(len(found) > 1 for found in versions):
        warnings.append(f"{source.name} has several {part} for {counted(several, 'task')}. The first of each counts.")
    lacking = [
        _image_name(tasks, row, field_of(tasks.rows[row], "data")) for row, found in enumerate(versions) if not found
    ]
    if lacking and part == "annotations":
        warnings.append(
            f"{source.name} has no annotation for {counted(len(lacking), 'task')} ({examples(lacking)}), counted as "
            "background. If they were skipped or never labelled, export the others alone."
        )
    elif part == "predictions" and any(labelled) and not any(predicted):
        warnings.append(f"{source.name} has annotations, but no predictions. To score those, convert the file first.")
    return versions, part, warnings


def _kind(result: Any) -> str:
    return str(field_of(result, "type")).strip().lower()


def _regions(results: Any, score: Any) -> Any:
    """One record a region. Results of one id are one region: its shape, its labels, and what else was said of it."""
    if not isinstance(results, list) or not all(isinstance(result, dict) for result in results):
        return results
    regions: dict[object, dict[str, Any]] = {}
    for place, result in enumerate(
        sorted(results, key=lambda result: _kind(result).removesuffix("labels") not in _SHAPES)
    ):
        kind, value, key = _kind(result), field_of(result, "value"), str(field_of(result, "id") or "") or place
        shape, said = kind.removesuffix("labels"), field_of(value, "text" if kind == "textarea" else kind)
        if shape in _SHAPES:
            # Predictions may give all their regions one id.
            key = place if key in regions else key
            own = field_of(result, "score")
            own = field_of(value, "score") if own is None else own
            regions[key] = result | {
                "type": shape,
                "score": score if own is None else own,
                "labels": [],
                "attributes": {},
            }
        if key in regions and said is not None:
            listed = said if isinstance(said, list) else [said]
            if kind.endswith("labels"):
                regions[key]["labels"] += listed
            elif shape not in _SHAPES:
                regions[key]["attributes"][str(field_of(result, "from_name"))] = listed[0] if len(listed) == 1 else said
    return list(regions.values())


def _drawn(regions: Records, sizes: Floats, normalised: bool) -> Drawn:
    drawn = Drawn(regions.convert)
    values = Records(regions.required("value"), regions.convert.locate)
    fields = ("x", "y", "width", "height", "radiusx", "radiusy", "rotation", "points", "rle")
    columns = {field: values.column(field) for field in fields}
    for row, kind in enumerate(regions.column("type")):
        if kind == "keypoint":
            drawn.skip()
            continue
        size, (turn,) = sizes[row], drawn.numbers(row, [columns["rotation"][row] or 0], "rotation")
        if np.isnan(size[0]) or (normalised and (turn or kind in ("brush", "magicwand"))):
            regions.convert.fail(row, "the region needs original_width and original_height. Add them.")
        if kind in ("rectangle", "ellipse"):
            named = ("x", "y", *(("width", "height") if kind == "rectangle" else ("radiusx", "radiusy")))
            percent = drawn.numbers(row, [columns[field][row] for field in named], f"the {kind} ({', '.join(named)})")
            x, y, across, down = pixels = (np.array(percent) * np.tile(size, 2) / 100).tolist()
            if kind == "rectangle":
                drawn.box(row, pixels, xywh=True, turn=turn, about=np.array([x, y]))
            else:
                drawn.ellipse(row, x, y, across, down, math.radians(turn))
        elif kind == "polygon":
            drawn.polygon(row, [(drawn.points(row, columns["points"][row], "points") * size / 100).tolist()])
        elif kind in ("brush", "magicwand"):
            drawn.mask(row, brush_bitmap(columns["rle"][row], size, regions.convert.locate(row)), size)
        else:
            regions.convert.fail(row, f"a {kind} cannot be read. Export it as a polygon or a brush, or remove it.")
    return drawn
