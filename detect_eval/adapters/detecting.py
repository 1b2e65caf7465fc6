"""Runs a detector over image files."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import perf_counter_ns
from typing import Any, BinaryIO, TypeGuard

import numpy as np

from detect_eval import progress
from detect_eval.adapters.detectors import DETECTOR, SETTINGS, Run, Runs
from detect_eval.adapters.packed import PREDICTIONS, Packed, table_of
from detect_eval.adapters.values import AmbiguousError, kind_of
from detect_eval.data.paths import IMAGE_SUFFIXES
from detect_eval.data.refs import Ref, objects_of
from detect_eval.data.table import Table
from detect_eval.errors import InputError, OutputError, option, quote
from detect_eval.formats.class_files import PathLike
from detect_eval.formats.growing_file import OTHER_SUFFIXES, GrowingFile
from detect_eval.formats.overwriting import refuse_to_overwrite
from detect_eval.formats.parsing.folders import files_in
from detect_eval.formats.photos import Photo, upright
from detect_eval.formats.writers.output import as_json, present

ImageFiles = PathLike | Iterable[PathLike]
Target = PathLike | BinaryIO | None

_FILE_SUFFIXES = (".jsonl", ".ndjson", ".json", *OTHER_SUFFIXES)


@dataclass
class Detected:
    run: Run
    out: Target
    file: GrowingFile | None = None
    images: dict[str, Packed] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)  # the cause, by the image's name
    kept: frozenset[str] = frozenset()  # the images that the file held, where the run was resumed

    @property
    def earlier(self) -> Table | None:
        return None if self.file is None else self.file.earlier

    @property
    def losses(self) -> list[str]:
        return [] if self.file is None else self.file.losses

    @property
    def warnings(self) -> list[str]:
        how = f" with {self.run.name}" * (SETTINGS in self.run.made_by)
        failures = (f"The detector failed on {quote(name)}{how}: {cause}" for name, cause in self.failures.items())
        return [*failures, *self.losses]

    def table_of(self, images: Mapping[str, Packed]) -> Table:
        table = table_of(PREDICTIONS, list(map(Ref, images)), list(images.values()))
        made_by = {key: objects_of([value] * len(images)) for key, value in self.run.made_by.items()}
        return replace(table, images=replace(table.images, attributes={**made_by, **table.images.attributes}))


def run_detector(
    detector: Runs, images: ImageFiles, out: Target, *, warm_up: bool, resume: bool, force: bool
) -> list[Detected]:
    """The runs take each image in turn, so that a busy spell of the machine slows them all alike."""
    files = _in_folder(Path(images)) if _is_a_path(images) else _listed(images)
    if resume and out is None:
        raise InputError("resume needs the file of the earlier run. Give it as out.")
    runs = [Detected(run, _target(out, run.name, detector.are_several)) for run in detector.runs]
    with ExitStack() as stack:
        for run in runs:
            if force and _is_a_path(run.out) and Path(run.out).is_file():
                refuse_to_overwrite(Path(run.out), [detector.file, *map(str, files.values())])
            if run.out is not None:
                run.file = stack.enter_context(GrowingFile(run.out, resume=resume, force=force))
                run.kept = _kept(run, is_a_function=not detector.is_built_in)
        left = [name for name in files if any(name not in run.kept for run in runs)]
        for place, name in enumerate(progress.track("Detecting", left)):
            first = place % len(runs)  # the first has the coldest cache
            turns = [run for run in (*runs[first:], *runs[:first]) if name not in run.kept]
            _on_image(detector, turns, name, files[name], warm_up or detector.is_built_in)
    for run in runs:
        if run.failures and not run.images and not run.kept:
            hint = f" It was given a path; {option('image_as')} gives it pixels." * (detector.image_as == "path")
            raise InputError(f"{run.warnings[0].rstrip('.')}. It failed on every image.{hint}")
    return runs


def _target(out: Target, run: str, are_several: bool) -> Target:
    """A run that has a name gets a file of that name in a folder, or with several, beside the file that was given."""
    if out is None:
        return None
    if not _is_a_path(out):
        if are_several:
            raise OutputError("Several runs cannot share standard output. Give a folder, such as runs.")
        return out
    path = Path(out)
    if run and os.fspath(out) and (path.is_dir() or os.fspath(out).endswith(("/", os.sep))):
        return path / f"{run}.jsonl"
    if not are_several or not os.fspath(out):
        return out
    if path.suffix.lower() in _FILE_SUFFIXES:
        return path.with_name(f"{path.stem}-{run}{path.suffix}")
    if path.exists():
        raise OutputError(f"{path} is not a folder. For several runs, give a folder or a name that ends in .jsonl.")
    return path / f"{run}.jsonl"


def _kept(run: Detected, *, is_a_function: bool) -> frozenset[str]:
    if run.earlier is None:
        return frozenset()
    images, ours = run.earlier.images, json.loads(as_json(run.run.made_by))
    columns = {key: images.attributes[key] for key in (DETECTOR, SETTINGS) if key in images.attributes}
    for image in range(len(images)):
        theirs = present(columns, image)
        # A line may not say which function made it.
        if {DETECTOR: ours[DETECTOR] if is_a_function else None, **theirs} != ours:
            raise OutputError(
                f"{run.out} was made by {_maker(theirs)}, and this run is {_maker(ours)}. To resume it, give the same "
                f"detector and settings. Or write to another place, or give {option('force', True)} to start anew."
            )
    return frozenset(images.names)


def _maker(made_by: Mapping[str, Any]) -> str:
    return f"{made_by.get(DETECTOR, 'a function')} with {made_by.get(SETTINGS, 'no settings')}"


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


def _on_image(detector: Runs, runs: list[Detected], name: str, path: Path, warm_up: bool) -> None:
    try:
        photo = _photo(path, detector.image_as)
    except Exception as error:
        for run in runs:
            run.failures[name] = _cause(error)
        return
    for run in runs:
        if warm_up and not run.images:
            with suppress(Exception, SystemExit):  # the call that counts will tell
                _timed(run.run, _given(photo, path, detector.image_as))
        try:
            returned, seconds = _timed(run.run, _given(photo, path, detector.image_as))
            found = detector.read(returned)
        except (Exception, SystemExit) as error:
            if isinstance(error, AmbiguousError) and not any(image.rows for image in run.images.values()):
                raise InputError(f"What the detector returned for {quote(name)}: {error.message}") from None
            run.failures[name] = _cause(error)
            continue
        run.images[name] = found._replace(size=found.size or photo.size, seconds=seconds)
        if run.file is not None:
            run.file.add(run.table_of({name: run.images[name]}))


def _cause(error: BaseException) -> str:
    return error.message if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _photo(path: Path, image_as: str) -> Photo:
    try:
        return upright(path, decode=image_as != "path")
    except OSError:
        if image_as != "path":
            raise InputError("the file is no image that can be opened.") from None
        return Photo(None, None, None)  # the detector may know formats that Pillow does not


def _given(photo: Photo, path: Path, image_as: str) -> Any:
    """A copy for each call, which may draw on it."""
    if photo.picture is None:
        return path
    if image_as == "pillow":
        return photo.picture.copy()
    pixels = np.array(photo.picture.convert("L") if image_as == "grey" else photo.picture)
    return np.ascontiguousarray(pixels[..., ::-1]) if image_as == "bgr" else pixels


def _timed(run: Run, image: Any) -> tuple[Any, float]:
    start = perf_counter_ns()
    returned = run.call(image)
    # A generator has yet to do its work, and a GPU may still be at it.
    if isinstance(returned, Iterator):
        returned = iter(list(returned))
    if (cuda := sys.modules.get("torch.cuda")) and cuda.is_initialized():
        cuda.synchronize()
    return returned, (perf_counter_ns() - start) / 1e9
