"""Finds the user's images, and opens them the way that their labels saw them."""

import math
import threading
from collections import defaultdict
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.data.paths import parts, stem
from detect_eval.data.refs import AMBIGUOUS
from detect_eval.data.table import Images
from detect_eval.errors import counted, examples, option
from detect_eval.formats.frame_files import MAY_BE_OFF
from detect_eval.formats.image_folder import ImageFolder
from detect_eval.formats.parsing.bitmaps import opened_image
from detect_eval.formats.parsing.photo_headers import Header, header_in
from detect_eval.frozen import frozen

if TYPE_CHECKING:
    from PIL.Image import Image

_Size = tuple[float, float]

# By the names of Pillow's Transpose, which a run that only measures need not import.
_TO_UPRIGHT = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}
_SIDEWAYS = (5, 6, 7, 8)
_DECODING = threading.Lock()  # it silences Pillow's warnings, which only one thread can do at a time

_MISSING = "No file in {folder} for {images} ({names}). Their shapes are drawn on a blank canvas."
_AMBIGUOUS = (
    f"Several files in {{folder}} could be {{images}} ({{names}}), so none is drawn. Give {option('images')} a "
    "narrower folder."
)
_MAY_BE_OFF = (
    "The files in {folder} may count their frames from another start than {images} ({names}), so none is drawn. Give "
    "all frames of the sequence, or name each frame's file in the labels."
)
_UNFOUND = {AMBIGUOUS: _AMBIGUOUS, MAY_BE_OFF: _MAY_BE_OFF}
DAMAGED = "Cannot open {images} in {folder} ({names}). Their shapes are drawn on a blank canvas."
_TURNED = (
    "EXIF rotation in {images} ({names}), taken upright. The detector must apply it too. If the labels ignored it, "
    "state the width and height as stored."
)
_NOT_TURNED = (
    "EXIF rotation in {images} ({names}), taken as stored, because that is the size that the labels state. The "
    "detector must ignore the rotation too."
)
_RESIZED = (
    "The labels state another size for {images} ({names}) than the file has, and the stated one counts. If the "
    "detector saw the file, scale its output to that size, or correct the labels."
)
_UNLABELLED = (
    "The truth has no labels for {images} in {folder} ({names}), left out. If they are background, list them with no "
    "objects, or give each an empty label file."
)
_OF_SIZE = (_TURNED, _NOT_TURNED, _RESIZED)


@frozen
class Photo:
    picture: "Image | None"  # in RGB
    size: _Size | None  # in the labels' coordinates
    problem: str | None = None


def stated_size(images: Images, image: int) -> _Size | None:
    return _known(*images.sizes[image].tolist())


def measure(folder: ImageFolder, images: Images) -> Floats:
    return Photos(folder, images).sizes


