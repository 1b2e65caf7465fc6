"""Decides which class of the truth each class of the predictions is."""

from collections.abc import Iterable, Mapping
from dataclasses import field, replace

import numpy as np

from detect_eval.data.barcode_classes import are_a_readers, has_unread_codes
from detect_eval.data.class_choice import UNLABELLED, Names, Unwanted, unpaired_warnings, wanted_names
from detect_eval.data.class_doubts import (
    doubted_encoding,
    doubted_map,
    doubted_strangers,
    doubted_twins,
    name_warnings,
    unlabelled_warnings,
)
from detect_eval.data.class_naming import names_of_both, respellings
from detect_eval.data.class_offsets import offset_of
from detect_eval.data.hidden_classes import doubted_keys
from detect_eval.data.refs import Ref, Refs, objects_of
from detect_eval.data.settings import Settings
from detect_eval.data.symbologies import same_symbologies
from detect_eval.data.table import NO_CLASS, Table
from detect_eval.data.values import folded
from detect_eval.errors import option
from detect_eval.frozen import frozen

# So many predictions do not all name a class that the truth lacks by mere mistake.
_SURELY_UNRELATED = 20

_NAME_THE_KEY = f"Drop it, or name the attribute that holds the class with {option('label_key')}."


@frozen
class ClassPairing:
    names: tuple[str, ...] = ()  # sorted; empty when classes are ignored
    of_truth: Mapping[Ref, int] = field(default_factory=dict)
    of_predictions: Mapping[Ref, int] = field(default_factory=dict)
    defined: tuple[int, ...] = (0,)  # the truth's classes, in the order of its ids, or else of their names
    why_ignored: str | None = None
    offset: int = 0  # what was added to each predicted id
    wanted_codes: frozenset[str] | None = None  # of a barcode reader's, chosen only once each read has its class
    has_unread_codes: bool = False  # so the predictions without a class may be of any
    notes: tuple[str, ...] = ()  # on how the predictions were read
    warnings: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    doubts_if_found: tuple[str, ...] = ()  # which count only where the shapes fit
    unwanted: tuple[Unwanted, Unwanted] = (Unwanted(), Unwanted())  # of the truth, and of the predictions

    @property
    def leaves_out(self) -> bool:
        return any(map(any, self.unwanted))

    def names_of(self, labels: Iterable[int]) -> list[str]:
        """Empty where classes are ignored."""
        return [self.names[label] for label in labels] if self.names else []

    def narrowed(self) -> "ClassPairing":
        """For tables without the unwanted records."""
        if not self.leaves_out or not self.names:
            return self
        ours, theirs = (
            unwanted.kept_of({ref: self.names[label] for ref, label in labels.items()})
            for unwanted, labels in zip(self.unwanted, (self.of_truth, self.of_predictions), strict=True)
        )
        has_unlabelled = UNLABELLED in self.names and not any(side.unlabelled for side in self.unwanted)
        return self.numbering(ours, theirs, has_unlabelled=has_unlabelled)

    def numbering(self, ours: Names, theirs: Names, *, has_unlabelled: bool) -> "ClassPairing":
        names = tuple(sorted({*ours.values(), *theirs.values(), *[UNLABELLED] * has_unlabelled}))
        index = {name: label for label, name in enumerate(names)}
        of_truth, of_predictions = ({ref: index[name] for ref, name in side.items()} for side in (ours, theirs))
        defined = _in_id_order(of_truth, index.get(UNLABELLED))
        return replace(self, names=names, of_truth=of_truth, of_predictions=of_predictions, defined=defined)


def pair_classes(truth: Table, predictions: Table, settings: Settings) -> ClassPairing:
    """All of them, so that other readings can be tried on every record. ``narrowed`` has the wanted ones."""
    why_ignored = _why_ignored(truth, predictions, settings)
    if why_ignored:
        both = len(truth) and len(predictions) and not settings.chooses_classes
        given = {option("class_map"): settings.class_map, option("class_offset"): settings.class_offset}
        doubts = [
            *doubted_keys(truth, predictions, settings),
            *(f"{flag} can have no effect: {why_ignored}. {_NAME_THE_KEY}" for flag in given if given[flag] and both),
        ]
        doubts = [] if settings.class_agnostic else doubts
        if not settings.chooses_classes:
            return ClassPairing(why_ignored=why_ignored, doubts=tuple(doubts))
        return _ignored_once_chosen(truth, predictions, settings, why_ignored, doubts)
    return _by_name(truth, predictions, settings)


def with_ignored_classes(
    table: Table, listed: Mapping[str, str] | None, class_map: Mapping[str, str | None] | None
) -> Table:
    """They take no part in matching, but figures can still be given for each."""
    given = [(listed or {}).get(ref.text if ref.id is None else str(ref.id), ref.text) for ref in table.classes]
    names, places = np.unique(objects_of([(class_map or {}).get(name) or name for name in given]), return_inverse=True)
    # NO_CLASS is -1, which picks the last entry.
    return replace(table, ignored_classes=tuple(names), ignored_label=np.append(places, NO_CLASS)[table.label])


