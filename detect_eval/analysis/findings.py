"""The few things that matter most in a result, in plain sentences."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from detect_eval.analysis.bias import Bias
from detect_eval.analysis.costs import Mending
from detect_eval.analysis.error_counts import Errors
from detect_eval.analysis.slices import NONE, Slice
from detect_eval.analysis.suspects import UNLABELLED, WRONG_CLASS, Suspect
from detect_eval.data.settings import Settings
from detect_eval.errors import counted, quote
from detect_eval.metrics.confidence import BestScore
from detect_eval.metrics.counts import Counts, ratios

_MOST_FINDINGS, _MOST_EXAMPLES = 3, 3
_LEAST_BIAS = 0.03
_LEAST_OBJECTS, _LEAST_GAP = 5, 0.1


class Finding(NamedTuple):
    cost: float  # in F1
    sentence: str
    kind: str = ""  # the errors that show it, such as "fp.inside"


@dataclass(frozen=True)
class Evidence:
    settings: Settings
    class_names: Sequence[str]
    counts: Counts
    errors: Errors
    mending: Mending
    bias: Bias
    suspects: Sequence[Suspect]
    slices: Mapping[str, Mapping[str, Slice]]
    best: BestScore | None


def findings(evidence: Evidence) -> list[Finding]:
    """Those that cost the most F1 first."""
    counts = evidence.counts
    if counts.fp + counts.fn:
        found = [*_of_scores(evidence), *_of_kinds(evidence), *_of_slices(evidence)]
        # Rounded, so that equal costs keep this order.
        found.sort(key=lambda finding: -round(np.nan_to_num(finding.cost), 12))
    else:
        found = [Finding(0, "Every object is found, with no false alarm." if counts.tp else "Nothing is counted.")]
    if words := bias_in_words(evidence.bias):
        found.append(Finding(0, f"Typically, {words}."))
    return [
        Finding(cost, sentence + f" That costs {cost:.3f} of F1." * (cost >= 5e-4), kind)
        for cost, sentence, kind in found[:_MOST_FINDINGS]
    ]


def bias_in_words(bias: Bias) -> str:
    """Empty if there is none to speak of."""

    def said(amount: float, more: str, less: str) -> list[str]:
        return [f"{abs(amount):.0%} {more if amount > 0 else less}"] if abs(amount) >= _LEAST_BIAS else []

    if abs(bias.scale_x - bias.scale_y) < 2 * _LEAST_BIAS:
        size = said(bias.scale - 1, "too large", "too small")
    else:
        size = said(bias.scale_x - 1, "too wide", "too narrow") + said(bias.scale_y - 1, "too tall", "too short")
    place = said(bias.shift_y, "low", "high") + said(bias.shift_x, "to the right", "to the left")
    parts = [f"{verb} {', '.join(amounts)}" for verb, amounts in (("are", size), ("sit", place)) if amounts]
    return f"boxes {' and '.join(parts)}" if parts else ""


def _of_kinds(evidence: Evidence) -> Iterator[Finding]:
    fp, fn, mending, settings = evidence.errors.fp, evidence.errors.fn, evidence.mending, evidence.settings

    def objects(kind: str, one: str, many: str) -> str:
        return counted(fn[kind], f"object {one}", f"objects {many}")

    def alarms(kind: str, one: str, many: str) -> str:
        return counted(fp[kind], f"false alarm {one}", f"false alarms {many}")

    def loose(kind: str, one: str, many: str, fault: str) -> str:
        misses = mending.misses_behind([kind])
        effect = f", so {counted(misses, 'object counts', 'objects count')} as missed" if misses else ""
        return f"{counted(fp[kind], f'prediction {one}', f'predictions {many}')}, {fault} IoU {settings.iou:g}{effect}."

    unlabelled = _examples(evidence.suspects, UNLABELLED)
    of_misses = {
        "wrong_class": f"{objects('wrong_class', 'is', 'are')} found under another class{_commonest_mix_up(evidence)}. "
        f"The labels may be wrong{_examples(evidence.suspects, WRONG_CLASS, ': see ')}.",
        "misread": f"{objects('misread', 'is', 'are')} found but misread: {quote(settings.match_attribute)} differs.",
        "unseen": f"{objects('unseen', 'is', 'are')} not seen at all.",
        "below_min_score": f"{objects('below_min_score', 'is', 'are')} found only below --min-score.",
        "merged": f"{objects('merged', 'is', 'are')} merged with a neighbour in one prediction.",
        "taken": f"{objects('taken', 'loses its', 'lose their')} prediction to an object that overlaps.",
    }
    of_false_alarms = {
        "wrong_class": f"{alarms('wrong_class', 'sits', 'sit')} on an object of another class.",
        "misread": f"{alarms('misread', 'is', 'are')} a second reading of an object, and wrong.",
        "inside": loose("inside", "lies inside its object", "lie inside their objects", "too small for"),
        "around": loose("around", "lies around its object", "lie around their objects", "too large for"),
        "loosely_placed": loose("loosely_placed", "is near its object", "are near their objects", "but short of"),
        "spanning": f"{alarms('spanning', 'spans', 'span')} several objects.",
        "duplicate": f"{alarms('duplicate', 'repeats', 'repeat')} a find, which stricter suppression would drop.",
        "background": f"{alarms('background', 'is', 'are')} on background."
        + (f" Labels may be missing: see {unlabelled}." if unlabelled else ""),
    }
    # Two sides of one fault make one finding.
    other_side = {"wrong_class": "wrong_class", "misread": "misread", "merged": "spanning"}
    told = {other_side[kind] for kind in other_side if fn[kind]}
    for kind, sentence in of_misses.items():
        if fn[kind]:
            yield Finding(mending.f1_gain(["spanning"] * (kind == "merged"), [kind]), sentence, f"fn.{kind}")
    for kind, sentence in of_false_alarms.items():
        if fp[kind] and kind not in told:
            yield Finding(mending.f1_gain([kind]), sentence, f"fp.{kind}")


def _commonest_mix_up(evidence: Evidence) -> str:
    outcomes, (prediction, truth, _) = evidence.mending.outcomes, evidence.mending.diagnosis.near_misses
    classes, ours, theirs = len(evidence.class_names), outcomes.objects.label, outcomes.predictions.label
    crossed = ours[truth] != theirs[prediction]
    cells, counts = np.unique((ours[truth] * classes + theirs[prediction])[crossed], return_counts=True)
    if not len(cells):
        return ""
    label, predicted = (quote(evidence.class_names[place]) for place in divmod(cells[counts.argmax()], classes))
    return f", {'most often ' * (len(cells) > 1)}{label} as {predicted}"


def _examples(suspects: Sequence[Suspect], reason: str, lead: str = "") -> str:
    images = list(dict.fromkeys(suspect.image for suspect in suspects if suspect.reason == reason))
    return lead * bool(images) + ", ".join(map(quote, images[:_MOST_EXAMPLES]))


def _of_scores(evidence: Evidence) -> Iterator[Finding]:
    best, counts = evidence.best, evidence.counts
    if best is not None and not math.isnan(best.score) and best.f1 > counts.f1:
        dropped, lost = counted(counts.fp - best.fp, "false alarm"), counted(counts.tp - best.tp, "hit")
        sentence = f"Weak predictions count: --min-score {best.score!r} drops {dropped} and {lost}."
        yield Finding(best.f1 - counts.f1, sentence)


def _of_slices(evidence: Evidence) -> Iterator[Finding]:
    """Of each key, the slice whose recall lags furthest behind the rest, by the objects that this loses."""
    tp, fp, fn = evidence.counts.tp, evidence.counts.fp, evidence.counts.fn
    for key, slices in evidence.slices.items():
        lagging = []
        for name, part in slices.items():
            if name != NONE and _LEAST_OBJECTS <= part.objects <= tp + fn - _LEAST_OBJECTS:
                rest = (tp - part.tp) / (tp + fn - part.objects)
                lagging += [((rest - part.recall) * part.objects, name, rest)] * (rest - part.recall >= _LEAST_GAP)
        if lagging:
            lost, name, rest = max(lagging)
            where = f"where {key} is {quote(name)} ({counted(slices[name].objects, 'object')})"
            cost = float(ratios(tp + lost, fp, fn - lost)["f1"]) - evidence.counts.f1
            yield Finding(cost, f"Recall is {slices[name].recall:.2f} {where}, and {rest:.2f} elsewhere.")
