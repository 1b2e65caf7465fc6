"""The images that an evaluator holds, and their order in its tables."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from detect_eval.adapters.packed import (
    NOTHING,
    PREDICTIONS,
    TRUTH,
    Frame,
    Packed,
    StatedFrame,
    is_same,
    table_of,
    with_ids,
)
from detect_eval.adapters.values import BY_OBJECT, kind_of, plain
from detect_eval.data.frame_pairing import sequences_among
from detect_eval.data.frames import frame_name, whole_number, with_distinct_frames
from detect_eval.data.image_finding import keys_of_images
from detect_eval.data.image_pairing import SKIPPED, pair_images
from detect_eval.data.paths import VIDEO_SUFFIX, is_video_name, parts
from detect_eval.data.refs import Ref
from detect_eval.data.settings import Settings
from detect_eval.data.table import Table
from detect_eval.data.values import as_id, as_name
from detect_eval.data.video import UNNAMED as UNNAMED_VIDEO
from detect_eval.data.video import video_of
from detect_eval.errors import InputError, examples, quote
from detect_eval.matching.coco import image_ranks

# Of an image that was given no name. It gets one when the tables are made.
UNNAMED = Ref("")


class Added(NamedTuple):
    ref: Ref
    truth: Packed = NOTHING
    predictions: Packed = NOTHING
    frame: Frame | None = None

    def is_like(self, other: "Added") -> bool:
        return self is other or (
            self.frame == other.frame
            and is_same(self.truth, other.truth)
            and is_same(self.predictions, other.predictions)
        )


Identity = tuple[str, Ref, Frame | None]  # with the key under which an evaluator holds the image


def named(name: Any) -> tuple[str, Ref]:
    """A key that is the same however a path is spelled. Text is a name, and a whole number is an id."""
    given = os.fspath(name) if isinstance(name, os.PathLike) else name
    if type(given) not in (str, int) and (isinstance(given, str | int | float | bytes) or hasattr(given, "shape")):
        given = plain(given)
        given = given[0] if isinstance(given, list) and len(given) == 1 else given  # torchvision's image_id
    known = as_id(given)
    if isinstance(known, int):
        return str(known), Ref(None, known)
    if not known:
        raise InputError(f"The image's name is {quote(name)}. Give its path or a whole number, first.")
    return "/".join(parts(known)), Ref(known)


def identity(name: Any, sequence: Any, number: Any, stated: Frame | None) -> Identity:
    """A frame is known by its sequence and its number, whatever its image is called."""
    if number is None and stated is None:
        if sequence is not None:
            raise InputError(f"The sequence {quote(sequence)} came without a frame. Give its number too, as frame=.")
        return *named(name), None
    key, ref = ("", UNNAMED) if name is None else named(name)
    sequence = _sequence_called(stated.sequence if sequence is None and stated else sequence)
    if is_video_name(key):  # the path that Ultralytics gives to every frame
        key, ref, sequence = "", UNNAMED, sequence or VIDEO_SUFFIX.sub("", parts(key)[-1])
    frame = (
        StatedFrame(sequence, stated.number) if number is None and stated else Frame(sequence, _frame_number(number))
    )
    if number is not None or not key:
        # Frames in different folders are of different sequences.
        key = f"{sequence or key.rpartition('/')[0] or UNNAMED_VIDEO}\0{frame.number}"
    elif sequence:  # two cameras may share a frame
        key = f"{sequence}\0{frame.number}\0{key}"
    return key, Ref(frame_name(*frame)) if ref == UNNAMED else ref, frame


def _sequence_called(given: Any) -> str | None:
    known = as_id(os.fspath(given) if isinstance(given, os.PathLike) else plain(given))
    if known is None and given is not None:
        raise InputError(f"The sequence is {quote(given)}. Give its name, or a whole number.")
    return None if known is None else as_name(str(known).strip()) or None


def _frame_number(given: Any) -> int:
    simple = plain(given)
    number = whole_number(simple[0] if isinstance(simple, list) and len(simple) == 1 else simple)
    if number is None or number < 0:
        shown = quote(simple) if is_a_name(given) else kind_of(given)
        raise InputError(f"The frame is {shown}. Give its number, which is whole and not negative.")
    return number


def frame_of_line(line: Mapping[str, Any]) -> Frame | None:
    """As in a file, a frame that is no number, or a sequence that is no name, is only an attribute."""
    number = whole_number(plain(line["frame"]))
    sequence = _sequence_called(as_id(plain(line.get("sequence"))))
    return None if number is None or number < 0 else Frame(sequence, number)


def check_ids(side: Packed, ref: Ref, frame: Frame) -> None:
    """Of a frame. Later, one such frame would cost the whole run."""
    ids = [own for own in side.track_ids if own is not None and own != -1]
    if not set(map(type, ids)) <= {int, str}:
        for row, own in enumerate(side.track_ids):
            if own is not None and as_id(own) is None and own == own:  # NaN is no id
                BY_OBJECT.fail(row, f"the track id is {quote(own)}. Give a whole number or a text.")
    distinct = set(ids)
    if len(distinct) == len(ids) and not any(type(own) is str and whole_number(own) in distinct for own in ids):
        return
    if fault := with_ids(table_of("", [ref], [side], [frame]), [side], BY_OBJECT.locate).track_fault:
        raise InputError(fault)


def is_a_name(value: Any) -> bool:
    """Rather than the shapes of an image."""
    if hasattr(value, "shape"):
        return tuple(value.shape) in ((), (1,))
    return isinstance(value, str | bytes | int | float | os.PathLike)


def stated_name(*sides: Any) -> Any:
    """What one image's target or prediction calls it: a dict of torchvision's, COCO's records, or a native line."""
    for side in sides:
        record = side[0] if isinstance(side, list | tuple) and side else side
        if isinstance(record, Mapping):
            name = record.get("image_id", record.get("image") if "objects" in record else None)
            if name is not None:
                return name
    return None


