"""Decides which class of the truth each class of the predictions is."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from detect_eval.data.refs import AMBIGUOUS, Ref, Refs, places_of
from detect_eval.data.settings import Settings
from detect_eval.data.table import NO_CLASS, Table
from detect_eval.data.values import folded, letters_of
from detect_eval.errors import InputError, counted, examples, quote

UNLABELLED = "(no class)"
_PROBED_VALUES = 1000

Names = dict[Ref, str]


@dataclass(frozen=True)
class ClassPairing:
    names: tuple[str, ...] = ()  # sorted; empty when classes are ignored
    of_truth: Mapping[Ref, int] = field(default_factory=dict)
    of_predictions: Mapping[Ref, int] = field(default_factory=dict)
    defined: tuple[int, ...] = (0,)  # the truth's classes, in the order of its ids, or else of their names
    why_ignored: str | None = None
    warnings: tuple[str, ...] = ()


def pair_classes(truth: Table, predictions: Table, settings: Settings) -> ClassPairing:
    why_ignored = _why_ignored(truth, predictions, settings)
    if why_ignored:
        unused = settings.class_map and not settings.class_agnostic
        doubts = [] if settings.class_agnostic else _hidden_class_warnings(truth, predictions)
        doubts += [f"--class-map has no effect: {why_ignored}."] * bool(unused)
        return ClassPairing(why_ignored=why_ignored, warnings=tuple(doubts))

    class_map = settings.class_map or {}
    ours = _unused(truth, settings.gt_classes) | _named(truth, settings.gt_classes, "--gt-classes")
    theirs = _named(predictions, settings.pred_classes, "--pred-classes")
    if all(ref.name is None for ref in theirs.values()):
        ours = _with_distinct_names(ours)
    truth_names = _resolve_ids(ours, theirs, truth, class_map, is_truth=True)
    predicted_names = _resolve_ids(theirs, ours, predictions, class_map, is_truth=False)

    warnings = _digit_warnings(predictions, predicted_names, truth_names)
    warnings += _digit_warnings(truth, truth_names, predicted_names)
    if class_map and len(predictions) and not {*truth_names.values(), *predicted_names.values()} & class_map.keys():
        warnings.append(f"--class-map has no effect: neither side has a class among its keys ({examples(class_map)}).")
    truth_names = {ref: class_map.get(name, name) for ref, name in truth_names.items()}
    predicted_names = {ref: class_map.get(name, name) for ref, name in predicted_names.items()}

    defined = set(truth_names.values())
    in_use = {predicted_names[ref] for ref in predictions.used_classes}
    respelled = _respellings(in_use, defined)
    predicted_names = {ref: respelled.get(name, name) for ref, name in predicted_names.items()}
    warnings += _name_warnings(respelled, in_use - defined - respelled.keys(), defined)
    warnings += _near_twin_warnings({truth_names[ref] for ref in truth.used_classes})
    unlabelled = _unlabelled_warnings(truth, predictions)

    names = sorted({*defined, *predicted_names.values(), *([UNLABELLED] if unlabelled else [])})
    index = {name: label for label, name in enumerate(names)}
    of_truth = {ref: index[name] for ref, name in truth_names.items()}
    return ClassPairing(
        tuple(names),
        of_truth,
        {ref: index[name] for ref, name in predicted_names.items()},
        _in_id_order(of_truth, index.get(UNLABELLED)),
        warnings=(*warnings, *unlabelled),
    )


def _in_id_order(labels: dict[Ref, int], unlabelled: int | None) -> tuple[int, ...]:
    ranks = Refs.of(labels).id_ranks().tolist()
    ordered = [label for _, label in sorted(zip(ranks, labels.values(), strict=True))]
    return tuple(dict.fromkeys(ordered if unlabelled is None else [*ordered, unlabelled]))


def _why_ignored(truth: Table, predictions: Table, settings: Settings) -> str | None:
    if settings.class_agnostic:
        return "--class-agnostic"
    # A side without records says nothing about classes, and must not hide those of the other.
    if not truth.used_classes and (len(truth) or not (truth.classes or predictions.used_classes)):
        return "the truth has no classes"
    if len(predictions) and not predictions.used_classes:
        return "the predictions have no classes"
    return None


def _hidden_class_warnings(truth: Table, predictions: Table) -> list[str]:
    """A side may have its classes under a field that no reader knows."""
    for table, other in ((truth, predictions), (predictions, truth)):
        names = {ref.name for ref in other.classes}
        for key, column in table.attributes.items() if len(names) > 1 else ():
            if any(isinstance(value, str) and value in names for value in column[:_PROBED_VALUES]):
                cure = f"To score by them, give --label-key {quote(key)}."
                return [f"Classes are ignored, but {quote(key)} in {table.source} has names of classes. {cure}"]
    return []


def _digit_warnings(table: Table, resolved: Names, others: Names) -> list[str]:
    """CSV and plain text do not say whether a number is a class's id or its name."""
    bare, names = [ref for ref in table.classes if ref.name is None], set(others.values())
    moved = [ref for ref in bare if resolved[ref] != ref.text]
    if table.format not in ("csv", "text") or not moved or not all(ref.text in names for ref in bare):
        return []
    return [
        f"The classes of {table.source} were taken for ids, so {moved[0].text} is {quote(resolved[moved[0]])}. If they "
        "are names, call the column class_name, or give each id its own name with --gt-classes or --pred-classes."
    ]


