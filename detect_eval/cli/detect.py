"""``detect-eval detect``."""

from contextlib import nullcontext
from typing import Any

import click

from detect_eval.cli.options import PATH, choice
from detect_eval.cli.screen import show_detection
from detect_eval.cli.streams import reserved_stdout
from detect_eval.data.settings import BOX_FORMATS, IMAGE_FORMS
from detect_eval.errors import InputError, counted
from detect_eval.render.progress_bar import progress_bar


@click.command("detect", short_help="Run a detector over a folder of images.")
@click.argument("function", metavar="MODULE:FUNCTION")
@click.argument("images", type=PATH)
@click.argument("out", type=PATH)
@choice("--image-as", IMAGE_FORMS, "What the function gets: a Path, a Pillow image, or an array of bytes.", "path")
@choice("--box-format", BOX_FORMATS, "What a box's four numbers are, where the function returns a bare array.")
@click.option("--resume", is_flag=True, help="Keep what OUT has, and run only the other images.")
@click.option("--force", is_flag=True, help="Write over OUT.")
def detect_command(function: str, images: str, out: str, **options: Any) -> None:
    """Call a Python function on each image under IMAGES, and write what it returns to OUT as native JSON Lines.

    MODULE is a module's name or a .py file. Each image is written as soon as it is done. One on which the function
    raises is reported and left out, and the exit status is then 2.

    \b
    Examples:
      detect-eval detect my_model:find photos found.jsonl
      detect-eval detect zxingcpp:read_barcodes photos found.jsonl --image-as grey
      detect-eval detect detectors/faces.py:find photos found.jsonl --box-format xywh --resume
    """
    from detect_eval.adapters.detecting import run_detector
    from detect_eval.api.evaluator import packed

    pass
    from detect_eval.cli.importing import imported

    with reserved_stdout() if out == "-" else nullcontext(out) as target, progress_bar():
        run = run_detector(imported(function), images, target, packed, **options)
    show_detection(run, out)
    if run.failures:
        raise InputError(
            f"{out} lacks {counted(len(run.failures), 'image')}. Mend the cause, and run it with --resume."
        )
