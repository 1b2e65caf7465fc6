"""Decides which image of the truth each image of the predictions is."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.paths import STANDARD_INPUT, pair_paths, plain_spaces, stem, stem_of_file
from detect_eval.data.refs import AMBIGUOUS, UNKNOWN, Ref, Refs, places_of
from detect_eval.data.table import IN_MEMORY, Images, Table
from detect_eval.errors import InputError, counted, examples, quote

SKIPPED = -1


@dataclass(frozen=True)
class _Places:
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


@dataclass(frozen=True)
class ImagePairing:
    images: Images  # sorted by name
    of_truth: _Places
    of_predictions: _Places  # or SKIPPED
    warnings: tuple[str, ...]

    @staticmethod
    def of_one_list(images: Images) -> "ImagePairing":
        places = _Places(images.refs, np.arange(len(images)))
        return ImagePairing(images, places, places, ())

    def truth_places(self, truth: Table) -> Ints:
        """Each record's image."""
        return self.of_truth.of_records(truth)

    def prediction_places(self, predictions: Table) -> Ints:
        return self.of_predictions.of_records(predictions)


def pair_images(truth: Table, predictions: Table, unknown_images: str | None) -> ImagePairing:
    if not len(truth.images) and truth.format != IN_MEMORY:
        raise InputError(f"{truth.source} has no images, so there is nothing to evaluate. Give the truth first.")
    refs = predictions.images.refs
    places, warnings = _as_one_image(truth, predictions) or _find(refs, truth.images.refs)
    found = np.asarray(places, np.int64)
    _check_found(truth, predictions, found)

    policy = unknown_images or ("error" if truth.lists_images else "background")
    unknown = found == UNKNOWN
    warnings += _judge_unknown(truth, predictions, policy, unknown)
    added = np.flatnonzero(unknown) if policy == "background" else np.empty(0, np.int64)
    found[added] = len(truth.images) + np.arange(len(added))

    listed = truth.images.adding(refs.take(added))
    paired = found >= 0
    sized = paired & ~np.isnan(predictions.images.sizes[:, 0])
    warnings += _share_sizes(listed.refs, listed.sizes, found[sized], predictions.images.sizes[sized])

    order, rank = _by_name(listed.refs), np.empty(len(listed), np.int64)
    rank[order] = np.arange(len(listed))
    sides = _Places(truth.images.refs, rank[: len(truth.images)]), _Places(refs, np.where(paired, rank[found], SKIPPED))
    return ImagePairing(listed.take(order), *sides, tuple(warnings))


def _by_name(refs: Refs) -> Ints:
    """And then by id, as text."""
    keys: list[Any] = refs.texts.tolist()
    if len(set(keys)) < len(keys):
        keys = list(zip(keys, map(str, refs.ids), strict=True))
    return np.fromiter(sorted(range(len(keys)), key=keys.__getitem__), np.int64, len(keys))


def _as_one_image(truth: Table, predictions: Table) -> tuple[list[int], list[str]] | None:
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
        return [0], []
    if not all(nameless) or truth.images.names == predictions.images.names:
        return None
    return [0], [f"{truth.source} and {predictions.source} name no image, and were taken to be of the same one."]


def _find(wanted: Refs, known: Refs) -> tuple[Ints, list[str]]:
    """Each wanted image's place among the known, and any warnings."""
    by_name = wanted.is_named & known.is_named.any()
    found = np.empty(len(wanted), np.int64)
    warnings: list[str] = []
    if not by_name.all():
        found[~by_name], warnings = _find_by_id(wanted.where(~by_name), known)
    if by_name.any():
        found[by_name], remarks = _find_by_name(wanted.names[by_name].tolist(), known)
        warnings += remarks
    return found, warnings


def _find_by_name(wanted: list[str], known: Refs) -> tuple[list[int], list[str]]:
    """An id that is text can be a second name, as the stem of a VOC file is when its <filename> is out of date."""
    as_names = pair_paths(wanted, known.texts.tolist())
    if str not in set(map(type, known.ids)) or not any(
        isinstance(ref.id, str) and ref.id != stem(ref.text) for ref in known
    ):
        return as_names, []
    as_ids = pair_paths(wanted, [ref.id if isinstance(ref.id, str) else ref.text for ref in known])
    best = max(as_names, as_ids, key=lambda found: sum(place >= 0 for place in found))
    moved = [name for name, ours, other in zip(wanted, as_names, as_ids, strict=True) if 0 <= other != ours]
    names, ids = (
        "the image names that the truth states",
        "the truth's other names (text ids, or names of XML files or uploads)",
    )
    used, unused = (names, ids) if best is as_names else (ids, names)
    warning = f"Images were paired by {used}, and {unused} disagree ({examples(moved)}). Make the two agree."
    return best, [warning] if moved else []


