"""From paths, or from what is loaded already, to tables."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from detect_eval.data.class_lists import with_class_names
from detect_eval.data.class_offsets import doubted_list
from detect_eval.data.labels import check_label_key, with_labels
from detect_eval.data.table import IN_MEMORY, Table
from detect_eval.data.values import index_classes
from detect_eval.data.void import with_its_void, with_void_set_aside
from detect_eval.errors import InputError, check_choice, option, refuse_doubts
from detect_eval.formats.class_files import ClassNames, PathLike, read_class_names, yaml_files
from detect_eval.formats.class_search import doubted_renaming
from detect_eval.formats.data_yaml import check_split
from detect_eval.formats.held import Held
from detect_eval.formats.options import Reading
from detect_eval.formats.reading import doubted_box_format, read_sides

SIDES = ("gt", "pred")

Given = Table | PathLike | Held


def read_table(
    path: Given,
    format: str | None,
    label_key: str | None,
    box_format: str | None,
    classes: ClassNames | None,
    side: str | None,
    split: str | None,
    crowd: str | None,
    encoding: str | None,
    as_written: bool,
) -> Table:
    if side is not None:
        check_choice(option("side"), side, SIDES)
    is_truth = None if side is None else side == "gt"
    reading = Reading(
        format,
        is_truth=is_truth,
        has_names=classes is not None,
        encoding=encoding,
        crowd=crowd,
        split=split,
        as_written=bool(as_written),
        related=yaml_files(classes),
    )
    names = None if classes is None else read_class_names(classes, option("classes"), encoding)
    table = with_void_set_aside(_with_its_own_names(path, reading, box_format, names))
    check_label_key(label_key, [table])
    table = with_labels(table, label_key)
    if names is not None:
        cure = 'A list of names counts from 0; for other ids give a JSON object such as {"1": "cat"}.'
        own_ids = 'write each line as "1: cat"'
        refuse_doubts(doubted_list(table, names, option("classes"), own_ids), as_written=reading.as_written)
        refuse_doubts(doubted_renaming(table, names, encoding), as_written=reading.as_written)
        table = with_class_names(table, names, option("classes"), cure)
        if isinstance(classes, str | os.PathLike):
            table = replace(table, name_files=(os.fspath(classes), *table.name_files))
    return table


def _with_its_own_names(
    path: Given, reading: Reading, box_format: str | None, names: Mapping[str, str] | None
) -> Table:
    """The user's list names the ids only if no file beside the labels does, or if the two have no name in common."""
    if names is not None and isinstance(path, str | os.PathLike) and (Path(path).is_dir() or Path(path).is_file()):
        with suppress(InputError):
            (table,) = tables_of([(path, replace(reading, has_names=False))], box_format)
            is_replaced = not {ref.text for ref in table.classes} & set(names.values())
            # The classes of MOT all count only if they have names.
            if not (is_replaced if table.name_files else table.format == "mot"):
                return table
    return tables_of([(path, reading)], box_format)[0]


def tables_of(sides: Sequence[tuple[Given, Reading]], box_format: str | None) -> list[Table]:
    for given, reading in sides:
        if not isinstance(given, Table | Held | str | os.PathLike):
            kinds = "a path, what load() returns, a COCO dict, a list of COCO results or a data frame"
            problem = f"Expected {kinds}, and got a {type(given).__name__}."
            raise InputError(f"{problem} For what a detector returns, use Evaluator.")
        if reading.is_truth is not False or len(sides) == 1:
            check_split(given, reading.split)
    loaded = [given for given, _ in sides if isinstance(given, Table)]
    if box_format is not None and len(loaded) == len(sides) and all(table.format != IN_MEMORY for table in loaded):
        refuse_doubts(doubted_box_format(loaded, box_format), as_written=sides[0][1].as_written)
    read = iter(read_sides([(path, how) for path, how in sides if not isinstance(path, Table)], box_format))
    return [_as_loaded(given, reading) if isinstance(given, Table) else next(read) for given, reading in sides]


def _as_loaded(table: Table, reading: Reading) -> Table:
    """A predicted id whose rows were all filtered out need be no class of the truth, as it would be in no file."""
    if reading.is_truth is not False:
        return with_its_void(table)
    if len(table.used_classes) == len(table.classes):
        return table
    used = set(table.used_classes)
    kept = (ref if ref.name is not None or ref in used else None for ref in table.classes)
    classes, label = index_classes([*kept, None], table.label)
    return replace(table, classes=classes, label=label)