def _named(table: Table, names: Mapping[str, str] | None, flag: str) -> dict[Ref, Ref]:
    """Each class, with the name that the user's list gives its id."""
    named = {ref: ref for ref in table.classes}
    if names is None:
        return named
    used = set(table.used_classes)
    for ref in table.classes:
        key = ref.text if ref.id is None else str(ref.id)
        if key in names:
            named[ref] = Ref(names[key], ref.id)
        elif ref in used and (ref.id is not None or ref.text not in names.values()):
            raise InputError(
                f"{table.source}: {flag} has no name for the class id {key}. It names the ids {examples(names)}. "
                'A list of names counts from 0; for other ids give a JSON object such as {"1": "cat"}.'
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
    class_map: Mapping[str, str],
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
        if not named_others or text in other_bare_ids:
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
            raise InputError(_undefined_id(table, key, named_others, is_truth=is_truth))
        names[key] = ref.text if place is None else id_names[place]
    return names


def _undefined_id(table: Table, ref: Ref, others: list[Ref], *, is_truth: bool) -> str:
    rows = np.flatnonzero(table.label == table.classes.index(ref))
    known = examples((other.text if other.id is None else f"{other.id}: {other.text}" for other in others), most=5)
    flag, other_side = ("--gt-classes", "the predictions do") if is_truth else ("--pred-classes", "the truth does")
    return (
        f"{table.locate(rows[0]) if len(rows) else table.source}: the class is the bare id {quote(ref.id)} "
        f"(category_id, or a label that is a number), which {other_side} not define as one class; it has {known}. "
        f"{_moved_by_one(table, others)}Give {flag} FILE with the names in the order of their ids, from 0, or a JSON "
        'object such as {"1": "cat"}; or use --class-agnostic.'
    )


def _moved_by_one(table: Table, others: list[Ref]) -> str:
    ours, theirs = ({ref.id for ref in refs if isinstance(ref.id, int)} for refs in (table.classes, others))
    fits = ours and any({number + step for number in ours} <= theirs for step in (-1, 1))
    return "All its ids would fit if moved by one, as when one side counts from 0 and one from 1. " if fits else ""


def _respellings(predicted: set[str], defined: set[str]) -> dict[str, str]:
    """Predicted names that differ from just one name of the truth, and only in case or punctuation."""
    candidates = sorted(defined)
    places = places_of(map(_spelling, candidates))
    places.pop("", None)
    found = {name: places.get(_spelling(name), AMBIGUOUS) for name in sorted(predicted - defined)}
    return {name: candidates[place] for name, place in found.items() if place >= 0}


def _spelling(name: str) -> str:
    """In a number such as -1 or 1.5, punctuation has a meaning."""
    return letters_of(name) if any(map(str.isalpha, name)) else name


def _name_warnings(respelled: dict[str, str], strangers: set[str], defined: set[str]) -> list[str]:
    warnings = []
    if strangers and defined:
        warnings.append(
            f"The truth lacks {counted(len(strangers), 'predicted class', 'predicted classes')}, whose predictions "
            f"are all false alarms: {examples(strangers, most=5)}. It has {examples(defined, most=8)}. Pair the names "
            "with a class map (--class-map FILE), or use --class-agnostic."
        )
    if respelled:
        pairs = [f"{quote(name)} with {quote(truth_name)}" for name, truth_name in respelled.items()]
        more = f" and {len(pairs) - 5} more" if len(pairs) > 5 else ""
        warnings.append(f"Paired class names that differ only in case or punctuation: {', '.join(pairs[:5])}{more}.")
    return warnings


def _near_twin_warnings(names: set[str]) -> list[str]:
    """Single letters such as A and a are meant to differ."""
    uses = Counter(map(folded, names))
    twins = [name for name in names if len(name) > 1 and uses[folded(name)] > 1]
    warning = (
        f"The truth has classes that differ only in case or spacing, which count apart: {examples(twins, most=6)}. If "
        "they are one, join them with --class-map."
    )
    return [warning] if twins else []


def _unlabelled_warnings(truth: Table, predictions: Table) -> list[str]:
    sides = (
        (truth, (truth.label == NO_CLASS) & ~truth.is_region, "object"),
        (predictions, predictions.label == NO_CLASS, "prediction"),
    )
    return [
        f"{counted(int(bare.sum()), noun)} without a class, where others have one (in "
        f"{examples(table.image_names(bare))}), counted under {quote(UNLABELLED)}. Add the class, or use "
        "--class-agnostic."
        for table, bare, noun in sides
        if bare.any()
    ]