class Photos:
    def __init__(self, folder: ImageFolder, images: Images, *, may_be_shown: bool = False) -> None:
        """Photos may be private. Unless they may be shown, they give their sizes and never their pixels."""
        self._folder, self.may_be_shown = folder, may_be_shown
        self._images = images

    def warnings(self) -> list[str]:
        problems = defaultdict(list)
        for name, photo in zip(self._images.names, self._headers, strict=True):
            if photo.problem and (self.may_be_shown or photo.problem in _OF_SIZE):
                problems[photo.problem].append(name)
        return [self.describe(problem, names) for problem, names in problems.items()]

    def unlabelled_warnings(self) -> list[str]:
        """A file that has a labelled image's stem and another extension, such as its mask, is not one more image."""
        files, places = self._found
        found = {files[place] for place in places if place >= 0}
        others = [name for name in self._folder.all_files if name not in found]
        if self._images.frames is not None:  # nor are the frames of another sequence
            folders = {parts(name)[:-1] for name in found}
            others = [name for name in others if parts(name)[:-1] in folders]
        if not others:
            return []
        stems, names = set(map(stem, self._images.names)), {parts(name)[-1] for name in found}
        unlabelled = [name for name in others if stem(name) not in stems or parts(name)[-1] in names]
        return [self.describe(_UNLABELLED, unlabelled)] if unlabelled else []

    @property
    def sizes(self) -> Floats:
        """Each image's width and height as its labels saw it, or NaN."""
        return np.array([photo.size or (np.nan, np.nan) for photo in self._headers], np.float64).reshape(-1, 2)

    def size(self, image: int) -> _Size | None:
        return self._headers[image].size

    def file(self, image: int) -> Path | None:
        files, places = self._found
        return self._folder.path / files[places[image]] if places[image] >= 0 else None

    def describe(self, problem: str, names: list[str]) -> str:
        return problem.format(folder=self._folder.path, images=counted(len(names), "image"), names=examples(names))

    def open(self, image: int, *, decode: bool = True, side: int | None = None) -> Photo:
        """With ``side``, the picture is scaled down until its longer side is no more."""
        file, stated = self.file(image), stated_size(self._images, image)
        if file is None or not (decode and self.may_be_shown):
            return self._headers[image]
        try:
            with _DECODING, opened_image(file, str(file)) as opened:
                return _decoded(opened, stated, side)
        except OSError:
            return Photo(None, stated, DAMAGED)

    @cached_property
    def _headers(self) -> list[Photo]:
        files, places = self._found
        headers = iter(self._folder.headers([files[place] for place in places if place >= 0]))

        def photo(place: int, stated: _Size | None) -> Photo:
            if place < 0:
                return Photo(None, stated, _UNFOUND.get(place, _MISSING))
            return _as_labelled(next(headers), stated)

        return list(map(photo, places, map(_known, *self._images.sizes.T.tolist())))

    @cached_property
    def _found(self) -> tuple[list[str], list[int]]:
        return self._folder.find(self._images)


def upright(path: Path, *, decode: bool) -> Photo:
    """Raises OSError for a file that cannot be opened."""
    with opened_image(path, str(path), to_decode=decode) as file:
        return _decoded(file, None) if decode else _as_labelled(header_in(file), None)


def _known(width: float, height: float) -> _Size | None:
    return None if math.isnan(width) else (width, height)


@lru_cache  # the photos of a data set have few sizes
def _as_labelled(header: Header | None, stated: _Size | None) -> Photo:
    if header is None:
        return Photo(None, stated, DAMAGED)
    width, height, orientation = header
    size = (height, width) if orientation in _SIDEWAYS else (width, height)
    if stated is not None and stated != size:
        return Photo(None, stated, _NOT_TURNED if stated == (width, height) else _RESIZED)
    return Photo(None, stated or size, _TURNED if orientation in _TO_UPRIGHT else None)


def _decoded(file: "Image", stated: _Size | None, side: int | None = None) -> Photo:
    from PIL.Image import Transpose

    header = header_in(file)
    photo = _as_labelled(header, stated)
    turn = None if photo.problem == _NOT_TURNED else _TO_UPRIGHT.get(header[2])
    if side:
        file.draft(None, (side, side))  # a JPEG decodes much faster at a fraction of its size
    picture = as_rgb(file)
    if side:
        picture.thumbnail((side, side))
    return replace(photo, picture=picture if turn is None else picture.transpose(Transpose[turn]))


def as_rgb(file: "Image") -> "Image":
    from PIL import Image

    if file.mode == "F" or file.mode.startswith("I"):
        # Deep images seldom fill their range, and Pillow would clip them to white.
        values = np.nan_to_num(np.asarray(file, np.float32), posinf=0, neginf=0)
        low, high = float(values.min()), float(values.max())
        grey = (values - low) * (255 / (high - low)) if high > low else np.full_like(values, 128)
        return Image.fromarray(grey.round().astype(np.uint8)).convert("RGB")
    if file.has_transparency_data:
        picture, layer = Image.new("RGB", file.size, "white"), file if file.mode == "RGBA" else file.convert("RGBA")
        picture.paste(layer, mask=layer)
        return picture
    return file.convert("RGB")
