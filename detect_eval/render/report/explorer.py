"""The data that the page's script works on: the gallery's shapes, and what each stop of the sliders makes of them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from detect_eval import progress
from detect_eval.arrays import Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.paths import without_roots
from detect_eval.matching.error_kinds import ErrorClassifier
from detect_eval.matching.matcher import Matcher
from detect_eval.render.report.choice import Choice
from detect_eval.render.report.run import NO_CELL, Explorable
from detect_eval.render.report.scenes import Album
from detect_eval.render.report.sliders import Stops, class_counts, shape_states, thousandths
from detect_eval.text import Report, printable


class Links(NamedTuple):
    """What the page's tables can lead to."""

    images: Mapping[str, int]  # the place of each in the gallery
    suspects: Sequence[int | None]  # the shape of each


def explorer_data(
    run: Explorable, album: Album, classes: Sequence[str], suspects: Sequence[Report]
) -> tuple[dict[str, Any], Links]:
    """``classes`` are the rows of the table. Shapes are numbered: the objects, and then the predictions."""
    uncut, kept = run.evaluation.uncut, run.evaluation.paired.predictions
    whole, choice, settings = uncut.paired, Choice(run), uncut.plan.settings
    names = without_roots(whole.truth.images.names)
    called = {name: image for image, name in enumerate(names)}
    by_priority = choice.by_priority(called[suspect["image"]] for suspect in suspects)
    scenes = album.scenes(whole, run.evaluation.photos, by_priority)
    chosen = np.array(sorted(scenes), np.int64)
    part = Matcher(whole.of_images(chosen), run.evaluation.similarity)
    truth, predictions = part.paired.truth, part.paired.predictions
    # The rows at the cut. A prediction under it has -1.
    row_at = np.full(whole.predictions.position.max(initial=0) + 1, -1)
    row_at[kept.position] = len(whole.truth) + np.arange(len(kept))
    rows = np.append(whole.truth.rows_at(truth.position), row_at[predictions.position])
    members = ragged.groups(np.append(truth.image, predictions.image), len(chosen))
    members_of = dict(zip(chosen.tolist(), members, strict=True))

    progress.report("Matching for the sliders")
    stops, classifier = Stops.of(run.evaluation, run.best_score), ErrorClassifier(part, 0.0)
    shown, labels = [image for image in choice.in_gallery_order if image in scenes], run.labels
    counts = class_counts(uncut.matcher, settings, stops, np.array([labels[name] for name in classes], np.int64))
    texts = None if truth.text is None or predictions.text is None else [*truth.text, *predictions.text]
    data = {
        "taus": stops.taus,
        "ownTau": stops.taus.index(settings.iou),
        "step": stops.step,
        "strict": settings.strict,
        "scores": [settings.min_score, *("cut" if cut.named else cut.score for cut in stops.cuts[1:])],
        "ownScore": stops.own,
        "classes": list(map(printable, labels)),
        "images": [
            {
                "name": printable(names[image]),
                "size": scenes[image].size,
                "photo": scenes[image].photo,
                "shapes": members_of[image].tolist(),
                "paths": scenes[image].paths,
            }
            for image in shown
        ],
        "objects": len(truth),
        "label": np.append(truth.label, predictions.label).tolist(),
        "area": _ranks(np.append(part.finder.truth_shapes.area, part.finder.predicted_shapes.area)),
        "text": texts and list(map(printable, texts)),
        "score": predictions.score.tolist() if predictions.has_scores else None,
        "closest": thousandths(classifier.closest).tolist(),
        "cell": np.append(run.cells, NO_CELL)[rows].tolist(),
        "examples": {cell: printable(names[image]) for cell, image in choice.example_of_cell.items()},
        "news": _news(run, rows),
        "counts": _as_changes(counts, len(stops.taus)),
        "states": _as_changes(shape_states(part, classifier, settings, stops), len(stops.taus)),
    }
    return data, Links(
        {names[image]: place for place, image in enumerate(shown)},
        _shapes_of(suspects, part, [names[image] for image in chosen]),
    )


def _shapes_of(suspects: Sequence[Report], part: Matcher, names: Sequence[str]) -> list[int | None]:
    truth, predictions = part.paired.truth, part.paired.predictions
    places = map(tuple, part.finder.predicted_shapes.corners(np.arange(len(predictions))).tolist())
    keys = zip(map(names.__getitem__, predictions.image), predictions.label_column(), places, strict=True)
    shapes = {key: shape for shape, key in enumerate(keys, start=len(truth))}
    return [shapes.get((suspect["image"], suspect["predicted"], tuple(suspect["xyxy"]))) for suspect in suspects]


def _ranks(values: Floats) -> list[int]:
    ranks: list[int] = np.argsort(np.argsort(values)).tolist()
    return ranks


def _news(run: Explorable, rows: Ints) -> dict[int, str]:
    """What a gate says of these shapes."""
    if run.changes is None:
        return {}
    alarms = len(run.outcomes.objects.iou) + run.changes.new_false_alarms
    kinds = {"lost": run.changes.lost, "gained": run.changes.gained, "new": alarms}
    return {shape: news for news, own in kinds.items() for shape in np.flatnonzero(np.isin(rows, own)).tolist()}


def _as_changes(positions: Iterable[Ints], taus: int) -> list[list[int]]:
    """Each position as pairs of a gap and a value: its changes from the position before it.

    The first position of a score is set against the first of the score before, and the first of all against zeros.
    """
    encoded, first, last = [], np.zeros(1, np.int64), np.zeros(1, np.int64)
    for place, position in enumerate(positions):
        changed = np.flatnonzero(position != (last if place % taus else first))
        encoded.append(np.column_stack([np.diff(changed, prepend=0), position[changed]]).ravel().tolist())
        first, last = (first if place % taus else position), position
    return encoded
