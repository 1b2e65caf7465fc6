"""The classes that ``only_classes``, or null in a class map, leaves out."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Bools
from detect_eval.data.refs import Ref
from detect_eval.data.settings import Settings
from detect_eval.data.symbologies import same_symbologies
from detect_eval.data.table import NO_CLASS, Table
from detect_eval.errors import counted, examples, option, quote, suggestion

UNLABELLED = "(no class)"

Names = dict[Ref, str]


class Unwanted(NamedTuple):
    """Those of one side."""

    classes: frozenset[Ref] = frozenset()
    unlabelled: bool = False  # also the records without a class; a region without one covers every class, and stays

    def keeps(self, table: Table) -> Bools:
        # NO_CLASS is -1, which picks the last entry.
        is_kept = np.array([*(ref not in self.classes for ref in table.classes), not self.unlabelled])[table.label]
        kept: Bools = is_kept | (table.is_region & (table.label == NO_CLASS))
        return kept

    def taken_from(self, table: Table, noun: str = "record") -> Table:
        return only(table, self.keeps(table), noun) if any(self) else table

    def kept_of(self, names: Names) -> Names:
        return {ref: name for ref, name in names.items() if ref not in self.classes}


def only(table: Table, kept: Bools, noun: str) -> Table:
    """With a note on the others."""
    if kept.all():
        return table
    classes = counted(int(np.count_nonzero(np.bincount(table.label[~kept] + 1))), "class", "classes")
    return table.where(kept).noting(f"{counted(int((~kept).sum()), noun)} of {classes} left out")


def wanted_names(
    settings: Settings, ours: Names, theirs: Names, respelled: Mapping[str, str]
) -> tuple[set[str], list[str]]:
    """Of the names after the class map, with a doubt for each that is asked for in vain. An id is the truth's."""
    names = {*ours.values(), *theirs.values()}
    if settings.only_classes is None:
        return {*names, UNLABELLED}, []
    by_id = {str(ref.id): name for ref, name in ours.items() if ref.id is not None}
    meant = (
        same_symbologies(settings.only_classes, names, or_kin=False)
        | by_id
        | dict(respelled)
        | {name: name for name in (*names, UNLABELLED)}
    )
    doubts = [_no_class(name, names, settings.class_map or {}) for name in settings.only_classes if name not in meant]
    return {meant[name] for name in settings.only_classes if name in meant}, doubts


def _no_class(name: str, names: set[str], class_map: Mapping[str, str | None]) -> str:
    start = f"{option('only_classes')} names {quote(name)}, which"
    if name not in class_map:
        return f"{start} is no class of either side. They have {examples(names, most=10)}.{suggestion(name, names)}"
    if class_map[name] is None:
        return f"{start} {option('class_map')} leaves out. Drop it from one of them."
    return f"{start} {option('class_map')} renames to {quote(class_map[name])}. Name each class as it is after the map."


def unpaired_warnings(never_predicted: set[str], strangers: set[str]) -> list[str]:
    """A model's name for a true class is left out with the others, unless a class map pairs the two."""
    warning = (
        f"The predictions never name {counted(len(never_predicted), 'kept class', 'kept classes')} of the truth "
        f"({examples(never_predicted, most=6)}), and {option('only_classes')} leaves out "
        f"{counted(len(strangers), 'predicted class', 'predicted classes')} that the truth lacks "
        f"({examples(strangers, most=6)}). If any are the same, pair them with {option('class_map', 'FILE')}."
    )
    return [warning] if never_predicted and strangers else []
