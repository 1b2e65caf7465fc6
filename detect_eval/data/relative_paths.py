"""Takes the folders of this machine out of the sentences in a report, which gets shared."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from detect_eval.data.paths import shortest_endings

# As ``quote`` shows an image that its labels name by an absolute path, of any machine. /m/01g317 is a class.
_QUOTED_FOLDERS = re.compile(
    r"""(?<!\w)(['"])(?!/[mg]/\w+\1)(?:[A-Za-z]:|file:)?(?=[/\\])(?:(?!\1).)*[/\\](?=(?:(?!\1)[^/\\])+\1)"""
)


class RelativePaths:
    """A path within the working folder starts from there. Any other keeps only what sets it apart from the inputs."""

    def __init__(self, inputs: Sequence[str]) -> None:
        self._inputs = inputs

    def __call__(self, text: str) -> str:
        if "/" not in text and "\\" not in text:
            return text
        return self._pattern.sub(self._shortened, _QUOTED_FOLDERS.sub(r"\1", text))

    def _shortened(self, found: re.Match[str]) -> str:
        known, separator = Path(found[1]), found[2]
        path = Path(os.path.normpath(self._here / known))
        # From the root, a relative path would tell as much as an absolute one.
        if self._here.parents and path.is_relative_to(self._here):
            name = path.relative_to(self._here).as_posix()
            return "" if separator and name == "." else name + separator
        if known in self._names:
            return self._names[known] + separator
        return "" if separator else path.name

    @cached_property
    def _here(self) -> Path:
        with suppress(FileNotFoundError):  # it may have been removed
            return Path.cwd()
        return Path(os.sep)

    @cached_property
    def _names(self) -> dict[Path, str]:
        """Of the inputs, in each way that a sentence may spell them."""
        given = [self._here / path for path in self._inputs]
        endings = shortest_endings([Path(os.path.normpath(path)).parts[1:] for path in given])
        return {
            Path(form): "/".join(ending)
            for typed, path, ending in zip(self._inputs, given, endings, strict=True)
            for form in (
                str(path),
                os.path.normpath(path),
                os.path.realpath(path),
                *[typed] * typed.startswith(os.pardir),
            )
        }

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """The inputs and the folders above them, where a data.yaml or the photos may lie. The longest first."""
        known = {str(path) for own in (*self._names, self._here) for path in (own, *own.parents) if path.parents}
        paths = "|".join(map(re.escape, sorted(known, key=len, reverse=True))) or "(?!)"
        return re.compile(rf"(?<![\w./\\])({paths})(?![\w-]|\.[\w.])([/\\]?)")
