"""HOTA (Luiten et al., 2021), CLEAR (Bernardin and Stiefelhagen, 2008) and IDF1 (Ristani et al., 2016)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Annotated, Any

import numpy as np

from detect_eval.arrays import Bools, Counts, Floats, Ints
from detect_eval.data.paths import without_roots
from detect_eval.data.refs import objects_of
from detect_eval.data.table import NO_TRACK
from detect_eval.data.tracks import TrackId, ids_of
from detect_eval.errors import counted, examples, option
from detect_eval.frozen import frozen, frozen_entity
from detect_eval.matching.tracks import ALPHAS, Tally, summed
from detect_eval.metrics.class_means import Figures, statistic_from
from detect_eval.metrics.curve import mean_of_defined
from detect_eval.metrics.following import TRUE_TRACKS, followed, followers, is_a_tracker, tracks_named, video
from detect_eval.metrics.metric import Evaluated, Metric, Need, Statistic
from detect_eval.metrics.section import (
    HIGHER,
    ByClass,
    ClassMean,
    Entries,
    FalseAlarms,
    Hits,
    Misses,
    Scale,
    Section,
    Share,
    Size,
)
from detect_eval.text import Report, listed

Accuracy = Annotated[float, Scale(HIGHER, least=-math.inf)]
_HEADLINES = "hota", "mota", "idf1"
_CURVES = "hota", "det_a", "ass_a", "loc_a"


@frozen_entity
class HotaCurve(Section):
    """At each threshold on the IoU."""

    alpha: Floats
    hota: Floats
    det_a: Floats
    ass_a: Floats
    loc_a: Floats


@frozen_entity
class TrackFigures(Section):
    """HOTA and its parts are means over ``curve``. The others are at the run's own threshold."""

    hota: Share
    det_a: Share
    ass_a: Share
    loc_a: Share
    det_re: Share
    det_pr: Share
    ass_re: Share
    ass_pr: Share
    mota: Accuracy
    motp: Share
    tp: Hits
    fp: FalseAlarms
    fn: Misses
    id_switches: Misses
    fragmentations: Misses
    mostly_tracked: Hits
    partly_tracked: Size
    mostly_lost: Misses
    idf1: Share
    idp: Share
    idr: Share
    idtp: Hits
    idfp: FalseAlarms
    idfn: Misses
    true_tracks: Size
    predicted_tracks: Size
    curve: HotaCurve = field(repr=False)


@frozen
class TrackAverages(Section):
    """Over the classes that have objects."""

    hota: ClassMean
    det_a: ClassMean
    ass_a: ClassMean
    loc_a: ClassMean
    mota: Annotated[float, Scale(HIGHER, least=-math.inf, is_class_mean=True)]
    idf1: ClassMean


@frozen
class TrackEvent(Section):
    """A true track was last hit in ``last_frame`` by ``from_id``, and then in ``frame`` by ``to_id``."""

    sequence: str
    frame: int
    image: str
    label: str | None
    track: TrackId
    last_frame: int
    from_id: TrackId
    to_id: TrackId


@frozen_entity
class Tracks(TrackFigures):
    """The totals pool the counts of all sequences and classes."""

    macro: TrackAverages = field(repr=False)
    sequences: Mapping[str, TrackFigures] = field(repr=False)
    classes: Mapping[str, TrackFigures] = field(repr=False)
    switches: Sequence[TrackEvent] = field(repr=False)
    breaks: Sequence[TrackEvent] = field(repr=False)


def _figures(tally: Tally) -> dict[str, Any]:
    """For each row of the tally. As in TrackEval 0/0 is 0, but LocA is 1 without a hit."""

    def share(part: Floats, whole: Floats) -> Floats:
        return part / np.maximum(whole, 1)

    objects, predictions, hits = tally.objects, tally.predictions, tally.hits
    det_a, ass_a = share(hits, (objects + predictions)[:, None] - hits), share(tally.associated, hits)
    curves = {
        "hota": np.sqrt(det_a * ass_a),
        "det_a": det_a,
        "ass_a": ass_a,
        "loc_a": np.where(hits > 0, share(tally.located, hits), 1),
        "det_re": share(hits, objects[:, None]),
        "det_pr": share(hits, predictions[:, None]),
        "ass_re": share(tally.recalled, hits),
        "ass_pr": share(tally.precise, hits),
    }

    def counts(**columns: Floats) -> dict[str, Ints]:
        return {name: column.astype(np.int64) for name, column in columns.items()}

    return {
        **{name: curve.mean(axis=1) for name, curve in curves.items()},
        "mota": share(2 * tally.tp - predictions - tally.id_switches, objects),
        "motp": share(tally.iou, tally.tp),
        **counts(tp=tally.tp, fp=predictions - tally.tp, fn=objects - tally.tp),
        **counts(id_switches=tally.id_switches, fragmentations=tally.fragmentations),
        **counts(mostly_tracked=tally.mostly_tracked),
        **counts(partly_tracked=tally.true_tracks - tally.mostly_tracked - tally.mostly_lost),
        **counts(mostly_lost=tally.mostly_lost),
        "idf1": share(2 * tally.idtp, objects + predictions),
        "idp": share(tally.idtp, predictions),
        "idr": share(tally.idtp, objects),
        **counts(idtp=tally.idtp, idfp=predictions - tally.idtp, idfn=objects - tally.idtp),
        **counts(true_tracks=tally.true_tracks, predicted_tracks=tally.predicted_tracks),
        "curve": {"alpha": np.tile(ALPHAS.round(2), (len(hits), 1)), **{name: curves[name] for name in _CURVES}},
    }


