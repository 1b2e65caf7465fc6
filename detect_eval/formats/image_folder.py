"""The folder of ``images``, as a source of sizes."""

from pathlib import Path

from detect_eval.arrays import Floats
from detect_eval.data.table import Images
from detect_eval.errors import InputError, option
from detect_eval.formats.class_files import PathLike


def checked_folder(images: PathLike | None) -> Path | None:
    if images is not None and not Path(images).is_dir():
        raise InputError(f"{option('images')}: {images} is not a folder. Give the folder that holds the images.")
    return None if images is None else Path(images)


def measure(folder: Path, images: Images) -> Floats:
    from detect_eval.formats.photos import Photos

    return Photos(folder, images).sizes
