"""What ``--out`` writes: plots, overlays and the report."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from detect_eval import progress
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.formats.overwriting import OutputFile, remove_own
from detect_eval.formats.own_outputs import Kind
from detect_eval.kernels.runtime import thread_count
from detect_eval.metrics.counts import worst_images
from detect_eval.metrics.pr import PrecisionRecall
from detect_eval.metrics.roc_curve import ScoreRoc
from detect_eval.render.png import write_pictures

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from PIL.Image import Image

    from detect_eval.analysis.comparison import Compared
    from detect_eval.evaluation.classifier import ClassifierEvaluation

REPORT = "report.html"

_OF_A_DETECTOR = ("sweep", "roc", "pr", "froc", "afroc", "miss_rate", "presence", "reliability", "hota")
_PLOTS = (*_OF_A_DETECTOR, "confusion", "compare", "speed")
_Overlays = Callable[[Path], "Pictures"]  # draws them into a folder


@dataclass(frozen=True)
class Pictures:
    plots: Sequence[Path]  # and the report
    removed: int  # files of an earlier run
    overlays: Sequence[Path] = ()
    warnings: Sequence[str] = ()


def write_result(
    run: Evaluation, folder: Path, overlays: int, *, with_report: bool = True, force: bool = False
) -> Pictures:
    """The plots of the result's sections, and if it has images, the overlays of the worst of them."""
    from detect_eval.cli.second_process import in_second_process
    from detect_eval.render.detector_curves import DetectorCurves

    def draw(place: Path) -> Pictures:
        from detect_eval.render.gallery import gallery_of

        shown = run.shown
        worst = worst_images(shown).image[:overlays].tolist() if run.options.folder else []
        return write_overlays(shown, place, worst, gallery_of(shown).overlay, force=force)

    with run.runtime.in_use():
        # Importing Matplotlib and drawing take about as long as the report does.
        is_worth_it = with_report and thread_count() > 1 and "matplotlib" not in sys.modules
        with in_second_process(DetectorCurves.of(run).pictures, is_worth_it=is_worth_it) as pictures:
            from detect_eval.render.report.building import results_html

            html = results_html({"": run}) if with_report else None
            progress.report("Drawing plots")
            plots = pictures()
        return _write_run(folder, plots, html, draw if run.can_be_drawn else None, force=force)


def write_report(html: str, folder: Path, *, force: bool) -> Pictures:
    OutputFile(folder / REPORT, Kind.HTML, force).write(html.encode())
    return Pictures([folder / REPORT], 0)


def write_overlays(
    run: Evaluation, folder: Path, images: Sequence[int], draw: Callable[[int], "Image"], *, force: bool
) -> Pictures:
    from detect_eval.render.gallery import gallery_of, remove_other_overlays

    gallery = gallery_of(run)
    drawn = gallery.write(folder, images, draw, force=force)
    return Pictures((), remove_other_overlays(folder, drawn), drawn, gallery.warnings())


def write_classifier_pictures(run: "ClassifierEvaluation", folder: Path, *, force: bool) -> Pictures:
    progress.report("Drawing plots")
    from detect_eval.metrics.classification import MeanPrecisionRecall, MeanRoc
    from detect_eval.render.classifier_plots import plot_confusion, plots_of_many, plots_of_one

    plots = {} if "confusion" in run.left_out else {"confusion": plot_confusion(run.section("confusion"))}
    roc, pr = run.sections.get("roc"), run.sections.get("pr")
    if isinstance(roc, ScoreRoc) and isinstance(pr, PrecisionRecall):
        plots |= plots_of_one(run.counts, run.section("best"), run.section("sweep"), roc, pr, run.settings)
    elif isinstance(roc, MeanRoc) and isinstance(pr, MeanPrecisionRecall):
        plots |= plots_of_many(roc, pr)
    return _write_run(folder, _as_pictures(plots), None, force=force)


def write_comparison(compared: "Compared", folder: Path, *, force: bool) -> Pictures:
    progress.report("Drawing plots")
    from detect_eval.render.comparison_plot import plot_runs, plot_trade_off
    from detect_eval.render.report.building import comparison_html

    report = compared.overview()
    timed = {"speed": plot_trade_off(report)} if report["trade_off"] else {}
    plots = _as_pictures({"compare": plot_runs(report), **timed})
    return _write_run(folder, plots, comparison_html(compared), force=force)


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
    write_pictures(list(zip(files, plots.values(), strict=True)))
    if html is not None:
        write_report(html, folder, force=force)
    stale = {folder / REPORT, *(folder / f"{name}.png" for name in _PLOTS)} - {*report, *paths}
    return replace(drawn, plots=[*report, *paths], removed=drawn.removed + remove_own(stale))


def _as_pictures(plots: Mapping[str, "Figure"]) -> dict[str, "Image"]:
    from detect_eval.render.axes import as_picture

    return {name: as_picture(plot) for name, plot in plots.items()}
