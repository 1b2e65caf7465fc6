"""What an output may take the place of: nothing, an empty file, or an earlier output of its own kind."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from detect_eval.errors import OutputError
from detect_eval.formats.disk import is_a_stream, is_blank, refuse_to_overwrite, write_atomically, writing
from detect_eval.formats.own_outputs import Kind, head_of, kind_of


@dataclass(frozen=True)
class OutputFile:
    path: Path
    kind: Kind
    force: bool

    def check(self, inputs: Iterable[str | None] = ()) -> None:
        """Not even ``force`` replaces an input."""
        refuse_to_overwrite(self.path, inputs)
        with writing(self.path):
            if self.force or self._is_the_job_summary or is_a_stream(self.path) or not self.path.is_file():
                return
            found = kind_of(self.path)
            if found is self.kind or is_blank(self.path):
                return
        what = "is not from detect-eval" if found is None else f"is {found.title}, not {self.kind.title}"
        raise OutputError(f"{self.path} {what}, and would be lost. Write to another place, or give --force.")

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


def remove_own(paths: Iterable[Path], saying: str = "") -> int:
    """Remove and count the pages and pictures that we wrote, and that say this near their start. Any other stays."""
    ours = [path for path in paths if kind_of(path) in (Kind.HTML, Kind.PICTURE) and saying.encode() in head_of(path)]
    for path in ours:
        with writing(path):
            path.unlink()
    return len(ours)
