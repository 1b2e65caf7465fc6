"""Finds a figure by its one name, such as ``classes.qr.recall``."""

import difflib
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from itertools import filterfalse
from typing import Any

import numpy as np

from detect_eval.analysis.rescoring import reordered
from detect_eval.errors import InputError, examples, quote
from detect_eval.evaluation.classifier import ClassifierEvaluation
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.evaluation.report import inputs_of
from detect_eval.metrics.classification import CLASSIFIER_SECTIONS
from detect_eval.metrics.counts import COUNTS, PooledCounts
from detect_eval.metrics.cut import AT_THE_CUT, CUT, at_the_cut
from detect_eval.metrics.metric import Evaluated, Metric
from detect_eval.metrics.reading import READING
from detect_eval.metrics.registry import METRICS
from detect_eval.metrics.section import EVERY_CLASS, HIGHER, NEITHER, Scale, as_json, flattened, scales_in
from detect_eval.metrics.slices import SLICES, slice_keys, slices_by

EVERY = ".*."
SLICES_BY = "slices."

_COUNTS = ("tp", "fp", "fn", "tn")
_ABOUT_THE_REPORT = ("format_version", "settings")
_OF_INPUTS = {
    "inputs.pred.objects": Scale(NEITHER, most=math.inf, counts_false_alarms=True),
    "inputs.*": Scale(NEITHER, most=math.inf),
}
_OF_NO_FIGURE = Scale(HIGHER, -math.inf, math.inf)


def scale_of(name: str) -> Scale:
    """Of a detector's figure or a classifier's. The ends of an interval have that of their figure."""
    if name.startswith("intervals."):
        return scale_of(name.removeprefix("intervals.").rpartition(".")[0])
    if name.startswith(AT_THE_CUT) and not name.startswith(f"{AT_THE_CUT}score"):
        return scale_of(name.removeprefix(AT_THE_CUT))
    return next((scale for path, scale in _scales(tuple(METRICS)) if _fits(name, path)), _OF_NO_FIGURE)


@cache
def _scales(names: tuple[str, ...]) -> list[tuple[str, Scale]]:
    kinds = [("" if name == COUNTS.name else name, METRICS[name].figures) for name in names]
    declared = (found for path, kind in (*kinds, *CLASSIFIER_SECTIONS.items()) for found in scales_in(kind, path))
    return [*_OF_INPUTS.items(), *declared]


def follows_the_cut(name: str) -> bool:
    """Whether ``cut`` has a figure or a section of this name too."""
    section = name.partition(".")[0]
    if section in METRICS:
        return METRICS[section].follows_the_cut
    return section in ("", *(own.name for own in fields(PooledCounts)))


def is_of_slices(name: str) -> bool:
    return name.removeprefix(AT_THE_CUT).startswith(SLICES_BY)


def _is_of_reading(name: str) -> bool:
    """Its classes are the truth's, also where matching ignores them."""
    return name.removeprefix(AT_THE_CUT).startswith(f"{READING.name}.")


def _fits(name: str, path: str) -> bool:
    """A class's name may hold dots."""
    return name == path or ("*" in path and name.startswith(path.split("*")[0]) and name.endswith(path.split("*")[-1]))


