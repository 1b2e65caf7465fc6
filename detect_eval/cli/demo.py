"""``detect-eval demo``."""

from dataclasses import dataclass
from pathlib import Path

import click

from detect_eval.api.evaluation import evaluation_of
from detect_eval.cli.options import OVERLAYS, force_option, out_option
from detect_eval.cli.pictures import write_report, write_result
from detect_eval.cli.screen import show_heading, show_lines, show_pictures, summary_of
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.evaluation.report import report_of
from detect_eval.render.progress_bar import progress_bar

_PACKAGE = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Sample:
    title: str
    dataset: str
    detector: str
    truth: str = "truth.jsonl"
    predictions: str = "{detector}.jsonl"
    images: str = "images"

    @property
    def name(self) -> str:
        return f"{self.dataset}-{self.detector}"

    @property
    def files(self) -> tuple[str, str]:
        return f"{self.dataset}/{self.truth}", f"{self.dataset}/{self.predictions.format(detector=self.detector)}"

    def evaluate(self) -> Evaluation:
        # A wheel carries the fixtures inside the package; a checkout has them beside it.
        root = _PACKAGE / "demo_data" if (_PACKAGE / "demo_data").is_dir() else _PACKAGE.parent / "fixtures"
        truth, predictions = self.files
        return evaluation_of(root / truth, root / predictions, images=root / self.dataset / self.images)


SAMPLES = (
    Sample("Barcodes, read by zxing-cpp", "barcodes", "zxing"),
    Sample("Barcodes, found by OpenCV's barcode detector", "barcodes", "opencv"),
    Sample("Faces, found by OpenCV's Viola-Jones cascade", "faces", "viola_jones"),
    Sample("Five classes with scores, found by DETR", "prints", "detr", "data.yaml", "runs/detect/val/labels"),
    Sample("Barcodes on video, followed by a plain tracker", "tracks", "tracker", "gt", "pred", "gt"),
)


@click.command("demo", short_help="Evaluate and draw the bundled samples.")
@out_option("Write report.html and the pictures here.")
@force_option
def demo_command(out: Path | None, force: bool) -> None:
    """Evaluate real detectors of barcodes, faces and everyday objects, and a tracker, on the bundled scenes.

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
