"""A name for each class of two sides: its own, that in the user's list, or that which the other side gives its id."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from detect_eval.data.class_choice import Names
from detect_eval.data.class_doubts import doubted_digits
from detect_eval.data.class_offsets import doubted_list, moved_classes
from detect_eval.data.refs import AMBIGUOUS, Ref, places_of
from detect_eval.data.settings import Settings
from detect_eval.data.table import Table
from detect_eval.data.values import letters_of
from detect_eval.errors import InputError, examples, option, quote


def names_of_both(truth: Table, predictions: Table, settings: Settings, offset: int) -> tuple[Names, Names, list[str]]:
    """Before any class map, and with the doubts of them."""
    class_map = settings.class_map or {}
    as_they_are = {ref: ref for ref in truth.classes}
    ours = _unused(truth, settings.gt_classes) | _named(truth, as_they_are, settings.gt_classes, "gt_classes")
    theirs = _named(predictions, moved_classes(predictions, offset), settings.pred_classes, "pred_classes")
    if all(ref.name is None for ref in theirs.values()):
        ours = _with_distinct_names(ours)
    truth_names = _resolve_ids(ours, theirs, truth, class_map, is_truth=True)
    predicted_names = _resolve_ids(theirs, ours, predictions, class_map, is_truth=False)

    unsettled = settings.pred_classes if settings.class_offset is None else None
    doubts = doubted_list(predictions, unsettled, option("pred_classes"), f"give {option('class_offset', -1)}")
    if settings.pred_classes is None and settings.class_offset is None:
        doubts += doubted_digits(predictions, predicted_names, truth_names, "pred_classes")
    if settings.gt_classes is None:
        doubts += doubted_digits(truth, truth_names, predicted_names, "gt_classes")
    return truth_names, predicted_names, doubts


def _named(table: Table, classes: dict[Ref, Ref], names: Mapping[str, str] | None, keyword: str) -> dict[Ref, Ref]:
    """Each class, with the name that the user's list gives its id."""
    named = dict(classes)
    if names is None:
        return named
    used = set(table.used_classes)
    for own, ref in classes.items():
        key = ref.text if ref.id is None else str(ref.id)
        if key in names:
            named[own] = Ref(names[key], ref.id)
        elif own in used and (ref.id is not None or ref.text not in names.values()):
            offset = f", or give {option('class_offset')}" * (keyword == "pred_classes")
            where = table.locate(int((table.label == table.classes.index(own)).argmax()))
            raise InputError(
                f"{where}: {option(keyword)} has no name for the class id {key}. It names the ids "
                f'{examples(names)}. A list of names counts from 0; for other ids write each line as "1: cat"{offset}.'
            )
    return named


def _unused(truth: Table, names: Mapping[str, str] | None) -> dict[Ref, Ref]:
    """Where the truth has bare ids alone, the user's list defines its classes, also those without an object."""
    if names is None or any(ref.name is not None for ref in truth.classes):
        return {}
    used = {ref.text for ref in truth.classes}
    ids = {int(key) if key.isdecimal() else key: name for key, name in names.items() if key not in used}
    return {Ref(None, key): Ref(name, key) for key, name in ids.items()}


def _with_distinct_names(classes: dict[Ref, Ref]) -> dict[Ref, Ref]:
    """Classes that pair by id stay apart even if they share a name, as "crane" and "crane" should."""
    uses = Counter(name for name, _ in set(classes.values()))
    return {
        key: Ref(f"{ref.name} (id {ref.id})", ref.id) if ref.name is not None and uses[ref.name] > 1 else ref
        for key, ref in classes.items()
    }


def _resolve_ids(
    classes: dict[Ref, Ref],
    others: dict[Ref, Ref],
    table: Table,
    class_map: Mapping[str, str | None],
    *,
    is_truth: bool,
) -> Names:
    """A name for each class. A bare id takes the name that the other side gives it."""
    named_others = [ref for ref in dict.fromkeys(others.values()) if ref.name is not None]
    by_id = places_of(str(ref.id) for ref in named_others if ref.id is not None)
    id_names = [ref.text for ref in named_others if ref.id is not None]
    other_names = {ref.text for ref in named_others}
    other_bare_ids = {ref.text for ref in others.values() if ref.name is None}

    def stands_for_itself(text: str) -> bool:
        if not named_others or text in other_bare_ids or class_map.get(text, text) is None:
            return True
        if not by_id:
            return text in other_names or text in class_map
        # Some ids pair as ids here, so a number must not pair as a name: classes are sometimes called "0" and "1".
        if text in other_names:
            return not text.isdigit()
        # A class of the truth that was never predicted is no fault.
        return is_truth

    names = {}
    for key, ref in classes.items():
        place = by_id.get(ref.text) if ref.name is None else None
        if place == AMBIGUOUS or (ref.name is None and place is None and not stands_for_itself(ref.text)):
            raise InputError(_undefined_id(table, key, ref, named_others, is_truth=is_truth))
        names[key] = ref.text if place is None else id_names[place]
    return names


def _undefined_id(table: Table, key: Ref, ref: Ref, others: list[Ref], *, is_truth: bool) -> str:
    rows = np.flatnonzero(table.label == table.classes.index(key))
    known = examples((other.text if other.id is None else f"{other.id}: {other.text}" for other in others), most=5)
    keyword, other_side = ("gt_classes", "the predictions do") if is_truth else ("pred_classes", "the truth does")
    return (
        f"{table.locate(rows[0]) if len(rows) else table.source}: the class is the bare id {quote(ref.id)} "
        f"(category_id, or a label that is a number), which {other_side} not define as one class; it has {known}. "
        f"{_moved_by_one(table, others, is_truth=is_truth)}Name the ids with {option(keyword, 'FILE')}, or use "
        f"{option('class_agnostic', True)}."
    )


def _moved_by_one(table: Table, others: list[Ref], *, is_truth: bool) -> str:
    ours, theirs = ({ref.id for ref in refs if isinstance(ref.id, int)} for refs in (table.classes, others))
    steps = [-step if is_truth else step for step in (-1, 1) if ours and {number + step for number in ours} <= theirs]
    if not steps:
        return ""
    return (
        "All its ids would fit if moved by one, as when one side counts from 0: give "
        f"{option('class_offset', steps[0])}. "
    )


def respellings(predicted: set[str], defined: set[str]) -> dict[str, str]:
    """Predicted names that differ from just one name of the truth, and only in case or punctuation."""
    if predicted <= defined:
        return {}
    candidates = sorted(defined)
    places = places_of(map(_spelling, candidates))
    places.pop("", None)
    found = {name: places.get(_spelling(name), AMBIGUOUS) for name in sorted(predicted - defined)}
    return {name: candidates[place] for name, place in found.items() if place >= 0}


def _spelling(name: str) -> str:
    """In a number such as -1 or 1.5, punctuation has a meaning."""
    return letters_of(name) if any(map(str.isalpha, name)) else name
