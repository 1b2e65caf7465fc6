"""What an output may take the place of: nothing, an empty file, or an earlier output of its own kind."""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

from detect_eval.data.paths import IMAGE_SUFFIXES, split_suffix
from detect_eval.disk import holds_data, is_a_stream, write_atomically, writing
from detect_eval.errors import OutputError, option
from detect_eval.formats.data_yaml import is_data_yaml
from detect_eval.formats.own_outputs import Kind, head_of, kind_of
from detect_eval.formats.registry import SUFFIXES
from detect_eval.frozen import frozen


@frozen
class OutputFile:
    path: Path
    kind: Kind
    force: bool

    def check(self, inputs: Iterable[str | None] = ()) -> None:
        """Not even ``force`` replaces an input, or puts a report in the place of an image."""
        refuse_to_overwrite(self.path, inputs)
        with writing(self.path):
            if self._is_the_job_summary or not holds_data(self.path):
                return
        is_a_photo = split_suffix(self.path.name)[1] in IMAGE_SUFFIXES and kind_of(self.path) is None
        if is_a_photo and self.kind is not Kind.PICTURE:
            raise OutputError(f"{self.path} is an image, and would be lost. Write to another file.")
        if self.force:
            return
        if (found := kind_of(self.path)) is not self.kind:
            what = "is not from detect-eval" if found is None else f"is {found.title}, not {self.kind.title}"
            raise OutputError(
                f"{self.path} {what}, and would be lost. Write to another place, or give {option('force', True)}."
            )

    def write(self, data: bytes) -> None:
        self.check()  # another output of this run may have taken the place since
        if not self._is_the_job_summary:
            write_atomically(self.path, data)
            return
        with writing(self.path), self.path.open("ab") as summary:
            # A blank line ends whatever block the step wrote last.
            summary.write(b"\n\n" * bool(head_of(self.path)) + data)

    @property
    def _is_the_job_summary(self) -> bool:
        """GitHub Actions has all the commands of a step append to it."""
        summary = os.environ.get("GITHUB_STEP_SUMMARY")
        if self.kind is not Kind.MARKDOWN or not summary:
            return False
        with suppress(OSError):
            return self.path.samefile(summary)
        return False


def refuse_to_overwrite(path: Path, inputs: Iterable[str | None]) -> None:
    def is_it(given: Path) -> bool:
        # A baseline need not be there yet.
        return path.samefile(given) if path.exists() and given.exists() else path.resolve() == given.resolve()

    def is_among(given: Path) -> bool:
        return given.is_dir() and path.resolve().is_relative_to(given.resolve()) and _may_hold_labels(path)

    if is_a_stream(path):
        return
    inputs = list(inputs)
    # Following a data.yaml takes as long as listing its images, and only a file of the user's is at stake.
    if any(map(is_data_yaml, inputs)) and os.path.isfile(path) and kind_of(path) is None:  # noqa: PTH113
        from detect_eval.formats.split_files import led_to

        inputs = [*inputs, *led_to(inputs)]
    if any(is_it(Path(given)) or is_among(Path(given)) for given in inputs if given):
        raise OutputError(f"{path} is one of the inputs, and would be lost. Write to another file.")


def _may_hold_labels(path: Path) -> bool:
    """An earlier report may lie in the folder of an input."""
    is_read = path.is_file() and split_suffix(path.name)[1] in chain.from_iterable(SUFFIXES.values())
    return is_read and kind_of(path) is None


def remove_own(paths: Iterable[Path], saying: str = "") -> int:
    """Remove and count the pages and pictures that we wrote, and that say this near their start. Any other stays."""
    ours = [path for path in paths if kind_of(path) in (Kind.HTML, Kind.PICTURE) and saying.encode() in head_of(path)]
    for path in ours:
        with writing(path):
            path.unlink()
    return len(ours)