def unnamed() -> tuple[str, Ref]:
    """A key that no other image has, even in a copy of the evaluator in another process."""
    return f"\0{os.urandom(12).hex()}", UNNAMED


def check_mask_sizes(truth: Packed, predictions: Packed, form: str) -> None:
    """Of the masks that are sure to be scored. Later, one such image would cost the whole run."""
    scored = [side for side in (truth, predictions) if form.endswith("mask") or (form == "auto" and not side.boxes)]
    sizes = {size for side in scored for size in side.sizes_of_masks}
    if sizes and (stated := truth.size or predictions.size):
        sizes.add(stated)
    if len(sizes) > 1:
        listed = " and ".join(f"{width:g}x{height:g}" for width, height in sorted(sizes))
        raise InputError(f"its masks and its size give {listed}. Resize the masks to the image.")


def put(held: dict[Any, Added], key: object, image: Added) -> None:
    kept = held.setdefault(key, image)
    if not image.is_like(kept):
        other_name = "" if kept.ref.text == image.ref.text else f" as {quote(kept.ref.text)}"
        if image.frame:
            sequence, number = image.frame
            raise InputError(
                f"The frame {number}{f' of {quote(sequence)}' * bool(sequence)} was added before{other_name}, with "
                "other contents. Add each frame once, with all of its objects. Give each video a sequence= of its "
                "own, and call reset() between runs."
            )
        raise InputError(
            f"The image {quote(image.ref.text)} was added before{other_name}, with other contents. Call reset() "
            "between epochs or runs; or if these are different images, give each a name of its own."
        )


def in_order(images: Iterable[Added]) -> list[Added]:
    """By id if all have one, and else by name. This settles ties, whatever the order of the calls.

    Images without names are numbered as they come, so that the same calls give the same figures.
    """
    listed = list(images)
    if any(image.ref == UNNAMED for image in listed):
        taken, digits = {image.ref.text for image in listed}, max(len(str(len(listed))), 6)
        free = (name for number in count(1) if (name := f"unnamed-{number:0{digits}}") not in taken)
        listed = [image._replace(ref=Ref(next(free))) if image.ref == UNNAMED else image for image in listed]
    has_ids = all(image.ref.name is None for image in listed)
    if any(image.frame for image in listed):  # which may share a name
        listed.sort(key=lambda image: (image.frame.sequence or "", image.frame.number) if image.frame else ("", -1))
    return sorted(listed, key=lambda image: int(image.ref.text) if has_ids else image.ref.text)


def truth_of(images: list[Added]) -> Table:
    return _table(TRUTH, images, [image.truth for image in images])


def predictions_of(images: list[Added]) -> Table:
    return _table(PREDICTIONS, images, [image.predictions for image in images])


def _table(source: str, images: list[Added], sides: list[Packed]) -> Table:
    table = table_of(source, [image.ref for image in images], sides, [image.frame for image in images])
    return with_distinct_frames(table, [source] * len(images))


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
