"""``detect-eval classify``."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from detect_eval.cli.json_text import json_text
from detect_eval.cli.options import (
    PATH,
    as_written_option,
    encoding_option,
    force_option,
    goal_options,
    json_option,
    out_option,
)
from detect_eval.cli.pictures import write_classifier_pictures
from detect_eval.cli.score_sheet import classify_file
from detect_eval.cli.screen import show_classification, show_pictures
from detect_eval.cli.streams import JsonTarget
from detect_eval.data.goals import CLASSIFIER_FIGURES
from detect_eval.evaluation.classifier import THRESHOLD
from detect_eval.formats.own_outputs import Kind
from detect_eval.render.progress_bar import progress_bar


@click.command("classify", short_help="Score a classifier from a CSV file.")
@click.argument("file", type=PATH)
@click.option("--truth", required=True, metavar="COLUMN", help="The column of true classes.")
@click.option(
    "--score",
    multiple=True,
    metavar="COLUMN",
    help="The column of the positive class's score. For many classes, repeat it: each column is named after its "
    "class, or given as CLASS=COLUMN.",
)
@click.option("--pred", metavar="COLUMN", help="The column of predicted classes, in place of scores.")
@click.option("--positive", metavar="CLASS", help="The positive class.  [default: 1, true or yes]")
@click.option(
    "--threshold",
    type=float,
    default=THRESHOLD,
    show_default=True,
    metavar="T",
    help="A score of T or more predicts the positive class.",
)
@click.option("--strict", is_flag=True, help="A score must be above T, not just reach it.")
@goal_options(CLASSIFIER_FIGURES)
@encoding_option
@as_written_option
@json_option
@out_option("Write plots here.")
@force_option
def classify_command(file: str, json_path: str | None, out: Path | None, force: bool, **options: Any) -> None:
    """Score a classifier. FILE is CSV, with a header and a row for each example.

    \b
    Examples:
      detect-eval classify results.csv --truth sick --score risk
      detect-eval classify results.csv --truth sick --score risk --best recall --limit 'precision>=0.95'
      detect-eval classify mail.csv --truth kind --pred guess --positive spam
      detect-eval classify pets.csv --truth pet --score p_cat --score p_dog --score p_fish --out plots
    """
    if click.get_current_context().get_parameter_source("threshold") is ParameterSource.DEFAULT:
        options["threshold"] = THRESHOLD  # click has made a plain float of it
    target = JsonTarget(json_path, Kind.CLASSIFY, [file], force=force)
    with progress_bar():
        run = classify_file(file, **options)
        text = "" if json_path is None else json_text(run.report())
        pictures = None if out is None else write_classifier_pictures(run, out, force=force)
    target.write(text, run.examples.warnings)
    if not target.is_stdout:
        show_classification(run.report(), file)
    if pictures and out:
        show_pictures(pictures, out, stderr=target.is_stdout)
