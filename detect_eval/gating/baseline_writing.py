"""A baseline as text: one JSON value, laid out so that one changed object is one changed line."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from detect_eval.analysis.identity import id_texts
from detect_eval.analysis.snapshot import Snapshot
from detect_eval.arrays import Bools, Floats, Ints, all_zero
from detect_eval.data.cut import NO_CUT
from detect_eval.data.ordering import sorted_by
from detect_eval.data.refs import objects_of
from detect_eval.data.shapes import Shapes
from detect_eval.gating.baseline import (
    BASELINE_VERSION,
    KIND,
    OBJECT_OUTCOMES,
    PREDICTION_OUTCOMES,
    STORED_DIGITS,
    TIMES,
    VERSION_OF_OBJECTS,
    Baseline,
    Noise,
    Recorded,
    Spread,
    Steady,
    prefix_at,
    stored,
)
from detect_eval.gating.track_baseline import TrackBaseline, track_lines
from detect_eval.text import each_as

_HEADLINES = ("tp", "fp", "fn", "precision", "recall", "f1", "sweep.f1_auc")


class _Lines(NamedTuple):
    """Records without their image, and what they are sorted by within it."""

    texts: list[str]
    places: Floats
    ids: Ints


def baseline_text(baseline: Baseline | TrackBaseline, steady: Steady | None = None) -> str:
    settings = {
        name: sorted(set(value)) if isinstance(value, list) and name != "sigmas" else value
        for name, value in baseline.settings.items()
    }
    if isinstance(baseline, TrackBaseline):
        version, key, scored = BASELINE_VERSION, "tracks", {"by_class": baseline.by_class}
        lines = list(map(_track, track_lines(baseline)))
    else:
        run, version, key, lines = baseline.snapshot, VERSION_OF_OBJECTS, "records", _records(baseline, steady)
        scored = {"by_class": run.by_class, "by_outline": run.by_outline} | ({"by_text": True} if run.by_text else {})
    figures, records = ",\n  ".join(_figures(baseline)), ",\n  ".join(lines)
    cut = "" if baseline.cut == NO_CUT else f' "cut": {json.dumps(baseline.cut.to_json())},\n'
    noise = "" if baseline.noise is None else f' "noise": {_noise(baseline.noise)},\n'
    return f"""\
{{
 "kind": "{KIND}",
 "format_version": {version},
 "settings": {json.dumps(settings, sort_keys=True)},
 "scored": {json.dumps(scored)},
{cut}{noise} "figures": {{
  {figures}
 }},
 "{key}": [
  {records}
 ]
}}
"""


def _track(line: Mapping[str, Any]) -> str:
    values = (_text(own) if isinstance(own, str) else json.dumps(own, separators=(",", ":")) for own in line.values())
    return "{" + ",".join(map('"{}": {}'.format, line, values)) + "}"


def without_times(text: bytes) -> bytes:
    return re.sub(rf'\n  "{re.escape(TIMES)}.*'.encode(), b"", text, count=1)


def _noise(noise: Spread) -> str:
    if not isinstance(noise, Noise):
        return json.dumps(vars(noise))
    margins = {"least_iou": noise.least_iou, "under": noise.under.to_json(), "over": noise.over.to_json()}
    amounts = {"just_under": noise.just_under, "allowances": noise.allowances, "figures": noise.figures}
    return json.dumps({"runs": noise.runs, **margins, **amounts})


def _records(baseline: Baseline, steady: Steady | None) -> list[str]:
    """An image's objects, its predictions that have none, and last its fingerprint, so that no comma comes or goes."""
    run, images = baseline.snapshot, np.arange(len(baseline.snapshot.images))
    objects, predictions = run.outcomes.objects, run.outcomes.predictions
    parts = [(_ends(run), images, 2)]  # lines, with the image of each, and their turn in it
    for turn, lines_of, side, rows, kept in (
        (0, _objects, objects, np.arange(len(run.ids)), steady and steady.objects),
        (1, _alone, predictions, np.flatnonzero(predictions.partner < 0), steady and steady.predictions),
    ):
        if steady and kept:
            parts.append((lines_of(steady.earlier, kept[0]), side.image[kept[1]], turn))
        anew = rows[~np.isin(rows, kept[1])] if kept else rows
        parts.append((lines_of(baseline, anew), side.image[anew], turn))

    texts = [text for lines, _, _ in parts for text in lines.texts]
    columns = ((lines.places, lines.ids, image, run.image_ranks[image] * 3 + turn) for lines, image, turn in parts)
    places, ids, image, group = map(np.concatenate, zip(*columns, strict=True))
    order = sorted_by(group, 3 * len(images), *places.T, ids, last=lambda rows: map(texts.__getitem__, rows))
    names = list(map(_text, run.images))
    return [
        f'{{"image": {names[own]}{texts[row]}}}' for own, row in zip(image[order].tolist(), order.tolist(), strict=True)
    ]


