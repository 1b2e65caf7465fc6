"""``detect-eval demo``."""

from pathlib import Path

import click

from detect_eval.cli.options import OVERLAYS, force_option, out_option
from detect_eval.cli.pictures import write_report, write_result
from detect_eval.cli.samples import SAMPLES
from detect_eval.cli.screen import show_heading, show_lines, show_pictures, summary_of
from detect_eval.evaluation.report import report_of
from detect_eval.render.progress_bar import progress_bar


@click.command("demo", short_help="Evaluate and draw the bundled samples.")
@out_option("Write report.html and the pictures here.")
@force_option
def demo_command(out: Path | None, force: bool) -> None:
    """Evaluate real barcode and face detectors on the bundled scenes.

    \b
    Example:
      detect-eval demo --out demo-out
    """
    runs = {}
    for sample in SAMPLES:
        with progress_bar():
            run = runs[sample.title] = sample.evaluate()
            summary = summary_of(run, report_of(run), sample.files)
            pictures = (
                None if out is None else write_result(run, out / sample.name, OVERLAYS, with_report=False, force=force)
            )
        show_heading(sample.title)
        show_lines(summary)
        if pictures and out:
            show_pictures(pictures, out / sample.name)
        click.echo()
    if out is None:
        click.echo("Add --out DIR for a report to explore, with plots and overlays.")
        return
    from detect_eval.render.report.building import results_html

    with progress_bar():
        html = results_html(runs, {sample.title: sample.files for sample in SAMPLES})
    show_pictures(write_report(html, out, force=force), out, hint="Open it in a browser.")