def _pooled(tally: Tally, group: Ints, count: int) -> Tally:
    return Tally._make(summed(own, group, count) for own in tally)


def _row(columns: Mapping[str, Any], place: int) -> dict[str, Any]:
    curve = HotaCurve(**{name: own[place] for name, own in columns["curve"].items()})
    return {name: curve if name == "curve" else own.item(place) for name, own in columns.items()}


def _by_name(names: Sequence[str], columns: Mapping[str, Any]) -> ByClass[TrackFigures]:
    return ByClass(names, columns, lambda place: TrackFigures(**_row(columns, place)))


def _macro(by_label: Mapping[str, Any]) -> dict[str, float]:
    has_objects = by_label["true_tracks"] > 0
    return {name: mean_of_defined(by_label[name][has_objects]) for name in (*_CURVES, *_HEADLINES[1:])}


def _tracks(run: Evaluated) -> Tracks:
    (sequence, label, tally, hits), names = followed(run), video(run).names
    total = _figures(_pooled(tally, np.zeros_like(label), 1))
    by_sequence = _figures(_pooled(tally, sequence, len(names)))
    by_sequence["mota"][by_sequence["true_tracks"] == 0] = 0
    labels, place = np.unique(label, return_inverse=True)
    by_label = _figures(_pooled(tally, place, len(labels)))
    return Tracks(
        **_row(total, 0),
        macro=TrackAverages(**_macro(by_label)),
        sequences=_by_name(names, by_sequence),
        classes=_by_name(run.plan.classes.names_of(labels), by_label),
        switches=_events(run, hits.is_switch),
        breaks=_events(run, hits.is_break),
    )


def _events(run: Evaluated, chosen: Bools) -> Entries[TrackEvent]:
    """By sequence, frame, class and id."""
    truth, predictions, hits, frames = run.paired.truth, run.paired.predictions, followed(run).hits, video(run)
    assert truth.track is not None
    follower, rows, before = followers(run), hits.truth[chosen], hits.before[chosen]
    order = np.lexsort((truth.track[rows], truth.label[rows], frames.moment[truth.image[rows]]))
    rows, before, image = rows[order], before[order], truth.image[rows[order]]
    named = tracks_named(run, rows)
    columns = {
        "sequence": named.pop("sequence"),
        "frame": frames.frame[image].tolist(),
        "image": objects_of(without_roots(truth.images.names))[image].tolist(),
        **named,
        "last_frame": frames.frame[truth.image[before]].tolist(),
        "from_id": ids_of(predictions, follower[before]),
        "to_id": ids_of(predictions, follower[rows]),
    }
    return Entries(TrackEvent, columns)


def _statistic(run: Evaluated, of_classes: str) -> Statistic:
    """Each image of a sequence must be drawn as often as the others."""
    (sequence, label, tally, _), labels = followed(run), max(len(run.plan.classes.names), 1)
    image = np.unique(video(run).sequence, return_index=True)[1][sequence]

    def figures_in(times: Counts) -> Figures:
        by_label = _pooled(Tally._make((own.T * times[image]).T for own in tally), label, labels)
        total, each = _figures(Tally._make(own.sum(axis=0, keepdims=True) for own in by_label)), _figures(by_label)
        names = [name for name in total if name != "curve"]
        overall = {name: total[name][0] for name in names} | {
            f"macro.{name}": own for name, own in _macro(each).items()
        }
        return overall, {name: np.where(each["true_tracks"] > 0, each[name], np.nan) for name in names}

    return statistic_from("tracks", figures_in, of_classes)


def _why_no_ids(run: Evaluated) -> str | None:
    """No prediction at all is no reason: that scores 0."""
    return "the predictions have no track ids" if len(run.paired.predictions) and not is_a_tracker(run) else None


def _warnings(run: Evaluated) -> list[str]:
    predictions = run.paired.predictions
    if predictions.track is None or not (lacking := predictions.track == NO_TRACK).any():
        return []
    return [
        f"tracks.* leaves out {counted(int(lacking.sum()), 'prediction')} without a track id (in "
        f"{examples(predictions.image_names(lacking))}), which the tracker has not taken up."
    ]


def _remarks(report: Report) -> dict[str, str]:
    own = report["tracks"]
    return {
        "tracks.hota": listed(own, _CURVES[1:]),
        "tracks.mota": listed(own, ("motp", "id_switches", "fragmentations")),
        "tracks.idf1": listed(own, ("idp", "idr")),
    }


_IDS = Need(
    _why_no_ids,
    "{name} needs a track id on both sides, and {reason} ({source}). Add the ids, or see how soon each true track is "
    f"found with {option('metrics', 'video')}.",
)
TRACKS = Metric(
    "tracks",
    _tracks,
    Tracks,
    needs={"tracks": _IDS},
    needs_truth=TRUE_TRACKS,
    is_expected=False,
    headlines=[f"tracks.{name}" for name in _HEADLINES],
    remarks=_remarks,
    meanings={
        "tracks.hota": "HOTA: the geometric mean of how well objects are found (det_a) and how well they keep one id "
        "(ass_a), over IoU thresholds from 0.05 to 0.95.",
        "tracks.mota": "1 less the misses, false alarms and id switches for each true box. It can be below 0.",
        "tracks.idf1": "The F1 of the boxes, if each true track can be followed by only one id.",
    },
    class_columns=(*_HEADLINES, "id_switches"),
    ranks_by="tracks.hota",
    tolerances={"tracks.hota": 0.005},
    statistic=_statistic,
    warnings=_warnings,
    matches_anew=True,
)
