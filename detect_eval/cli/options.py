"""The flags that become the keywords of ``evaluate``, and those that commands share."""

from collections.abc import Callable, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import click

from detect_eval.data.cut import AUTO
from detect_eval.data.goals import DETECTOR_FIGURES, Figures
from detect_eval.data.settings import BOX_FORMATS, CROWDS, MATCH_RULES, MISSING_IMAGES, PAIR_BY, UNKNOWN_IMAGES
from detect_eval.formats.registry import FORMATS
from detect_eval.kernels.runtime import JIT_MODES
from detect_eval.metrics.registry import CHOICES, METRICS
from detect_eval.similarity.registry import GEOMETRIES

Command = TypeVar("Command", bound=Callable[..., Any])

OVERLAYS = 50
_USUAL = ", ".join(name for name in CHOICES if METRICS[name].by_default)
_ON_REQUEST = ", ".join(name for name in CHOICES if not METRICS[name].by_default)
# It checks nothing, as the library words those errors. It tells a shell to complete the names of files.
PATH = click.Path(readable=False, allow_dash=True)


def choice(flag: str, choices: Any, text: str, default: str | None = None) -> Callable[[Command], Command]:
    kind = click.Choice(list(choices), case_sensitive=False)
    return click.option(flag, type=kind, default=default, show_default=True, help=text)


def _all(options: Sequence[Callable[[Command], Command]]) -> Callable[[Command], Command]:
    return lambda command: reduce(lambda decorated, option: option(decorated), reversed(options), command)


json_option = click.option(
    "--json", "json_path", type=PATH, metavar="PATH|-", help="Write every figure as JSON; - prints it, and only it."
)
force_option = click.option(
    "--force", is_flag=True, help="Let an output replace a file that is no earlier output of its kind. Never an input."
)
scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    envvar="DETECT_EVAL_SCHEDULER",
    show_envvar=True,
    help="Read and match on this Dask cluster.",
)
overlays_option = click.option(
    "--overlays", type=click.IntRange(0), default=OVERLAYS, show_default=True, metavar="N", help="Draw the N worst."
)
encoding_option = click.option(
    "--encoding",
    metavar="NAME",
    help="The encoding of CSV, plain text, and XML that declares none, such as cp1252.  [default: UTF-8]",
)
split_option = click.option("--split", metavar="NAME", help="The split to read from a data.yaml.  [default: val]")
as_written_option = click.option(
    "--as-written", is_flag=True, help="Take the input as it stands, where it would be refused for a doubt."
)
crowd_option = choice("--crowd", CROWDS, "Whether what is marked as a crowd is plain objects, or regions to ignore.")


