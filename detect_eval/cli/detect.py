"""``detect-eval detect``."""

import os
import shlex
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import click

from detect_eval.cli.options import PATH, choice
from detect_eval.cli.screen import show, show_warnings
from detect_eval.cli.streams import reserved_stdout
from detect_eval.data.settings import BOX_FORMATS, IMAGE_FORMS
from detect_eval.errors import InputError, counted
from detect_eval.render.progress_bar import progress_bar

if TYPE_CHECKING:
    from detect_eval.adapters.detecting import Detected


@click.command("detect", short_help="Run a detector over a folder of images.")
@click.argument("detector")
@click.argument("images", type=PATH)
@click.argument("out", type=PATH)
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    help="A setting of the detector. Several values, as in NAME=1,2, give a run each. Repeatable.",
)
@choice("--image-as", IMAGE_FORMS, "What your function gets: a Path, a Pillow image, or a uint8 array.", "path")
@choice("--box-format", BOX_FORMATS, "What a box's four numbers mean, where your function returns a bare array.")
@click.option("--warm-up", is_flag=True, help="Call your function once on the first image before timing starts.")
@click.option("--resume", is_flag=True, help="Keep what OUT has, and run only the other images.")
@click.option("--force", is_flag=True, help="Replace OUT if it exists.")
def detect_command(
    detector: str,
    images: str,
    out: str,
    settings: tuple[str, ...],
    image_as: str,
    box_format: str | None,
    **options: Any,
) -> None:
    """Run DETECTOR on each image under IMAGES, and write its predictions and times to OUT as native JSON Lines.

    DETECTOR is zxing, zbar, opencv-qr, opencv-barcode, a cascade's .xml file, or your own MODULE:FUNCTION, where MODULE
    is a module's name or a .py file. For several runs, OUT is a folder, or a .jsonl name that gains their settings.

    Each image is written as soon as it is done. One on which the detector raises is reported and left out, and the
    exit status is then 2.

    \b
    Examples:
      detect-eval detect zxing photos found.jsonl
      detect-eval detect haarcascade_frontalface_default.xml photos runs --set scaleFactor=1.1,1.3
      detect-eval detect detectors/faces.py:find photos found.jsonl --box-format xywh --resume
    """
    from detect_eval.adapters.detecting import run_detector
    from detect_eval.adapters.detector_settings import from_flags
    from detect_eval.adapters.detectors import runs_of
    from detect_eval.adapters.recognition import packed

    with reserved_stdout() if out == "-" else nullcontext(out) as target, progress_bar():
        planned = runs_of(detector, from_flags(settings), packed, image_as, box_format)
        runs = run_detector(planned, images, target, **options)
    for run in runs:
        show_warnings(run.warnings)
        show(_written(run), stderr=out == "-")
    if lacking := [f"{_place(run)} lacks {counted(len(run.failures), 'image')}" for run in runs if run.failures]:
        raise InputError(f"{', '.join(lacking)}. Mend the cause, and run it with --resume.")
    if len(runs) > 1:
        show("Compare them, with your labels as TRUTH:", f"  detect-eval compare TRUTH {shlex.join(map(_place, runs))}")


def _place(run: "Detected") -> str:
    return os.fspath(run.out) if isinstance(run.out, str | os.PathLike) else "standard output"


def _written(run: "Detected") -> str:
    shapes = counted(sum(image.rows for image in run.images.values()), "shape")
    kept = "" if run.earlier is None else f", after the {len(run.kept):,} that it had"
    return f"Wrote {shapes} in {counted(len(run.images), 'image')} to {_place(run)}{kept}."
