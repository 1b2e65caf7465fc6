"""A result on the screen and on the disk. The commands use these; they are not public."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from detect_eval import progress
from detect_eval.api.result import Result
from detect_eval.data.paths import without_roots
from detect_eval.formats.overwriting import OutputFile, remove_own
from detect_eval.formats.own_outputs import Kind
from detect_eval.kernels.runtime import runs_compiled
from detect_eval.metrics.pr import PrecisionRecall
from detect_eval.metrics.presence import ScoredPresence
from detect_eval.metrics.roc import ScoreRoc
from detect_eval.metrics.sweep import SHOWN_TAUS
from detect_eval.render.png import write_picture

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from PIL.Image import Image
    from rich.text import Text

    from detect_eval.api.classification import Classification
    from detect_eval.api.comparing import Comparison
    from detect_eval.render.terminal import Summary

REPORT = "report.html"

_PLOTS = ("sweep", "roc", "pr", "froc", "afroc", "miss_rate", "presence", "confusion", "compare")
_Overlays = Callable[[Path], "Pictures"]  # draws them into a folder


@dataclass(frozen=True)
class Pictures:
    plots: Sequence[Path]  # and the report
    removed: int  # files of an earlier run
    overlays: Sequence[Path] = ()
    warnings: Sequence[str] = ()


def json_text(report: Mapping[str, Any]) -> str:
    return json.dumps(report, indent=1, allow_nan=False) + "\n"


def summarise(result: Result) -> "Summary":
    from detect_eval.render.terminal import WORST_IMAGES, Summary

    report, paired = result.to_dict(), result._paired
    worst = []
    if "counts" in result._sections:
        ranking, names = result._ranking, without_roots(paired.truth.images.names)
        rows = zip(ranking.image[:WORST_IMAGES], ranking.tp, ranking.fp, ranking.fn, strict=False)
        worst = [(names[image], int(tp), int(fp), int(fn)) for image, tp, fp, fn in rows]
    over_tau = {tau: result.at(tau) for tau in SHOWN_TAUS if "sweep" in result._sections}
    with result._runtime.in_use():
        compiled = runs_compiled()
    plan = result._plan
    return Summary(
        report, result._sources, plan.classes.why_ignored, plan.shapes.passes_over_masks, over_tau, worst, compiled
    )


def lines_of_comparison(comparison: "Comparison") -> list["Text"]:
    from detect_eval.render.comparison_terminal import comparison_lines

    return list(comparison_lines(comparison._overview(), comparison._ranked_by))


def write_result(
    result: Result, folder: Path, overlays: int, *, with_report: bool = True, force: bool = False
) -> Pictures:
    """The plots of the result's sections, and if it has images, the overlays of the worst of them."""

    def draw(place: Path) -> Pictures:
        worst = result._ranking.image[:overlays].tolist() if result._places.shows_photos else []
        return write_overlays(result, place, worst, result._gallery.overlay, force=force)

    html = result.to_html() if with_report else None
    return _write_run(
        folder, _as_pictures(_detector_plots(result)), html, draw if result._has_shapes else None, force=force
    )


def write_report(html: str, folder: Path, *, force: bool) -> Pictures:
    OutputFile(folder / REPORT, Kind.HTML, force).write(html.encode())
    return Pictures([folder / REPORT], 0)


def write_overlays(
    result: Result, folder: Path, images: Sequence[int], draw: Callable[[int], "Image"], *, force: bool
) -> Pictures:
    from detect_eval.render.gallery import remove_other_overlays

    drawn = result._gallery.write(folder, images, draw, force=force)
    return Pictures((), remove_other_overlays(folder, drawn), drawn, result._gallery.warnings())


def write_classifier_pictures(result: "Classification", folder: Path, *, force: bool) -> Pictures:
    progress.report("Drawing plots")
    from detect_eval.metrics.classification import MeanPrecisionRecall, MeanRoc
    from detect_eval.render.classifier_plots import plot_confusion, plots_of_many, plots_of_one

    plots = {} if "confusion" in result.left_out else {"confusion": plot_confusion(result.confusion)}
    roc, pr = getattr(result, "roc", None), getattr(result, "pr", None)
    if isinstance(roc, ScoreRoc) and isinstance(pr, PrecisionRecall):
        plots |= plots_of_one(result, result.best, result.sweep, roc, pr, result.settings)
    elif isinstance(roc, MeanRoc) and isinstance(pr, MeanPrecisionRecall):
        plots |= plots_of_many(roc, pr)
    return _write_run(folder, _as_pictures(plots), None, force=force)


def write_comparison(comparison: "Comparison", folder: Path, *, force: bool) -> Pictures:
    progress.report("Drawing plots")
    return _write_run(folder, {"compare": comparison.plot()}, comparison.to_html(), force=force)


def _detector_plots(result: Result) -> dict[str, "Figure"]:
    progress.report("Drawing plots")
    from detect_eval.render.plots import confidence_plots, plot_presence, plot_roc, plot_sweep

    sections, settings, plots = result._sections, result._plan.settings, {}
    if "sweep" in sections:
        plots["sweep"] = plot_sweep(result.sweep, settings)
    if "roc" in sections:
        plots["roc"] = plot_roc(result.roc, result.sweep if "sweep" in sections else None, settings)
    if "confidence" in sections:
        plots |= confidence_plots(result.confidence, settings)
    if "presence" in sections and isinstance(result.presence, ScoredPresence):
        plots["presence"] = plot_presence(result.presence.roc)
    return plots


def _write_run(
    folder: Path, plots: Mapping[str, "Image"], html: str | None, overlays: _Overlays | None = None, *, force: bool
) -> Pictures:
    """What an earlier run left is removed, so that it cannot pass for part of this one."""
    from detect_eval.render.gallery import remove_other_overlays

    paths, report = [folder / f"{name}.png" for name in plots], [] if html is None else [folder / REPORT]
    files = [OutputFile(path, Kind.PICTURE, force) for path in paths]
    for file in (*(OutputFile(path, Kind.HTML, force) for path in report), *files):
        file.check()
    drawn = overlays(folder / "overlays") if overlays else Pictures((), remove_other_overlays(folder / "overlays", ()))
    for file, plot in zip(files, plots.values(), strict=True):
        write_picture(file, plot)
    if html is not None:
        write_report(html, folder, force=force)
    stale = {folder / REPORT, *(folder / f"{name}.png" for name in _PLOTS)} - {*report, *paths}
    return replace(drawn, plots=[*report, *paths], removed=drawn.removed + remove_own(stale))


def _as_pictures(plots: Mapping[str, "Figure"]) -> dict[str, "Image"]:
    from detect_eval.render.axes import as_picture

    return {name: as_picture(plot) for name, plot in plots.items()}
