"""Two sides may count their class ids from different numbers."""

from collections.abc import Mapping

from detect_eval.data.refs import Ref
from detect_eval.data.settings import Settings
from detect_eval.data.table import Table
from detect_eval.errors import InputError, examples, option


def offset_of(truth: Table, predictions: Table, settings: Settings) -> int:
    """What to add to each predicted id: as the user says, or as the makers of both files count."""
    pair_by_id = any(ref.name is None for table in (truth, predictions) for ref in table.classes)
    if settings.class_offset is None:
        ours, theirs = truth.layout.first_class_id, predictions.layout.first_class_id
        return 0 if ours is None or theirs is None or settings.pred_classes or not pair_by_id else ours - theirs
    has_ids = any(number_of(ref) is not None for ref in predictions.classes)
    has_effect = has_ids and (pair_by_id or settings.pred_classes or _has_listed_names(predictions))
    if settings.class_offset and len(predictions) and not has_effect:
        raise InputError(
            f"{option('class_offset')} can have no effect: the classes of {predictions.source} pair by their names "
            f"({examples(ref.text for ref in predictions.classes)}). Drop it, or rename them with "
            f"{option('class_map', 'FILE')}."
        )
    return settings.class_offset


def doubted_list(table: Table, names: Mapping[str, str] | None, flag: str, cure: str) -> list[str]:
    is_marked = table.format == "coco" and table.layout.first_class_id == 1
    if "0" not in (names or {}) or not is_marked or any(ref.name is not None for ref in table.classes):
        return []
    return [
        f"{table.source} looks like the output of Ultralytics' save_json, which counts classes from 1, and {flag} "
        f"counts from 0. If it is, {cure}."
    ]


def moved_classes(table: Table, offset: int) -> dict[Ref, Ref]:
    """A name that came from a list stays with its id there."""
    listed = {number_of(ref): ref.name for ref in table.classes}

    def moved(ref: Ref) -> Ref:
        number = number_of(ref)
        if not offset or number is None:
            return ref
        if not _has_listed_names(table):
            return Ref(ref.name, number + offset)
        if number + offset not in listed and ref in table.used_classes:
            problem = f"{next(iter(table.name_files), table.format)} has no name for the class id {number + offset}"
            raise InputError(
                f"{table.source}: under {option('class_offset', offset)}, {problem}. Add it, or change the offset."
            )
        return Ref(listed[number + offset], number + offset) if number + offset in listed else ref

    return {ref: moved(ref) for ref in table.classes}


def _has_listed_names(table: Table) -> bool:
    """Whether the records have ids alone, whose names come from a list."""
    return bool(table.name_files) or (table.format == "visdrone" and all(ref.name for ref in table.classes))


def number_of(ref: Ref) -> int | None:
    return int(ref.id) if isinstance(ref.id, int) or (ref.id and ref.id.isdecimal() and len(ref.id) < 19) else None
