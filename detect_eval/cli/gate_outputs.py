"""The gates' reports and pictures on the disk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from detect_eval.analysis.changes import Changes
from detect_eval.cli.gate_runs import overall_status
from detect_eval.cli.pictures import REPORT, Pictures, write_overlays, write_report
from detect_eval.disk import is_a_stream
from detect_eval.errors import InputError
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.formats.file_names import own_file_name
from detect_eval.formats.overwriting import OutputFile, remove_own
from detect_eval.formats.own_outputs import Kind
from detect_eval.gating.checks import PASSED
from detect_eval.gating.gate import Gated
from detect_eval.gating.track_changes import TrackChange
from detect_eval.kernels.runtime import Runtime
from detect_eval.kernels.threads import alongside
from detect_eval.metrics.section import FORMAT_VERSION
from detect_eval.render.gating.terminal import Lines


@dataclass(frozen=True)
class ReportFiles:
    junit: Path | None
    markdown: Path | None
    force: bool

    def check(self, json_path: str | None, inputs: Sequence[str]) -> None:
        """Before the gates run."""
        files = [Path(path) for path in (json_path, self.junit, self.markdown) if path and not is_a_stream(Path(path))]
        if len({path.resolve() for path in files}) < len(files):
            raise InputError("--json, --junit and --markdown each need a file of their own.")
        for path, kind in ((self.junit, Kind.JUNIT), (self.markdown, Kind.MARKDOWN)):
            if path:
                OutputFile(path, kind, self.force).check(inputs)

    def write(self, results: Mapping[str, Gated], listed: Mapping[str, Lines]) -> None:
        shared = {name: result.shareable for name, result in results.items()}
        if self.junit:
            from detect_eval.render.gating.junit import junit_text

            OutputFile(self.junit, Kind.JUNIT, self.force).write(junit_text(shared, listed).encode())
        if self.markdown:
            from detect_eval.render.gating.markdown import markdown_text

            OutputFile(self.markdown, Kind.MARKDOWN, self.force).write(markdown_text(shared).encode())


def gates_report(results: Mapping[str, Gated]) -> dict[str, Any]:
    if list(results) == [""]:
        return results[""].report()
    status, gates = overall_status(results), {name: result.report() for name, result in results.items()}
    return {"format_version": FORMAT_VERSION, "status": status, "passed": status == PASSED, "gates": gates}


def write_changes(results: Mapping[str, Gated], out: Path, most: int, *, force: bool) -> dict[Path, Pictures]:
    """Before and after, for the images that each gate lists, in a folder for each, and the report unless all passed."""
    from detect_eval.render.gallery import remove_other_overlays

    # Bad input to a gate without a name is like that to any other command, which writes nothing.
    failed = [own for name, own in results.items() if own.judgement.status != PASSED and (name or own.run)]
    if failed:
        OutputFile(out / REPORT, Kind.HTML, force).check()
    written = {out: Pictures((), 0 if failed else remove_own([out / REPORT], saying="<title>Gate"))}

    def report() -> None:
        if failed:
            from detect_eval.render.report.building import gates_html

            written[out] = write_report(gates_html(results), out, force=force)

    runtimes = [judged.compared.runtime for judged in failed if judged.compared]
    with next(iter(runtimes), Runtime()).in_use(), alongside(report, is_worth_it=bool(runtimes)):
        for name, judged in results.items():
            if judged.compared is not None and judged.changes is not None and judged.compared.can_be_drawn:
                folder = out / "changes" / own_file_name(name)
                images = judged.changes.worst_images(with_looser=bool(judged.judgement.looser))[:most]
                written[folder] = _overlays(judged.compared.shown, judged.changes, images, folder, force=force)
            elif isinstance(judged.run, Evaluation) and judged.judgement.worse_tracks and judged.run.can_be_drawn:
                folder = out / "changes" / own_file_name(name)
                written[folder] = _frames(judged.run, judged.judgement.worse_tracks, most, folder, force=force)
    for folder in sorted({out / "changes", *(out / "changes").glob("*/")} - set(written)):
        written[folder] = Pictures((), remove_other_overlays(folder, ()))
    return written


def _frames(run: Evaluation, changes: Sequence[TrackChange], most: int, folder: Path, *, force: bool) -> Pictures:
    """One for a frame, however many tracks go wrong in it."""
    from detect_eval.render.gating.before_after import around, images_of

    firsts: dict[int, TrackChange] = {}
    for image, change in zip(images_of(run, changes), changes, strict=True):
        firsts.setdefault(image, change)
    return write_overlays(run, folder, list(firsts)[:most], lambda image: around(run, firsts[image]), force=force)


def _overlays(run: Evaluation, changes: Changes, images: Sequence[int], folder: Path, *, force: bool) -> Pictures:
    from detect_eval.render.gallery import gallery_of
    from detect_eval.render.gating.before_after import before_and_after

    return write_overlays(run, folder, images, partial(before_and_after, gallery_of(run), changes), force=force)