def keys_of_images(refs: Iterable[Ref]) -> set[str]:
    """Two images that share none of these cannot pair, whatever the others are called."""
    texts = {str(text) for ref in refs for text in ref if text is not None}
    return {_stem_as_number(Ref(plain_spaces(form))) for text in texts for form in (text, stem(text))}


def _stem_as_number(ref: Ref) -> str:
    """Ultralytics writes the stem 000139 as the id 139."""
    text = stem(ref.text)
    return text.lstrip("0") or "0" if text.isdigit() else text


def _find_by_id(wanted: Refs, known: Refs) -> tuple[Ints | list[int], list[str]]:
    """Ids are taken for stems only if some are not ids of the truth, and more of them pair that way."""
    as_ids = known.places_by_id(wanted)
    if UNKNOWN not in as_ids:
        return as_ids, []
    as_paths = pair_paths(wanted.texts.tolist(), known.texts.tolist())
    stems = places_of(map(_stem_as_number, known))
    as_stems = [stems.get(_stem_as_number(ref), UNKNOWN) for ref in wanted]
    best: list[int] = min(as_ids.tolist(), as_paths, as_stems, key=lambda found: found.count(UNKNOWN))
    moved = [ref.text for ref, ours, chosen in zip(wanted, as_ids, best, strict=True) if 0 <= ours != chosen]
    warning = (
        "The predictions' image ids were taken for file stems, because more of them pair that way. But some are also "
        f"ids of other images in the truth ({examples(moved)}). Add file_name to the predictions to settle it."
    )
    return best, [warning] if moved else []


def _check_found(truth: Table, predictions: Table, found: Ints) -> None:
    if AMBIGUOUS in found:
        ref = predictions.images.refs[(found == AMBIGUOUS).argmax()]
        alike = [
            examples(other.text for other in side.images.refs if _alike(other, ref)) for side in (truth, predictions)
        ]
        raise InputError(
            f"{predictions.source}: the image {quote(ref.text)} is ambiguous. The truth has {alike[0]} and the "
            f"predictions have {alike[1]}. Give each image the same path, of its own, in both."
        )
    if len(found) and found.max() < 0:
        raise InputError(
            f"{predictions.source} shares no image with {truth.source}. The truth has {examples(truth.images.names)}; "
            f"the predictions have {examples(predictions.images.names)}. Check that both are of the same images."
        )


def _alike(a: Ref, b: Ref) -> bool:
    return _stem_as_number(a) == _stem_as_number(b) or (None not in (a.id, b.id) and str(a.id) == str(b.id))


def _judge_unknown(truth: Table, predictions: Table, policy: str, unknown: Bools) -> list[str]:
    if not unknown.any():
        return []
    stray = unknown[predictions.image]
    if stray.any() and policy == "error":
        names = predictions.image_names(stray)
        raise InputError(
            f"{predictions.source} has predictions for {counted(len(names), 'image')} that {truth.source} lacks: "
            f"{examples(names)}. Use --unknown-images background to count them as false alarms, or "
            "--unknown-images skip to leave them out."
        )
    names = predictions.images.take(np.flatnonzero(unknown)).names
    fate = "Counted as background, where all are false alarms" if policy == "background" else "Left out"
    return [
        f"The truth lacks {counted(len(names), 'image')} of the predictions ({examples(names)}), with "
        f"{counted(int(stray.sum()), 'prediction')}. {fate}."
    ]


def _share_sizes(refs: Refs, sizes: Floats, places: Ints, predicted: Floats) -> list[str]:
    """Fill the sizes that only the predictions give, and warn where the two sides disagree."""
    stated = sizes[places]
    sizes[places] = np.where(np.isnan(stated), predicted, stated)
    differ = np.flatnonzero((np.abs(stated - predicted) > 0).any(axis=1)).tolist()
    if not differ:
        return []
    row = min(differ, key=refs.texts[places].item)
    return [
        f"The two sides give different sizes for {counted(len(differ), 'image')}: {quote(refs.texts[places[row]])} is "
        f"{stated[row, 0]:g}x{stated[row, 1]:g} in the truth and {predicted[row, 0]:g}x{predicted[row, 1]:g} in the "
        "predictions. Coordinates are compared as written, so scale the predictions if the detector saw resized images."
    ]
