"""``detect``: runs a detector over a folder of images."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, BinaryIO, TypeGuard

import numpy as np

from detect_eval import progress
from detect_eval.adapters.packed import Packed, table_of
from detect_eval.adapters.values import AmbiguousError, kind_of
from detect_eval.api.added_images import PREDICTIONS, packed
from detect_eval.api.detections import Detections
from detect_eval.data.merging import merge
from detect_eval.data.paths import IMAGE_SUFFIXES
from detect_eval.data.refs import Ref
from detect_eval.data.settings import BOX_FORMATS, IMAGE_FORMS
from detect_eval.data.table import Table
from detect_eval.errors import InputError, check_choice, counted, quote, warn
from detect_eval.formats.class_files import PathLike
from detect_eval.formats.growing_file import GrowingFile
from detect_eval.formats.parsing.folders import files_in
from detect_eval.formats.photos import upright

Detector = Callable[[Any], Any]
Photos = PathLike | Iterable[PathLike]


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


def detect(
    function: Detector,
    images: Photos,
    out: PathLike | None = None,
    *,
    image_as: str = "path",
    box_format: str | None = None,
    resume: bool = False,
    force: bool = False,
) -> Detections:
    """Call the function on each image of a folder or a list, and take what it returns as ``Evaluator.add`` would.

    It gets a ``Path``, or by ``image_as`` a "pillow" image or an "rgb", "bgr" or "grey" array. Each image is written
    to ``out`` at once, as native JSON Lines; ``resume`` goes on from there. An image on which the function raises is
    left out, and is named in the result's ``warnings``.

    >>> import tempfile
    >>> from PIL import Image
    >>> import detect_eval as de
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Image.new("RGB", (64, 48)).save(f"{folder}/a.png")
    ...     found = de.detect(lambda photo: [[0, 0, *photo.size]], folder, image_as="pillow", box_format="xywh")
    >>> found.images, found.xyxy.tolist()
    (['a.png'], [[0.0, 0.0, 64.0, 48.0]])
    """
    from detect_eval.render.progress_bar import progress_bar

    with progress_bar():
        run = run_detector(function, images, out, image_as=image_as, box_format=box_format, resume=resume, force=force)
    if run.failures:
        warn([f"{run.warnings[0].rstrip('.')}. Left out {counted(len(run.failures), 'image')} in all."])
    table = table_of(PREDICTIONS, list(map(Ref, run.images)), list(run.images.values()))
    if run.earlier is not None:
        table = replace(merge([run.earlier, table], PREDICTIONS), format=table.format)
    warn([*table.warnings, *run.losses])
    return Detections(replace(table, lists_runs=True).warning(*run.warnings))


def run_detector(
    function: Detector,
    images: Photos,
    out: PathLike | BinaryIO | None,
    *,
    image_as: str,
    box_format: str | None,
    resume: bool,
    force: bool,
) -> Detected:
    check_choice("--image-as", image_as, IMAGE_FORMS)
    if box_format is not None:
        check_choice("--box-format", box_format, BOX_FORMATS)
    if not callable(function):
        raise InputError(f"The detector is {quote(function)}, which cannot be called. Give a function of one image.")
    files, run = _in_folder(Path(images)) if _is_a_path(images) else _listed(images), Detected()
    with _opened(out, resume=resume, force=force) as file:
        run.earlier = None if file is None else file.earlier
        done = set() if run.earlier is None else set(run.earlier.images.names)
        for name in progress.track("Detecting", [name for name in files if name not in done]):
            try:
                found = _on_image(function, files[name], image_as, box_format)
            except (Exception, SystemExit) as error:
                if isinstance(error, AmbiguousError) and not any(image.rows for image in run.images.values()):
                    raise InputError(f"What the detector returned for {quote(name)}: {error}") from None
                run.failures[name] = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
                continue
            run.images[name] = found
            if file is not None:
                file.add(table_of(PREDICTIONS, [Ref(name)], [found]))
        run.losses = [] if file is None else file.losses
    if run.failures and not run.images and not done:
        hint = " It was given a path; --image-as gives it pixels." * (image_as == "path")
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


def _on_image(function: Detector, path: Path, image_as: str, box_format: str | None) -> Packed:
    try:
        photo = upright(path, decode=image_as != "path")
    except OSError:
        if image_as != "path":
            raise InputError("the file is no image that can be opened.") from None
        return packed(function(path), box_format)  # the detector may know formats that Pillow does not
    given: Any = path if photo.picture is None else photo.picture
    if image_as in ("rgb", "bgr", "grey"):
        given = np.array(given.convert("L") if image_as == "grey" else given)
        given = np.ascontiguousarray(given[..., ::-1]) if image_as == "bgr" else given
    found = packed(function(given), box_format)
    return found._replace(size=found.size or photo.size)
