"""What the commands print."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from detect_eval.cli.pictures import Pictures
from detect_eval.errors import as_flags, counted, quote
from detect_eval.text import Report, inert_lines, printable

if TYPE_CHECKING:
    from rich.text import Text

    from detect_eval.data.table import Table
    from detect_eval.evaluation.evaluation import Evaluation
    from detect_eval.formats.saving import Saved
    from detect_eval.gating.gate import Gated


def show(*lines: str, stderr: bool = False) -> None:
    _write("".join(f"{printable(as_flags(line))}\n" for line in lines), stderr)


def _write(text: str, stderr: bool) -> None:
    # Left to choose the stream, Click would write UTF-8 in an ASCII locale.
    click.echo(inert_lines(text), sys.stderr if stderr else sys.stdout, nl=False, color=True)


def show_lines(lines: Iterable["Text | str"], *, stderr: bool = False) -> None:
    """A plain string is written as it is, which takes Rich a hundred times as long."""
    from rich.console import Console
    from rich.text import Text

    console = Console(stderr=stderr, soft_wrap=True, color_system=None if os.environ.get("NO_COLOR") else "auto")

    def styled(texts: Iterable[Any]) -> str:
        # Captured, because Rich would answer a closed pipe with status 1.
        with console.capture() as capture:
            console.print(Text("\n").join(texts))
        return capture.get()

    blocks = groupby(lines, key=lambda line: isinstance(line, str))
    _write(
        "".join("".join(f"{line}\n" for line in own) if is_plain else styled(own) for is_plain, own in blocks), stderr
    )


def show_heading(title: str, *, stderr: bool = False) -> None:
    from rich.text import Text

    show_lines([Text(f"== {printable(title)} ==", "bold")], stderr=stderr)


def summary_of(run: "Evaluation", report: Report, sources: Sequence[str]) -> list["Text"]:
    from detect_eval.render.terminal import summary_lines

    return summary_lines(run, report, sources)


def show_classification(report: Report, source: str) -> None:
    from detect_eval.render.classifier_terminal import classifier_lines

    show_lines(classifier_lines(report, source))


def show_conversion(table: "Table", saved: "Saved", target: str) -> None:
    show_warnings([*table.warnings, *saved.warnings])
    how = ", ".join((table.format, *table.layout.notes))
    lines = (
        f"Read {counted(len(table), 'shape')} in {counted(len(table.images), 'image')} from {table.source} ({how}).",
        f"Wrote {counted(saved.shapes, 'shape')} to {'standard output' if target == '-' else target} ({saved.format}).",
    )
    show(*lines, stderr=target == "-")


def show_gates(results: Mapping[str, "Gated"], listed: Mapping[str, Sequence["Text | str"]], *, stderr: bool) -> None:
    from detect_eval.gating.judgement import reworded
    from detect_eval.render.gating.terminal import gate_lines, overview_line

    judgements = {name: reworded(gated.judgement, as_flags) for name, gated in results.items()}
    for name, result in judgements.items():
        if name:
            show_heading(name, stderr=stderr)
        if results[name].run is None:
            show_warnings(result.warnings)
            show_error(f"{f'gate {quote(name)}: ' if name else ''}{result.not_judged[0]}")
        else:
            show_lines(gate_lines(result, listed[name]), stderr=stderr)
        if name:
            show("", stderr=stderr)
    if "" not in results:
        show_lines([overview_line(judgements)], stderr=stderr)


def show_error(message: str) -> None:
    show(f"Error: {message}", stderr=True)


def show_changes(written: Mapping[Path, Pictures], *, stderr: bool) -> None:
    for folder, pictures in written.items():
        if pictures.plots or pictures.overlays or pictures.removed:
            show_pictures(pictures, folder, if_none="", stderr=stderr)


def show_warnings(warnings: Sequence[str]) -> None:
    if warnings:
        from detect_eval.render.tables import warning_lines

        show_lines(warning_lines(map(as_flags, warnings)), stderr=True)


def show_pictures(
    pictures: Pictures,
    folder: Path,
    *,
    hint: str = "",
    if_none: str = "These figures have no plots.",
    stderr: bool = False,
) -> None:
    show_warnings(pictures.warnings)
    names = [path.name for path in pictures.plots]
    if pictures.overlays:
        names.append(f"{counted(len(pictures.overlays), 'overlay')} (worst first)")
    written = " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
    sentences = [
        f"Wrote {written} to {folder}." if written else if_none,
        f"Removed {counted(pictures.removed, 'file')} of an earlier run." if pictures.removed else "",
        hint,
    ]
    show(" ".join(filter(None, sentences)), stderr=stderr)
