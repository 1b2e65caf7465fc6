"""Label Studio's JSON export: a list of tasks, each an image with its annotations and predictions."""

import re
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np

from detect_eval.data.paths import is_image_name
from detect_eval.data.refs import Ref, Refs
from detect_eval.data.table import Images, Table
from detect_eval.data.values import as_name
from detect_eval.errors import quote
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.drawn import undrawn
from detect_eval.formats.parsing.records import Records, field_of, keys_of
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.readers.label_studio_regions import drawn_regions, regions_of
from detect_eval.formats.readers.label_studio_versions import versions_of

# An uploaded file gets a folder and a random prefix.
_UPLOADED = re.compile(r"^(?:/data/)?upload/\d+/[0-9a-f]{8}-")


def recognise(source: Source) -> bool:
    keys = keys_of(source.first_record)
    return "data" in keys and bool(keys & {"annotations", "completions", "predictions"})


def read(source: Source, reading: Reading) -> Table:
    tasks = Records.listed_in(source)
    versions = versions_of(source, tasks, reading)
    rows, data = list(versions.chosen), tasks.required("data")
    refs = tuple(_image(tasks, row, data[row]) for row in rows)
    chosen = Records(list(versions.chosen.values()), tasks.convert.within(rows.__getitem__).locate)
    regions, image = chosen.children("result", "region", list(map(regions_of, chosen.rows)))

    convert, own_sizes = regions.convert, regions.sizes("original_")
    sizes = np.full((len(rows), 2), np.nan)
    np.fmax.at(sizes, image, own_sizes)
    # Predictions may come without sizes. Percentages are then normalised coordinates.
    normalised = bool(len(regions) and np.isnan(sizes[image]).all())
    drawn = drawn_regions(regions, np.ones_like(own_sizes) if normalised else sizes[image], normalised=normalised)
    names = regions.column("labels")
    convert.require(names, lambda found: len(found) < 2, "the region has several classes: {}. Keep one.")
    labels = convert.labels([next(iter(found), None) for found in names], "the label")
    images, attributes = Images(Refs.of(refs), sizes), regions.nested_attributes("attributes")
    table = regions.table(source.name, images, image, undrawn(len(regions)), labels, attributes=attributes)
    return replace(drawn.fill(table), normalised=normalised).noting(*versions.notes).doubting(*versions.doubts)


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
