"""The data that the page's script works on: the gallery's shapes, and what each stop of the sliders makes of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from detect_eval import progress
from detect_eval.arrays import Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.table import NO_CLASS, Table
from detect_eval.data.texts import texts_of
from detect_eval.data.tracks import has_tracks
from detect_eval.matching.error_kinds import ALARM, MISS, ErrorClassifier
from detect_eval.matching.matcher import Matcher
from detect_eval.metrics.suspects import suspected
from detect_eval.render.gating.report import reasons
from detect_eval.render.marks import id_texts
from detect_eval.render.report import sliders
from detect_eval.render.report.choice import by_priority, in_turns
from detect_eval.render.report.links import Links
from detect_eval.render.report.run import NO_CELL, News, Run
from detect_eval.render.report.scenes import Album, Layer, Scene, Source
from detect_eval.render.report.sliders import Stops, as_changes, thousandths
from detect_eval.render.skeletons import lines_of, predictions_in
from detect_eval.text import printable, shortened

_LONGEST_TEXT = 120
_KIND_OF_CODE = {code: f"fp.{kind}" for kind, code in ALARM.items()} | {
    -code: f"fn.{kind}" for kind, code in MISS.items()
}


class Explorer:
    """Shapes are numbered: the objects of the embedded images, and then all their predictions."""

    def __init__(self, run: Run, stops: Stops, scenes: Mapping[int, Scene], first_layer: int) -> None:
        self.run, self.stops, self._scenes, self._first_layer = run, stops, scenes, first_layer
        whole, kept = run.shown.uncut.paired, run.shown.paired.predictions
        self._chosen = np.flatnonzero(np.isin(run.image_ids, list(scenes)))
        self._part = Matcher(whole.of_images(self._chosen), run.shown.similarity)
        truth, predictions = self._truth, self._predictions = self._part.paired.truth, self._part.paired.predictions
        self._image = run.image_ids[self._chosen][np.append(truth.image, predictions.image)]
        # A prediction under the cut has the row -1.
        row_at = np.full(whole.predictions.position.max(initial=0) + 1, -1)
        row_at[kept.position] = len(whole.truth) + np.arange(len(kept))
        self._objects = whole.truth.rows_at(truth.position)
        self._rows = np.append(self._objects, row_at[predictions.position])

    def data(self, classes: Sequence[str]) -> dict[str, Any]:
        """``classes`` are the rows of the table."""
        progress.report("Matching for the sliders")
        run, stops, truth, predictions = self.run, self.stops, self._truth, self._predictions
        settings, classifier = run.shown.plan.settings, ErrorClassifier(self._part, 0.0)
        labels = np.array([run.labels[name] for name in classes], np.int64)
        texts = None if truth.text is None or predictions.text is None else [*truth.text, *predictions.text]
        if texts is None and "reading" in run.report:
            texts = [*texts_of(truth), *texts_of(predictions)]
        return {
            **stops.to_json(),
            "strict": settings.strict,
            "measure": self.run.shown.similarity.short,
            "classes": list(map(printable, run.labels)),
            "rows": labels.tolist(),
            "images": self._images(self._image, self._first_layer, self._first_layer + 1),
            "ids": run.object_ids[self._objects].tolist(),
            "label": np.append(truth.label, predictions.label).tolist(),
            "text": texts and [shortened(text, _LONGEST_TEXT) for text in texts],
            "track": [text for side in (truth, predictions) for text in id_texts(side, np.arange(len(side)))]
            if has_tracks(truth) or has_tracks(predictions)
            else None,
            "score": predictions.score.tolist() if predictions.has_scores else None,
            "closest": thousandths(classifier.closest).tolist(),
            "cell": self._cells.tolist(),
            "counts": as_changes(sliders.class_counts(run.shown.uncut.matcher, settings, stops, labels), stops),
            "states": as_changes(sliders.shape_states(self._part, classifier, settings, stops), stops),
            "changes": {news.kind: self._news(news) for news in run.news},
            "baseline": self._baseline(),
        }

    def links(self, name: str, cells: Mapping[int, tuple[str, str]]) -> Links:
        run, shapes = self.run, np.flatnonzero(self._rows >= 0)
        rows, labels = self._rows[shapes], set(run.label[self._rows[shapes]].tolist())
        listed = shapes[np.isin(rows, np.concatenate([rows[:0], *(news.rows for news in run.news)]))]
        suspects = suspected(run.shown.uncut) if run.report.get("suspects") else None
        return Links(
            name,
            {_KIND_OF_CODE[code] for code in np.unique(run.kind[rows]).tolist() if code},
            {name for name, label in run.labels.items() if label in labels},
            {cell: cells[cell] for cell in np.unique(self._cells).tolist() if cell in cells},
            dict(zip(self._rows[listed].tolist(), map(self._place, listed.tolist()), strict=True)),
            list(map(self._suspect, suspects.truth, suspects.prediction)) if suspects else [],
            {scene.name for scene in self._scenes.values()},
        )

    @cached_property
    def _cells(self) -> Ints:
        return np.append(self.run.cells, NO_CELL)[self._rows]

    def _images(self, image: Ints, *layers: int) -> list[dict[str, Any]]:
        """From the image of each shape."""
        ids = np.array(sorted(self._scenes), np.int64)
        members = dict(zip(ids.tolist(), ragged.groups(ids.searchsorted(image), len(ids)), strict=True))
        return [
            {
                "name": printable(scene.name),
                "size": scene.size,
                "photo": scene.photo,
                "shapes": members[own].tolist(),
                "paths": [path for layer in layers for path in scene.paths[layer]],
            }
            for own, scene in self._scenes.items()
        ]

    def _place(self, shape: int) -> tuple[str, str]:
        """An object has the same key in every run."""
        objects = len(self._objects)
        key = f"o{self.run.object_ids[self._objects[shape]]}" if shape < objects else f"p{shape - objects}"
        return self._scenes[self._image.item(shape)].name, key

    def _suspect(self, label: int, prediction: int) -> tuple[str, str] | None:
        """Its prediction, or else its label."""
        if prediction < 0:
            shapes = np.flatnonzero(self._objects == label)
        else:
            position = self.run.shown.uncut.paired.predictions.position[prediction]
            shapes = len(self._objects) + np.flatnonzero(self._predictions.position == position)
        return self._place(shapes.item(0)) if len(shapes) else None

    def _news(self, news: News) -> list[tuple[int, str]]:
        """Each shape that is embedded, with what the gate says of it."""
        shape_at = np.full(len(self.run.image) + 1, -1)
        shape_at[self._rows] = np.arange(len(self._rows))
        shapes = shape_at[news.rows]
        changes = news.changes[shapes >= 0]
        whys = [f"prediction {why}" for why in reasons(changes)] if news.kind == "lost" else None
        whys = whys or np.where(changes.columns["borderline"], "borderline", "").tolist()
        doubts = np.where(changes.columns["judged"], "", "not judged, as the image's truth changed").tolist()
        words = (printable("; ".join(filter(None, own))) for own in zip(whys, doubts, strict=True))
        return list(zip(shapes[shapes >= 0].tolist(), words, strict=True))

    def _baseline(self) -> dict[str, Any] | None:
        """As a run with one stop. It has only the place of an object, so the script takes the present run's path."""
        if (changes := self.run.changes) is None:
            return None
        before, names = changes.before, self.run.labels
        image = changes.later_image[before.outcomes.predictions.image]
        rows, side = np.flatnonzero(np.isin(image, self._chosen)), before.outcomes.predictions
        known = dict.fromkeys([*names, *(before.classes if before.by_class else ())])
        classes = {name: label for label, name in enumerate(known)}
        labels = np.array([*(classes.get(name, NO_CLASS) for name in before.classes), NO_CLASS])
        states = sliders.earlier_states(before, changes.earlier[self._objects], rows)
        return {
            **self.stops.own_alone().to_json(),
            "strict": self.run.shown.plan.settings.strict,
            "measure": self.run.shown.similarity.short,
            "classes": list(map(printable, classes)),
            "images": self._images(np.append(self._image[: len(self._objects)], image[rows]), self._first_layer + 2),
            "ids": self.run.object_ids[self._objects].tolist(),
            "label": np.append(self._truth.label, labels[side.label[rows]]).tolist(),
            "score": side.score[rows].tolist() if before.has_scores else None,
            "states": as_changes([states], self.stops),
        }