def _ends(run: Snapshot) -> _Lines:
    texts = [f',"truth": "{digits}"' if digits else ',"truth": null' for digits in run.fingerprints]
    return _Lines(texts, np.zeros((len(texts), 4)), all_zero(len(texts)))


def _objects(baseline: Baseline, rows: Ints) -> _Lines:
    run, objects = baseline.snapshot, baseline.snapshot.outcomes.objects
    is_paired, pairs = objects.partner[rows] >= 0, np.full(len(rows), "", object)
    paired = rows[is_paired]
    own = (
        each_as(_number, objects.iou[paired]),
        _predictions(run, objects.partner[paired]),
        _margins(baseline.noise, paired),
    )
    pairs[is_paired] = objects_of([f',"iou": {iou},{other}{margins}' for iou, other, margins in zip(*own, strict=True)])

    outcomes = objects_of(OBJECT_OUTCOMES)[run.decisions.found[rows] + 2 * run.decisions.missed[rows]]
    places, ids = run.places[rows].round(run.decimals), run.ids[rows]
    at = [""] * len(rows) if run.by_text else [f',"at": [{place}]' for place in _boxes(places)]
    columns = _labels(run, objects.label[rows]), outcomes.tolist(), at, _reads(run, rows), id_texts(ids), pairs.tolist()
    texts = [
        f'{label},"object": "{outcome}"{place}{read},"id": "{id_}"{pair}'
        for label, outcome, place, read, id_, pair in zip(*columns, strict=True)
    ]
    return _Lines(texts, places, ids)


def _alone(baseline: Baseline, rows: Ints) -> _Lines:
    """Of predictions that have no object."""
    run = baseline.snapshot
    columns = _labels(run, run.outcomes.predictions.label[rows]), _predictions(run, rows)
    places = run.shapes.take(rows).envelopes().round(run.decimals)
    return _Lines(list(map(",".join, zip(*columns, strict=True))), places, all_zero(len(rows)))


def _labels(run: Snapshot, labels: Ints) -> list[str]:
    # NO_CLASS is -1, which picks the entry at the end.
    texts: list[str] = objects_of([*(f',"label": {_text(name)}' for name in run.classes), ""])[labels].tolist()
    return texts


def _reads(run: Snapshot, rows: Ints) -> list[str]:
    if run.texts is None:
        return [""] * len(rows)
    columns = run.texts.expected[rows].tolist(), run.texts.is_read[rows].tolist()
    return [
        text and f',"text": {_text(text)},"read": {"true" if is_read else "false"}'
        for text, is_read in zip(*columns, strict=True)
    ]


def _margins(noise: Noise | None, rows: Ints) -> list[str]:
    """Of the borderline objects."""
    if noise is None:
        return [""] * len(rows)
    texts = [',"borderline": true' * marked for marked in noise.borderline[rows].tolist()]
    for key, column in (("least_iou", noise.own_iou), ("least_score", noise.own_score)):
        _append(texts, key, column[rows], ~np.isnan(column[rows]))
    return texts


