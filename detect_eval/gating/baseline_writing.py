"""A baseline as text: one JSON value, laid out so that one changed object is one changed line."""

import json
import math
from collections import defaultdict
from typing import Any

import numpy as np

from detect_eval.analysis.identity import ID_DIGITS
from detect_eval.analysis.snapshot import Snapshot
from detect_eval.data.cut import NO_CUT
from detect_eval.data.shapes import Shapes
from detect_eval.gating.baseline import (
    BASELINE_VERSION,
    KIND,
    OBJECT_OUTCOMES,
    PREDICTION_OUTCOMES,
    Baseline,
    Noise,
    Steady,
    prefix_at,
    stored,
)

_HEADLINES = ("tp", "fp", "fn", "precision", "recall", "f1", "sweep.f1_auc")
_Line = tuple[Any, ...]  # what it is sorted by within its image, and last its text


def baseline_text(baseline: Baseline, steady: Steady | None = None) -> str:
    run = baseline.snapshot
    settings = {
        name: sorted(set(value)) if isinstance(value, list) else value for name, value in baseline.settings.items()
    }
    figures, records = ",\n  ".join(_figures(baseline)), ",\n  ".join(_records(baseline, steady))
    cut = "" if baseline.cut == NO_CUT else f' "cut": {json.dumps(baseline.cut.to_json())},\n'
    noise = "" if baseline.noise is None else f' "noise": {_noise(baseline.noise)},\n'
    return f"""\
{{
 "kind": "{KIND}",
 "format_version": {BASELINE_VERSION},
 "settings": {json.dumps(settings, sort_keys=True)},
 "scored": {json.dumps({"by_class": run.by_class, "by_outline": run.by_outline})},
{cut}{noise} "figures": {{
  {figures}
 }},
 "records": [
  {records}
 ]
}}
"""


def _noise(noise: Noise) -> str:
    margins = {"least_iou": noise.least_iou, "under": noise.under.to_json(), "over": noise.over.to_json()}
    amounts = {"just_under": noise.just_under, "allowances": noise.allowances, "figures": noise.figures}
    return json.dumps({"runs": noise.runs, **margins, **amounts})


def _records(baseline: Baseline, steady: Steady | None) -> list[str]:
    """An image's objects, its predictions that have none, and last its fingerprint, so that no comma comes or goes."""
    run, lines = baseline.snapshot, _lines(baseline)
    if steady is not None:
        for ours, theirs, rows in zip(lines, _lines(steady.earlier), (steady.objects, steady.predictions), strict=True):
            ours |= {row: theirs[earlier] for earlier, row in np.column_stack(rows).tolist()}
    names = list(map(_text, run.images))
    by_image: list[list[_Line]] = [[] for _ in names]
    for own, side in zip(lines, (run.outcomes.objects, run.outcomes.predictions), strict=True):
        for image, line in zip(side.image[list(own)].tolist(), own.values(), strict=True):
            by_image[image].append(line)
    return [
        f'{{"image": {names[image]}{line}}}'
        for image in sorted(range(len(names)), key=run.images.__getitem__)
        for *_, line in [*sorted(by_image[image]), (f', "truth": {json.dumps(run.fingerprints[image])}',)]
    ]


def _lines(baseline: Baseline) -> tuple[dict[int, _Line], dict[int, _Line]]:
    """Of the objects, and of the predictions that have none, by row."""
    run = baseline.snapshot
    objects, predictions, decisions = run.outcomes.objects, run.outcomes.predictions, run.decisions
    # NO_CLASS is -1, which picks the entry at the end.
    labels = [*(f', "label": {_text(name)}' for name in run.classes), ""]
    predicted, margins, of_objects = _predictions(run), _margins(baseline.noise), dict[int, _Line]()

    outcomes, places = decisions.found + 2 * decisions.missed, run.places.round(run.decimals)
    columns = objects.label, outcomes, places, run.ids, objects.iou, objects.partner
    for row, (label, outcome, place, id_, iou, partner) in enumerate(
        zip(*(own.tolist() for own in columns), strict=True)
    ):
        pair = f', "iou": {_number(iou)}, {predicted[partner]}{margins.get(row, "")}' if partner >= 0 else ""
        line = f'"object": "{OBJECT_OUTCOMES[outcome]}", "at": {_numbers(place)}, "id": "{id_:0{ID_DIGITS}x}"{pair}'
        of_objects[row] = 0, place, id_, f"{labels[label]}, {line}"

    alone = np.flatnonzero(predictions.partner < 0)
    others = alone, predictions.label[alone], run.shapes.envelopes()[alone].round(run.decimals)
    return of_objects, {
        row: (1, place, 0, f"{labels[label]}, {predicted[row]}")
        for row, label, place in zip(*(column.tolist() for column in others), strict=True)
    }


