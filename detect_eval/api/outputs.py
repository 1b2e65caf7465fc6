"""A result on the screen and on the disk. The commands use these; they are not public."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from detect_eval import progress
from detect_eval.api.result import Result
from detect_eval.kernels.runtime import jit_mode, runs_compiled
from detect_eval.render.files import write_picture

if TYPE_CHECKING:
    from detect_eval.render.terminal import Summary


@dataclass(frozen=True)
class Pictures:
    plots: list[Path]
    overlays: list[Path]
    removed: int  # overlays of an earlier run
    warnings: list[str]


def json_text(result: Result) -> str:
    return json.dumps(result.to_dict(), indent=1, allow_nan=False) + "\n"


def summarise(result: Result) -> "Summary":
    from detect_eval.render.terminal import TAUS, WORST_IMAGES, Summary

    report, ranking, paired = result.to_dict(), result._ranking, result._paired
    worst = zip(ranking.image[:WORST_IMAGES], ranking.tp, ranking.fp, ranking.fn, strict=False)
    over_tau = {tau: result.at(tau) for tau in TAUS}
    with jit_mode(result._jit):
        return Summary(
            report,
            (paired.truth.source, paired.predictions.source),
            result._plan.classes.why_ignored,
            over_tau,
            [(paired.truth.images.refs[image].text, int(tp), int(fp), int(fn)) for image, tp, fp, fn in worst],
            runs_compiled(),
        )


def write_pictures(result: Result, folder: Path, overlays: int) -> Pictures:
    """The plots, and if the result has images, the overlays of the worst of them."""
    sweep, roc, settings = result.sweep, result.roc, result._plan.settings
    progress.report("Drawing plots")
    from detect_eval.render.plots import as_picture, plot_roc, plot_sweep

    plots = [folder / "sweep.png", folder / "roc.png"]
    write_picture(plots[0], as_picture(plot_sweep(sweep, settings)))
    write_picture(plots[1], as_picture(plot_roc(roc, sweep, settings)))
    drawn, removed = result._gallery.write(
        folder / "overlays", result._ranking.image[: overlays if result._photos else 0]
    )
    return Pictures(plots, drawn, removed, result._gallery.warnings())
