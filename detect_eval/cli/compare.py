"""``detect-eval compare``."""

from pathlib import Path
from typing import Any

import click

from detect_eval.cli.json_text import json_text
from detect_eval.cli.options import PATH, evaluation_options, force_option, json_option, out_option
from detect_eval.cli.pictures import write_comparison
from detect_eval.cli.screen import show_lines, show_pictures
from detect_eval.cli.streams import JsonTarget
from detect_eval.evaluation.options import FILE_OPTIONS
from detect_eval.formats.own_outputs import Kind
from detect_eval.render.progress_bar import progress_bar


@click.command("compare", short_help="Set several runs side by side, and rank them.")
@click.argument("gt", type=PATH)
@click.argument("runs", type=PATH, nargs=-1, required=True, metavar="A B [C ...]")
@click.option(
    "--rank-by",
    metavar="FIGURE",
    help="Rank the runs by this figure.  [default: reading.rate if all have texts, tracks.hota if all have track ids, "
    "the truth's own protocol, coco.ap if all have scores, or else sweep.f1_auc]",
)
@click.option("--reference", metavar="NAME", help="Compare the others with this run, by name or path.  [default: A]")
@click.option(
    "--resamples",
    default=1000,
    show_default=True,
    metavar="N",
    help="How many bootstrap resamples the intervals use, 100 or more.",
)
@click.option("--seed", default=0, show_default=True, metavar="N", help="The seed of the resampling.")
@out_option("Write report.html and the plots here.")
@evaluation_options
@json_option
@force_option
def compare_command(
    gt: str, runs: tuple[str, ...], json_path: str | None, out: Path | None, force: bool, **options: Any
) -> None:
    """Score the predictions A, B and so on against the ground truth GT, and say which leads.

    Each run is counted at its own best score threshold, unless you give --cut. Each difference gets a 95% interval,
    from a paired bootstrap over the images. If the runs have times, those that no other beats in both quality and time
    are marked. One folder in place of the runs stands for the .jsonl files in it.

    \b
    Examples:
      detect-eval compare labels.json old.jsonl new.jsonl
      detect-eval compare faces.xml runs/*.jsonl --rank-by f1 --out report
    """
    from detect_eval.analysis.runs import runs_in_a_folder
    from detect_eval.api.comparing import comparison_of
    from detect_eval.render.comparison_terminal import comparison_lines

    runs = tuple(runs_in_a_folder([gt, *runs])[1:])
    target = JsonTarget(json_path, Kind.COMPARE, [gt, *runs, *(options[key] for key in FILE_OPTIONS)], force=force)
    with progress_bar():
        comparison = comparison_of([gt, *runs], **options)
        text = "" if json_path is None else json_text(comparison.report())
        pictures = None if out is None else write_comparison(comparison, out, force=force)
    target.write(text, comparison.standings.warnings)
    if not target.is_stdout:
        show_lines(comparison_lines(comparison))
        if (options["by"] or options["costs"]) and not (out or json_path):
            click.echo("\nAdd --out or --json for each run's slices and costs.")
    if pictures and out:
        show_pictures(pictures, out, stderr=target.is_stdout)