def out_option(text: str) -> Callable[[Command], Command]:
    return click.option("--out", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", help=text)


def goal_options(figures: Figures) -> Callable[[Command], Command]:
    limit = "Choose among the thresholds that keep this, such as 'precision>=0.95'. Repeatable."
    beta = "For fbeta: recall matters B times as much as precision."
    return _all(
        [
            choice("--best", figures.to_maximise, "The figure that the best threshold on the score maximises.", "f1"),
            click.option("--limit", multiple=True, metavar="RULE", help=limit),
            click.option("--beta", default=1.0, show_default=True, metavar="B", help=beta),
        ]
    )


def evaluation_options(command: Command) -> Command:
    options: list[Callable[[Command], Command]] = [
        click.option("--iou", default=0.5, show_default=True, metavar="T", help="The IoU that a pair must reach."),
        click.option("--strict", is_flag=True, help="A pair must be above T, not just reach it."),
        click.option(
            "--min-score", type=float, metavar="S", help="Drop the predictions that score below S, for AP too."
        ),
        click.option(
            "--cut",
            default=AUTO,
            metavar="S|best|none|CLASS=S,...",
            help="The score that you would deploy at: cut.* counts what reaches it, and AP stays whole. "
            "*=S is for the other classes.  [default: best, or the baseline's]",
        ),
        choice("--match", MATCH_RULES, "Pair by falling IoU, by falling score, or for the most pairs.", "iou"),
        click.option("--match-attribute", metavar="ATTRIBUTE", help="A pair counts only if this is equal too: text."),
        click.option(
            "--by", multiple=True, metavar="KEY", help="Slice by size, aspect, rotation, folder or an attribute."
        ),
        click.option("--costs", is_flag=True, help="Say how much F1 and AP each kind of error costs."),
        click.option("--intervals", is_flag=True, help="Give 95% intervals for the headline figures."),
        click.option(
            "--metrics",
            metavar="LIST",
            help=f"Compute only these, between commas. By default: {_USUAL}, and the truth's own protocol. "
            f"Others: {_ON_REQUEST}.",
        ),
        click.option(
            "--max-dets",
            type=int,
            metavar="N",
            help="For AP: the cap on a class in an image, or for lvis.* on an image.  "
            "[default: 100; for poses 20; for lvis.* 300]",
        ),
        goal_options(DETECTOR_FIGURES),
        click.option(
            "--fppi", default=1.0, show_default=True, metavar="F", help="Give the recall at F false alarms an image."
        ),
        click.option("--class-agnostic", is_flag=True, help="Ignore classes."),
        click.option(
            "--class-map",
            type=PATH,
            metavar="FILE",
            help="A JSON object from name to name, applied to both sides. null leaves a class out.",
        ),
        click.option(
            "--only-classes",
            multiple=True,
            callback=lambda _context, _flag, lists: ",".join(lists) if lists else None,
            metavar="LIST",
            help="Keep only these classes on both sides, between commas, as they are called after --class-map.",
        ),
        choice("--geometry", GEOMETRIES, "Score shapes as boxes, outlines, pixels, boundaries or poses.", "auto"),
        click.option(
            "--sigmas",
            metavar="LIST",
            help="For poses: each keypoint's sigma, between commas.  [default: COCO's, or those of the files]",
        ),
        click.option(
            "--hierarchy",
            type=PATH,
            metavar="FILE",
            help="Open Images' tree of classes: an object is of its parents too.",
        ),
        click.option(
            "--image-labels", type=PATH, metavar="FILE", help="Open Images' CSV of the classes checked in each image."
        ),
        click.option(
            "--images", type=PATH, metavar="DIR", help="The images: for overlays, and to scale normalised coordinates."
        ),
        choice(
            "--unknown-images",
            UNKNOWN_IMAGES,
            "For predictions on images that the truth lacks.  [default: error if the truth lists its images]",
        ),
        choice(
            "--missing-images", MISSING_IMAGES, "For images with no record in the predictions: misses, or left out."
        ),
        choice("--pair-by", PAIR_BY, "Pair images by their ids, or by their names."),
        click.option(
            "--image-map", type=PATH, metavar="FILE", help="A JSON object from name to name, for renamed images."
        ),
        click.option(
            "--roc-label", metavar="ATTRIBUTE", help="Trace the ROC of IoU against this true/false attribute."
        ),
        split_option,
        choice("--gt-format", FORMATS, "The truth's format.  [default: recognised]"),
        choice("--pred-format", FORMATS, "The predictions' format.  [default: recognised]"),
        choice("--box-format", BOX_FORMATS, "What a box's four numbers are, in plain text, CSV or COCO results."),
        click.option(
            "--gt-classes", type=PATH, metavar="FILE", help="Names for the truth's class ids, one a line, from 0."
        ),
        click.option("--pred-classes", type=PATH, metavar="FILE", help="The same for the predictions."),
        click.option("--class-offset", type=int, metavar="N", help="Add this to each predicted class id."),
        click.option("--label-key", metavar="ATTRIBUTE", help="The attribute that holds the class."),
        crowd_option,
        encoding_option,
        as_written_option,
        choice("--jit", JIT_MODES, "Compile the kernels: for large jobs, always, or never.", "auto"),
        click.option("--threads", type=int, metavar="N", help="How many threads work.  [default: one a usable core]"),
    ]
    return _all(options)(command)
