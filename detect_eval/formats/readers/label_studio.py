"""Label Studio's JSON export: a list of tasks, each an image with its annotations and predictions."""

import re
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np

from detect_eval.data.paths import is_image_name
from detect_eval.data.refs import Ref, Refs
from detect_eval.data.table import Images, Layout, Table
from detect_eval.data.values import as_flag, as_name
from detect_eval.errors import InputError, counted, examples, quote
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.drawn import undrawn
from detect_eval.formats.parsing.records import Records, field_of, keys_of
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.readers.label_studio_regions import drawn_regions, regions_of

# An uploaded file gets a folder and a random prefix.
_UPLOADED = re.compile(r"^(?:/data/)?upload/\d+/[0-9a-f]{8}-")


def recognise(source: Source) -> bool:
    keys = keys_of(source.first_record)
    return "data" in keys and bool(keys & {"annotations", "completions", "predictions"})


def read(source: Source, reading: Reading) -> Table:
    tasks = Records.listed_in(source)
    refs = tuple(_image(tasks, row, data) for row, data in enumerate(tasks.required("data")))
    versions, part, warnings = _versions(source, tasks, reading)
    lacking = [ref.text for ref, found in zip(refs, versions, strict=True) if not found]
    if lacking and part == "annotations":
        warnings.append(
            f"{source.name} has no annotation for {counted(len(lacking), 'task')} ({examples(lacking)}), counted as "
            "background. If they were skipped or never labelled, export the others alone."
        )
    chosen = Records([found[0] if found else {} for found in versions], tasks.convert.locate)
    regions, image = chosen.children(list(map(regions_of, chosen.rows)), "result", "region")

    convert = regions.convert
    own_sizes = convert.sizes(regions.column("original_width"), regions.column("original_height"))
    sizes = np.full((len(tasks), 2), np.nan)
    np.fmax.at(sizes, image, own_sizes)
    # Predictions may come without sizes. Percentages are then normalised coordinates.
    normalised = bool(len(regions) and np.isnan(sizes[image]).all())
    drawn = drawn_regions(regions, np.ones_like(own_sizes) if normalised else sizes[image], normalised=normalised)
    names = regions.column("labels")
    convert.require(names, lambda found: len(found) < 2, "the region has several classes: {}. Keep one.")
    classes, label = convert.labels([next(iter(found), None) for found in names], "the label")
    table = Table.of(
        source.name,
        Images(Refs.of(refs), sizes),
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
    if part == "predictions" and any(labelled) and not any(predicted):
        warnings.append(f"{source.name} has annotations, but no predictions. To score those, convert the file first.")
    return versions, part, warnings
