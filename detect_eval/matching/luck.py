"""The two samples of the IoU ROC: what the predictions score on their own images, and by luck on others."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from detect_eval import progress
from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.plan import Paired
from detect_eval.data.table import Images, Table
from detect_eval.kernels.threads import in_order
from detect_eval.matching import rules
from detect_eval.matching.matcher import Matching
from detect_eval.matching.outcomes import Sample
from detect_eval.matching.overlaps import OverlapFinder

MOST_SHIFTS = 8

# Fixed, so that the ROC depends on no setting of the threshold.
_TAU = 0.5
_PROBED_IMAGES = 64
_ROWS_FOR_A_THREAD = 20_000
_LUCK_WORTH_A_WARNING = 0.5


@dataclass(frozen=True)
class RocSamples:
    positives: Sample
    negatives: Sample
    normalised: bool  # whether coordinates were divided by the image's size


def roc_samples(matching: Matching, by_luck: Callable[[Bools], Floats]) -> RocSamples:
    """``by_luck`` is ``lucky_ious`` for the chosen predictions, wherever their shapes are."""
    paired, decisions = matching.paired, matching.nested.at(_TAU, strict=False)
    taking_part = decisions.correct | decisions.false_alarm
    ious = matching.under("iou", _TAU, strict=False, among=taking_part).predictions.iou[taking_part]
    if paired.roc_labels is not None:
        labels = paired.roc_labels[taking_part]
        return RocSamples(Sample.of(ious[labels]), Sample.of(ious[~labels]), normalised=False)

    images, shapes = paired.truth.images, int(np.count_nonzero(~paired.truth.is_region)) + len(ious)
    negatives = Sample.of_pairs(by_luck(taking_part), len(shifts(len(images))) * shapes)
    return RocSamples(Sample.of_pairs(ious[ious > 0], shapes), negatives, has_sizes(images) or not paired.in_pixels)


def shifts(images: int) -> list[int]:
    """The predictions of image i are set against the truth of image i + shift, going round."""
    count = min(images - 1, MOST_SHIFTS)
    return [k * images // (count + 1) for k in range(1, count + 1)]


def has_sizes(images: Images) -> bool:
    return not np.isnan(images.sizes).any()


def portable(paired: Paired, among: Bools, *, sized: bool) -> Paired:
    """The shapes that take part, so that they can be set on any image. A mask's envelope stands in for it."""

    def side(table: Table) -> Table:
        shapes = table.shapes.without_masks()
        if sized:
            shapes = shapes.divided_by(table.images.sizes.take(table.image, axis=0))
        return replace(table, shapes=shapes)

    return Paired(side(paired.truth.where(~paired.truth.is_region)), side(paired.predictions.where(among)))


def matched_ious(finder: OverlapFinder, image: Ints) -> Floats:
    """Of the pairs that form if each prediction is in the given image."""
    graph = finder.graph(finder.against(image))
    return graph.edges.iou[rules.by_iou(graph)]


def lucky_ious(paired: Paired, among: Bools, *, sized: bool) -> Floats:
    """Of the pairs under every shift."""
    if len(paired.truth.images) < 2:
        return np.empty(0)
    finder, images = OverlapFinder(portable(paired, among, sized=sized)), len(paired.truth.images)
    image, steps = finder.paired.predictions.image, shifts(images)

    def shifted(step: int) -> Floats:
        return matched_ious(finder, np.roll(np.arange(images), -step)[image])

    ious: list[Floats] = [np.empty(0)]
    for matched in in_order(shifted, steps, most_threads=len(image) // _ROWS_FOR_A_THREAD):
        progress.report("Matching against other images", len(ious), len(steps))
        ious.append(matched)
    return np.concatenate(ious)


def evenly_probed(images: int) -> Ints:
    is_probed = np.zeros(images, bool)
    is_probed[np.linspace(0, images - 1, _PROBED_IMAGES if images else 0).astype(np.int64)] = True
    return np.flatnonzero(is_probed)


def same_place_warnings(probed: Table, *, sized: bool) -> list[str]:
    """Tries a few images' objects, as boxes, against each other. So the warning needs no ROC to be computed."""
    sample = replace(probed, shapes=probed.shapes.as_boxes()).where(~probed.is_region)
    ious = lucky_ious(Paired(sample, sample), np.ones(len(sample), bool), sized=sized)
    share = np.count_nonzero(ious >= _TAU) / max(len(shifts(len(sample.images))) * len(sample), 1)
    if share < _LUCK_WORTH_A_WARNING:
        return []
    return [
        f"Objects sit in much the same place in every image, so luck scores well: one image's labels find {share:.0%} "
        "of another's. That can keep roc.auc low even for a good detector. Judge by sweep.f1_auc."
    ]
