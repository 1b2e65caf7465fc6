"""Some records of a table, or some of its images, as an array would give them."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from detect_eval.adapters.values import as_array, kind_of
from detect_eval.arrays import Ints
from detect_eval.data import ragged
from detect_eval.data.path_pairing import check_found, pair_paths
from detect_eval.data.refs import UNKNOWN, places_of
from detect_eval.data.table import Images, Table
from detect_eval.data.units import with_units
from detect_eval.data.values import as_name
from detect_eval.formats.image_folder import ImageFolder


def names_in(key: Any) -> list[str] | None:
    """Those of the images that the key asks for, or None if it asks for rows."""
    if isinstance(key, str | os.PathLike):
        return [os.fspath(key)]
    if isinstance(key, slice | tuple):
        return None
    items = as_array(list(key) if isinstance(key, set | frozenset) else key)
    if items.ndim == 1 and items.dtype.kind in "UTO" and all(isinstance(name, str | os.PathLike) for name in items):
        return list(map(os.fspath, items.tolist())) or None
    return None


def rows_in(key: Any, count: int) -> Ints:
    if isinstance(key, slice):
        return np.arange(*key.indices(count))
    items = as_array(key)
    if items.dtype == object:  # as the masks of pandas' own types are
        items = np.array(items.tolist())
    if items.dtype == bool and items.ndim == 1:
        if len(items) != count:
            raise IndexError(f"The mask has {len(items):,} values, and the shapes number {count:,}.")
        return np.flatnonzero(items)
    if isinstance(key, tuple) and len(key) == 1:  # as np.where returns it
        return rows_in(key[0], count)
    if isinstance(key, tuple) or items.ndim > 1 or (items.size and items.dtype.kind not in "iu"):
        raise TypeError(f"Select by a mask, a row, a slice, or a list of rows or of images' names, not {kind_of(key)}.")
    for row in items[(items < -count) | (items >= count)][:1]:
        raise IndexError(f"There is no row {row}, as the shapes number {count:,}. An image's id goes in quotes.")
    return items.astype(np.int64).reshape(-1) % max(count, 1)


def images_called(images: Images, wanted: Sequence[str]) -> Ints:
    """By path, stem or id, in rising order."""
    wanted = list(dict.fromkeys(wanted))
    places, names = places_called(images, wanted), images.names
    for name, place in zip(wanted, places, strict=True):
        check_found(name, place, names)
    return np.unique(places)


def places_called(images: Images, wanted: Sequence[str]) -> list[int]:
    """Negative where no image has that name, or several do."""
    by_name = places_of(images.names)
    places = [by_name.get(as_name(name), UNKNOWN) for name in wanted]
    if rows := [row for row, place in enumerate(places) if place == UNKNOWN]:
        by_id = {key: place for key, place in places_of(map(str, images.refs.ids)).items() if key != "None"}
        for row, place in zip(rows, pair_paths([wanted[row] for row in rows], images.names), strict=True):
            places[row] = by_id.get(wanted[row], UNKNOWN) if place == UNKNOWN else place
    return places


def ready_to_lose_rows(table: Table) -> Table:
    """Where only the images with a find were listed, one that loses its rows must not suggest that all are."""
    return replace(table, is_thinned=table.is_thinned or bool(ragged.holding(table.image, len(table.images)).all()))


def with_sizes(table: Table, *, as_written: bool) -> Table:
    """Normalised shapes, with the sizes of the images' files. Any other table stays as it is."""
    (table,) = with_units(table, has_photos=table.image_folder is not None, as_written=as_written)
    if not table.normalised or table.image_folder is None or table.images.have_sizes:
        return table
    from detect_eval.formats.photos import measure

    return replace(table, images=replace(table.images, sizes=measure(ImageFolder(table.image_folder), table.images)))


def in_pixels(table: Table) -> Table:
    """Wherever the image's size is known. It stays marked as normalised if some shapes are."""
    lacking = np.isnan(table.images.sizes)
    if not table.normalised or lacking.all():
        return table
    scaled = replace(table, images=replace(table.images, sizes=np.where(lacking, 1, table.images.sizes)))
    return replace(scaled.scaled_to_pixels(), images=table.images, normalised=bool(lacking[table.image].any()))
