"""The flags that become the keywords of ``evaluate``."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from detect_eval.data.settings import GEOMETRIES, MATCH_RULES, UNKNOWN_IMAGES
from detect_eval.formats.registry import FORMATS
from detect_eval.kernels.runtime import JIT_MODES

Command = TypeVar("Command", bound=Callable[..., Any])


def _choice(flag: str, choices: Any, text: str, default: str | None = None) -> Callable[[Command], Command]:
    kind = click.Choice(list(choices), case_sensitive=False)
    return click.option(flag, type=kind, default=default, show_default=True, help=text)


def evaluation_options(command: Command) -> Command:
    options: list[Callable[[Command], Command]] = [
        click.option("--iou", default=0.5, show_default=True, metavar="T", help="The IoU that a pair must reach."),
        click.option("--strict", is_flag=True, help="A pair must be above T, not just reach it."),
        click.option("--min-score", type=float, metavar="S", help="Drop the predictions that score below S."),
        _choice("--match", MATCH_RULES, "Pair by falling IoU, by falling score, or for the most pairs.", "iou"),
        click.option("--class-agnostic", is_flag=True, help="Ignore classes."),
        click.option("--class-map", metavar="FILE", help="A JSON object from name to name, applied to both sides."),
        _choice("--geometry", GEOMETRIES, "Score every shape as a box, or by its outline where it has one.", "auto"),
        click.option("--images", metavar="DIR", help="The images, for overlays. Never changes a figure."),
        _choice(
            "--unknown-images",
            UNKNOWN_IMAGES,
            "For predictions on images that the truth lacks.  [default: error if the truth lists its images]",
        ),
        click.option(
            "--roc-label", metavar="ATTRIBUTE", help="Trace the ROC of IoU against this true/false attribute."
        ),
        _choice("--gt-format", FORMATS, "The truth's format.  [default: recognised]"),
        _choice("--pred-format", FORMATS, "The predictions' format.  [default: recognised]"),
        click.option("--gt-classes", metavar="FILE", help="Names for the truth's class ids, one a line, from 0."),
        click.option("--pred-classes", metavar="FILE", help="The same for the predictions."),
        click.option("--label-key", metavar="ATTRIBUTE", help="The attribute that holds the class."),
        _choice("--jit", JIT_MODES, "Compile the kernels: for large jobs, always, or never.", "auto"),
    ]
    for option in reversed(options):
        command = option(command)
    return command
