"""Signs that the two sides are not of the same images, or not in the same coordinates."""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePath

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.paths import parts, split_of
from detect_eval.data.table import Images, Table
from detect_eval.errors import counted, examples, option, quote

CRS = "crs"  # the attribute of an image that names its coordinate system

_MOST_DEGREES = 180


def doubted_frames(truth: Table, predictions: Table, found: Ints) -> Iterator[str]:
    """``found`` has each predicted image's place in the truth."""
    theirs = np.flatnonzero(found >= 0)
    ours = found[theirs]
    if CRS in truth.images.attributes and CRS in predictions.images.attributes:
        for place, own, other in zip(
            ours, truth.images.attributes[CRS][ours], predictions.images.attributes[CRS][theirs], strict=True
        ):
            if None not in (own, other) and own != other:
                yield (
                    f"{predictions.source}: the crs of {quote(truth.images.refs[place].text)} is {quote(other)}, and "
                    f"in {truth.source} it is {quote(own)}, so their numbers cannot be compared. Reproject one side."
                )
    for side, other in ((truth, predictions), (predictions, truth)):
        is_alone = CRS in side.images.attributes and CRS not in other.images.attributes and len(side) and len(other)
        if is_alone and (side.shapes.reach <= _MOST_DEGREES) != (other.shapes.reach <= _MOST_DEGREES):
            yield (
                f"{side.source} states a crs and {other.source} does not, and only one of them could be in degrees, so "
                "their numbers cannot be compared. Reproject one side."
            )
    if predictions.normalised or np.isnan(predictions.images.sizes).all():
        return
    stated, predicted = truth.images.sizes[ours], predictions.images.sizes[theirs]
    differ = np.flatnonzero((np.abs(stated - predicted) >= 1).any(axis=1))
    if len(differ):
        held = ragged.holding(predictions.image, len(predictions.images))
        for row in sorted(differ[held[theirs[differ]]], key=truth.images.refs.texts[ours].item)[:1]:
            yield (
                f"{predictions.source} and {truth.source} give different sizes for {counted(len(differ), 'image')}: "
                f"{quote(truth.images.refs[ours[row]].text)} is {predicted[row, 0]:g}x{predicted[row, 1]:g} in the "
                f"predictions and {stated[row, 0]:g}x{stated[row, 1]:g} in the truth. If the detector saw resized "
                "images, scale its output back."
            )


def doubted_split(truth: Table, predictions: Table, found: Ints) -> Iterator[str]:
    """The labels of one split name their images without it, so only their own path tells."""
    path = PurePath(truth.image_folder if truth.led_to and truth.image_folder else truth.source)
    own = split_of(path.parts[-2:] if truth.image_folder or not path.suffix else re.split(r"[\W_]", path.stem))
    if own is None or not predictions.images.refs.is_named.any():
        return
    names = predictions.images.refs.texts
    for row in (row for row in np.flatnonzero(found >= 0).tolist() if "/" in names[row] or "\\" in names[row]):
        theirs, ours = parts(names[row])[-3:-1], parts(truth.images.refs.texts[found[row]])[:-1]
        if split_of(theirs) not in (None, own) and split_of(ours) is None:
            yield (
                f"{truth.source} is of the split {quote(own)}, and {quote(names[row])} in {predictions.source} is of "
                "another, so they may be different images of one name. Give the predictions of that split."
            )


def doubted_photos(
    truth: Table, predictions: Table, images: Images, measure: Callable[[Images], Floats]
) -> Iterator[str]:
    """Where only the predictions state a size, the truth's pixels are those of the image file."""
    only_predicted = np.isnan(truth.images.sizes).all() and not np.isnan(images.sizes).all()
    if truth.normalised or predictions.normalised or not only_predicted:
        return
    files = measure(Images.without_sizes(images.refs))
    # Whether EXIF turns the image is another remark.
    for row in np.flatnonzero((np.abs(np.sort(files) - np.sort(images.sizes)) >= 1).any(axis=1))[:1]:
        yield (
            f"{predictions.source} says that {quote(images.refs[row].text)} is {images.sizes[row, 0]:g}x"
            f"{images.sizes[row, 1]:g}, and its file is {files[row, 0]:g}x{files[row, 1]:g}. If the detector saw "
            "resized images, scale its output back."
        )


def doubted_strays(truth: Table, predictions: Table, unknown: Bools) -> Iterator[str]:
    """A truth that does not list its images may lack a few that are background."""
    if not unknown.any():
        return
    held = ragged.holding(predictions.image, len(predictions.images))
    if 2 * np.count_nonzero(unknown & held) <= np.count_nonzero(held):
        return
    names = predictions.images.refs.texts[unknown & held]
    yield (
        f"{truth.source} lacks {len(names):,} of the {np.count_nonzero(held):,} images that {predictions.source} has "
        f"predictions for ({examples(names)}). Give {option('unknown_images', 'background')} if nothing is in them, or "
        f"{option('unknown_images', 'skip')} if they were never labelled."
    )


def doubted_gaps(truth: Table, predictions: Table, is_run: Bools) -> Iterator[str]:
    """An image with objects and no record was searched in vain, or never run."""
    if is_run.all() or not is_run.any():
        return
    missing = ~is_run & ragged.holding(truth.image[~truth.is_region], len(is_run))
    if not missing.any():
        return
    yield from _doubted_splits(truth, predictions, is_run, missing)
    held = ragged.holding(predictions.image, len(predictions.images))
    if not predictions.lists_runs and (predictions.is_thinned or held.all()):
        return
    names = truth.images.refs.texts[missing]
    yield (
        f"{predictions.source} lists the images that were run, even without a find, and lacks "
        f"{counted(len(names), 'image')} with objects ({examples(names)}). Give {option('missing_images', 'miss')} to "
        f"count those objects as misses, or {option('missing_images', 'skip')} to leave the images out."
    )


def _doubted_splits(truth: Table, predictions: Table, is_run: Bools, missing: Bools) -> Iterator[str]:
    images = truth.images
    splits = images.splits
    if splits is None or not splits.any():
        if not any(mark in "".join(images.refs.texts[missing]) for mark in "/\\"):
            return
        splits = np.array([split_of(parts(name)[:-1]) for name in images.refs.texts], object)
    touched = set(splits[is_run])
    untouched = set(splits[missing]) - touched - {None}
    if not untouched or None in touched:
        return
    yield (
        f"{truth.source} holds several splits, and {predictions.source} is of {examples(touched)} alone, so all "
        f"objects of {examples(untouched)} would be misses. Give the labels of that split, or "
        f"{option('missing_images', 'miss')}."
    )
