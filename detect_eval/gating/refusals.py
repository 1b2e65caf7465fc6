"""Runs that a gate would pass without having judged the detector."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from statistics import median_high, median_low

import numpy as np

from detect_eval.analysis.figures import scale_of
from detect_eval.data.bounds import Limit
from detect_eval.data.cut import Cut
from detect_eval.data.tracks import has_tracks
from detect_eval.errors import InputError, counted, option, quote, refuse_doubts
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.gating.baseline import other_settings
from detect_eval.metrics.counts import COUNTS
from detect_eval.metrics.metric import matched
from detect_eval.metrics.tracks import TRACKS

# A tree of these may hold both sides. Their truth has a flag where a result has its score.
_BENCHMARKS = ("mot", "visdrone")
# A detector may well be exact on a made-up scene, but not on objects of so many sizes.
_MANY_SIZES = 25
# Conversion rounds, and a shape without area fits nothing.
_EXACT_IOU, _NEARLY_ALL = 0.999, 0.98
# Repeated runs may differ by this share of their finds, or by these few.
_MOST_NOISE, _FEW = 0.2, 5


def refuse_idle_gate(run: Evaluation, rules: Sequence[Limit]) -> None:
    predictions = run.paired.predictions
    if _are_one_file(run):
        raise InputError(
            f"{predictions.source} is the truth too, so no detector would be judged. Give the detector's output as the "
            "predictions."
        )
    refuse_doubts(_doubts(run, rules), as_written=run.plan.settings.as_written)
    if classes := _classes_not_judged(run):
        for rule in (rule for rule in rules if scale_of(rule.figure).is_class_mean):
            raise InputError(
                f"{option('require', rule)} is on an average over classes, but the truth has {classes:,} and the "
                f"predictions have none ({predictions.source}). Add their classes, or give "
                f"{option('class_agnostic', True)} to judge without."
            )


def refuse_unlike_runs(runs: Sequence[Evaluation]) -> None:
    """What differs between them would be learned as noise, and let through from then on."""
    first, *others = runs

    def has(run: Evaluation) -> dict[str, bool]:
        predictions = run.paired.predictions
        return {
            "predictions": len(predictions) > 0,
            "scores": predictions.has_scores,
            "track ids": has_tracks(predictions),
            "classes": bool(run.plan.classes.names),
        }

    for run in others:
        differences = other_settings(first.plan.settings.to_dict(), run.plan.settings.to_dict())
        differences += [f"their {option('cut')} differs"] * (run.cut != first.cut)
        differences += [f"only one has {what}" for what, given in has(run).items() if given != has(first)[what]][:1]
        if differences:
            raise InputError(
                f"{first.sources[1]} and {run.sources[1]} are no repeated runs of one detector: "
                f"{'; '.join(differences)}. Give runs that differ by chance alone."
            )


def refuse_a_stray_run(runs: Sequence[Evaluation], cut: Cut) -> None:
    """One that broke off, or is of another model, would widen the noise until anything passed."""
    if len(runs) == 1:
        return
    counts = [COUNTS.of(run.above(cut)) for run in runs]
    tp, fp = median_high(own.tp for own in counts), median_low(own.fp for own in counts)
    doubts = (
        f"{run.sources[1]} has {counted(own.tp, 'find')} and {counted(own.fp, 'false alarm')}, where the usual run has "
        f"{tp:,} and {fp:,}. As noise, that would let any such change pass. Leave it out, or run the detector again."
        for run, own in zip(runs, counts, strict=True)
        if abs(own.tp - tp) > max(_FEW, _MOST_NOISE * tp) or own.fp - fp > max(_FEW, _MOST_NOISE * tp, fp)
    )
    refuse_doubts(chain(doubts, _stray_trackers(runs)), as_written=runs[0].plan.settings.as_written)


def _stray_trackers(runs: Sequence[Evaluation]) -> Iterator[str]:
    """They may find as much as the others, and keep no id."""
    if all(TRACKS in run.metrics for run in runs):
        usual = median_high(TRACKS.of(run).idf1 for run in runs)
        for run in (run for run in runs if abs(TRACKS.of(run).idf1 - usual) > _MOST_NOISE * usual):
            yield (
                f"{run.sources[1]} has a tracks.idf1 of {TRACKS.of(run).idf1:.3f}, where the usual run has {usual:.3f}."
                " As noise, that would let any such change pass. Leave it out, or run the tracker again."
            )


def _doubts(run: Evaluation, rules: Sequence[Limit]) -> Iterator[str]:
    truth, predictions = run.paired.truth, run.paired.predictions
    if _is_a_copy(run):
        yield (
            f"{predictions.source} looks like a copy of the truth: it repeats the truth's shapes exactly. "
            "Give the detector's output as the predictions."
        )
    if truth.is_region.all() and not any(scale_of(rule.figure).counts_false_alarms for rule in rules):
        yield (
            f"{truth.source} has no objects, so nothing could be missed. Check the labels, or for images of background "
            f"give a rule on false alarms, such as {option('require', quote('fp<=0'))}."
        )


def _are_one_file(run: Evaluation) -> bool:
    (truth, predictions), format = run.sources, run.paired.truth.format
    with suppress(OSError):
        if format != "label-studio" and Path(truth).samefile(predictions):  # its tasks hold both sides
            return format not in _BENCHMARKS or _is_exact(run)
    return False


def _is_a_copy(run: Evaluation) -> bool:
    """In any order and format. Scores or ids that the truth could not have given are a detector's."""
    truth, predictions = run.paired.truth, run.paired.predictions
    has_own_scores = predictions.has_scores and not truth.has_scores and predictions.format not in _BENCHMARKS
    if has_own_scores or run.plan.shapes.by_text or len(truth) < _MANY_SIZES or not _is_exact(run):
        return False
    if truth.track is not None and predictions.track is not None:
        partner = predictions.rows_at(matched(run)[0].objects.partner)
        if (truth.track != predictions.track[partner])[matched(run)[1].found].any():
            return False
    if not run.has_shapes:  # a cluster sends back no sizes
        return True
    places = truth.shapes.envelopes()
    return len(np.unique((places[:, 2:] - places[:, :2]).round(6), axis=0)) >= _MANY_SIZES


def _is_exact(run: Evaluation) -> bool:
    if not run.has_shapes and COUNTS not in run.metrics:  # the cluster has matched nothing
        return False
    if len(run.paired.predictions) < _NEARLY_ALL * np.count_nonzero(~run.paired.truth.is_region):
        return False
    ious = matched(run)[0].objects.iou[~run.paired.truth.is_region]
    return bool(len(ious)) and bool((ious >= _EXACT_IOU).mean() >= _NEARLY_ALL)


def _classes_not_judged(run: Evaluation) -> int:
    """Those of the truth, if it has several and only the predictions' lack of them has them ignored."""
    settings = run.plan.settings
    if run.plan.classes.names or settings.class_agnostic:
        return 0
    names = {(settings.class_map or {}).get(ref.text, ref.text) for ref in run.given_truth.used_classes}
    return len(names) if len(names) > 1 else 0
