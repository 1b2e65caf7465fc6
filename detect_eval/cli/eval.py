"""``detect-eval eval``."""

from pathlib import Path
from typing import Any

import click

from detect_eval.api.evaluation import evaluate
from detect_eval.api.outputs import json_text, summarise, write_pictures
from detect_eval.cli.options import evaluation_options
from detect_eval.cli.screen import progress_bar, show_pictures, show_summary, show_warnings
from detect_eval.render.files import refuse_to_overwrite, write_atomically

OVERLAYS = 50


@click.command("eval", short_help="Score predictions against the truth.")
@click.argument("gt")
@click.argument("pred")
@evaluation_options
@click.option("--json", "json_path", metavar="PATH|-", help="Write every figure as JSON; - prints it, and only it.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write plots here, and with --images, overlays.",
)
@click.option(
    "--overlays", type=click.IntRange(0), default=OVERLAYS, show_default=True, metavar="N", help="Draw the N worst."
)
def eval_command(gt: str, pred: str, json_path: str | None, out: Path | None, overlays: int, **options: Any) -> None:
    """Score the predictions PRED against the truth GT.

    Each is a file or a folder, and its format is recognised from its content. Scores are not needed.

    \b
    Examples:
      detect-eval eval labels.json found.jsonl
      detect-eval eval labels.json found.jsonl --images photos --out report
      detect-eval eval faces.xml haar.jsonl --iou 0.4 --min-score 2.5 --json result.json
      detect-eval eval via.json quads.jsonl --roc-label decoded
    """
    to_stdout = json_path == "-"
    json_file = None if json_path is None or to_stdout else Path(json_path)
    if json_file:
        refuse_to_overwrite(
            json_file, [gt, pred, *(options[key] for key in ("class_map", "gt_classes", "pred_classes"))]
        )
    with progress_bar():
        result = evaluate(gt, pred, **options)
        summary = None if to_stdout else summarise(result)
        text = "" if json_path is None else json_text(result)
        pictures = None if out is None else write_pictures(result, out, overlays)
    if json_file:
        write_atomically(json_file, text.encode())
    if summary is None:
        show_warnings(result.warnings)
        click.echo(text, nl=False)
    else:
        show_summary(summary)
    if pictures and out:
        show_pictures(pictures, out, has_images=options["images"] is not None, stderr=to_stdout)
