"""``Evaluator``: takes images one at a time, as a pipeline makes them."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from detect_eval.adapters.cascades import check_against_classes
from detect_eval.adapters.facts import one_for_each
from detect_eval.adapters.packed import PREDICTIONS, TRUTH, Frame, Packed, StatedFrame, packed_table
from detect_eval.adapters.poses import as_poses
from detect_eval.adapters.recognition import adapt, check_one_meaning, checked_seconds, is_bare, with_seconds, with_size
from detect_eval.adapters.values import AmbiguousError, kind_of, plain
from detect_eval.api.detections import Detections, Source, _OfOneImage, raised_by, table_or_path
from detect_eval.api.evaluation import options_with
from detect_eval.api.result import Result, first_warnings
from detect_eval.data.keypoints import KEYPOINTS
from detect_eval.data.labels import with_labels
from detect_eval.data.refs import Ref
from detect_eval.data.table import Table
from detect_eval.data.video import video_of
from detect_eval.data.void import with_its_void
from detect_eval.errors import InputError, counted, examples, quote, refuse_doubts, warn
from detect_eval.evaluation.added_images import (
    UNNAMED,
    Added,
    Identity,
    KnownTruth,
    check_ids,
    check_mask_sizes,
    frame_of_line,
    identity,
    in_order,
    is_a_name,
    predictions_of,
    put,
    stated_name,
    truth_of,
    unnamed,
)
from detect_eval.evaluation.pairing import evaluate_tables
from detect_eval.formats.data_yaml import check_split
from detect_eval.formats.loading import tables_of
from detect_eval.metrics.tracks import TRACKS
from detect_eval.similarity.registry import form_for

_NOT_GIVEN: Any = object()
# The keywords of torchmetrics and torchvision, as ours.
_SIDES = {"preds": "predictions", "target": "truths", "targets": "truths"}


class Evaluator:
    """Collects what a detector returns, image by image. It takes the options of ``evaluate``.

    ``truth``, in any form that ``evaluate`` takes, gives all the labels up front. ``box_format`` says what the
    four numbers of a bare box are. An evaluator can be pickled, and threads may share one.

    >>> import detect_eval as de
    >>> run = de.Evaluator(box_format="xywh")
    >>> run.add("a.jpg", [[0, 0, 10, 10], [20, 0, 10, 10]], [[0, 0, 10, 8]])
    >>> run.result().recall, len(run.truth), len(run.predictions)
    (0.5, 2, 1)
    """

    def __init__(self, truth: Source | None = None, **options: Any) -> None:
        self._options = options_with(options, "Evaluator")
        check_split(truth, self._options.readings[0].split)
        self._truth = None if truth is None else self._read(truth)
        # Each change is one operation on a dict, so no lock is needed, and none can be left held by a fork.
        self._images: dict[str, Added] = {}
        self._raised = raised_by(truth)

    def __len__(self) -> int:
        """The number of images so far."""
        return len(self._images)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        known = "" if self._truth is None else f" of {len(self._truth.table.images):,}"
        predictions = sum(image.predictions.rows for image in self._images.copy().values())
        return f"<Evaluator: {counted(len(self), 'image')}{known}, {counted(predictions, 'prediction')}>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_images": self._images.copy(), "_raised": self._raised.copy()}

    def add(
        self,
        name: Any = _NOT_GIVEN,
        truth: Any = _NOT_GIVEN,
        predictions: Any = _NOT_GIVEN,
        *,
        width: float | None = None,
        height: float | None = None,
        seconds: float | None = None,
        sequence: Any = None,
        frame: int | None = None,
    ) -> None:
        """Check one image and keep a copy. With the truth up front, this is ``add(name, predictions)``.

        ``name`` is a path or an id, and ``seconds`` the detector's time for the image. Nothing is matched until
        ``result()``. A ``frame`` of a video needs no name, and its ``sequence`` none if it is the only one.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]], width=640, height=480)
        >>> run
        <Evaluator: 1 image, 1 prediction>
        >>> run = de.Evaluator()
        >>> for frame, follower in enumerate([7, 7, 8], start=1):
        ...     box = {"xyxy": [frame, 0, frame + 10, 10]}
        ...     run.add([box | {"track": 1}], [box | {"track": follower}], sequence="belt", frame=frame)
        >>> run.result().tracks.switches[0].frame
        3
        """
        is_a_frame = frame is not None or sequence is not None
        if name is _NOT_GIVEN:
            name = None
        elif type(name) is not str and not is_a_name(name) and (is_a_frame or _stated_frame(name)):
            name, truth, predictions = self._without_name(name, truth, predictions)
        sides = self._sides(truth, predictions, "add(name, ")
        key, ref, place = identity(name, sequence, frame, _stated_frame(*sides))
        put(self._images, key, self._checked(ref, place, *sides, width, height, seconds))

    def add_batch(
        self,
        names: Iterable[Any] | None = None,
        truths: Any = _NOT_GIVEN,
        predictions: Any = _NOT_GIVEN,
        *,
        width: Any = None,
        height: Any = None,
        seconds: Any = None,
        sequence: Any = None,
        frame: Any = None,
        **sides: Any,
    ) -> None:
        """The same with an item for each image; one size or sequence may serve all. If one is refused, none is kept.

        Without names, this is ``add_batch(predictions, targets)``, as in torchmetrics. An image is then known by its
        target's ``image_id``, or by its ``frame``, or else gets a number. One number as ``seconds`` is the time of the
        whole batch.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add_batch(["a.jpg", "b.jpg"], [[[0, 0, 10, 10]], []], [[[0, 0, 10, 8]], []], seconds=0.5)
        >>> run.add_batch([{"boxes": [[0, 0, 10, 8]], "scores": [0.9]}], [{"boxes": [[0, 0, 10, 10]]}], seconds=[0.25])
        >>> run, run.result().speed.median_ms
        (<Evaluator: 3 images, 2 predictions>, 250.0)
        """
        given = {"truths": truths, "predictions": predictions}
        sequence, frame = sides.pop("sequences", sequence), sides.pop("frames", frame)
        for keyword, side in sides.items():
            if given.get(_SIDES.get(keyword, "")) is not _NOT_GIVEN:
                raise TypeError(f"add_batch() got an unexpected keyword argument {keyword!r}")
            given[_SIDES[keyword]] = side
        names, truths, predictions = self._batch(names, **given)
        predictions = _items(predictions, "predictions")
        count = len(predictions)
        truths = [None] * count if self._truth else _items(truths, "truths")
        if len(truths) != count or (names is not None and len(names) != count):
            parts = [] if names is None else [counted(len(names), "name")]
            parts += [] if self._truth else [counted(len(truths), "truth")]
            found = f"{', '.join(parts)} and the predictions of {counted(count, 'image')}"
            raise InputError(f"The batch has {found}. Give one of each for every image.")
        sequence = os.fspath(sequence) if isinstance(sequence, os.PathLike) else sequence
        when = one_for_each(sequence, count, "sequence"), one_for_each(frame, count, "frame")
        stated_frames = map(_stated_frame, truths, predictions)
        if names is None:
            keys = list(map(self._unnamed, map(stated_name, truths, predictions), *when, stated_frames))
        else:
            keys = list(map(identity, names, *when, stated_frames))
        if seconds is not None and not isinstance(plain(seconds), list):
            seconds = checked_seconds(seconds) / max(count, 1)
        stated = {"width": width, "height": height, "seconds": seconds}
        facts = (one_for_each(values, count, name) for name, values in stated.items())
        rows = zip(keys, truths, predictions, *facts, range(1, count + 1), strict=True)
        images = [(key, self._checked(ref, place, *image)) for (key, ref, place), *image in rows]
        if names is None:
            refuse_doubts(_doubted_order([image for _, image in images]), as_written=self._options.settings.as_written)
        trial = {key: kept for key, _ in images if (kept := self._images.get(key))}
        for held in (trial, self._images):
            for key, image in images:
                put(held, key, image)

    def merge(self, *others: "Evaluator") -> "Evaluator":
        """Take in the images of the others, and return this evaluator.

        An image counts once, as a sampler that pads needs. Copies that differ are refused; under
        ``as_written`` the first stays.

        >>> import detect_eval as de
        >>> first, second = de.Evaluator(box_format="xyxy"), de.Evaluator(box_format="xyxy")
        >>> first.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> second.add("b.jpg", [[0, 0, 10, 10]], [])
        >>> first.merge(second).result().recall
        0.5
        """
        for other in others:
            self._check_is_like(other)
        merged = self._images.copy()
        differing = [
            image.ref.text
            for other in others
            for key, image in other._images.copy().items()
            if not image.is_like(merged.setdefault(key, image))
        ]
        doubt = (
            f"The evaluators hold different copies of {counted(len(set(differing)), 'image')} ({examples(differing)}), "
            "of which only the first would count. Give each image a name that is unique across processes, or each "
            "video its sequence=, and put the model in evaluation mode."
        )
        refuse_doubts([doubt] * bool(differing), as_written=self._options.settings.as_written)
        for key, image in merged.items():
            self._images.setdefault(key, image)
        return self

    def reset(self) -> None:
        """Forget every image. The options stay, and so does a truth that was given up front.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> run.reset()
        >>> len(run)
        0
        """
        self._images = {}

    def result(self) -> Result:
        """What ``evaluate`` gives for the images so far. Later changes to the evaluator do not reach it.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> run.result().sweep.f1_auc
        0.8
        """
        result = Result(evaluate_tables(self._options, *self._tables()), self._raised)
        warn(first_warnings(result))
        return result

    @property
    def truth(self) -> Detections:
        """The labels, whose rows a result's ``matches`` refer to."""
        return Detections(self._tables()[0])

    @property
    def predictions(self) -> Detections:
        """The predictions so far, which ``save`` can write."""
        return Detections(self._tables()[1])

    def _read(self, truth: Source) -> KnownTruth:
        """The box format is meant for what is added. A file takes it only if it cannot do without."""
        options = self._options
        with options.runtime.in_use():
            try:
                table, took_format = tables_of([(table_or_path(truth), options.readings[0])], None)[0], False
            except InputError:
                if options.settings.box_format is None:
                    raise
                table, took_format = options.read(table_or_path(truth))[0], True
            whole = replace(options.side_files, hierarchy=None).added_to(table, options.settings)
        return KnownTruth(table, whole, took_format=took_format)

    def _without_name(self, first: Any, truth: Any, predictions: Any) -> tuple[Any, Any, Any]:
        """A frame's sides may stand in the place of its name."""
        given = [side for side in (truth, predictions) if side is not _NOT_GIVEN]
        if len(given) == (0 if self._truth else 1):
            return None, first, given[0] if given else _NOT_GIVEN
        return first, truth, predictions

    def _sides(self, truth: Any, predictions: Any, call: str) -> tuple[Any, Any]:
        if self._truth is None:
            if truth is _NOT_GIVEN or predictions is _NOT_GIVEN:
                raise InputError(f"Call {call}truth, predictions), or give Evaluator(truth) all the labels up front.")
            return truth, predictions
        if predictions is _NOT_GIVEN:
            truth, predictions = None, truth
        if predictions is _NOT_GIVEN or not (truth is None or truth is _NOT_GIVEN):
            raise InputError(f"This evaluator has the truth already. Call {call}predictions).")
        return None, predictions

    def _batch(self, names: Any, truths: Any, predictions: Any) -> tuple[list[Any] | None, Any, Any]:
        """The arguments of ``add_batch`` by what they are, since those that are left out shift the others."""
        has_all = truths is not _NOT_GIVEN and predictions is not _NOT_GIVEN
        first = None if names is None else _items(names, "names" if has_all else "names or predictions")
        if first is not None and (has_all or any(map(is_a_name, first)) or (self._truth and not first)):
            return first, *self._sides(truths, predictions, "add_batch(names, ")
        if first is not None:
            truths, predictions = (truths, first) if predictions is _NOT_GIVEN else (first, predictions)
        if self._truth is None and (truths is _NOT_GIVEN or predictions is _NOT_GIVEN):
            raise InputError("Call add_batch(predictions, targets), or add_batch(names, truths, predictions).")
        return None, *self._sides(truths, predictions, "add_batch(names, ")

    def _unnamed(self, *stated: Any) -> Identity:
        if any(own is not None for own in stated):
            return identity(*stated)
        if self._truth:
            raise InputError(
                "This evaluator has the truth already, and needs names to find each image's. Call add_batch(names, "
                "predictions), or give each image's predictions an image_id."
            )
        return *unnamed(), None

    def _checked(
        self,
        ref: Ref,
        frame: Frame | None,
        truth: Any,
        found: Any,
        width: Any,
        height: Any,
        seconds: Any,
        place: int = 1,
    ) -> Added:
        if self._truth:
            self._truth.check_may_have(ref, frame, self._options.settings)
        box_format, side = self._options.settings.box_format, TRUTH
        if self._options.settings.geometry == KEYPOINTS:
            truth, found = as_poses(truth), as_poses(found)
        try:
            check_one_meaning(truth, box_format, lambda: is_bare(found))
            ours = packed(truth, box_format)
            side = PREDICTIONS
            check_one_meaning(found, box_format, lambda: self._truth.took_format if self._truth else is_bare(truth))
            theirs = packed(found, box_format)
            check_against_classes(found, ours, self._truth.table.classes if self._truth else ())
            if frame and not isinstance(frame, StatedFrame) and TRACKS.name in (self._options.metrics or [TRACKS.name]):
                check_ids(theirs, ref, frame)
                side = TRUTH
                check_ids(ours, ref, frame)
            side = "its size"
            if self._truth:
                theirs = with_size(theirs, width, height)
            else:
                ours = with_size(ours, width, height)
            if ours.mask_sizes or theirs.mask_sizes:
                check_mask_sizes(ours, theirs, form_for(self._options.settings.geometry))
            side = "its time"
            return Added(ref, ours, with_seconds(theirs, seconds), frame)
        except InputError as error:
            image = f"{place} of the batch" if ref == UNNAMED else quote(ref.text)
            raise type(error)(f"Image {image}, {side}: {error.message}") from None

    def _check_is_like(self, other: "Evaluator") -> None:
        if not isinstance(other, Evaluator):
            raise InputError(f"merge takes evaluators, and got {kind_of(other)}. For a list, call merge(*evaluators).")
        ours, theirs = self._options.settings.to_dict(), other._options.settings.to_dict()
        # The box format has done its work by the time an image is kept.
        for name in [name for name in ours if ours[name] != theirs[name] and name != "box_format"]:
            both = f"{quote(ours[name])} and {quote(theirs[name])}"
            raise InputError(f"The evaluators differ in {name}: {both}. Make them with the same options.")
        if (self._truth and self._truth.fingerprint) != (other._truth and other._truth.fingerprint):
            raise InputError("The evaluators were not given the same truth up front. Give it to all, or to none.")

    def _without_truth(self) -> "Evaluator":
        """A copy that can only be merged, and is far smaller to send."""
        copy = object.__new__(Evaluator)
        vars(copy).update(self.__getstate__(), _truth=self._truth and self._truth.without_table())
        return copy

    def _tables(self) -> tuple[Table, Table]:
        images = in_order(held := self._images.copy().values())
        with self._options.runtime.in_use():
            if self._truth is None:
                truth, predictions = truth_of(images), predictions_of(images)
                if truth.track is not None and truth.images.frames is None and any(own.ref == UNNAMED for own in held):
                    # The numbers that such images get are those of the calls, and must not be taken for frames.
                    truth = replace(truth, images=replace(truth.images, frames=np.full(len(images), None)))
            else:
                truth = self._truth.table
                predictions = self._truth.predictions(images, self._options.settings)
        predictions = replace(predictions, lists_runs=True)
        return truth, predictions if images else predictions.warning("No image has been added.")


