"""Joins the tables of several files, and counts an image once however often it is repeated."""

import os
import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import PurePath
from typing import Any

import numpy as np

from detect_eval.arrays import Bools, Ints, Objects
from detect_eval.data import ragged
from detect_eval.data.capacity import ATTRIBUTES
from detect_eval.data.frames import OF_FRAMES, with_distinct_frames
from detect_eval.data.paths import parts, plain_paths, split_of
from detect_eval.data.refs import Refs, objects_of
from detect_eval.data.repeats import contents_of
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import NO_CLASS, OPTIONAL_COLUMNS, RECORD_COLUMNS, Images, Table
from detect_eval.data.values import index_classes
from detect_eval.errors import InputError, counted, quote

# For each of the chosen mentions of images, a value that is equal where their records are.
Contents = Callable[[Ints], Sequence[Hashable]]

COPY = -1


def merge(tables: Sequence[Table], source: str) -> Table:
    return merge_mentions(tables, source)[0]


def merge_mentions(tables: Sequence[Table], source: str, contents: Contents | None = None) -> tuple[Table, Ints]:
    """The table, and for each image of each of the tables its place there, or COPY if its records were dropped."""
    table = replace(tables[0] if len(tables) == 1 else _concatenate(tables), source=source, label_files=())
    if table.omits_zero_scores and not np.isnan(table.score).all():
        table = replace(table, score=np.nan_to_num(table.score))
    is_one_file = len(tables) == len(tables[0].files) == 1
    if table.images.frames is not None and table.format not in OF_FRAMES:
        table = with_distinct_frames(table, _files(tables))
    if is_one_file and table.images.refs.have_distinct_ids:
        return table, np.arange(len(table.images))
    origins = _files(tables)
    if not is_one_file:
        table = replace(table, images=replace(table.images, splits=_splits(tables, source)))
    firsts = _first_mentions(table, origins)
    if (firsts == np.arange(len(firsts))).all():
        return table, firsts
    return _without_repeats(table, origins, firsts, contents or partial(contents_of, table))


def _files(tables: Sequence[Table]) -> list[str]:
    return [file for table in tables for file in table.label_files or [table.source] * len(table.images)]


def _splits(tables: Sequence[Table], folder: str) -> Objects:
    """The name of a file of several images may tell too, as in instances_val.json."""
    depth, splits = len(PurePath(folder).parts), []

    @cache
    def split_at(parent: str, *words: str) -> str | None:
        return split_of([*PurePath(parent).parts[depth:], *words])

    for table in tables:
        if table.label_files:
            splits += [split_at(file[: file.rfind(os.sep) + 1]) for file in table.label_files]
            continue
        path = PurePath(table.source)
        is_telling = len(path.parts) > depth and (len(table.images) > 1 or table.lists_images)
        splits += [split_at(str(path.parent), *re.split(r"[\W_]", path.name) * is_telling)] * len(table.images)
    return objects_of(splits)


def stacked(tables: Sequence[Table], like: Table) -> Table:
    """The records end to end, with their images and labels as they are. All else is like that table."""
    columns: dict[str, Any] = {name: np.concatenate([getattr(own, name) for own in tables]) for name in RECORD_COLUMNS}
    for name, none in OPTIONAL_COLUMNS.items():
        given = [getattr(table, name) for table in tables]
        if any(column is not None for column in given):
            filled = (
                np.full(len(table), none) if own is None else own for table, own in zip(tables, given, strict=True)
            )
            columns[name] = np.concatenate(list(filled))
    attributes = _join_attributes([table.attributes for table in tables], list(map(len, tables)), like.source)
    shapes = Shapes.concatenate([table.shapes for table in tables])
    return replace(like, shapes=shapes, attributes=attributes, taken_from=None, **columns)


def _concatenate(tables: Sequence[Table]) -> Table:
    lengths, image_counts = [len(table) for table in tables], [len(table.images) for table in tables]
    # A file without records cannot show its units or its columns.
    first = next((table for table in tables if len(table)), tables[0])
    for other in (table for table in tables if len(table) and table.normalised != first.normalised):
        raise InputError(
            f"{first.source} and {other.source}: one has normalised coordinates, and one pixels. Give one of them."
        )
    _check_class_ids([table for table in tables if table.images.checked is not None])
    records = stacked(tables, first)
    class_starts = np.repeat(ragged.starts_of([len(table.classes) for table in tables])[:-1], lengths)
    # NO_CLASS stays -1, which picks the None at the end.
    places = np.where(records.label == NO_CLASS, NO_CLASS, records.label + class_starts)
    classes, label = index_classes([*(ref for table in tables for ref in table.classes), None], places)
    return replace(
        records,
        image=records.image + np.repeat(ragged.starts_of(image_counts)[:-1], lengths),
        label=label,
        images=Images(
            Refs.concatenate([table.images.refs for table in tables]),
            np.concatenate([table.images.sizes for table in tables]),
            _join_attributes([table.images.attributes for table in tables], image_counts, first.source),
            **_join_attributes([table.images.facts for table in tables], image_counts, first.source),
        ),
        classes=classes,
        class_facts={ref: facts for table in tables for ref, facts in table.class_facts.items()},
        protocol=next((table.protocol for table in tables if table.protocol), None),
        keypoint_fault=next((table.keypoint_fault for table in tables if table.keypoint_fault), None),
        track_names={code: name for table in tables for code, name in table.track_names.items()},
        track_fault=next((table.track_fault for table in tables if table.track_fault), None),
        idle_sequences=tuple(dict.fromkeys(name for table in tables for name in table.idle_sequences)),
        lists_images=all(table.lists_images for table in tables),
        holds_whole_images=all(table.holds_whole_images for table in tables),
        class_is_an_attribute=first.class_is_an_attribute and all(t.class_is_an_attribute for t in tables if len(t)),
        named_after_files=all(table.named_after_files for table in tables),
        layout=first.layout.noting(*(note for table in tables for note in table.layout.notes)),
        is_thinned=any(table.is_thinned for table in tables),
        lists_runs=any(table.lists_runs for table in tables),
        skipped=sum(table.skipped for table in tables),
        warnings=tuple(dict.fromkeys(warning for table in tables for warning in table.warnings)),
        doubts=tuple(doubt for table in tables for doubt in table.doubts),
    )