def _predictions(run: Snapshot, rows: Ints) -> list[str]:
    side, outcomes = run.outcomes.predictions, run.decisions.correct[rows] + 2 * run.decisions.false_alarm[rows]
    if run.by_text and run.texts:
        shapes = [f'"reads": {_text(text)}' for text in run.texts.predicted[rows].tolist()]
    else:
        shapes = _shapes(run.shapes.take(rows), run.decimals)
    texts = [
        f'"prediction": "{PREDICTION_OUTCOMES[outcome]}",{shape}'
        for outcome, shape in zip(outcomes.tolist(), shapes, strict=True)
    ]
    for key, column, given in (
        ("score", side.score, ~np.isnan(side.score)),
        ("cover", side.cover, side.cover > 0),
        ("sweep_iou", run.sweep_iou, run.sweep_iou != side.iou),
    ):
        _append(texts, key, column[rows], given[rows])
    return texts


def _append(texts: list[str], key: str, column: Floats, given: Bools) -> None:
    for row, value in zip(np.flatnonzero(given).tolist(), (column[given] + 0.0).tolist(), strict=True):
        digits = f"{value:.{STORED_DIGITS}g}"
        texts[row] += f',"{key}": {_number(float(digits)) if "e" in digits else digits}'


def _shapes(shapes: Shapes, decimals: int) -> list[str]:
    texts = [f'"xyxy": [{box}]' for box in _boxes(shapes.envelopes().round(decimals))]
    if shapes.keypoints is not None:
        points = shapes.keypoints.round(decimals)
        points[..., 2] = shapes.keypoints[..., 2].round(2)
        poses = _boxes(points.reshape(len(shapes), 3 * points.shape[1]))
        texts = [f'{box},"keypoints": [{pose}]' for box, pose in zip(texts, poses, strict=True)]
    for row in np.flatnonzero(shapes.has_outline).tolist():
        rings = [(ring.round(decimals) + 0.0).ravel().tolist() for ring in shapes.outlines.rings(row)]
        texts[row] = f'"rings": {rings}'.replace(", ", ",").replace(".0,", ",").replace(".0]", "]")
    if shapes.masks is not None:
        for row in np.flatnonzero(shapes.has_mask).tolist():
            width, height = shapes.masks.sizes[row].tolist()
            counts = np.diff(shapes.masks.stretches(row).ravel(), prepend=0, append=width * height).tolist()
            texts[row] = f'"mask": {json.dumps({"size": [height, width], "counts": counts})}'.replace(", ", ",")
    return texts


def _figures(baseline: Recorded) -> list[str]:
    """Nearly any change moves most figures, so they share lines: the totals, each class and each sequence.

    Under a cut a class's line has only its counts, as the least noise moves all that is traced over the scores.
    """
    figures, prefix = baseline.figures, prefix_at(baseline.cut)
    headlines = [prefix + name for name in _HEADLINES if prefix + name in figures]
    by_class: dict[str, list[str]] = defaultdict(list)
    for name in sorted(figures.keys() - set(headlines)):
        section, of_a_class, rest = name.partition("classes.")
        line = f"\0{section}" if of_a_class and prefix not in ("", section) else rest.partition(".")[0]
        if name.partition(".")[2].startswith("sequences."):
            line = f"\1{name.rpartition('.')[0]}"
        by_class[f"\0{TIMES}" if name.startswith(TIMES) else line].append(name)
    by_class[""][:0] = headlines
    lines = (by_class[label] for label in sorted(by_class))
    return [", ".join(f"{_text(name)}: {_figure(figures[name])}" for name in names) for names in lines]


def _figure(value: float) -> str:
    return "null" if math.isnan(value) else repr(stored(value))


def _boxes(boxes: Floats) -> list[str]:
    return list(map(",".join, zip(*each_as(_number, boxes).T.tolist(), strict=True)))


def _number(value: float) -> str:
    return repr(value).removesuffix(".0")


def _text(name: str) -> str:
    """Readable in any script, unless it could break or reorder its line."""
    return json.dumps(name, ensure_ascii=not name.isprintable())
