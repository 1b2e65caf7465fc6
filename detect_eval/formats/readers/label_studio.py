"""Label Studio's JSON export: a list of tasks, each an image with its annotations and predictions."""

import math
import re
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.data.paths import is_image_name
from detect_eval.data.refs import Ref, Refs
from detect_eval.data.table import Images, Table
from detect_eval.data.values import as_flag, as_name
from detect_eval.errors import InputError, counted, examples, quote
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.drawn import Drawn, undrawn
from detect_eval.formats.parsing.records import Records, field_of, keys_of
from detect_eval.formats.parsing.review_marks import without_marks
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.readers.label_studio_brush import brush_bitmap

# An uploaded file gets a folder and a random prefix.
_UPLOADED = re.compile(r"^(?:/data/)?upload/\d+/[0-9a-f]{8}-")
_BRUSHES = ("brush", "magicwand")
_SHAPES = ("rectangle", "polygon", "ellipse", *_BRUSHES, "keypoint", "vector", "bitmask", "videorectangle")
# These repeat the place of the region that they are about. Plain "labels" is left with no name.
_REMARKS = ("", "choices", "textarea", "rating", "number", "taxonomy", "datetime")


class _Versions(NamedTuple):
    chosen: dict[int, Any]  # by task. One that nobody labelled, or that no model saw, is not here
    notes: list[str]
    doubts: list[str]


def recognise(source: Source) -> bool:
    keys = keys_of(source.first_record)
    return "data" in keys and bool(keys & {"annotations", "completions", "predictions"})


def read(source: Source, reading: Reading) -> Table:
    tasks = Records.listed_in(source)
    versions = _versions_of(source, tasks, reading)
    rows, data = list(versions.chosen), tasks.required("data")
    refs = tuple(_image(tasks, row, data[row]) for row in rows)
    chosen = Records(list(versions.chosen.values()), tasks.convert.within(rows.__getitem__).locate)
    regions, image = chosen.children("result", "region", list(map(_regions_of, chosen.rows)))

    convert, own_sizes = regions.convert, regions.sizes("original_")
    sizes = np.full((len(rows), 2), np.nan)
    np.fmax.at(sizes, image, own_sizes)
    # Predictions may come without sizes. Percentages are then normalised coordinates.
    normalised = bool(len(regions) and np.isnan(sizes[image]).all())
    drawn = _drawn_regions(regions, np.ones_like(own_sizes) if normalised else sizes[image], normalised=normalised)
    names = regions.column("labels")
    convert.require(names, lambda found: len(found) < 2, "the region has several classes: {}. Keep one.")
    labels = convert.labels([next(iter(found), None) for found in names], "the label")
    facts = Records([data[row] for row in rows], chosen.convert.locate).attributes(without=("image",))
    images, attributes = Images(Refs.of(refs), sizes, facts), regions.nested_attributes("attributes")
    table = regions.table(source.name, images, image, undrawn(len(regions)), labels, attributes=attributes)
    table = without_marks(replace(drawn.fill(table), normalised=normalised))
    return table.noting(*versions.notes).doubting(*versions.doubts)


def _image(tasks: Records, row: int, data: Any) -> Ref:
    texts = [value for value in (data.values() if isinstance(data, dict) else ()) if isinstance(value, str)]
    named = field_of(data, "image")
    paths = [_path(named)] if isinstance(named, str) else list(map(_path, texts))
    paths = paths if len(paths) == 1 else list(filter(is_image_name, paths))
    if len(paths) != 1 or not paths[0]:
        tasks.convert.fail(row, f"data is {quote(data)}, which does not name one image. Put its path under 'image'.")
    # Label Studio's own exports of the images keep the prefix, so that name is a second one.
    name = as_name(paths[0])
    return Ref(_UPLOADED.sub("", name), name.rpartition("/")[2]) if _UPLOADED.match(name) else Ref(name)


def _path(address: str) -> str:
    """The file that a path or a URL leads to. Local storage has it after ``?d=``."""
    if "://" not in address and not address.startswith("/data/"):
        return address
    try:
        url = urlsplit(address)
    except ValueError:
        return address
    return parse_qs(url.query.replace("+", "%2B")).get("d", [unquote(url.path)])[0]


def _versions_of(source: Source, tasks: Records, reading: Reading) -> _Versions:
    lists = {field: tasks.column(field) for field in ("annotations", "completions", "predictions")}
    for field, column in lists.items():
        tasks.convert.require(column, lambda found: isinstance(found, list | None), f"{field} is {{}}, not a list.")
    given = [ours or older or [] for ours, older in zip(lists["annotations"], lists["completions"], strict=True)]
    labelled = [[version for version in found if not as_flag(field_of(version, "was_cancelled"))] for found in given]
    predicted = [found or [] for found in lists["predictions"]]
    if reading.is_truth or (reading.is_truth is None and (any(labelled) or not any(predicted))):
        if len(tasks) and not any(labelled):
            raise InputError(f"{source.name} has no annotation for any task. Export the tasks that are labelled.")
        return _annotations(labelled)
    if any(labelled) and not any(predicted):
        raise InputError(
            f"{source.name} is given as predictions, but has only annotations. Export the tasks with their "
            f"predictions; or, to score these annotations, first write them out: detect-eval convert {source.name} "
            "annotations.jsonl."
        )
    if any(isinstance(version, int) for found in predicted for version in found):
        raise InputError(
            f"{source.name} has only the ids of its predictions. Export the tasks with the predictions in full."
        )
    return _predictions(tasks, predicted if any(predicted) else [[{}]] * len(tasks))


