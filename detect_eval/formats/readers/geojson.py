"""GeoJSON: one file an image, with a feature for each object."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.data.image_doubts import CRS
from detect_eval.data.refs import Ref, objects_of
from detect_eval.data.table import Images, Table
from detect_eval.errors import InputError, quote
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.batches import Batch
from detect_eval.formats.parsing.drawn import Drawn, undrawn
from detect_eval.formats.parsing.records import Records, field_of, keys_of
from detect_eval.formats.parsing.rows import mentioned_images
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.parsing.words import Words
from detect_eval.formats.readers import qupath

_CLASS_FIELDS = ("class", "class_name", "label", "category", "classification", "class_id", "category_id")
_IMAGE_FIELDS = ("image", "image_id", "filename", "file_name")
_WITHOUT_AREA = ("point", "multipoint", "linestring", "multilinestring")
# As in EPSG:4326, urn:ogc:def:crs:EPSG:6.6:4326 and http://www.opengis.net/def/crs/EPSG/0/4326.
_CRS_CODE = re.compile(r"\b(EPSG|ESRI)(?:\.XML#|[:/ ]+(?:[\d.]+[:/])?)(\d+)(?:/[A-Z]\w*)?/?\Z")
# GeoJSON has the longitude first under either name.
_OGC = {"84": "EPSG:4326", "83": "EPSG:4269", "27": "EPSG:4267"}
_OGC_CODE = re.compile(r"\bCRS:?(84|83|27)\Z")


def recognise(source: Source) -> bool:
    keys = keys_of(source.first_record)
    return "type" in keys and bool(keys & {"features", "geometry"})


def read(sources: Sequence[Source], reading: Reading) -> Table:
    batch = Batch(sources)
    features, image = _features(batch)
    convert = features.convert
    firsts = [features.rows[row] for row in np.flatnonzero(np.diff(image, prepend=-1))]
    has_object_types = any(map(qupath.object_type, firsts))
    batch.split_if(has_object_types)
    drawn = Drawn(convert)
    for row, geometry in enumerate(features.column("geometry")):
        _draw(drawn, row, geometry)
    properties = Records([value or {} for value in features.column("properties")], convert.locate)
    is_qupaths = has_object_types or properties.has("islocked")
    batch.split_if(is_qupaths)
    field = batch.first_field(properties, _CLASS_FIELDS)
    names = list(map(qupath.class_name, properties.column(field))) if field else [None] * len(features)
    labels = convert.labels(names, str(field))
    flags = {flag: properties.flags(flag) for flag in ("ignore", "crowd")}
    named = _named_images(batch, properties, image)
    images, image = named or (Images.without_sizes(Ref(source.image_name) for source in sources), image)
    systems = objects_of([_crs_name(field_of(source.first_record, "crs")) for source in sources])
    if any(systems):
        images = replace(images, attributes={CRS: systems.repeat(len(images) // len(sources))})
    table = drawn.fill(batch.table(properties, images, image, undrawn(len(features)), labels, **flags))
    table = replace(table, named_after_files=not named, holds_whole_images=not named)
    if not is_qupaths:
        return replace(table, class_is_an_attribute=field is None)
    types = [qupath.object_type(features.rows[row]) for row in drawn.first_rows()]
    table = table.doubting(*qupath.doubts_on_hierarchy(table, types)).noting("as QuPath writes it")
    return qupath.without_ignored_classes(table, is_truth=reading.is_truth)


def _features(batch: Batch) -> tuple[Records, Ints]:
    """With the file of each."""
    for source in batch.sources:
        if not recognise(source):
            raise InputError(f"{source.name} has no FeatureCollection, so it is no GeoJSON file.")
        if "features" not in keys_of(source.first_json):
            batch.split_if(True)
            return (features := Records.listed_in(source)), np.zeros(len(features), np.int64)
    return Records([source.json for source in batch.sources], batch.locate).children("features", "feature")


def _named_images(batch: Batch, properties: Records, file: Ints) -> tuple[Images, Ints] | None:
    """A file whose features name several images is not one image."""
    for field in filter(properties.has, _IMAGE_FIELDS):
        names = ["" if name is None else str(name) for name in properties.column(field)]
        if len(set(zip(file.tolist(), names, strict=True))) > len(np.unique(file)):
            batch.split_if(True)
            return mentioned_images(Words.of(names), properties.convert)
    return None


def _draw(drawn: Drawn, row: int, geometry: Any, *, is_nested: bool = False) -> None:
    kind, coordinates = str(field_of(geometry, "type")).lower(), field_of(geometry, "coordinates")
    members = field_of(geometry, "geometries") if kind == "geometrycollection" else None
    if geometry is None or kind in _WITHOUT_AREA or coordinates == []:
        drawn.skip()
    elif isinstance(members, list) and not is_nested:
        for member in members:
            _draw(drawn, row, member, is_nested=True)
    elif kind in ("polygon", "multipolygon") and isinstance(coordinates, list):
        for rings in [coordinates] if kind == "polygon" else coordinates:
            if not isinstance(rings, list) or not rings:
                drawn.convert.fail(row, f"a polygon is {quote(rings)}. Give a list of rings.")
            drawn.polygon(row, list(map(_open_ring, rings)))
    else:
        drawn.convert.fail(row, f"the geometry is {quote(geometry)}. Give a Polygon or a MultiPolygon.")


def _open_ring(ring: Any) -> Any:
    """Without heights, and without the last point if it repeats the first. A malformed ring is left for its error."""
    if not isinstance(ring, list) or not set(map(type, ring)) <= {list}:
        return [ring]
    points = [point[:2] for point in ring] if max(map(len, ring), default=0) > 2 else ring
    return points[:-1] if len(points) > 1 and points[0] == points[-1] else points


def _crs_name(crs: Any) -> str | None:
    """One name for each coordinate system, however the file spells it."""
    if crs is None:
        return None
    properties = field_of(crs, "properties")
    code = field_of(properties, "code")
    stated = field_of(properties, "name") or field_of(properties, "urn") or field_of(properties, "href")
    stated = stated or (f"{field_of(crs, 'type')}:{code}" if code else crs)
    if not isinstance(stated, str):
        return None
    text = " ".join(stated.split())
    if found := _OGC_CODE.search(text.upper()):
        return _OGC[found[1]]
    found = _CRS_CODE.search(text.upper())
    return f"{found[1]}:{found[2]}" if found else text or None
