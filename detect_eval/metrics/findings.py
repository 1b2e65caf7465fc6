"""The few things that matter most in a result, in plain sentences."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from detect_eval.data.keypoints import KEYPOINTS
from detect_eval.data.symbologies import symbology_of
from detect_eval.errors import counted, option, quote
from detect_eval.matching.error_kinds import ALARM, MISS
from detect_eval.metrics.bias import BIAS, Bias
from detect_eval.metrics.confidence import best_score
from detect_eval.metrics.costs import Oracle
from detect_eval.metrics.counts import COUNTS, Counts, ratios
from detect_eval.metrics.cut import cut_shown
from detect_eval.metrics.errors import ERRORS, error_kinds
from detect_eval.metrics.metric import Evaluated, Metric, matched, why_unscored
from detect_eval.metrics.reading import READING
from detect_eval.metrics.slices import NONE, SLICES, Slice
from detect_eval.metrics.suspects import BADLY_DRAWN, ON_NOTHING, REASONS, UNLABELLED, WRONG_CLASS, suspected
from detect_eval.text import measure_for

_MOST_FINDINGS, _MOST_EXAMPLES = 3, 3
_LEAST_BIAS = 0.03
# With the least suspicion that is worth naming. A miss or a loose box is most often the detector's own fault.
_DOUBTS = {
    UNLABELLED: ("Labels may be missing", 0.25),
    WRONG_CLASS: ("The labels may be wrong", 0),
    BADLY_DRAWN: ("Labels may be badly drawn", 0.7),
    ON_NOTHING: ("Labels may be on nothing", 0.7),
}
_LEAST_SHAPES, _LEAST_GAP = 5, 0.1


class Finding(NamedTuple):
    cost: float  # in F1
    sentence: str
    kind: str = ""  # the errors that show it, such as "fp.inside"


def _findings(uncut: Evaluated) -> list[Finding]:
    """Those that cost the most F1 first."""
    run = uncut.above(cut_shown(uncut))
    counts = COUNTS.of(run)
    if counts.fp + counts.fn:
        found = [*_of_scores(run, counts), *_of_kinds(run), *_of_slices(run, counts)]
        # Rounded, so that equal costs keep this order.
        found.sort(key=lambda finding: -round(np.nan_to_num(finding.cost), 12))
    else:
        found = [Finding(0, "Every object is found, with no false alarm." if counts.tp else "Nothing is counted.")]
    if words := bias_in_words(BIAS.of(run), run.plan.geometry):
        found.append(Finding(0, f"Typically, {words}."))
    return [
        Finding(cost, sentence + f" That costs {cost:.3f} of F1." * (cost >= 5e-4), kind)
        for cost, sentence, kind in [*_of_reads(run), *found][:_MOST_FINDINGS]
    ]


def bias_in_words(bias: Bias, geometry: str = "box") -> str:
    """Empty if there is none to speak of."""

    def said(amount: float, more: str, less: str) -> list[str]:
        return [f"{abs(amount):.0%} {more if amount > 0 else less}"] if abs(amount) >= _LEAST_BIAS else []

    if abs(bias.scale_x - bias.scale_y) < 2 * _LEAST_BIAS:
        size = said(bias.scale - 1, "too large", "too small")
    else:
        size = said(bias.scale_x - 1, "too wide", "too narrow") + said(bias.scale_y - 1, "too tall", "too short")
    place = said(bias.shift_y, "low", "high") + said(bias.shift_x, "to the right", "to the left")
    parts = [f"{verb} {', '.join(amounts)}" for verb, amounts in (("are", size), ("sit", place)) if amounts]
    shapes = "poses" if geometry == KEYPOINTS else "boxes"
    return f"{shapes} {' and '.join(parts)}" if parts else ""


def _of_reads(run: Evaluated) -> Iterator[Finding]:
    """F1 is blind to these, unless the texts are matched."""
    if READING not in run.metrics or run.plan.settings.match_attribute is not None:
        return
    reading = READING.of(run)
    amounts = {"read wrongly": reading.misread, "found and not read": reading.unread}
    faults = [f"{counted(count, 'object is', 'objects are')} {fault}" for fault, count in amounts.items() if count]
    if faults:
        worst = max(
            reading.classes, key=lambda name: reading.classes[name].misread + reading.classes[name].unread, default=""
        )
        yield Finding(
            0, " and ".join(faults) + f", above all in the class {quote(worst)}" * (len(reading.classes) > 1) + "."
        )


def _of_kinds(run: Evaluated) -> Iterator[Finding]:
    fp, fn, settings = ERRORS.of(run).fp, ERRORS.of(run).fn, run.plan.settings
    oracle, measure = Oracle(*matched(run), error_kinds(run)), measure_for(run.plan.geometry)

    def objects(kind: str, one: str, many: str) -> str:
        return counted(fn[kind], f"object {one}", f"objects {many}")

    def alarms(kind: str, one: str, many: str) -> str:
        return counted(fp[kind], f"false alarm {one}", f"false alarms {many}")

    def loose(kind: str, one: str, many: str, fault: str) -> str:
        misses = oracle.misses_behind([kind])
        effect = f", so {counted(misses, 'object counts', 'objects count')} as missed" if misses else ""
        subject = counted(fp[kind], f"prediction {one}", f"predictions {many}")
        return f"{subject}, {fault} {measure} {settings.iou:g}{effect}.{_examples(run, BADLY_DRAWN, kind)}"

    is_cut = run.uncut is not run
    cut = "the cut" if is_cut else option("min_score")
    at_it = " at the cut" if is_cut else f" at this {cut}" * (settings.min_score is not None)
    of_misses = {
        "wrong_class": f"{objects('wrong_class', 'is', 'are')} found under another class{_mix_up(run)}",
        "misread": f"{objects('misread', 'is', 'are')} found but not read right: {quote(settings.match_attribute)} "
        "differs or is missing.",
        "unseen": f"{objects('unseen', 'is', 'are')} not seen{at_it}.{_examples(run, ON_NOTHING, 'unseen')}",
        "below_min_score": f"{objects('below_min_score', 'is', 'are')} found only below {cut}, though a lower "
        "one may let in false alarms too.",
        "merged": f"{objects('merged', 'is', 'are')} merged with a neighbour in one prediction.",
        "taken": f"{objects('taken', 'loses its', 'lose their')} prediction to an object that overlaps.",
    }
    of_false_alarms = {
        "wrong_class": f"{alarms('wrong_class', 'sits', 'sit')} on an object of another class.",
        "misread": f"{alarms('misread', 'is', 'are')} a second reading of an object, and wrong.",
        "inside": loose("inside", "lies inside its object", "lie inside their objects", "too small for")
        + f" {objects('split', 'is', 'are')} found in parts." * bool(fn["split"]),
        "around": loose("around", "lies around its object", "lie around their objects", "too large for"),
        "loosely_placed": loose("loosely_placed", "is near its object", "are near their objects", "but short of"),
        "spanning": f"{alarms('spanning', 'spans', 'span')} several objects.",
        "duplicate": f"{alarms('duplicate', 'repeats', 'repeat')} a find, which stricter suppression would drop.",
        "background": f"{alarms('background', 'is', 'are')} on background." + _examples(run, UNLABELLED, "background"),
    }
    # Two sides of one fault make one finding.
    other_side = {"wrong_class": "wrong_class", "misread": "misread", "merged": "spanning"}
    told = {other_side[kind] for kind in other_side if fn[kind]}
    for kind, sentence in of_misses.items():
        if fn[kind]:
            yield Finding(oracle.f1_gain(fn=[kind]), sentence, f"fn.{kind}")
    for kind, sentence in of_false_alarms.items():
        if fp[kind] and kind not in told:
            yield Finding(oracle.f1_gain([kind]), sentence, f"fp.{kind}")


def _mix_up(run: Evaluated) -> str:
    """The commonest, and its likely cure."""
    (outcomes, _), names = matched(run), run.plan.classes.names
    prediction, truth, _ = error_kinds(run).across_classes(outcomes)
    pairs = outcomes.objects.label[truth] * len(names) + outcomes.predictions.label[prediction]
    cells, counts = np.unique(pairs, return_counts=True)
    if not len(cells):
        return "."
    label, predicted = divmod(cells[counts.argmax()], len(names))
    how_often = "" if len(cells) == 1 else "most often " if np.sum(counts == counts.max()) == 1 else "for one "
    cure = _examples(run, WRONG_CLASS, "wrong_class")
    if predicted not in outcomes.objects.label and not all(map(symbology_of, (names[label], names[predicted]))):
        cure = f" The truth has no object of that class, so {option('class_map')} may help."
    return f", {how_often}{quote(names[label])} as {quote(names[predicted])}.{cure}"


def _examples(run: Evaluated, reason: str, kind: str) -> str:
    """A sentence that names the likeliest suspects among the errors of this kind, if there are any."""
    (doubt, least), listed, kinds = _DOUBTS[reason], suspected(run.uncut), error_kinds(run)
    listed = listed.take(np.flatnonzero((listed.reason == REASONS.index(reason)) & (listed.suspicion >= least)))
    if reason == ON_NOTHING:
        is_one = kinds.of_objects[listed.truth] == MISS[kind]
    else:
        every, errors = run.uncut.paired.predictions, np.flatnonzero(kinds.of_predictions == ALARM[kind])
        is_one = np.isin(every.positions_of(listed.prediction), run.paired.predictions.positions_of(errors))
    images = listed.images(run.uncut.paired)[is_one]
    refs, first = run.paired.truth.images.refs, list(dict.fromkeys(images.tolist()))[:_MOST_EXAMPLES]
    return f" {doubt}: see {', '.join(quote(refs[image].text) for image in first)}." if first else ""


def _of_scores(run: Evaluated, counts: Counts) -> Iterator[Finding]:
    best = None if why_unscored(run.uncut) else best_score(run.uncut)
    if best is not None and not math.isnan(best.score) and best.f1 > counts.f1:
        dropped, lost = counted(counts.fp - best.fp, "false alarm"), counted(counts.tp - best.tp, "hit")
        sentence = f"Weak predictions still count ({option('min_score', best.score)} would drop {dropped} and {lost})."
        if run.uncut is not run:
            sentence = f"Another cut does better ({option('cut', best.score)} gives an F1 of {best.f1:.3f})."
        yield Finding(best.f1 - counts.f1, sentence)


def _of_slices(run: Evaluated, counts: Counts) -> Iterator[Finding]:
    """Of each key, the slice that would gain most if it did as well as the rest."""
    for key, slices in SLICES.of(run).items():
        parts = [(f"where {key} is {quote(name)}", part) for name, part in slices.items() if name != NONE]
        if found := [finding for where, part in parts for finding in _of_a_slice(where, part, counts)]:
            yield max(found)


def _of_a_slice(where: str, part: Slice, whole: Counts) -> Iterator[Finding]:
    tp, fp, fn = whole.tp, whole.fp, whole.fn
    for name, own, of_all, noun in (("recall", part.fn, fn, "object"), ("precision", part.fp, fp, "prediction")):
        size, others = part.tp + own, tp + of_all - part.tp - own
        if min(size, others) < _LEAST_SHAPES:
            continue
        value, rest = getattr(part, name), (tp - part.tp) / others
        if rest - value >= _LEAST_GAP:
            found = (rest - value) * size
            after = (tp + found, fp, fn - found) if name == "recall" else (tp, fp - size + part.tp / rest, fn)
            sentence = f"{name.title()} is {value:.2f} {where} ({counted(size, noun)}), and {rest:.2f} elsewhere."
            yield Finding(float(ratios(*after)["f1"]) - whole.f1, sentence)


def _sentences(_: Evaluated, findings: list[Finding]) -> dict[str, Any]:
    return {"findings": [finding.sentence for finding in findings]}


FINDINGS = Metric("findings", _findings, explains=True, to_json=_sentences, reads_the_cut=True)
