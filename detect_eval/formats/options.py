"""What the user said about one side."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from detect_eval.data.settings import BOX_FORMATS, CROWDS
from detect_eval.errors import InputError, check_choice, option
from detect_eval.formats.parsing.decoding import check_encoding
from detect_eval.formats.registry import FORMATS
from detect_eval.frozen import frozen

_Side = TypeVar("_Side")


@frozen
class Reading:
    format: str | None = None
    box_format: str | None = None
    is_truth: bool | None = None  # None where a file is loaded on its own
    has_names: bool = False  # the user names the class ids, so no file of names is looked for
    keyword_prefix: str = ""  # "gt_" or "pred_", of the options that there is one of for each side
    encoding: str | None = None
    crowd: str | None = None
    split: str | None = None  # of a data.yaml
    here: Path = Path()  # the user's working folder, which is not that of a cluster's worker
    name_file: Path | None = None  # the data.yaml that led to the labels, if it names their classes
    as_written: bool = False
    may_lack_images: bool = False  # it is settled what becomes of images with no record
    related: tuple[str, ...] = ()  # the other sides, and files of class names: a data.yaml there may give kpt_shape

    def __post_init__(self) -> None:
        if self.format is not None:
            check_choice(self.option("format"), self.format, FORMATS)
        if self.box_format is not None:
            check_choice(option("box_format"), self.box_format, BOX_FORMATS)
        if self.encoding is not None:
            check_encoding(self.encoding, option("encoding"))
        if self.crowd is not None:
            check_choice(option("crowd"), self.crowd, CROWDS)

    def of_side(self, side: str, format: str | None, *, has_names: bool) -> "Reading":
        return replace(self, format=format, is_truth=side == "gt", has_names=has_names, keyword_prefix=f"{side}_")

    def option(self, name: str, value: object = None) -> str:
        """This side's ``format`` or ``classes``, for a message."""
        return option(self.keyword_prefix + name, value)

    def needed_box_format(self, where: str, numbers: str, hint: str = "") -> str:
        if self.box_format is None:
            raise InputError(
                f"{where}: nothing says what the four numbers are ({numbers}). Give {option('box_format', 'xyxy')} for "
                "two corners, xywh for the top left corner and the size, or cxcywh for the centre and the "
                f"size.{hint}"
            )
        return self.box_format


def related_to_each_other(sides: Sequence[tuple[_Side, Reading]]) -> list[tuple[_Side, Reading]]:
    """A model's run folder has no data.yaml, so each side may need what is said of the others."""
    files = [name for _, reading in sides for name in reading.related]
    given: list[object] = [path for path, _ in sides]
    paths = (os.fspath(path) for path in given if isinstance(path, str | os.PathLike))
    related = tuple(dict.fromkeys((*(path for path in paths if path not in files), *files)))
    return [(path, replace(reading, related=related)) for path, reading in sides]
