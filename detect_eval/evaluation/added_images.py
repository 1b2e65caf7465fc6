"""The images that an evaluator holds, and their order in its tables."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from detect_eval.adapters.packed import NOTHING, PREDICTIONS, TRUTH, Packed, is_same, table_of
from detect_eval.adapters.values import plain
from detect_eval.data.image_finding import keys_of_images
from detect_eval.data.image_pairing import SKIPPED, pair_images
from detect_eval.data.paths import parts
from detect_eval.data.refs import Ref
from detect_eval.data.settings import Settings
from detect_eval.data.table import Table
from detect_eval.data.values import as_id
from detect_eval.errors import InputError, examples, quote
from detect_eval.matching.coco import image_ranks

# Of an image that was given no name. It gets one when the tables are made.
UNNAMED = Ref("")


class Added(NamedTuple):
    ref: Ref
    truth: Packed = NOTHING
    predictions: Packed = NOTHING

    def is_like(self, other: "Added") -> bool:
        return self is other or (is_same(self.truth, other.truth) and is_same(self.predictions, other.predictions))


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
    return sorted(listed, key=lambda image: int(image.ref.text) if has_ids else image.ref.text)


def truth_of(images: list[Added]) -> Table:
    return table_of(TRUTH, [image.ref for image in images], [image.truth for image in images])


def predictions_of(images: list[Added]) -> Table:
    return table_of(PREDICTIONS, [image.ref for image in images], [image.predictions for image in images])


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
        digest.update(shapes.masks.fingerprint.tobytes() if shapes.masks else b"")
        digest.update(b"" if shapes.keypoints is None else shapes.keypoints.tobytes())
        return digest.digest()

    def without_table(self) -> "KnownTruth":
        truth = KnownTruth(*[Table.empty(self.table.source)] * 2)
        truth.fingerprint = self.fingerprint
        return truth

    def check_may_have(self, ref: Ref, settings: Settings) -> None:
        """So that a wrong name shows at the start of a long run, and not after it."""
        policy = settings.unknown_images
        is_refused = policy == "error" or (policy is None and self.table.lists_images)
        if (
            is_refused
            and not settings.image_map
            and ref.text not in self._keys
            and self._keys.isdisjoint(keys_of_images([ref]))
        ):
            raise InputError(
                f"{self.table.source} has no image {quote(ref.text)}. It has {examples(self.table.images.names)}. "
                'Give an image\'s path or id; or make the evaluator with unknown_images="background" or "skip".'
            )

    def predictions(self, images: list[Added], settings: Settings) -> Table:
        """In the order of the truth's ids, or else of its names."""
        names = predictions_of([Added(image.ref) for image in images])
        pairing = pair_images(self._whole, names, replace(settings, missing_images="miss"))
        # SKIPPED is -1, which picks the one at the end.
        ranks = np.append(image_ranks(pairing.images), SKIPPED)[pairing.of_predictions.places].tolist()
        kept: dict[tuple[int, str], Added] = {}
        for rank, image in zip(ranks, images, strict=True):
            put(kept, (rank, image.ref.text if rank == SKIPPED else ""), image)  # it may come by id and by name
        return predictions_of([kept[key] for key in sorted(kept)])

    @cached_property
    def _keys(self) -> set[str]:
        return keys_of_images(self._whole.images.refs) | set(self._whole.images.names)
