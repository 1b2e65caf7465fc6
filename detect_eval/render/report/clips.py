"""The frames around switches and breaks, as SVG paths and close-up photos, within a budget."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from detect_eval import progress
from detect_eval.arrays import Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.ordering import best_of_each_group, grouped
from detect_eval.data.shapes import corners_of
from detect_eval.data.table import NO_TRACK, Table
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.metrics.following import followed, true_tracks, video
from detect_eval.render.marks import extent
from detect_eval.render.report.scenes import UNITS, Album, CloseUp, Source, paths_of
from detect_eval.render.skeletons import lines_of

# For the whole page.
_MOST_SHAPES, _MOST_PATH_BYTES = 140_000, 4_500_000
_LEAST_OF_A_FRAME, _SAMPLE, _SHAPES_AT_ONCE = 6, 32, 500_000
_AROUND = np.array([-1, 0, 1])
_MARGIN, _ASPECT, _LEAST_HEIGHT = 1.9, np.array([4 / 3, 1]), UNITS / 16
_FEW_PHOTOS, _SIDE_OF_FEW, _SIDE_OF_MANY = 200, 560, 340
_OBJECT, _REGION, _PREDICTION = range(3)


class Steps(NamedTuple):
    """The frames that events show, by event and then by time."""

    event: Ints
    moment: Ints
    view: Ints  # twice the event, and 1 more unless the frame is only by the last hit


class Clips:
    """Shapes are numbered: the objects, and then the predictions."""

    def __init__(self, run: Evaluation, ids: Callable[[Table, Ints], Ints]) -> None:
        """``ids`` gives the page's numbers for values of a table's ``track``."""
        self._run, self._ids, self._video = run, ids, video(run)
        self._sides = truth, predictions = run.paired.truth, run.paired.predictions
        self._moment = self._video.moment[np.append(truth.image, predictions.image)]
        self._in_time = self._video.in_time
        self._by_moment = grouped(self._moment, len(truth.images))
        self._label = np.append(truth.label, predictions.label)
        self._track = np.concatenate(
            [np.full(len(own), NO_TRACK) if own.track is None else own.track for own in self._sides]
        )
        hits, self._partner = followed(run).hits, np.full(len(self._moment), -1)
        self._partner[hits.truth], self._partner[len(truth) + hits.prediction] = (
            len(truth) + hits.prediction,
            hits.truth,
        )
        self._corners = np.vstack([corners_of(own.shapes.around()) for own in self._sides])
        sizes = self._sizes()
        self._scale = UNITS / sizes.max(axis=1)
        self._frames = np.maximum(np.rint(sizes * self._scale[:, None]), 1)
        self._corners *= self._scale[self._moment, None]

    def data(self, objects: Ints, album: Album, runs: int) -> dict[str, Any]:
        """``objects`` has two rows for each event, the most wanted first: the last hit before it, and its own."""
        progress.report("Embedding frames")
        totals, room = np.diff(self._by_moment.starts), self._room() // runs
        steps, most = self._steps(objects), int(totals.max())
        if totals[np.unique(steps.moment)].sum() > room or len(steps.moment) > room // _LEAST_OF_A_FRAME:
            most = max(room // len(steps.moment), _LEAST_OF_A_FRAME)
            objects = objects[: np.append(steps.event, len(objects))[min(room // most, len(steps.event))] or 1]
            steps = self._steps(objects)
        views = self._views(objects, steps)
        shapes = np.unique(np.concatenate(list(self._nearest(objects, steps, most))))
        shapes = shapes[np.argsort(self._moment[shapes], kind="stable")]
        moments, starts = np.unique(steps.moment), ragged.starts_of(np.bincount(steps.event)).tolist()
        counts = np.bincount(moments.searchsorted(self._moment[shapes]), minlength=len(moments))
        return {
            "at": self._moment[objects[:, 1]].tolist(),
            "steps": [steps.moment[first:last].tolist() for first, last in pairwise(starts)],
            "views": views.reshape(-1, 2, 4).astype(np.int64).tolist(),
            "photos": album.close_ups(self._close_ups(steps, starts, views), runs),
            "frames": np.column_stack(
                [
                    moments,
                    ragged.starts_of(counts)[:-1],
                    counts,
                    totals[moments],
                    self._frames[moments].astype(np.int64),
                ]
            ).tolist(),
            **self._columns(shapes),
        }

    def _source(self, moment: int) -> Source:
        return Source("", self._sides[0].images, self._run.photos, self._in_time.item(moment))

    def _sizes(self) -> Floats:
        """At each moment. Frames of no known size get one that holds all shapes of their sequence."""
        run, sequence = self._run, self._video.sequence[self._in_time]
        sizes = (run.photos.sizes if run.photos else self._sides[0].images.sizes)[self._in_time]
        if not run.paired.in_pixels:
            return np.ones_like(sizes)
        if not np.isnan(sizes).any():
            return sizes
        members = ragged.groups(sequence[self._moment], len(self._video.names))
        holding = np.array([extent([[self._corners[own, 2:]]]) for own in members])
        return np.where(np.isnan(sizes), holding[sequence], sizes)

    def _room(self) -> int:
        """In shapes, of which a mask takes far more bytes than a box."""
        sample = self._paths(np.linspace(0, len(self._moment) - 1, _SAMPLE).astype(np.int64))
        return min(_MOST_SHAPES, _MOST_PATH_BYTES * _SAMPLE // max(sum(map(len, sample)), 1))

    def _steps(self, objects: Ints) -> Steps:
        sequence, ends = self._video.sequence[self._in_time], self._moment[objects]
        moments = (ends[:, :, None] + _AROUND).reshape(len(ends), -1)
        is_late = np.arange(moments.shape[1]) >= len(_AROUND)
        is_shown = np.append(sequence, -1)[moments] == sequence[ends[:, 1:]]
        event, place = np.nonzero(is_shown & (is_late | (moments < ends[:, 1:] + _AROUND[0])))
        return Steps(event, moments[event, place], 2 * event + is_late[place])

    def _views(self, objects: Ints, steps: Steps) -> Floats:
        """Two for each event, as xywh. They are the same unless its track has gone far since the last hit."""
        track, count = true_tracks(self._run).code, len(self._in_time)
        keys = track * count + self._moment[: len(track)]
        order, wanted = np.argsort(keys), track[objects[steps.event, 1]] * count + steps.moment
        rows = order[keys.searchsorted(wanted, sorter=order).clip(max=len(order) - 1)]
        is_there, (near, far) = keys[rows] == wanted, np.hsplit(self._corners[objects.ravel()], 2)
        np.minimum.at(near, steps.view[is_there], self._corners[rows[is_there], :2])
        np.maximum.at(far, steps.view[is_there], self._corners[rows[is_there], 2:])

        def height(near: Floats, far: Floats) -> Floats:
            return np.asarray(((far - near) / _ASPECT).max(axis=1, keepdims=True))

        both = np.minimum(near[::2], near[1::2]).repeat(2, axis=0), np.maximum(far[::2], far[1::2]).repeat(2, axis=0)
        is_close = height(*both) <= 1.5 * height(near, far).reshape(-1, 2).max(axis=1).repeat(2)[:, None]
        near, far = np.where(is_close, both[0], near), np.where(is_close, both[1], far)
        frames = self._frames[self._moment[objects.ravel()]]
        sizes = np.minimum(np.rint(np.maximum(_MARGIN * height(near, far), _LEAST_HEIGHT) * _ASPECT), frames)
        return np.hstack([np.clip((near + far - sizes) // 2, 0, frames - sizes), sizes])

    def _nearest(self, objects: Ints, steps: Steps, most: int) -> Iterator[Ints]:
        """In each step, its true track and the two ids, and then the shapes nearest to that track."""
        (order, starts), track = self._by_moment, self._track
        centres = self._corners[:, :2] + self._corners[:, 2:]
        for first, last in pairwise(ragged.batches(np.diff(starts)[steps.moment], _SHAPES_AT_ONCE)):
            own, places = ragged.take(starts, steps.moment[first:last])
            shapes, step = order[places], ragged.owners(own)
            before, now = objects[steps.event[first:last]].T
            anchor = objects.ravel()[steps.view[first:last]]
            is_id = (track[shapes] == track[self._partner[before]][step]) | (
                track[shapes] == track[self._partner[now]][step]
            )
            is_involved = np.where(shapes < len(self._sides[0]), track[shapes] == track[now][step], is_id)
            is_involved &= self._label[shapes] == self._label[now][step]
            distance = np.hypot(*(centres[shapes] - centres[anchor][step]).T)
            yield shapes[best_of_each_group(np.where(is_involved, 1.0, -distance), step, last - first, most)]

    def _close_ups(self, steps: Steps, starts: list[int], views: Floats) -> Iterator[list[CloseUp]]:
        if not (self._run.photos and self._run.photos.may_be_shown):
            return
        side = _SIDE_OF_FEW if len(steps.moment) <= _FEW_PHOTOS else _SIDE_OF_MANY
        shares = (views[steps.view] / np.tile(self._frames[steps.moment], 2)).tolist()
        for first, last in progress.track("Embedding frames", list(pairwise(starts))):
            yield [
                CloseUp(self._source(steps.moment.item(own)), tuple(shares[own]), side) for own in range(first, last)
            ]

    def _columns(self, shapes: Ints) -> dict[str, Any]:
        truth, predictions = self._sides

        def ids(rows: Ints) -> list[int]:
            codes, is_object = np.where(rows < 0, NO_TRACK, self._track[rows]), rows < len(truth)
            found = np.empty(len(rows), np.int64)
            found[is_object], found[~is_object] = (
                self._ids(truth, codes[is_object]),
                self._ids(predictions, codes[~is_object]),
            )
            return list(found.tolist())

        kinds = np.append(np.where(truth.is_region, _REGION, _OBJECT), np.full(len(predictions), _PREDICTION))
        return {
            "path": self._paths(shapes),
            "kind": kinds[shapes].tolist(),
            "label": self._label[shapes].tolist(),
            "id": ids(shapes),
            "partner": ids(self._partner[shapes]),
        }

    def _paths(self, shapes: Ints) -> list[str]:
        def of_side(table: Table, rows: Ints, *, is_truth: bool) -> list[str]:
            lines = lines_of(self._run.paired, table, rows, is_truth=is_truth)
            scale = self._scale[self._video.moment[table.image[rows]]]
            return paths_of(lines, scale.repeat(np.diff(lines.vertex_starts))[:, None])

        (truth, predictions), is_object = self._sides, shapes < len(self._sides[0])
        paths = of_side(truth, shapes[is_object], is_truth=True)
        paths += of_side(predictions, shapes[~is_object] - len(truth), is_truth=False)
        return [paths[place] for place in np.argsort(np.argsort(~is_object, kind="stable")).tolist()]
