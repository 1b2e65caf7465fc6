"""The figures of parts of the data: by shape, by folder or by an attribute."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from detect_eval.arrays import Bytes, Floats, Ints, Objects
from detect_eval.data import ragged
from detect_eval.data.paths import folders_of
from detect_eval.data.plan import Paired
from detect_eval.data.refs import objects_of
from detect_eval.data.table import Table
from detect_eval.data.values import as_texts
from detect_eval.errors import InputError, examples, option, quote, suggestion
from detect_eval.frozen import frozen
from detect_eval.matching.backend import Rows
from detect_eval.matching.coco import areas_of
from detect_eval.matching.coco_params import AREAS, SIZES
from detect_eval.matching.matcher import Matcher
from detect_eval.matching.outcomes import Outcomes
from detect_eval.metrics.counts import Counts, plain, ratios, tally
from detect_eval.metrics.metric import Evaluated, Metric, matched, nested, once
from detect_eval.metrics.section import Size
from detect_eval.metrics.sweep import Areas, sweep_of
from detect_eval.similarity.measure import Prepared

BINS = {
    "size": SIZES,
    "aspect": ("very_tall", "tall", "square", "wide", "very_wide"),
    "rotation": ("0-5", "5-15", "15-30", "30-45"),
}
NONE = "(none)"
FOLDER = "folder"
BUILT_IN = (*BINS, FOLDER)

# Names an attribute that shares its name with a built-in key.
_ATTRIBUTE = "attributes."
_OF_CLASSES = ("class", "label")  # unless an attribute has the name
_MOST_NUMBERS = 10
_AREAS = ("f1", "recall", "precision")
# A value at a bound is in the bin above it.
_BOUNDS = {"size": AREAS[2], "aspect": (1 / 3, 2 / 3, 1.5, 3), "rotation": (5, 15, 30)}
# So that a label drawn at a bound stays there, whatever the last digit of a cosine.
_DECIMALS = 9


@frozen
class Slice(Counts):
    objects: Size
    sweep: Areas


class Groups(NamedTuple):
    """The place of each shape's slice among the names. The last name is that of no value."""

    names: Sequence[str]
    of_objects: Ints
    of_predictions: Ints


def attribute_of(key: str) -> str | None:
    return None if key in BUILT_IN else key.removeprefix(_ATTRIBUTE)


def slice_keys(paired: Paired) -> list[str]:
    """All that ``by`` can name."""
    names = {*paired.truth.attributes, *paired.predictions.attributes, *paired.truth.images.attributes}
    names |= {*_OF_CLASSES} if any(side.own_classes[0] for side in (paired.truth, paired.predictions)) else set()
    return [*BUILT_IN, *sorted(_ATTRIBUTE * (name in BUILT_IN) + name for name in names)]


def check_key(key: str, run: Evaluated) -> None:
    paired = run.paired
    if key in BINS and (why := run.plan.shapes.why_by_text):
        raise InputError(f"{option('by', key)} needs shapes, and {why}. Slice by {FOLDER} or by an attribute.")
    if key in BINS and not paired.in_pixels:
        raise InputError(
            f"{option('by', key)} needs pixels, and the coordinates are normalised. Give {option('images', 'DIR')}."
        )
    known = slice_keys(paired)
    if not {key, key.removeprefix(_ATTRIBUTE)} & {*known} and (len(paired.truth) or len(paired.predictions)):
        hint = " Neither side has classes." if key in _OF_CLASSES else suggestion(key, known)
        raise InputError(
            f"{option('by')}: no image or object has the attribute {quote(key)}. Use {', '.join(BUILT_IN)} or an "
            f"attribute (found: {examples(known[len(BUILT_IN) :], most=10)}).{hint}"
        )


def _groups(run: Evaluated, key: str) -> Groups:
    if key in BINS:
        ours, theirs = run.backend.map("Slicing", partial(_shape_bins, key), (Rows.OBJECTS, Rows.PREDICTIONS))
        return Groups([*BINS[key], NONE], ours.astype(np.int64), theirs.astype(np.int64))
    truth, images, name = run.paired.truth, run.paired.truth.images, attribute_of(key)
    column = np.array(folders_of(images.names), object) if name is None else images.attributes.get(name)
    of_images = as_texts(column, len(images))
    is_the_class = key in _OF_CLASSES and key not in (
        *truth.attributes,
        *run.paired.predictions.attributes,
        *images.attributes,
    )

    def texts(table: Table) -> Objects:
        classes, label = table.own_classes
        if is_the_class:
            return objects_of([*classes, ""])[label]
        own = as_texts(None if name is None else table.attributes.get(name), len(table))
        return np.where(own == "", of_images[table.image], own)

    names, places = _sorted_into_slices(texts(truth).tolist(), texts(run.paired.predictions).tolist())
    return Groups([*names, NONE], places[: len(truth)], places[len(truth) :])


