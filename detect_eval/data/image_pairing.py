"""Decides which image of the truth each image of the predictions is."""

from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints, no_numbers
from detect_eval.data.frame_pairing import FoundFrames, doubted_sequences, find_frames, with_frames_of_both
from detect_eval.data.image_doubts import doubted_frames, doubted_gaps, doubted_split, doubted_strays
from detect_eval.data.image_finding import Found, keys_of_images
from detect_eval.data.paths import STANDARD_INPUT, stem_of_file
from detect_eval.data.refs import AMBIGUOUS, UNKNOWN, Ref, Refs
from detect_eval.data.seconds import seconds_of
from detect_eval.data.settings import Settings
from detect_eval.data.table import IN_MEMORY, Images, Table
from detect_eval.errors import InputError, counted, examples, option, quote
from detect_eval.frozen import frozen

SKIPPED = -1


@frozen
class Places:
    """Where each image of one side is among the paired images."""

    refs: Refs
    places: Ints

    def of_records(self, table: Table) -> Ints:
        refs = table.images.refs
        places = self.places if refs is self.refs else np.array([self._by_ref[ref] for ref in refs], np.int64)
        return places[table.image]

    @cached_property
    def _by_ref(self) -> dict[Ref, int]:
        return dict(zip(self.refs, self.places.tolist(), strict=True))


@frozen
class ImagePairing:
    images: Images  # sorted by name
    of_truth: Places  # or SKIPPED
    of_predictions: Places  # or SKIPPED
    seconds: Floats  # that the detector took for each, or NaN
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # on how the predictions were read
    doubts: tuple[str, ...] = ()

    @staticmethod
    def of_one_list(images: Images) -> "ImagePairing":
        places = Places(images.refs, np.arange(len(images)))
        return ImagePairing(images, places, places, no_numbers(len(images)))


def pair_images(truth: Table, predictions: Table, settings: Settings) -> ImagePairing:
    if not len(truth.images) and truth.format != IN_MEMORY:
        raise InputError(f"{truth.source} has no images, so there is nothing to evaluate. Give the truth first.")
    refs = predictions.images.refs
    one = _as_one_image(truth, predictions)
    framed = FoundFrames(one, truth, predictions) if one else find_frames(truth, predictions, settings)
    (found, notes, doubts), truth, predictions = framed.found, framed.truth, framed.predictions
    _check_found(truth, predictions, found, framed.stray)

    # Where the truth says what was checked in each image, nothing was in any other.
    unlisted = "background" if truth.images.checked is None else "skip"
    policy = settings.unknown_images or ("error" if truth.lists_images else unlisted)
    unknown, is_run = found == UNKNOWN, np.zeros(len(truth.images), bool)
    is_run[found[~unknown]] = True
    warnings = _judge_unknown(truth, predictions, policy, unknown, framed.stray)
    signs = chain(
        doubted_frames(truth, predictions, found),
        () if settings.image_map or settings.pair_by else doubted_split(truth, predictions, found),
        () if settings.unknown_images else doubted_strays(truth, predictions, unknown),
        () if settings.missing_images else doubted_sequences(framed, is_run),
        () if settings.missing_images else doubted_gaps(truth, predictions, is_run),
    )
    doubts += tuple(islice(signs, 1))  # only the first is ever told
    added = np.flatnonzero(unknown) if policy == "background" else np.empty(0, np.int64)
    found[added] = len(truth.images) + np.arange(len(added))

    listed, on_frames = with_frames_of_both(truth.images.adding(refs.take(added)), framed, found)
    notes += on_frames
    paired = found >= 0
    sized = paired & ~np.isnan(predictions.images.sizes[:, 0])
    stated = listed.sizes[found[sized]]
    listed.sizes[found[sized]] = np.where(np.isnan(stated), predictions.images.sizes[sized], stated)

    order, rank = _by_name(listed.refs), np.full(len(listed), SKIPPED)
    if settings.missing_images == "skip" and not is_run.all():
        if not is_run.any():
            raise InputError(
                f"{predictions.source} has no record of any image, so {option('missing_images', 'skip')} leaves none."
            )
        order = order[np.append(is_run, np.ones(len(added), bool))[order]]
        notes += (f"no record of {counted(int((~is_run).sum()), 'image')}, left out",)
    rank[order] = np.arange(len(order))
    sides = Places(truth.images.refs, rank[: len(truth.images)]), Places(refs, np.where(paired, rank[found], SKIPPED))
    seconds, (given, doubted) = np.full(len(listed), np.nan), seconds_of(predictions)
    seconds[found[paired]] = given[paired]
    return ImagePairing(listed.take(order), *sides, seconds[order], tuple(warnings), notes, (*doubts, *doubted))