def _annotations(labelled: list[list[Any]]) -> _Versions:
    """Each is somebody's whole answer, so any one is a truth."""
    marked = [[version for version in found if as_flag(field_of(version, "ground_truth"))] for found in labelled]
    chosen = {task: (marked[task] or found)[0] for task, found in enumerate(labelled) if found}
    several = [bool(marked[task]) for task, found in enumerate(labelled) if len(found) > 1]
    notes = ["its annotations", *_left_out(labelled, "an annotation")]
    for is_marked, which in ((True, "the ground truth among"), (False, "the first of")):
        if is_marked in several:
            notes.append(f"{which} several annotations for {counted(several.count(is_marked), 'task')}")
    return _Versions(chosen, notes, [])


def _predictions(tasks: Records, predicted: list[list[Any]]) -> _Versions:
    """Their order does not say which model is meant."""
    chosen = {task: found[0] for task, found in enumerate(predicted) if found}
    notes, doubts = ["its predictions", *_left_out(predicted, "a prediction")], []
    if several := [task for task, found in enumerate(predicted) if len(found) > 1]:
        notes.append(f"the first of several predictions for {counted(len(several), 'task')}")
    if len(models := _models(list(chosen.values()))) > 1:
        notes.append(f"of the model versions {examples(models)}")
    for task in [task for task in several if _differ(predicted[task])][:1]:
        doubts.append(
            f"{tasks.convert.locate(task)}: the task has {len(predicted[task])} different predictions (model versions: "
            f"{examples(_models(predicted[task]))}), and only the first is read. Keep one for each task, of the model "
            "that you want to score."
        )
    return _Versions(chosen, notes, doubts)


def _left_out(versions: list[list[Any]], what: str) -> list[str]:
    lacking = sum(not found for found in versions)
    return [f"left out {counted(lacking, 'task')} without {what}"] if lacking else []


def _models(versions: list[Any]) -> set[str]:
    return {str(model) for version in versions if (model := field_of(version, "model_version"))}


def _differ(versions: list[Any]) -> bool:
    first, *others = ((field_of(version, "result"), field_of(version, "score")) for version in versions)
    return any(other != first for other in others)


def _regions_of(version: Any) -> Any:
    """One record a region. Results of one id are one region: its shape, its labels, and what else was said of it."""
    results = field_of(version, "result")
    if not isinstance(results, list) or not all(isinstance(result, dict) for result in results):
        return results  # for the error that names it
    regions, by_id = [], {}
    for result in filter(_shape_of, results):
        scores = (field_of(holder, "score") for holder in (result, field_of(result, "value"), version))
        score = next((score for score in scores if score is not None), None)
        regions.append(result | {"type": _shape_of(result), "score": score, "labels": [], "attributes": {}})
        _add_remarks(regions[-1], result)
        by_id[str(field_of(result, "id"))] = regions[-1]
    for result in results:
        if not _shape_of(result) and (key := field_of(result, "id")) is not None and str(key) in by_id:
            _add_remarks(by_id[str(key)], result)
    return regions


def _type_of(result: Any) -> str:
    return str(field_of(result, "type")).strip().lower()


def _shape_of(result: Any) -> str | None:
    """A type that is not known must not pass for a remark if it has a place in the image."""
    shape = _type_of(result).removesuffix("labels")
    has_a_place = bool(keys_of(field_of(result, "value")) & {"x", "points", "rle"})
    if has_a_place and not _type_of(result):
        return "region of no type"
    return shape if shape in _SHAPES or (has_a_place and shape not in _REMARKS) else None


def _add_remarks(region: dict[str, Any], result: Any) -> None:
    kind = _type_of(result)
    said = field_of(field_of(result, "value"), "text" if kind == "textarea" else kind)
    listed = [] if said is None else said if isinstance(said, list) else [said]
    if kind.endswith("labels"):
        region["labels"] += listed
    elif listed:
        region["attributes"][str(field_of(result, "from_name"))] = listed[0] if len(listed) == 1 else said


def _drawn_regions(regions: Records, sizes: Floats, *, normalised: bool) -> Drawn:
    drawn = Drawn(regions.convert)
    values = Records(regions.required("value"), regions.convert.locate)
    fields = ("x", "y", "width", "height", "radiusx", "radiusy", "rotation", "points", "rle")
    columns = {field: values.column(field) for field in fields}
    for row, kind in enumerate(regions.column("type")):
        if kind == "keypoint":
            drawn.skip()
            continue
        if kind not in ("rectangle", "ellipse", "polygon", *_BRUSHES):
            regions.convert.fail(
                row, f"a {kind} cannot be read. Use rectangles, ellipses, polygons or brushes on images."
            )
        size, (turn,) = sizes[row], drawn.numbers(row, [columns["rotation"][row] or 0], "rotation")
        if np.isnan(size[0]) or (normalised and (turn or kind in _BRUSHES)):
            regions.convert.fail(row, "the region needs original_width and original_height. Add them.")
        if kind in ("rectangle", "ellipse"):
            named = ("x", "y", *(("width", "height") if kind == "rectangle" else ("radiusx", "radiusy")))
            percent = drawn.numbers(row, [columns[field][row] for field in named], f"the {kind} ({', '.join(named)})")
            x, y, across, down = (np.array(percent) * np.tile(size, 2) / 100).tolist()
            if kind == "rectangle":
                # A corner that is dragged past the opposite one leaves a negative side.
                box = [x + min(across, 0), y + min(down, 0), abs(across), abs(down)]
                drawn.box(row, box, xywh=True, turn=turn, about=np.array([x, y]))
            else:
                drawn.ellipse(row, x, y, across, down, math.radians(turn))
        elif kind == "polygon":
            drawn.polygon(row, [(drawn.points(row, columns["points"][row], "points") * size / 100).tolist()])
        else:
            drawn.mask(row, brush_bitmap(columns["rle"][row], size, regions.convert.locate(row)), size)
    return drawn
