"""Checks and keeps the images of an evaluator, and makes its tables."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from detect_eval.adapters.cascades import check_against_classes
from detect_eval.adapters.facts import one_for_each
from detect_eval.adapters.packed import PREDICTIONS, TRUTH, Frame, StatedFrame
from detect_eval.adapters.poses import as_poses
from detect_eval.adapters.recognition import (
    check_one_meaning,
    checked_seconds,
    is_bare,
    packed,
    with_seconds,
    with_size,
)
from detect_eval.adapters.values import plain
from detect_eval.data.keypoints import KEYPOINTS
from detect_eval.data.refs import Ref
from detect_eval.data.table import Table
from detect_eval.errors import InputError, counted, examples, quote, refuse_doubts
from detect_eval.evaluation.options import Options
from detect_eval.evaluation.streaming import arguments
from detect_eval.evaluation.streaming.added_images import (
    Added,
    check_ids,
    check_mask_sizes,
    in_order,
    predictions_of,
    put,
    truth_of,
)
from detect_eval.evaluation.streaming.known_truth import KnownTruth
from detect_eval.evaluation.streaming.naming import UNNAMED, Identity, identity, stated_frame, stated_name, unnamed
from detect_eval.formats.loading import tables_of
from detect_eval.metrics.tracks import TRACKS
from detect_eval.similarity.registry import form_for


class Collection:
    """``truth`` is as ``tables_of`` takes it, or None if each image brings its own."""

    def __init__(self, options: Options, truth: Any) -> None:
        self.options = options
        self._truth = None if truth is None else self._read(truth)
        # Each change is one operation on a dict, so no lock is needed, and none can be left held by a fork.
        self.images: dict[str, Added] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"images": self.images.copy()}

    def __str__(self) -> str:
        known = "" if self._truth is None else f" of {len(self._truth.table.images):,}"
        predictions = sum(image.predictions.rows for image in self.images.copy().values())
        return f"{counted(len(self.images), 'image')}{known}, {counted(predictions, 'prediction')}"

    def add(
        self, name: Any, truth: Any, predictions: Any, width: Any, height: Any, seconds: Any, sequence: Any, frame: Any
    ) -> None:
        is_a_frame = frame is not None or sequence is not None
        name, truth, predictions = arguments.of_an_image(
            name, truth, predictions, is_a_frame=is_a_frame, has_truth=bool(self._truth)
        )
        key, ref, place = identity(name, sequence, frame, stated_frame(truth, predictions))
        put(self.images, key, self._checked(ref, place, truth, predictions, width, height, seconds))

    def add_batch(
        self,
        names: Any,
        truths: Any,
        predictions: Any,
        sides: Mapping[str, Any],
        width: Any,
        height: Any,
        seconds: Any,
        sequence: Any,
        frame: Any,
    ) -> None:
        names, truths, predictions = arguments.of_a_batch(
            names, truths, predictions, sides, has_truth=bool(self._truth)
        )
        count = len(predictions)
        sequence = os.fspath(sequence) if isinstance(sequence, os.PathLike) else sequence
        when = one_for_each(sequence, count, "sequence"), one_for_each(frame, count, "frame")
        stated_frames = map(stated_frame, truths, predictions)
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
            refuse_doubts(_doubted_order([image for _, image in images]), as_written=self.options.settings.as_written)
        trial = {key: kept for key, _ in images if (kept := self.images.get(key))}
        for held in (trial, self.images):
            for key, image in images:
                put(held, key, image)

    def merge(self, others: list["Collection"]) -> None:
        for other in others:
            self._check_is_like(other)
        merged = self.images.copy()
        differing = [
            image.ref.text
            for other in others
            for key, image in other.images.copy().items()
            if not image.is_like(merged.setdefault(key, image))
        ]
        doubt = (
            f"The evaluators hold different copies of {counted(len(set(differing)), 'image')} ({examples(differing)}), "
            "of which only the first would count. Give each image a name that is unique across processes, or each "
            "video its sequence=, and put the model in evaluation mode."
        )
        refuse_doubts([doubt] * bool(differing), as_written=self.options.settings.as_written)
        for key, image in merged.items():
            self.images.setdefault(key, image)

    def drop_truth(self) -> None:
        self._truth = self._truth and self._truth.without_table()

    def tables(self) -> tuple[Table, Table]:
        images = in_order(held := self.images.copy().values())
        with self.options.runtime.in_use():
            if self._truth is None:
                truth, predictions = truth_of(images), predictions_of(images)
                if truth.track is not None and truth.images.frames is None and any(own.ref == UNNAMED for own in held):
                    # The numbers that such images get are those of the calls, and must not be taken for frames.
                    truth = replace(truth, images=replace(truth.images, frames=np.full(len(images), None)))
            else:
                truth = self._truth.table
                predictions = self._truth.predictions(images, self.options.settings)
        predictions = replace(predictions, lists_runs=True)
        return truth, predictions if images else predictions.warning("No image has been added.")

    def _read(self, truth: Any) -> KnownTruth:
        """The box format is meant for what is added. A file takes it only if it cannot do without."""
        options = self.options
        with options.runtime.in_use():
            try:
                table, took_format = tables_of([(truth, options.readings[0])], None)[0], False
            except InputError:
                if options.settings.box_format is None:
                    raise
                table, took_format = options.read(truth)[0], True
            whole = replace(options.side_files, hierarchy=None).added_to(table, options.settings)
        return KnownTruth(table, whole, took_format=took_format)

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
            self._truth.check_may_have(ref, frame, self.options.settings)
        box_format, side = self.options.settings.box_format, TRUTH
        if self.options.settings.geometry == KEYPOINTS:
            truth, found = as_poses(truth), as_poses(found)
        try:
            check_one_meaning(truth, box_format, lambda: is_bare(found))
            ours = packed(truth, box_format)
            side = PREDICTIONS
            check_one_meaning(found, box_format, lambda: self._truth.took_format if self._truth else is_bare(truth))
            theirs = packed(found, box_format)
            check_against_classes(found, ours, self._truth.table.classes if self._truth else ())
            if frame and not isinstance(frame, StatedFrame) and TRACKS.name in (self.options.metrics or [TRACKS.name]):
                check_ids(theirs, ref, frame)
                side = TRUTH
                check_ids(ours, ref, frame)
            side = "its size"
            if self._truth:
                theirs = with_size(theirs, width, height)
            else:
                ours = with_size(ours, width, height)
            if ours.mask_sizes or theirs.mask_sizes:
                check_mask_sizes(ours, theirs, form_for(self.options.settings.geometry))
            side = "its time"
            return Added(ref, ours, with_seconds(theirs, seconds), frame)
        except InputError as error:
            image = f"{place} of the batch" if ref == UNNAMED else quote(ref.text)
            raise type(error)(f"Image {image}, {side}: {error.message}") from None

    def _check_is_like(self, other: "Collection") -> None:
        ours, theirs = self.options.settings.to_dict(), other.options.settings.to_dict()
        # The box format has done its work by the time an image is kept.
        for name in [name for name in ours if ours[name] != theirs[name] and name != "box_format"]:
            both = f"{quote(ours[name])} and {quote(theirs[name])}"
            raise InputError(f"The evaluators differ in {name}: {both}. Make them with the same options.")
        if (self._truth and self._truth.fingerprint) != (other._truth and other._truth.fingerprint):
            raise InputError("The evaluators were not given the same truth up front. Give it to all, or to none.")


def _doubted_order(images: list[Added]) -> list[str]:
    """``add`` has the truth first, and torchmetrics the predictions. Labels seldom have scores."""
    found = [image.predictions for image in images if image.predictions.rows]
    is_swapped = any(image.truth.score for image in images) and bool(found) and not any(own.score for own in found)
    doubt = (
        "The batch's targets have scores, and its predictions have none. Without names, the order is "
        "add_batch(predictions, targets)."
    )
    return [doubt] * is_swapped
