"""The labels that an evaluator was given up front."""

from dataclasses import replace
from functools import cached_property
from hashlib import sha256

import numpy as np

from detect_eval.adapters.packed import Frame
from detect_eval.data.frame_pairing import sequences_among
from detect_eval.data.image_finding import keys_of_images
from detect_eval.data.image_pairing import SKIPPED, pair_images
from detect_eval.data.refs import Ref
from detect_eval.data.settings import Settings
from detect_eval.data.table import Table
from detect_eval.data.video import UNNAMED as UNNAMED_VIDEO
from detect_eval.data.video import video_of
from detect_eval.errors import InputError, examples, quote
from detect_eval.evaluation.streaming.added_images import Added, predictions_of, put
from detect_eval.matching.coco import image_ranks


class KnownTruth:
    """The labels that were given up front. ``whole`` has the images that a file of image labels adds."""

    def __init__(self, table: Table, whole: Table, *, took_format: bool = False) -> None:
        self.table, self._whole, self.took_format = table, whole, took_format

    @cached_property
    def fingerprint(self) -> bytes:
        table, shapes = self.table, self.table.shapes
        digest = sha256(repr((table.images.names, table.classes)).encode(errors="surrogatepass"))
        for column in (table.image, table.label, table.is_region, shapes.boxes, shapes.outlines.vertices):
            digest.update(column.tobytes())
        digest.update(b"" if table.track is None else table.track.tobytes())
        digest.update(shapes.masks.fingerprint.tobytes() if shapes.masks else b"")
        digest.update(b"" if shapes.keypoints is None else shapes.keypoints.tobytes())
        return digest.digest()

    def without_table(self) -> "KnownTruth":
        truth = KnownTruth(*[Table.empty(self.table.source)] * 2)
        truth.fingerprint = self.fingerprint
        return truth

    def check_may_have(self, ref: Ref, frame: Frame | None, settings: Settings) -> None:
        """So that a wrong name shows at the start of a long run, and not after it."""
        policy = settings.unknown_images
        is_refused = policy == "error" or (policy is None and self.table.lists_images)
        if frame and self._last_frames:
            if is_refused and not (settings.image_map or settings.pair_by):
                self._check_frame(ref, frame)
        elif (
            is_refused
            and not settings.image_map
            and ref.text not in self._keys
            and self._keys.isdisjoint(keys_of_images([ref]))
        ):
            raise InputError(
                f"{self.table.source} has no image {quote(ref.text)}. It has {examples(self.table.images.names)}. "
                'Give an image\'s path or id; or make the evaluator with unknown_images="background" or "skip".'
            )

    def _check_frame(self, ref: Ref, frame: Frame) -> None:
        """Only all the frames tell whether the sides count from the same number, so one more is let through."""
        names = list(self._last_frames)
        is_exact = frame.sequence in self._last_frames
        (place,) = [0] if is_exact else sequences_among(names, [frame.sequence or UNNAMED_VIDEO])
        name = str(frame.sequence) if is_exact else names[place]
        if (place >= 0 and frame.number <= self._last_frames[name] + 1) or ref.text in self._names:
            return
        if place >= 0:
            outside = f"The frame {frame.number} is outside the sequence {quote(name)} of {self.table.source}"
            raise InputError(f"{outside}, whose last is {self._last_frames[name]}.")
        which = f"no sequence {quote(frame.sequence)}" if frame.sequence else "several sequences"
        raise InputError(f"{self.table.source} has {which}. Give one of {examples(names)} as sequence=.")

    def predictions(self, images: list[Added], settings: Settings) -> Table:
        """In the order of the truth's ids, or else of its names."""
        names = predictions_of([Added(image.ref, frame=image.frame) for image in images])
        pairing = pair_images(self._whole, names, replace(settings, missing_images="miss"))
        # SKIPPED is -1, which picks the one at the end.
        ranks = np.append(image_ranks(pairing.images), SKIPPED)[pairing.of_predictions.places].tolist()
        kept: dict[tuple[int, int], Added] = {}
        for place, (rank, image) in enumerate(zip(ranks, images, strict=True)):
            put(kept, (rank, place if rank == SKIPPED else 0), image)  # it may come by id and by name
        return predictions_of([kept[key] for key in sorted(kept)])

    @cached_property
    def _last_frames(self) -> dict[str, int]:
        if (video := video_of(self.table.images)) is None:
            return {}
        last = np.zeros(len(video.names), np.int64)
        np.maximum.at(last, video.sequence, video.frame)
        return dict(zip(video.names, last.tolist(), strict=True))

    @cached_property
    def _names(self) -> set[str]:
        return set(self._whole.images.names)

    @cached_property
    def _keys(self) -> set[str]:
        return keys_of_images(self._whole.images.refs) | self._names