def look_up(values: Mapping[str, float], name: str, classes: Sequence[str]) -> float | None:
    """A section lists only the classes that it saw. Another known class has counts of 0, and no other figure."""
    if name in values:
        return values[name]
    for label in classes:
        section, found, rest = name.partition(f"classes.{label}.")
        if found and any(f"{section}classes.{other}.{rest}" in values for other in classes):
            return 0 if section in ("", AT_THE_CUT) and rest in _COUNTS else math.nan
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

    def named(self, name: str, asked_by: str) -> dict[str, float]:
        """The figure, or for ``classes.*.`` that of each class that has objects, or of each slice or sequence."""
        section = self.section_of(name)
        parts, every, rest = name.partition(EVERY)
        # These count the objects of each of their parts.
        if every and not self.why_left_out(name) and (parts == section if is_of_slices(name) else _is_of_reading(name)):
            own = (path for path, value in self._section(section).items() if path.startswith(f"{parts}.") and value)
            names = [path.removesuffix("objects") + rest for path in own if path.endswith(".objects")]
            if not names:
                lack = "slice, as the truth has no objects" if is_of_slices(name) else "class, as the truth has none"
                raise InputError(f"{asked_by}: {quote(name)} stands for no {lack}.")
            return {each: self.value(each, asked_by) for each in names}
        if every and parts == f"{section}.sequences" and not self.why_left_out(name):
            sequences = self.report_of(section)[section].get("sequences", {})
            names = [f"{parts}.{key}.{rest}" for key, own in sequences.items() if own.get("true_tracks") != 0]
            return {each: self.value(each, asked_by) for each in names or [name]}
        if EVERY_CLASS not in name:
            return {name: self.value(name, asked_by)}
        if not self.classes_with_objects:
            why = self.why_no_classes or "the truth has no objects"
            raise InputError(f"{asked_by}: {quote(name)} stands for no class ({why}). Name a figure of all classes.")
        names = [name.replace(EVERY_CLASS, f"classes.{label}.", 1) for label in self.classes_with_objects]
        return {each: self.value(each, asked_by) for each in names}

    def why_left_out(self, name: str) -> str | None:
        return next((reason for path, reason in self.left_out.items() if f"{name}.".startswith(f"{path}.")), None)

    def value(self, name: str, asked_by: str) -> float:
        if reason := self.why_left_out(name):
            raise InputError(f"{asked_by}: there is no {quote(name)}, as {reason}. Name a figure that they give.")
        value = look_up(self._section(self.section_of(name)), name, self.classes)
        if value is not None:
            return value
        if "classes." in name and self.why_no_classes and not _is_of_reading(name):
            raise InputError(f"{asked_by}: there is no {quote(name)}, as classes are ignored ({self.why_no_classes}).")
        section = self.section_of(name)
        if is_of_slices(name) and not is_of_slices(section):
            keys = [other.removeprefix(SLICES_BY) for other in self.on_request if other.startswith(SLICES_BY)]
            raise InputError(
                f"{asked_by}: {quote(name)} slices by nothing known. The keys are {examples(keys, most=14)}."
            )
        known = self.within([section] if section in self.on_request else filterfalse(self.why_left_out, self.sections))
        raise InputError(
            f"{asked_by}: no figure is called {quote(name)}. The nearest names are {_nearest(name, known)}."
        )

    def _section(self, section: str) -> dict[str, float]:
        if section not in self._read:
            report = self.report_of(section)
            self._read[section] = flattened({key: report[key] for key in report if key not in _ABOUT_THE_REPORT})
        return self._read[section]


def figures_of(run: Evaluation | ClassifierEvaluation, *, in_fixed_order: bool = False) -> Figures:
    """In a fixed order, ties are broken by the shapes, so that the order of the files does not count."""
    if isinstance(run, ClassifierEvaluation):
        classes = run.counts.classes
        with_objects = [name for name, counts in classes.items() if counts.tp + counts.fn]
        return Figures(lambda _: run.report(), ["all"], run.left_out, list(classes), with_objects, None)

    def report_of(section: str, of: Evaluated = run) -> Mapping[str, Any]:
        if section == CUT.name:
            return {section: as_json(CUT.of(of))}  # without its sections, which come singly
        if section.startswith(AT_THE_CUT):
            return {CUT.name: report_of(section.removeprefix(AT_THE_CUT), at_the_cut(of))}
        if section.startswith(SLICES_BY):
            key = section.removeprefix(SLICES_BY)
            return {SLICES.name: {key: as_json(slices_by(of, key))}}
        if section == "inputs":
            return {section: inputs_of(run)}
        return METRICS[section].report(reordered(run) if in_fixed_order and METRICS[section].depends_on_order else of)

    def names_of(metrics: Sequence[Metric[Any]], *more: str) -> list[str]:
        followers = [metric.name for metric in metrics if metric.follows_the_cut and metric is not COUNTS]
        return [*(metric.name for metric in metrics), *more, *(AT_THE_CUT + name for name in (*followers, *more))]

    metrics = [metric for metric in METRICS.values() if metric.figures and metric is not SLICES]
    truth, names = run.paired.truth, run.plan.classes.names
    labels = np.unique(truth.label[~truth.is_region]).tolist() if names else []
    left_out = {path: why for metric in metrics for path, need in metric.needs.items() if (why := need.why_unmet(run))}
    left_out |= {name: why for metric in metrics if (why := metric.why_left_out(run)) for name in names_of([metric])}
    keys = *run.slice_by, *slice_keys(run.paired)
    return Figures(
        report_of,
        [*names_of([metric for metric in metrics if metric.is_usual_for(run)]), "inputs"],
        left_out,
        names,
        [names[label] for label in labels],
        run.plan.classes.why_ignored,
        names_of([metric for metric in metrics if not metric.is_usual_for(run)], *(SLICES_BY + key for key in keys)),
    )
