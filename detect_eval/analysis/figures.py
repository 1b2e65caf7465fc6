"""Finds a figure by its one name, such as ``classes.qr.recall``."""

import difflib
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from detect_eval.errors import InputError, examples, quote

EVERY_CLASS, EVERY = "classes.*.", ".*."
SLICES = "slices."

# By the last part of a figure's name.
_COUNTS = ("tp", "fp", "fn", "tn")
_LOWER_IS_BETTER = ("fp", "fn", "fpr", "fnr", "fppi", "lamr", "log_loss")
_SCORES, _SIZES = ("score", "threshold", "best_threshold"), ("images", "objects", "ignored", "examples")
_NEITHER_IS_BETTER = (*_SCORES, "best_tau", *_SIZES)
_UNBOUNDED = (*_COUNTS, *_SIZES, "fppi", "log_loss")
_MEANS_OF_CLASSES = ("coco.", "voc.", "macro.", "weighted.")
_BY_SECTION = {"errors": -1, "costs": -1, "bias": 0}
_ABOUT_THE_REPORT = ("format_version", "settings")


def direction(name: str) -> int:
    """1 if a higher value is better, -1 if a lower one is, and 0 for a threshold or the size of an input."""
    first, last = name.partition(".")[0], _last(name)
    if first in _BY_SECTION:
        return _BY_SECTION[first]
    return -1 if last in _LOWER_IS_BETTER else 0 if last in _NEITHER_IS_BETTER else 1


def range_of(name: str) -> tuple[float, float]:
    """The least and the most that the figure can be, whatever the detector."""
    if name.startswith("bias.") or _last(name) in _SCORES:
        return -math.inf, math.inf
    return 0, math.inf if name.startswith("errors.") or _last(name) in _UNBOUNDED else 1


def is_a_mean_of_classes(name: str) -> bool:
    return name.removeprefix("intervals.").startswith(_MEANS_OF_CLASSES) or (
        name.startswith("costs.") and _last(name) == "ap"
    )


def counts_false_alarms(name: str) -> bool:
    """Such a figure has a value, and can get worse, where the truth has no objects."""
    return name.startswith(("errors.fp.", "inputs.pred.objects")) or _last(name) in ("fp", "fpr", "fppi", "tn", "tnr")


def _last(name: str) -> str:
    """The end of an interval is of the kind of its figure."""
    return name.split(".")[-2 if name.startswith("intervals.") else -1]


def numbers_in(report: Mapping[str, Any]) -> Iterator[tuple[tuple[str, ...], float]]:
    """The single numbers of a JSON report, each with its keys, and with NaN for null."""
    for key, value in report.items():
        if isinstance(value, Mapping):
            yield from (((key, *path), number) for path, number in numbers_in(value))
        elif value is None or type(value) in (int, float):
            yield (key,), math.nan if value is None else value


def flattened(report: Mapping[str, Any]) -> dict[str, float]:
    return {".".join(path): value for path, value in numbers_in(report)}


def look_up(values: Mapping[str, float], name: str, classes: Sequence[str]) -> float | None:
    """A section lists only the classes that it saw. Another known class has counts of 0, and no other figure."""
    if name in values:
        return values[name]
    for label in classes:
        section, found, rest = name.partition(f"classes.{label}.")
        if found and any(f"{section}classes.{other}.{rest}" in values for other in classes):
            return 0 if not section and rest in _COUNTS else math.nan
    return None


def _nearest(name: str, known: Iterable[str]) -> str:
    """In any letter case. A name that lacks only its section, as ``ap50`` does, is nearer than any respelling."""
    wanted, spellings = name.lower(), {other.lower(): other for other in known}
    longer = sorted((other for other in spellings if f".{other}".endswith(f".{wanted}")), key=len)
    nearest = dict.fromkeys([*longer, *difflib.get_close_matches(wanted, spellings, cutoff=0)])
    return ", ".join(quote(spellings[other]) for other in list(nearest)[:3])


@dataclass(frozen=True)
class Figures:
    """The figures of one result. A section is computed only if a name asks for it."""

    report_of: Callable[[str], Mapping[str, Any]]
    sections: Sequence[str]  # the first has the names that start with none of them
    left_out: Mapping[str, str]  # a section or a figure that these inputs cannot give, with the reason
    classes: Sequence[str]
    classes_with_objects: Sequence[str]
    why_no_classes: str | None
    on_request: Sequence[str] = ()  # more sections, which take too long to be searched for a misspelt name
    _read: dict[str, dict[str, float]] = field(default_factory=dict, init=False)

    def within(self, sections: Iterable[str]) -> dict[str, float]:
        return {name: value for section in sections for name, value in self._section(section).items()}

    def section_of(self, name: str) -> str:
        fitting = [section for section in (*self.sections, *self.on_request) if f"{name}.".startswith(f"{section}.")]
        return max(fitting, key=len, default=self.sections[0])

    def named(self, name: str, flag: str) -> dict[str, float]:
        """The figure, or for ``classes.*.`` that of each class that has objects, and likewise of each slice."""
        section = self.section_of(name)
        if name.startswith(SLICES) and name.startswith(section + EVERY):
            counted = [path for path, value in self._section(section).items() if path.endswith(".objects") and value]
            if not counted:
                raise InputError(f"{flag}: {quote(name)} stands for no slice, as the truth has no objects.")
            names = [path.removesuffix("objects") + name.removeprefix(section + EVERY) for path in counted]
            return {each: self.value(each, flag) for each in names}
        if EVERY_CLASS not in name:
            return {name: self.value(name, flag)}
        if not self.classes_with_objects:
            why = self.why_no_classes or "the truth has no objects"
            raise InputError(f"{flag}: {quote(name)} stands for no class ({why}). Name a figure of all classes.")
        names = [name.replace(EVERY_CLASS, f"classes.{label}.", 1) for label in self.classes_with_objects]
        return {each: self.value(each, flag) for each in names}

    def why_left_out(self, name: str) -> str | None:
        return next((reason for path, reason in self.left_out.items() if f"{name}.".startswith(f"{path}.")), None)

    def value(self, name: str, flag: str) -> float:
        if reason := self.why_left_out(name):
            raise InputError(f"{flag}: there is no {quote(name)}, as {reason}. Name a figure that they give.")
        value = look_up(self._section(self.section_of(name)), name, self.classes)
        if value is not None:
            return value
        if "classes." in name and self.why_no_classes:
            raise InputError(f"{flag}: there is no {quote(name)}, as classes are ignored ({self.why_no_classes}).")
        section = self.section_of(name)
        if name.startswith(SLICES) and not section.startswith(SLICES):
            keys = [other.removeprefix(SLICES) for other in self.on_request if other.startswith(SLICES)]
            raise InputError(f"{flag}: {quote(name)} slices by nothing known. The keys are {examples(keys, most=14)}.")
        known = self.within([section] if section in self.on_request else set(self.sections) - self.left_out.keys())
        raise InputError(f"{flag}: no figure is called {quote(name)}. The nearest names are {_nearest(name, known)}.")

    def _section(self, section: str) -> dict[str, float]:
        if section not in self._read:
            report = self.report_of(section)
            self._read[section] = flattened({key: report[key] for key in report if key not in _ABOUT_THE_REPORT})
        return self._read[section]
