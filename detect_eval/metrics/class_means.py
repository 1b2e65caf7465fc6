"""For metrics that work out each figure for every label, and then average."""

from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any

import numpy as np

from detect_eval.arrays import Counts, Floats
from detect_eval.metrics.curve import mean_of_defined
from detect_eval.metrics.metric import Draws, Evaluated, Statistic
from detect_eval.metrics.section import EVERY_CLASS, LOWER, ByClass, Kind, Scale

MeanError = Annotated[float, Scale(LOWER, is_class_mean=True)]
ByLabel = Mapping[str, Floats]  # each figure, with NaN where it is undefined
Figures = tuple[dict[str, float], ByLabel]  # of all classes, and of each


def each_once(run: Evaluated) -> Counts:
    """The images as they are, in place of a resample."""
    return np.ones(len(run.paired.truth.images), np.int32)


def means_of(by_label: ByLabel, names: Iterable[str]) -> dict[str, float]:
    return {name: mean_of_defined(by_label[name]) for name in names}


def of_each_class(run: Evaluated, kind: type[Kind], by_label: ByLabel) -> ByClass[Kind]:
    """Of the truth's classes, as ``coco.classes`` lists them."""
    labels = list(run.plan.classes.defined)
    columns = {name: values[labels] for name, values in by_label.items()}
    return ByClass.of(kind, run.plan.classes.names_of(labels), columns)


def statistic_from(section: str, figures_in: Callable[[Counts], Figures], of_classes: str) -> Statistic:
    """From a function of how many times each image is there."""
    wanted = of_classes.removeprefix(f"{section}.{EVERY_CLASS}")

    def statistic(draws: Draws) -> dict[str, Any]:
        rows = [
            {f"{section}.{name}": value for name, value in overall.items()}
            | ({of_classes: by_label[wanted]} if wanted in by_label else {})
            for overall, by_label in map(figures_in, draws)
        ]
        return {name: np.array([row[name] for row in rows]) for name in rows[0]}

    return statistic
