"""The folder of ``images``: which of its files each image is, and what their headers say."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from detect_eval import progress
from detect_eval.data.path_pairing import pair_paths
from detect_eval.data.paths import IMAGE_SUFFIXES
from detect_eval.data.table import Images
from detect_eval.errors import InputError, option
from detect_eval.formats.class_files import PathLike
from detect_eval.formats.parsing.folders import Listing, are_files_in, prefix_of

if TYPE_CHECKING:
    from detect_eval.formats.parsing.photo_headers import Header


def checked_folder(images: PathLike | None) -> Path | None:
    if images is not None and not Path(images).is_dir():
        raise InputError(f"{option('images')}: {images} is not a folder. Give the folder that holds the images.")
    return None if images is None else Path(images)


class ImageFolder:
    """A run needs the sizes for its plan and again for its warnings, so it keeps what it has found."""

    def __init__(self, path: Path, labels: PathLike | None = None) -> None:
        """Where the ``labels`` lie tells which frames are those of a sequence without a name."""
        self.path, self._labels = path, None if labels is None else Path(labels)
        self._found: dict[tuple[str, ...], tuple[list[str], list[int]]] = {}
        self._headers: dict[str, Header | None] = {}

    @cached_property
    def all_files(self) -> list[str]:
        return Listing(self.path).named(IMAGE_SUFFIXES)

    def find(self, images: Images) -> tuple[list[str], list[int]]:
        """Some of its files, and each image's place among them, or UNKNOWN, AMBIGUOUS or MAY_BE_OFF."""
        from detect_eval.formats.frame_files import files_of_frames

        if (key := tuple(names := images.names)) not in self._found:
            # The folder around several folders of images may hold anything, so it is searched only if need be.
            files = list(dict.fromkeys(names))
            are_there = bool(files) and are_files_in(self.path, files, IMAGE_SUFFIXES)
            files = files if are_there else self.all_files
            by_name = are_there or images.frames is None
            self._found[key] = (
                files,
                pair_paths(names, files) if by_name else files_of_frames(self.path, files, images, self._labels),
            )
        return self._found[key]

    def headers(self, files: Sequence[str]) -> "list[Header | None]":
        from detect_eval.formats.parsing.photo_headers import header_of

        prefix, known = prefix_of(self.path), self._headers
        for file in progress.track("Measuring images", [file for file in files if file not in known]):
            known[file] = header_of(prefix + file)
        return list(map(known.__getitem__, files))
