"""``detect-eval detect``."""

import sys
from contextlib import nullcontext
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from detect_eval.cli.options import PATH, choice
from detect_eval.cli.screen import show_detection
from detect_eval.cli.streams import reserved_stdout
from detect_eval.data.settings import BOX_FORMATS, IMAGE_FORMS
from detect_eval.errors import InputError, counted, quote, suggestion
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

    with reserved_stdout() if out == "-" else nullcontext(out) as target, progress_bar():
        run = run_detector(_imported(function), images, target, packed, **options)
    show_detection(run, out)
    if run.failures:
        raise InputError(
            f"{out} lacks {counted(len(run.failures), 'image')}. Mend the cause, and run it with --resume."
        )


def _imported(name: str) -> Any:
    """A module is looked for in the working folder first, as with ``python -m``."""
    where, _, attribute = name.rpartition(":")
    if not where or not attribute:
        raise InputError(f"The detector is {quote(name)}. Give it as MODULE:FUNCTION, such as my_model:find.")
    is_file = where.endswith(".py")
    if is_file and not Path(where).is_file():
        raise InputError(f"{where} is not a file. Check the path.")
    sys.path.insert(0, str(Path(where).absolute().parent if is_file else Path.cwd()))
    try:
        module = import_module(Path(where).stem if is_file else where)
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {str(error).rstrip('.')}"
        raise InputError(f"{where} cannot be imported: {cause}. Check that Python can import it here.") from None
    if is_file and Path(getattr(module, "__file__", None) or "").resolve() != Path(where).resolve():
        raise InputError(f"{where} has the name of a module that is in use already. Rename the file.")
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        hint = suggestion(attribute, dir(module)) or " Check the name."
        raise InputError(f"{where} has no {quote(attribute)}.{hint}") from None