def _check_class_ids(tables: Sequence[Table]) -> None:
    """The lists of what was checked in each image have nothing but ids."""
    seen: dict[str, tuple[str, str]] = {}
    for table in tables:
        for ref in table.classes:
            name, source = seen.setdefault(str(ref.id), (ref.text, table.source))
            if name != ref.text:
                raise InputError(
                    f"The category {quote(ref.id)} is {quote(name)} in {source}, and {quote(ref.text)} in "
                    f"{table.source}, so their neg_category_ids cannot be joined. Give both the same categories."
                )


def _join_attributes(pieces: list[Mapping[str, Objects]], lengths: list[int], source: str) -> dict[str, Objects]:
    keys = dict.fromkeys(key for piece in pieces for key in piece)
    if len(pieces) > 1 and len(keys) > ATTRIBUTES.most:
        raise ATTRIBUTES.refusal(f"{source} and later files have {len(keys):,} kinds of attribute")
    return {
        key: np.concatenate([piece.get(key, np.full(n, None)) for piece, n in zip(pieces, lengths, strict=True)])
        for key in keys
    }


def _first_mentions(table: Table, origins: list[str]) -> Ints:
    if len(set(plain_paths(table.images.names))) == len(table.images):
        return np.arange(len(table.images))
    refs = list(table.images.refs)
    seen: dict[object, int] = {}
    firsts = []
    for place, ref in enumerate(refs):
        first = seen.setdefault(str(ref.id) if ref.name is None else parts(ref.name), place)
        # Within one file, images with ids of their own are different images whatever they are called.
        distinct = origins[first] == origins[place] and str(refs[first].id) != str(ref.id)
        firsts.append(place if distinct else first)
    return np.array(firsts, np.int64)


def _without_repeats(table: Table, origins: list[str], firsts: Ints, contents: Contents) -> tuple[Table, Ints]:
    repeats = np.flatnonzero(firsts != np.arange(len(firsts)))
    mentions = np.union1d(repeats, firsts[repeats])
    held = dict(zip(mentions.tolist(), contents(mentions), strict=True))
    versions = {first: [held[first]] for first in np.unique(firsts[repeats]).tolist()}
    is_copy = np.zeros(len(firsts), bool)
    sizes = table.images.sizes.copy()
    for image, first in zip(repeats.tolist(), firsts[repeats].tolist(), strict=True):
        version = held[image]
        is_copy[image] = version in versions[first]
        sizes[first] = np.fmax(sizes[first], sizes[image])
        if not is_copy[image]:
            if table.holds_whole_images:
                lines = table.images.origins
                where = ((lines is not None and lines[own]) or origins[own] for own in (first, image))
                files = " and ".join(dict.fromkeys(where))
                raise InputError(
                    f"{files}: the image {quote(table.images.refs[image].text)} is there twice, with different "
                    "objects. For one image, keep one entry with all of its objects; for two, give each its own name."
                )
            versions[first].append(version)

    table = table.doubting(*_doubted_runs(table, origins, firsts, is_copy))
    if copies := int(is_copy.sum()):
        table = table.noting(f"{counted(copies, 'identical repeat')} of an image left out")
    kept = np.unique(firsts)
    places = np.where(is_copy, COPY, np.searchsorted(kept, firsts))
    table = table.where(~is_copy[table.image])
    images = replace(table.images, sizes=sizes).take(kept)
    table = replace(table, images=images, image=places[table.image], taken_from=None)
    return table, places


def _doubted_runs(table: Table, origins: list[str], firsts: Ints, is_copy: Bools) -> list[str]:
    """The parts of one run differ in their images or in their classes."""
    counts = np.bincount(firsts[~is_copy], minlength=len(firsts))
    rows = np.flatnonzero(((counts[firsts] > 1) & ~is_copy)[table.image])
    holders: dict[tuple[int, int], str] = {}
    for mention, label in np.unique(np.stack([table.image[rows], table.label[rows]], axis=1), axis=0).tolist():
        if (other := holders.setdefault((int(firsts[mention]), label), origins[mention])) != origins[mention]:
            return [
                f"{other} and {origins[mention]} both hold records of one class for the image "
                f"{quote(table.images.refs[mention].text)}, so they may be two runs, whose finds would count twice. "
                "Give one of them, or remove the older."
            ]
    return []