def _margins(noise: Noise | None) -> dict[int, str]:
    """Of the borderline objects."""
    if noise is None:
        return {}
    texts = dict.fromkeys(np.flatnonzero(noise.borderline).tolist(), ', "borderline": true')
    for key, column in (("least_iou", noise.own_iou), ("least_score", noise.own_score)):
        for row in np.flatnonzero(~np.isnan(column)).tolist():
            texts[row] += f', "{key}": {_number(stored(float(column[row])))}'
    return texts


def _predictions(run: Snapshot) -> list[str]:
    side, outcomes = run.outcomes.predictions, run.decisions.correct + 2 * run.decisions.false_alarm
    texts = [
        f'"prediction": "{PREDICTION_OUTCOMES[outcome]}", {shape}'
        for outcome, shape in zip(outcomes.tolist(), _shapes(run.shapes, run.decimals), strict=True)
    ]
    for key, column, given in (
        ("score", side.score, ~np.isnan(side.score)),
        ("cover", side.cover, side.cover > 0),
        ("sweep_iou", run.sweep_iou, run.sweep_iou != side.iou),
    ):
        for row, value in zip(np.flatnonzero(given).tolist(), column[given].tolist(), strict=True):
            texts[row] += f', "{key}": {_number(stored(value))}'
    return texts


def _shapes(shapes: Shapes, decimals: int) -> list[str]:
    texts = [f'"xyxy": {_numbers(box)}' for box in shapes.envelopes().round(decimals).tolist()]
    for row in np.flatnonzero(shapes.has_outline).tolist():
        rings = (_numbers(ring.round(decimals).ravel().tolist()) for ring in shapes.outlines.rings(row))
        texts[row] = f'"rings": [{", ".join(rings)}]'
    if shapes.masks is not None:
        for row in np.flatnonzero(shapes.has_mask).tolist():
            width, height = shapes.masks.sizes[row].tolist()
            counts = np.diff(shapes.masks.stretches(row).ravel(), prepend=0, append=width * height).tolist()
            texts[row] = f'"mask": {json.dumps({"size": [height, width], "counts": counts})}'
    return texts


def _figures(baseline: Baseline) -> list[str]:
    """Nearly any change moves most figures, so they share lines: one for all classes together, and one for each.

    Under a cut a class's line has only its counts, as the least noise moves all that is traced over the scores.
    """
    figures, prefix = baseline.figures, prefix_at(baseline.cut)
    headlines = [prefix + name for name in _HEADLINES]
    by_class: dict[str, list[str]] = defaultdict(list)
    for name in sorted(figures.keys() - set(headlines)):
        section, of_a_class, rest = name.partition("classes.")
        by_class[f"\0{section}" if of_a_class and prefix not in ("", section) else rest.partition(".")[0]].append(name)
    by_class[""][:0] = headlines
    lines = (by_class[label] for label in sorted(by_class))
    return [", ".join(f"{_text(name)}: {_figure(figures[name])}" for name in names) for names in lines]


def _figure(value: float) -> str:
    return "null" if math.isnan(value) else repr(stored(value))


def _numbers(values: list[float]) -> str:
    return f"[{', '.join(map(_number, values))}]"


def _number(value: float) -> str:
    # Adding 0 turns -0 into 0.
    return repr(value + 0.0).removesuffix(".0")


def _text(name: str) -> str:
    """Readable in any script, unless it could break or reorder its line."""
    return json.dumps(name, ensure_ascii=not name.isprintable())
