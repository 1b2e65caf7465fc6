"""``detect-eval eval``."""

from pathlib import Path
from typing import Any

import click

from detect_eval.api.evaluation import evaluation_of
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
from detect_eval.cli.pictures import write_result
from detect_eval.cli.screen import show, show_lines, show_pictures, show_warnings, summary_of
from detect_eval.cli.streams import JsonTarget
from detect_eval.errors import OutputError, counted
from detect_eval.evaluation.options import FILE_OPTIONS
from detect_eval.evaluation.report import report_of, warnings_of
from detect_eval.formats.own_outputs import Kind
from detect_eval.render.progress_bar import progress_bar


@click.command("eval", short_help="Score predictions against the truth.")
@click.argument("gt", type=PATH)
@click.argument("pred", type=PATH)
@out_option("Write report.html and the plots here. With --images, also draw the worst images.")
@click.option(
    "--suspects",
    type=PATH,
    metavar="FILE",
    multiple=True,
    help="Write the labels that may be wrong as a list (.csv), or all labels with the proposed fixes for CVAT "
    "(.xml) or Label Studio (.json). Repeatable.",
)
@evaluation_options
@scheduler_option
@json_option
@overlays_option
@force_option
def eval_command(
    gt: str,
    pred: str,
    json_path: str | None,
    out: Path | None,
    overlays: int,
    suspects: tuple[str, ...],
    force: bool,
    **options: Any,
) -> None:
    """Score the predictions PRED against the ground truth GT.

    Each is a file or a folder, and its format is recognised from its content. A file may be gzipped, and - is
    standard input. Scores are not needed.

    \b
    Examples:
      detect-eval eval labels.json found.jsonl
      detect-eval eval labels.json found.jsonl --images photos --out report
      detect-eval eval faces.xml haar.jsonl --iou 0.4 --min-score 2.5 --json result.json
      detect-eval eval via.json quads.jsonl --roc-label decoded
      detect-eval eval labels.json read.jsonl --match-attribute text --by size,folder --costs
      detect-eval eval instances.json results.json --metrics coco --geometry mask
      detect-eval eval data.yaml runs/detect/val/labels --cut 0.4
      detect-eval eval data.yaml runs/detect/val/labels --suspects suspects.csv --suspects for-cvat.xml
      detect-eval eval dataset/labels/val runs/detect/predict/labels
      detect-eval eval Annotations/ detections/ --box-format xyxy --metrics voc
      detect-eval eval labels.json found.jsonl --best recall --limit 'precision>=0.95'
      detect-eval eval truth-parts/ found-parts/ --scheduler tcp://127.0.0.1:8786
    """
    inputs, suspects = [gt, pred, *(options[key] for key in FILE_OPTIONS)], tuple(dict.fromkeys(suspects))
    target = JsonTarget(json_path, Kind.EVAL, inputs, force=force)
    if suspects:
        from detect_eval.analysis.review import checked_format, save_suspects

        for path in suspects:
            checked_format(path, inputs, force=force, has_shapes=options["scheduler"] is None)
            if json_path and Path(json_path).resolve() == Path(path).resolve():
                raise OutputError(f"--json and --suspects both name {path}. Give each its own file.")
        if options["metrics"]:
            options["metrics"] += ",suspects"
    with progress_bar():
        run = evaluation_of(gt, pred, keeps_details=out is not None, **options)
        report = report_of(run)
        text = "" if json_path is None else json_text(report)
        summary = None if target.is_stdout else summary_of(run, report, run.sources)
        pictures = None if out is None else write_result(run, out, overlays, force=force)
        saved = {path: save_suspects(run, path, force=force) for path in suspects}
    target.write(text, warnings_of(run))
    if summary:
        show_lines(summary)
    for path, own in saved.items():
        show_warnings(own.warnings)
        what = counted(len(report["suspects"]), "suspect")
        sentence = f"Wrote {what} to {path}."
        if own.setup:
            sentence = f"Wrote all labels and {what} to {path} ({own.format}). Set the tool up with {own.setup} first."
        show(sentence, stderr=target.is_stdout)
    if pictures and out:
        hint = "Add --images DIR for overlays." if options["images"] is None and not pictures.overlays else ""
        hint = hint if options["scheduler"] is None else "A cluster sends back no shapes, so there are no overlays."
        show_pictures(pictures, out, hint=hint, stderr=target.is_stdout)
