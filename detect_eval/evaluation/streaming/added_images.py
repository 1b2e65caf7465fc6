"""The images that an evaluator holds, and their order in its tables."""

from collections.abc import Iterable
from itertools import count
from typing import Any, NamedTuple

from detect_eval.adapters.packed import NOTHING, PREDICTIONS, TRUTH, Frame, Packed, is_same, table_of, with_ids
from detect_eval.adapters.values import BY_OBJECT
from detect_eval.data.frames import whole_number, with_distinct_frames
from detect_eval.data.refs import Ref
from detect_eval.data.table import Table
from detect_eval.data.values import as_id
from detect_eval.errors import InputError, quote
from detect_eval.evaluation.streaming.naming import UNNAMED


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
