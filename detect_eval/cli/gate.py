"""``detect-eval gate``."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from detect_eval.cli.json_text import json_text
from detect_eval.cli.options import (
    PATH,
    evaluation_options,
    force_option,
    json_option,
    out_option,
    overlays_option,
    scheduler_option,
)
from detect_eval.cli.screen import show_changes, show_gates
from detect_eval.cli.streams import JsonTarget
from detect_eval.formats.own_outputs import Kind
from detect_eval.render.progress_bar import progress_bar

_FILE = click.Path(dir_okay=False, path_type=Path)
_EXIT_STATUS = {"passed": 0, "failed": 1, "not_judged": 2}


@click.command("gate", short_help="Fail if the detector got worse, and say where.")
@click.argument("gt", type=PATH, required=False)
@click.argument("pred", type=PATH, nargs=-1)
@click.option(
    "--require",
    multiple=True,
    metavar="RULE",
    help="Fail unless a figure meets this, such as 'recall>=0.85'. Repeatable.",
)
@click.option(
    "--baseline", type=PATH, metavar="FILE", help="Fail if the run is worse than the one recorded in this file."
)
@click.option("--update", is_flag=True, help="Record this run as the baseline, and print every loss that this accepts.")
@click.option(
    "--tolerance",
    multiple=True,
    metavar="NAME=AMOUNT",
    help="Let a figure be this much worse than in the baseline, as in fp=2, lost=2% or coco.ap=off. Repeatable.  "
    "[default: lost=0, fp=0, sweep.f1_auc=0.005, and with scores coco.ap=0.005; for tracks lost=0, new_switches=0, "
    "new_breaks=0, tracks.fp=0, tracks.hota=0.005, tracks.idf1=0.005; each on top of the baseline's noise]",
)
@click.option("--only", multiple=True, metavar="NAME", help="Run only this named gate. Repeatable.")
@click.option("--config", type=_FILE, help="The file that names the gates.  [default: the nearest pyproject.toml]")
@click.option("--junit", type=_FILE, help="Write the report as JUnit XML.")
@click.option("--markdown", type=_FILE, help="Write the report as Markdown, for a job summary or a pull request.")
@out_option("Draw the images that changed here, and write report.html unless every gate passes.")
@evaluation_options
@scheduler_option
@json_option
@overlays_option
@force_option
@click.pass_context
def gate_command(
    context: click.Context,
    /,
    update: bool,
    only: tuple[str, ...],
    config: Path | None,
    json_path: str | None,
    junit: Path | None,
    markdown: Path | None,
    out: Path | None,
    overlays: int,
    force: bool,
    **options: Any,
) -> None:
    """Judge the predictions PRED on the ground truth GT: by rules, against a baseline, or both.

    Record a good run with --baseline FILE --update, and commit the file. A later run with --baseline FILE then fails if
    it loses an object, or a tracker gains an id switch, and says where. If the predictions have scores, the baseline
    stores a score threshold, and later runs are judged at it. Give --update several runs of one detector, and it learns
    how much they vary.

    Without GT and PRED, run the gates named under [tool.detect-eval.gates] in pyproject.toml.

    \b
    Examples:
      detect-eval gate labels.json found.jsonl --baseline baseline.json --update
      detect-eval gate labels.json runs/*.jsonl --baseline baseline.json --update
      detect-eval gate labels.json found.jsonl --baseline baseline.json --images photos --out report
      detect-eval gate labels.json found.jsonl --baseline baseline.json --tolerance fp=2 --tolerance coco.ap=0.01
      detect-eval gate labels.json found.jsonl --require 'recall>=0.85' --require 'classes.*.recall>=0.5'
      detect-eval gate --junit gates.xml --markdown gates.md

    Exit status: 0 passed, 1 failed, 2 could not judge.
    """
    from detect_eval.cli.gate_outputs import ReportFiles, gates_report, write_changes
    from detect_eval.cli.gate_runs import Gates, overall_status
    from detect_eval.render.gating.terminal import listed_lines

    if options["gt"] is None:
        given = {key for key in options if context.get_parameter_source(key) is not ParameterSource.DEFAULT}
        # Click 8.2 counts an empty PRED as given.
        gates = Gates.named(config, only, {key: options[key] for key in given - {"pred"}})
    elif not options["pred"]:
        raise click.UsageError("PRED is missing. Give the truth and the predictions, or --only NAME for a named gate.")
    elif only or config:
        raise click.UsageError("--only and --config are for named gates. Drop them, or drop GT and PRED.")
    else:
        gates = Gates({"": options})

    inputs = gates.files(force=force)
    target = JsonTarget(json_path, Kind.GATE, inputs, force=force)
    reports = ReportFiles(junit, markdown, force)
    reports.check(json_path, inputs)
    with progress_bar():
        results = gates.run(update=update, force=force)
        listed = {name: listed_lines(result.judgement) for name, result in results.items()}
    # First, so that an update has told what it accepted even if a report cannot be written.
    show_gates(results, listed, stderr=target.is_stdout)

    with progress_bar():
        text = "" if json_path is None else json_text(gates_report(results))
    target.write(text, [])
    reports.write(results, listed)
    # Last, so that CI has the verdict even if a photo cannot be drawn.
    with progress_bar():
        pictures = {} if out is None else write_changes(results, out, overlays, force=force)
    show_changes(pictures, stderr=target.is_stdout)
    context.exit(_EXIT_STATUS[overall_status(results)])