def _items(batch: Any, noun: str) -> list[Any]:
    if (
        isinstance(batch, str | bytes | Mapping | Detections)
        or not isinstance(batch, Iterable)
        or not getattr(batch, "ndim", 1)
    ):
        raise InputError(f"The batch's {noun} are {kind_of(batch)}. Give a list with an item for each image.")
    return list(batch)


def _stated_frame(*sides: Any) -> Frame | None:
    """That of a native line, or of the one image of loaded detections."""
    for side in sides:
        if type(side) is dict and "frame" in side and "objects" in side:
            return frame_of_line(side)
        if type(side) is Detections and len(images := side._table.images) == 1 and (video := video_of(images)):
            return Frame(None if images.sequences is None else images.sequences[0], video.frame.item())
    return None


def _doubted_order(images: list[Added]) -> list[str]:
    """``add`` has the truth first, and torchmetrics the predictions. Labels seldom have scores."""
    found = [image.predictions for image in images if image.predictions.rows]
    is_swapped = any(image.truth.score for image in images) and bool(found) and not any(own.score for own in found)
    doubt = (
        "The batch's targets have scores, and its predictions have none. Without names, the order is "
        "add_batch(predictions, targets)."
    )
    return [doubt] * is_swapped


def packed(value: Any, box_format: str | None) -> Packed:
    if type(value) is list and len(value) == 1 and isinstance(value[0], Detections):
        value = value[0]
    if not isinstance(value, Detections):
        return adapt(value, box_format)
    if isinstance(value, _OfOneImage):
        return value._packed
    table = with_its_void(value._in_pixels)
    if len(table.images) > 1:
        raise AmbiguousError(f"got the Detections of {len(table.images):,} images. Give those to Evaluator(truth).")
    if table.normalised and np.isnan(table.images.sizes).any():
        raise InputError(f"{table.source} has normalised coordinates. Give it to Evaluator(truth, images=...).")
    return packed_table(with_labels(table.scaled_to_pixels() if table.normalised else table, None))