def _ignored_once_chosen(
    truth: Table, predictions: Table, settings: Settings, why: str, doubts: list[str]
) -> ClassPairing:
    named = _by_name(truth, predictions, settings, are_ignored=True)
    warning = (
        "The predictions have no classes, so all of them count. One on an object of a class that is left out is a "
        f"false alarm ({predictions.source})."
    )
    is_one_sided = len(predictions) and not predictions.used_classes and not named.unwanted[0].keeps(truth).all()
    warnings = (warning,) if is_one_sided else ()
    return ClassPairing(why_ignored=why, warnings=warnings, doubts=(*doubts, *named.doubts), unwanted=named.unwanted)


def _by_name(truth: Table, predictions: Table, settings: Settings, *, are_ignored: bool = False) -> ClassPairing:
    class_map = settings.class_map or {}
    offset = offset_of(truth, predictions, settings)
    truth_names, predicted_names, doubts = names_of_both(truth, predictions, settings, offset)
    doubts += doubted_map(class_map, {*truth_names.values(), *predicted_names.values()}) if len(predictions) else []
    sides = truth_names, predicted_names
    nulled = [{ref for ref, name in side.items() if class_map.get(name, name) is None} for side in sides]
    truth_names, predicted_names = ({ref: class_map.get(name) or name for ref, name in side.items()} for side in sides)

    in_use = {predicted_names[ref] for ref in predictions.used_classes if ref not in nulled[1]}
    respelled = respellings(in_use, set(truth_names.values()))
    unpaired = in_use - {*truth_names.values()}
    symbologies = same_symbologies(unpaired, {*truth_names.values()}) if unpaired else {}
    respelled = symbologies | respelled
    defined = {name for ref, name in truth_names.items() if ref not in nulled[0]}
    nulled[1] |= {ref for ref, name in predicted_names.items() if name in respelled and respelled[name] not in defined}
    predicted_names = {ref: respelled.get(name, name) for ref, name in predicted_names.items()}
    strangers = in_use - defined - respelled.keys()

    sides = truth_names, predicted_names
    left = [Unwanted(frozenset(refs)).kept_of(side) for refs, side in zip(nulled, sides, strict=True)]
    wanted, unknown = wanted_names(settings, left[0], left[1], respelled)
    doubts += unknown if len(truth) or len(predictions) else []
    is_of_codes = settings.only_classes is not None and not are_ignored and are_a_readers(predictions)
    unwanted = [
        Unwanted(
            frozenset(refs | {ref for ref, name in side.items() if name not in wanted and not is_of_codes}),
            unlabelled=UNLABELLED not in wanted and bool(table.used_classes) and not is_of_codes,
        )
        for refs, side, table in zip(nulled, sides, (truth, predictions), strict=True)
    ]
    chosen = ClassPairing(offset=offset, doubts=tuple(doubts), unwanted=(unwanted[0], unwanted[1]))
    if are_ignored:
        return chosen
    chosen = replace(chosen, wanted_codes=frozenset(wanted) if is_of_codes else None)

    with_objects = {truth_names[ref] for ref in truth.used_classes if ref not in nulled[0]}
    has_unread = has_unread_codes(predictions)
    unlabelled = unlabelled_warnings(truth, Table.empty("") if has_unread else predictions)
    misspelt = {key: name for key, name in respelled.items() if name in wanted and key not in symbologies}
    notes = tuple(f"{key} as {respelled[key]}" for key in symbologies)
    warnings = (
        *name_warnings(misspelt, strangers & wanted, defined, truth),
        *unpaired_warnings(with_objects & wanted - set(predicted_names.values()), strangers - wanted),
        *(unlabelled if UNLABELLED in wanted else ()),
    )
    unrelated = doubted_strangers(truth, predictions, strangers, defined) if strangers == in_use else []
    doubts += unrelated if len(predictions) >= _SURELY_UNRELATED else []
    doubts += doubted_encoding(strangers, defined, settings.encoding)
    spellings = set(map(folded, wanted))
    doubts += doubted_twins(truth, {name for name in with_objects if folded(name) in spellings})
    chosen = replace(
        chosen,
        has_unread_codes=has_unread,
        notes=notes,
        warnings=warnings,
        doubts=tuple(doubts),
        doubts_if_found=tuple(unrelated),
    )
    return chosen.numbering(truth_names, predicted_names, has_unlabelled=bool(unlabelled) or has_unread)


def _in_id_order(labels: dict[Ref, int], unlabelled: int | None) -> tuple[int, ...]:
    own = np.fromiter(labels.values(), np.int64)
    ordered = own[np.lexsort((own, Refs.of(labels).id_ranks()))].tolist()
    return tuple(dict.fromkeys(ordered if unlabelled is None else [*ordered, unlabelled]))


def _why_ignored(truth: Table, predictions: Table, settings: Settings) -> str | None:
    if settings.class_agnostic:
        return option("class_agnostic", True)
    # A side without records says nothing about classes, and must not hide those of the other.
    if not truth.used_classes and (len(truth) or not (truth.classes or predictions.used_classes)):
        return "the truth has no classes"
    if len(predictions) and not predictions.used_classes:
        return "the predictions have no classes"
    return None