def explorers(runs: Sequence[Run], cells: Sequence[Sequence[int]], album: Album) -> list[Explorer]:
    """Of runs on the same images. All get the same ones and the same stops, so that a reader can flip between them."""
    wanted = in_turns(run.image_ids[by_priority(run, own)].tolist() for run, own in zip(runs, cells, strict=True))
    owner, own_image = np.zeros((2, len(wanted)), np.int64)
    # An image's frame is that of the first run that has it, and if possible in pixels.
    for place in sorted(range(len(runs)), key=lambda place: (runs[place].shown.paired.in_pixels, -place)):
        ids = runs[place].image_ids
        owner[ids], own_image[ids] = place, np.arange(len(ids))

    def source(image: int) -> Source:
        run, own = runs[owner[image]], own_image.item(image)
        return Source(run.image_names[own], run.shown.paired.truth.images, run.shown.photos, own)

    sizes = np.ones((len(wanted), 2))
    for run in (run for run in runs if run.shown.paired.in_pixels):
        sizes[run.image_ids] = np.nan_to_num(run.shown.paired.truth.images.sizes, nan=1)
    layers = [_layers(run, sizes) for run in runs]
    scenes = album.scenes([layer for own in layers for layer in own], source, wanted)
    worst_first = dict.fromkeys([*runs[0].image_ids[runs[0].worst_first].tolist(), *scenes])
    scenes = {image: scenes[image] for image in worst_first if image in scenes}
    firsts = ragged.starts_of(list(map(len, layers)))[:-1].tolist()
    return [Explorer(run, stops, scenes, first) for run, stops, first in zip(runs, Stops.of(runs), firsts, strict=True)]


def _layers(run: Run, sizes: Floats) -> list[Layer]:
    """The objects, the predictions, and those of a gate's baseline. Another run may know the images' sizes."""
    whole = run.shown.uncut.paired

    def layer(table: Table, image: Ints, *, is_truth: bool = False, is_scaled: bool = whole.in_pixels) -> Layer:
        table = table if is_scaled else replace(table, shapes=table.shapes.times(sizes[image]))
        return Layer(partial(lines_of, whole, table, is_truth=is_truth), image)

    layers = [
        layer(whole.truth, run.image_ids[whole.truth.image], is_truth=True),
        layer(whole.predictions, run.image_ids[whole.predictions.image]),
    ]
    if run.changes is None:
        return layers
    before = predictions_in(run.changes.before)
    return [*layers, layer(before, run.changes.later_image[before.image], is_scaled=True)]
