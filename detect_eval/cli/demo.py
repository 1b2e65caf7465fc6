"""``detect-eval demo``."""

from dataclasses import replace
from pathlib import Path

import click

from detect_eval.api.outputs import summarise, write_report, write_result
from detect_eval.cli.options import OVERLAYS, force_option, out_option
from detect_eval.cli.samples import SAMPLES
from detect_eval.cli.screen import show_heading, show_pictures, show_summary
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
    results = {}
    for sample in SAMPLES:
        with progress_bar():
            result = results[sample.title] = sample.evaluate()
            summary = summarise(result)
            pictures = (
                None
                if out is None
                else write_result(result, out / sample.name, OVERLAYS, with_report=False, force=force)
            )
        show_heading(sample.title)
        show_summary(replace(summary, sources=sample.files))
        if pictures and out:
            show_pictures(pictures, out / sample.name)
        click.echo()
    if out is None:
        click.echo("Add --out DIR for a report to explore, with plots and overlays.")
        return
    from detect_eval.api.reporting import results_html

    with progress_bar():
        html = results_html(results, {sample.title: sample.files for sample in SAMPLES})
    show_pictures(write_report(html, out, force=force), out, hint="Open it in a browser.")
