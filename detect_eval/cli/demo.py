"""``detect-eval demo``."""

from dataclasses import replace
from pathlib import Path

import click

from detect_eval.api.outputs import summarise, write_pictures
from detect_eval.api.samples import SAMPLES
from detect_eval.cli.options import OVERLAYS, out_option
from detect_eval.cli.screen import show_pictures, show_summary
from detect_eval.render.progress_bar import progress_bar


@click.command("demo", short_help="Evaluate and draw the bundled samples.")
@out_option("Write the pictures here.")
def demo_command(out: Path | None) -> None:
    """Evaluate real barcode and face detectors on the bundled scenes.

    \b
    Example:
      detect-eval demo --out demo-out
    """
    for sample in SAMPLES:
        with progress_bar():
            result = sample.evaluate()
            summary = summarise(result)
            pictures = None if out is None else write_pictures(result, out / sample.name, OVERLAYS)
        click.secho(f"== {sample.title} ==", bold=True)
        show_summary(replace(summary, sources=sample.files))
        if pictures and out:
            show_pictures(pictures, out / sample.name)
        click.echo()
    if out is None:
        click.echo("Add --out DIR to draw the plots and overlays.")
