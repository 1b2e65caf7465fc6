"""Finds the user's images, and opens them the way that their labels saw them."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from detect_eval import progress
from detect_eval.arrays import Floats
from detect_eval.data.path_pairing import pair_paths
from detect_eval.data.paths import IMAGE_SUFFIXES, parts, stem
from detect_eval.data.refs import AMBIGUOUS
from detect_eval.data.table import Images
from detect_eval.errors import counted, examples, option
from detect_eval.formats.parsing.bitmaps import opened_image
from detect_eval.formats.parsing.folders import files_called, files_in

_ORIENTATION_TAG = 0x0112
_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)

_MISSING = "No file in {folder} for {images} ({names}). Their shapes are drawn on a blank canvas."
_AMBIGUOUS = (
    f"Several files in {{folder}} could be {{images}} ({{names}}), so none is drawn. Give {option('images')} a "
    "narrower folder."
)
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


@dataclass(frozen=True)
class Photo:
    picture: Image.Image | None  # in RGB
    size: tuple[float, float] | None  # in the labels' coordinates
    problem: str | None = None


def stated_size(images: Images, image: int) -> tuple[float, float] | None:
    width, height = images.sizes[image].tolist()
    return None if np.isnan(width) else (width, height)


class Photos:
    def __init__(self, folder: Path, images: Images, *, may_be_shown: bool = False) -> None:
        """Photos may be private. Unless they may be shown, they give their sizes and never their pixels."""
        self._folder, self.may_be_shown = folder, may_be_shown
        self._images = images

    def warnings(self) -> list[str]:
        problems = defaultdict(list)
        for ref, photo in zip(self._images.refs, self._headers, strict=True):
            if photo.problem and (self.may_be_shown or photo.problem in _OF_SIZE):
                problems[photo.problem].append(ref.text)
        return [self.describe(problem, names) for problem, names in problems.items()]

    def unlabelled_warnings(self) -> list[str]:
        """A file that has a labelled image's stem and another extension, such as its mask, is not one more image."""
        found = {self._name_of(self._files[place]) for place in self._places if place >= 0}
        stems, names = set(map(stem, self._images.names)), {parts(name)[-1] for name in found}
        others = [name for name in map(self._name_of, self._all_files) if name not in found]
        unlabelled = [name for name in others if stem(name) not in stems or parts(name)[-1] in names]
        return [self.describe(_UNLABELLED, unlabelled)] if unlabelled else []

    @property
    def sizes(self) -> Floats:
        """Each image's width and height as its labels saw it, or NaN."""
        return np.array([photo.size or (np.nan, np.nan) for photo in self._headers], np.float64).reshape(-1, 2)

    def size(self, image: int) -> tuple[float, float] | None:
        return self._headers[image].size

    def file(self, image: int) -> Path | None:
        return self._files[self._places[image]] if self._places[image] >= 0 else None

    def describe(self, problem: str, names: list[str]) -> str:
        return problem.format(folder=self._folder, images=counted(len(names), "image"), names=examples(names))

    def open(self, image: int, *, decode: bool = True, side: int | None = None) -> Photo:
        """With ``side``, the picture is scaled down until its longer side is no more."""
        stated = stated_size(self._images, image)
        place, decode = self._places[image], decode and self.may_be_shown
        if place < 0:
            return Photo(None, stated, _AMBIGUOUS if place == AMBIGUOUS else _MISSING)
        try:
            with opened_image(self._files[place], str(self._files[place]), to_decode=decode) as file:
                return _as_labelled(file, stated, decode=decode, side=side)
        except OSError:
            return Photo(None, stated, DAMAGED)

    @cached_property
    def _headers(self) -> list[Photo]:
        return [
            self.open(image, decode=False) for image in progress.track("Measuring images", range(len(self._images)))
        ]

    def _name_of(self, file: Path) -> str:
        return file.relative_to(self._folder).as_posix()

    @cached_property
    def _all_files(self) -> list[Path]:
        return files_in(self._folder, IMAGE_SUFFIXES)

    @cached_property
    def _files(self) -> list[Path]:
        """The folder around several folders of images may hold anything, so it is searched only if need be."""
        return files_called(self._images.names, self._folder, IMAGE_SUFFIXES) or self._all_files

    @cached_property
    def _places(self) -> list[int]:
        return pair_paths(self._images.names, list(map(self._name_of, self._files)))


def upright(path: Path, *, decode: bool) -> Photo:
    """Raises OSError for a file that cannot be opened."""
    with opened_image(path, str(path), to_decode=decode) as file:
        return _as_labelled(file, None, decode=decode)


def _as_labelled(
    file: Image.Image, stated: tuple[float, float] | None, *, decode: bool, side: int | None = None
) -> Photo:
    # Asking a PNG for metadata that it lacks decodes all of it.
    orientation = file.getexif().get(_ORIENTATION_TAG, 1) if "exif" in file.info else 1
    turn = _TO_UPRIGHT.get(orientation)
    size = (file.height, file.width) if orientation in _SIDEWAYS else file.size
    problem = None if turn is None else _TURNED
    if stated is not None and stated != size:
        if stated == file.size:
            turn, problem = None, _NOT_TURNED
        else:
            problem = _RESIZED
    if not decode:
        return Photo(None, stated or size, problem)
    if side:
        file.draft(None, (side, side))  # a JPEG decodes much faster at a fraction of its size
    picture = _as_rgb(file)
    if side:
        picture.thumbnail((side, side))
    return Photo(picture if turn is None else picture.transpose(turn), stated or size, problem)


def _as_rgb(file: Image.Image) -> Image.Image:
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