@once
def slices_by(run: Evaluated, key: str) -> dict[str, Slice]:
    """The empty ones too, which a rule may name."""
    check_key(key, run)
    groups, paired, (outcomes, decisions), by_iou = _groups(run, key), run.paired, matched(run), nested(run)
    count = len(groups.names)
    tp, fp, fn = tally(*_with_partners(groups, paired, outcomes), decisions, count)
    figures = {"tp": tp, "fp": fp, "fn": fn, **ratios(tp, fp, fn), "objects": tp + fn}

    of_objects, of_predictions = _with_partners(groups, paired, by_iou)
    objects, members = np.bincount(of_objects[~paired.truth.is_region], minlength=count), by_iou.predictions
    # Where one side has no values, its unpaired errors are in no slice, and would flatter them all.
    sides = ("precision", fp, groups.of_predictions), ("recall", fn, groups.of_objects)
    unknown = [name for name, errors, own in sides if errors[-1] and (own == count - 1).all()]
    unknown += ["f1", "accuracy"] if unknown else []
    slices = {}
    for group, rows in enumerate(ragged.groups(of_predictions, count)):
        sweep = sweep_of(members.iou[rows], members.cover[rows], len(rows), int(objects[group]))
        undefined = unknown if group < count - 1 else []
        areas = (
            math.nan if name in undefined or run.plan.shapes.by_text else getattr(sweep, f"{name}_auc")
            for name in _AREAS
        )
        own: dict[str, Any] = plain(figures, group) | dict.fromkeys(undefined, math.nan)
        slices[groups.names[group]] = Slice(**own, sweep=Areas(*areas))
    return slices


def _with_partners(groups: Groups, paired: Paired, outcomes: Outcomes) -> tuple[Ints, Ints]:
    """A pair is in one slice: its object's, or if that has no value, its prediction's."""
    names, of_objects, of_predictions = groups.names, groups.of_objects.copy(), groups.of_predictions.copy()
    truth = np.flatnonzero(outcomes.objects.iou > 0)
    prediction = paired.predictions.rows_at(outcomes.objects.partner[truth])
    shared = np.where(of_objects[truth] == len(names) - 1, of_predictions[prediction], of_objects[truth])
    of_objects[truth] = of_predictions[prediction] = shared
    return of_objects, of_predictions


def _sorted_into_slices(ours: list[str], theirs: list[str]) -> tuple[list[str], Ints]:
    """A slice for each value, or for a measurement, for each quarter of the objects."""
    distinct = sorted({*ours, *theirs} - {"", NONE})
    numbers = dict(zip(distinct, map(_as_number, distinct), strict=True))
    are_numbers = all(map(math.isfinite, numbers.values()))
    if are_numbers and len(distinct) > _MOST_NUMBERS and not all(map(float.is_integer, numbers.values())):
        sample = [numbers[text] for text in (ours if numbers.keys() & ours else theirs) if text in numbers]
        bounds = sorted({float(f"{bound:.3g}") for bound in np.percentile(sample, (25, 50, 75))})
        names = [f"under {bounds[0]:g}", *(f"{a:g} to {b:g}" for a, b in pairwise(bounds)), f"from {bounds[-1]:g}"]
        places = np.searchsorted(bounds, list(numbers.values()), side="right").tolist()
        index = dict(zip(distinct, places, strict=True))
    else:
        names = sorted(distinct, key=numbers.__getitem__) if are_numbers else distinct
        index = {name: place for place, name in enumerate(names)}
    return names, np.array([index.get(text, len(names)) for text in (*ours, *theirs)], np.int64)


def _as_number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _shape_bins(key: str, matcher: Matcher) -> tuple[Bytes, Bytes]:
    """Of the objects and of the predictions. A shape that has no such measure gets the bin after the last."""

    def bins(table: Table, shapes: Prepared) -> Bytes:
        values = _MEASURES[key](table, shapes).round(_DECIMALS)
        places = np.searchsorted(np.round(_BOUNDS[key], _DECIMALS), values, side="right")
        return np.where(np.isnan(values), len(BINS[key]), places).astype(np.uint8)

    paired, finder = matcher.paired, matcher.finder
    return bins(paired.truth, finder.truth_shapes), bins(paired.predictions, finder.predicted_shapes)


def _aspects(table: Table, shapes: Prepared) -> Floats:
    left, top, right, bottom = shapes.corners(np.arange(len(table))).T
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray((right - left) / (bottom - top))


def _rotations(table: Table, _: Prepared) -> Floats:
    return table.shapes.rotations()


_MEASURES = {"size": areas_of, "aspect": _aspects, "rotation": _rotations}


def _slices(run: Evaluated) -> dict[str, dict[str, Slice]]:
    return {
        key: {name: part for name, part in slices_by(run, key).items() if part.tp + part.fp + part.fn}
        for key in run.slice_by
    }


SLICES = Metric(
    "slices",
    _slices,
    Mapping[str, Mapping[str, Slice]],
    needs_shapes=False,
    by_default=False,
    explains=True,
    follows_the_cut=True,
)
