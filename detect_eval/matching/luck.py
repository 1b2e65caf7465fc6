"""The two samples of the IoU ROC: what the predictions score on their own images, and by luck on others."""

from dataclasses import dataclass, replace

import numpy as np

from detect_eval import progress
from detect_eval.arrays import Floats
from detect_eval.data.plan import Paired
from detect_eval.data.table import Images, Table
from detect_eval.kernels.threads import in_order
from detect_eval.matching import rules
from detect_eval.matching.matcher import Matcher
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


def roc_samples(matcher: Matcher) -> RocSamples:
    verdicts = matcher.nested.at(_TAU, strict=False)
    taking_part = verdicts.correct | verdicts.false_alarm
    ious = matcher.under("iou", _TAU, strict=False, among=taking_part).predictions.iou[taking_part]
    if matcher.paired.roc_labels is not None:
        labels = matcher.paired.roc_labels[taking_part]
        return RocSamples(Sample.of(ious[labels]), Sample.of(ious[~labels]), normalised=False)

    truth = matcher.paired.truth.where(~matcher.paired.truth.is_region)
    predictions = matcher.paired.predictions.where(taking_part)
    positives = Sample.of_pairs(ious[ious > 0], len(truth) + len(predictions))
    return RocSamples(positives, _by_luck(truth, predictions), _has_sizes(truth) or not matcher.paired.in_pixels)


def same_place_warnings(truth: Table) -> list[str]:
    """Tries a few images' objects, as boxes, against each other. So the warning needs no ROC to be computed."""
    is_probed = np.zeros(len(truth.images), bool)
    is_probed[np.linspace(0, len(truth.images) - 1, _PROBED_IMAGES).astype(np.int64)] = True
    probed, sample = np.flatnonzero(is_probed), truth.where(is_probed[truth.image] & ~truth.is_region)
    images = truth.images.take(probed)
    sample = replace(
        sample,
        images=images if _has_sizes(truth) else Images.without_sizes(images.refs),
        image=np.searchsorted(probed, sample.image),
        shapes=sample.shapes.as_boxes(),
    )
    luck = _by_luck(sample, sample)
    share = luck.copies * np.count_nonzero(luck.above_floor >= _TAU) / max(luck.size, 1)
    if share < _LUCK_WORTH_A_WARNING:
        return []
    return [
        f"Objects sit in much the same place in every image, so luck scores well: one image's labels find {share:.0%} "
        "of another's. That can keep roc.auc low even for a good detector. Judge by sweep.f1_auc."
    ]


def _has_sizes(table: Table) -> bool:
    return not np.isnan(table.images.sizes).any()


def _portable(table: Table) -> Table:
    """Shapes that can be set on any image. A mask belongs to one size of image, so its envelope stands in."""
    shapes = table.shapes.without_masks()
    if _has_sizes(table):
        shapes = shapes.divided_by(table.images.sizes.take(table.image, axis=0))
    return replace(table, shapes=shapes)


def _by_luck(truth: Table, predictions: Table) -> Sample:
    images = len(truth.images)
    count = min(images - 1, MOST_SHIFTS)
    finder = OverlapFinder(Paired(_portable(truth), _portable(predictions)))

    def shifted(k: int) -> Floats:
        graph = finder.graph(
            finder.against(np.roll(np.arange(images), -(k * images // (count + 1)))[predictions.image])
        )
        return graph.edges.iou[rules.by_iou(graph)]

    ious: list[Floats] = [np.empty(0)]
    for matched in in_order(shifted, range(1, count + 1), most_threads=len(predictions) // _ROWS_FOR_A_THREAD):
        progress.report("Matching against other images", len(ious), count)
        ious.append(matched)
    return Sample.of_pairs(np.concatenate(ious), count * (len(truth) + len(predictions)))