def _by_name(refs: Refs) -> Ints:
    """And then by id, as text."""
    keys: list[Any] = refs.texts.tolist()
    if len(set(keys)) < len(keys):
        keys = list(zip(keys, map(str, refs.ids), strict=True))
    return np.fromiter(sorted(range(len(keys)), key=keys.__getitem__), np.int64, len(keys))


def _as_one_image(truth: Table, predictions: Table) -> Found | None:
    """Two files that each hold one nameless image, as gt.geojson and pred.geojson do, cannot well share a name."""
    sides = truth, predictions
    nameless = [side.named_after_files and side.images.names == [stem_of_file(side.source)] for side in sides]
    piped = [is_nameless and side.source == STANDARD_INPUT for side, is_nameless in zip(sides, nameless, strict=True)]
    if any(piped) and any(len(side.images) > 1 for side in sides):
        name = sides[piped.index(True)].format
        raise InputError(
            f"Standard input has no name, and {name} tells its image by the file's. Give a file or folder."
        )
    if any(piped) and len(predictions.images):
        return Found(np.zeros(1, np.int64))
    if not all(nameless) or truth.images.names == predictions.images.names:
        return None
    return Found(np.zeros(1, np.int64), ("of the truth's one image, as neither file names any",))


def _check_found(truth: Table, predictions: Table, found: Ints, stray_frame: str | None) -> None:
    if AMBIGUOUS in found:
        ref = predictions.images.refs[(found == AMBIGUOUS).argmax()]
        alike = [
            examples(other.text for other in side.images.refs if _alike(other, ref)) for side in (truth, predictions)
        ]
        raise InputError(
            f"{predictions.source}: the image {quote(ref.text)} is ambiguous. The truth has {alike[0]} and the "
            f"predictions have {alike[1]}. Give each image the same path in both, or pair them with "
            f"{option('image_map', 'FILE')}."
        )
    if len(found) and found.max() < 0 and stray_frame:
        raise InputError(f"{stray_frame} No frame pairs. Check that both sides are of the same videos, by one name.")
    if len(found) and found.max() < 0:
        raise InputError(
            f"{predictions.source} shares no image with {truth.source}. The truth has {examples(truth.images.names)}; "
            f"the predictions have {examples(predictions.images.names)}. Check that both are of the same images, or "
            f"pair them with {option('image_map', 'FILE')} or {option('pair_by', 'id')}."
        )


def _alike(a: Ref, b: Ref) -> bool:
    return not keys_of_images([a]).isdisjoint(keys_of_images([b]))


def _judge_unknown(truth: Table, predictions: Table, policy: str, unknown: Bools, stray_frame: str | None) -> list[str]:
    if not unknown.any():
        return []
    stray = unknown[predictions.image]
    if stray.any() and policy == "error":
        names, first = predictions.image_names(stray), f"{stray_frame} " if stray_frame else ""
        raise InputError(
            f"{first}{predictions.source} has predictions for {counted(len(names), 'image')} that {truth.source} "
            f"lacks: {examples(names)}. Use {option('unknown_images', 'background')} to count them as false alarms, or "
            f"{option('unknown_images', 'skip')} to leave them out."
        )
    names = predictions.images.take(np.flatnonzero(unknown)).names
    fate = "Counted as background, where all are false alarms" if policy == "background" else "Left out"
    return [
        f"The truth lacks {counted(len(names), 'image')} of the predictions ({examples(names)}), with "
        f"{counted(int(stray.sum()), 'prediction')}. {fate}."
    ]
