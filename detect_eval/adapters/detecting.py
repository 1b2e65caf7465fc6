"""Runs a detector over image files."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, TypeGuard

import numpy as np

from detect_eval import progress
from detect_eval.adapters.packed import PREDICTIONS, Packed, table_of
from detect_eval.adapters.values import AmbiguousError, kind_of
from detect_eval.data.paths import IMAGE_SUFFIXES
from detect_eval.data.refs import Ref
from detect_eval.data.settings import BOX_FORMATS, IMAGE_FORMS
from detect_eval.data.table import Table
from detect_eval.errors import InputError, check_choice, option, quote
from detect_eval.formats.class_files import PathLike
from detect_eval.formats.growing_file import GrowingFile
from detect_eval.formats.parsing.folders import files_in
from detect_eval.formats.photos import upright

Detector = Callable[[Any], Any]
ImageFiles = PathLike | Iterable[PathLike]
Pack = Callable[[Any, str | None], Packed]  # what the detector returns, in a format of boxes


@dataclass
class Detected:
    images: dict[str, Packed] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)  # the cause, by the image's name
    earlier: Table | None = None  # what the file held, where a run was resumed
    losses: list[str] = field(default_factory=list)  # of writing the file

    @property
    def warnings(self) -> list[str]:
        failures = (f"The detector failed on {quote(name)}: {cause}" for name, cause in self.failures.items())
        return [*failures, *self.losses]


def run_detector(
    function: Detector,
    images: ImageFiles,
    out: PathLike | BinaryIO | None,
    pack: Pack,
    *,
    image_as: str,
    box_format: str | None,
    resume: bool,
    force: bool,
) -> Detected:
    check_choice(option("image_as"), image_as, IMAGE_FORMS)
    if box_format is not None:
        check_choice(option("box_format"), box_format, BOX_FORMATS)
    if not callable(function):
        raise InputError(f"The detector is {quote(function)}, which cannot be called. Give a function of one image.")
    files, run = _in_folder(Path(images)) if _is_a_path(images) else _listed(images), Detected()
    with _opened(out, resume=resume, force=force) as file:
        run.earlier = None if file is None else file.earlier
        done = set() if run.earlier is None else set(run.earlier.images.names)
        for name in progress.track("Detecting", [name for name in files if name not in done]):
            try:
                found = _on_image(lambda image: pack(function(image), box_format), files[name], image_as)
            except (Exception, SystemExit) as error:
                if isinstance(error, AmbiguousError) and not any(image.rows for image in run.images.values()):
                    raise InputError(f"What the detector returned for {quote(name)}: {error.message}") from None
                run.failures[name] = (
                    error.message if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
                )
                continue
            run.images[name] = found
            if file is not None:
                file.add(table_of(PREDICTIONS, [Ref(name)], [found]))
        run.losses = [] if file is None else file.losses
    if run.failures and not run.images and not done:
        hint = f" It was given a path; {option('image_as')} gives it pixels." * (image_as == "path")
        raise InputError(f"{run.warnings[0].rstrip('.')}. It failed on every image.{hint}")
    return run


def _is_a_path(value: object) -> TypeGuard[PathLike]:
    return isinstance(value, str | os.PathLike)


def _listed(images: Any) -> dict[str, Path]:
    """By their paths as given."""
    paths = list(images) if isinstance(images, Iterable) else [images]
    for path in paths or [paths]:
        if not _is_a_path(path) or not Path(path).is_file():
            given = quote(os.fspath(path)) if _is_a_path(path) else kind_of(path)
            raise InputError(f"Got {given} for the images, which is no file. Give a folder, or a list of image files.")
    return {Path(path).as_posix(): Path(path) for path in paths}


def _in_folder(images: Path) -> dict[str, Path]:
    """By their names within the folder."""
    if images.is_file():
        return {images.name: images}
    if not images.is_dir():
        raise InputError(f"{images} is not a folder. Give the folder that holds the images.")
    files = {path.relative_to(images).as_posix(): path for path in files_in(images, IMAGE_SUFFIXES)}
    if not files:
        raise InputError(f"{images} holds no image. Give a folder with files such as .jpg or .png, at any depth.")
    return files


@contextmanager
def _opened(out: PathLike | BinaryIO | None, *, resume: bool, force: bool) -> Iterator[GrowingFile | None]:
    if out is None:
        if resume:
            raise InputError("resume needs the file of the earlier run. Give it as out.")
        yield None
        return
    with GrowingFile(out, resume=resume, force=force) as file:
        yield file


def _on_image(function: Callable[[Any], Packed], path: Path, image_as: str) -> Packed:
    try:
        photo = upright(path, decode=image_as != "path")
    except OSError:
        if image_as != "path":
            raise InputError("the file is no image that can be opened.") from None
        return function(path)  # the detector may know formats that Pillow does not
    given: Any = path if photo.picture is None else photo.picture
    if image_as in ("rgb", "bgr", "grey"):
        given = np.array(given.convert("L") if image_as == "grey" else given)
        given = np.ascontiguousarray(given[..., ::-1]) if image_as == "bgr" else given
    found = function(given)
    return found._replace(size=found.size or photo.size)
