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
Decorator = Callable[[Any], Any]

OVERLAYS = 50
_USUAL = ", ".join(name for name in CHOICES if METRICS[name].by_default)
_ON_REQUEST = ", ".join(name for name in CHOICES if not METRICS[name].by_default)
# It checks nothing, as the library words those errors. It tells a shell to complete the names of files.
PATH = click.Path(readable=False, allow_dash=True)


def choice(flag: str, choices: Any, text: str, default: str | None = None) -> Decorator:
    kind = click.Choice(list(choices), case_sensitive=False)
    return click.option(flag, type=kind, default=default, show_default=True, help=text)


def format_option(flag: str, text: str) -> Decorator:
    kind = click.Choice(FORMATS, case_sensitive=False)
    return click.option(flag, type=kind, metavar="FORMAT", help=f"{text}  [default: recognised]")


def _all(options: Sequence[Decorator]) -> Decorator:
    return lambda command: reduce(lambda decorated, option: option(decorated), reversed(options), command)


json_option = click.option(
    "--json",
    "json_path",
    type=PATH,
    metavar="PATH|-",
    help="Write the results as JSON. With -, print the JSON and nothing else.",
)
force_option = click.option(
    "--force", is_flag=True, help="Let an output replace any file except an input, not just an earlier output."
)
scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    envvar="DETECT_EVAL_SCHEDULER",
    show_envvar=True,
    help="Read and match the files on the Dask cluster at this address.",
)
overlays_option = click.option(
    "--overlays",
    type=click.IntRange(0),
    default=OVERLAYS,
    show_default=True,
    metavar="N",
    help="With --out, draw the N worst images.",
)
encoding_option = click.option(
    "--encoding",
    metavar="NAME",
    help="The encoding of CSV, plain text, and XML without a declaration, such as cp1252.  [default: UTF-8]",
)
split_option = click.option("--split", metavar="NAME", help="The split to read from a data.yaml.  [default: val]")
as_written_option = click.option(
    "--as-written",
    is_flag=True,
    help="Read the input as it stands, even where it looks like a mistake and would be refused.",
)
crowd_option = choice(
    "--crowd", CROWDS, "Treat labels marked as crowds as ordinary objects, or as regions to ignore.  [default: regions]"
)
label_key_option = click.option("--label-key", metavar="ATTRIBUTE", help="Take the class from this attribute.")


def out_option(text: str) -> Decorator:
    return click.option("--out", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", help=text)


def goal_options(figures: Figures) -> Decorator:
    limit = "A condition that the best score threshold must meet, such as 'precision>=0.95'. Repeatable."
    beta = "For fbeta: recall matters B times as much as precision."
    return _all(
        [
            choice("--best", figures.to_maximise, "The figure that the best score threshold maximises.", "f1"),
            click.option("--limit", multiple=True, metavar="RULE", help=limit),
            click.option("--beta", default=1.0, show_default=True, metavar="B", help=beta),
        ]
    )


def evaluation_options(command: Command) -> Command:
    """In the order of the tables in ``docs/command.md``, which ``docs/tables.py`` writes from them."""
    _all([*_matching(), *_figures(), *_classes(), *_images(), *_reading(), *_speed()])(command)
    return command


def _matching() -> list[Decorator]:
    return [
        click.option("--iou", default=0.5, show_default=True, metavar="T", help="The IoU that a match must reach."),
        click.option("--strict", is_flag=True, help="A match must be above the IoU threshold, not just reach it."),
        choice(
            "--match",
            MATCH_RULES,
            "Match by highest IoU first, by highest score first, or for the most matches.",
            "iou",
        ),
        click.option(
            "--match-attribute", metavar="ATTRIBUTE", help="A match must also agree in this attribute, such as text."
        ),
        choice("--geometry", GEOMETRIES, "Which shape of each record to compare.", "auto"),
        click.option(
            "--sigmas",
            metavar="LIST",
            help="For poses: each keypoint's sigma, comma-separated.  [default: COCO's, or those in the files]",
        ),
    ]


def _figures() -> list[Decorator]:
    return [
        click.option(
            "--min-score", type=float, metavar="S", help="Drop predictions that score below S. This changes AP too."
        ),
        click.option(
            "--cut",
            default=AUTO,
            metavar="S|best|none|CLASS=S,...",
            help="The score threshold that you would deploy at. The figures cut.* count the predictions that reach it, "
            "and AP counts all. In a list of classes, *=S covers the rest.  [default: best, or the baseline's]",
        ),
        goal_options(DETECTOR_FIGURES),
        click.option(
            "--fppi",
            default=1.0,
            show_default=True,
            metavar="F",
            help="Report the recall at F false positives per image.",
        ),
        click.option(
            "--max-dets",
            type=int,
            metavar="N",
            help="AP counts the top N predictions of each class in an image; for LVIS, of the whole image.  "
            "[default: 100; for poses 20; for LVIS 300]",
        ),
        click.option(
            "--metrics",
            metavar="LIST",
            help=f"Compute only these sections, comma-separated. Usual, where the input allows: {_USUAL}. "
            f"Others: {_ON_REQUEST}.  [default: the usual ones, and the truth's own protocol]",
        ),
        click.option(
            "--by",
            multiple=True,
            metavar="KEY",
            help="Break the figures down by size, aspect, rotation, folder, label or an attribute. Repeatable.",
        ),
        click.option("--costs", is_flag=True, help="Report how much F1 and AP each kind of error costs."),
        click.option("--intervals", is_flag=True, help="Report 95% confidence intervals for the main figures."),
        click.option(
            "--roc-label",
            metavar="ATTRIBUTE",
            help="Make the ROC show how well IoU predicts this true/false attribute, such as decoded.",
        ),
    ]


def _classes() -> list[Decorator]:
    return [
        click.option("--class-agnostic", is_flag=True, help="Ignore classes."),
        click.option(
            "--class-map",
            type=PATH,
            metavar="FILE",
            help="Rename classes on both sides, by a JSON object from old name to new. null leaves a class out.",
        ),
        click.option(
            "--only-classes",
            multiple=True,
            callback=lambda _context, _flag, lists: ",".join(lists) if lists else None,
            metavar="LIST",
            help="Keep only these classes, comma-separated, by their names after --class-map. Repeatable.",
        ),
        click.option(
            "--gt-classes", type=PATH, metavar="FILE", help="Names for the truth's class ids, one per line, from id 0."
        ),
        click.option("--pred-classes", type=PATH, metavar="FILE", help="Names for the predictions' class ids."),
        click.option("--class-offset", type=int, metavar="N", help="Add N to each predicted class id."),
        label_key_option,
        click.option(
            "--hierarchy",
            type=PATH,
            metavar="FILE",
            help="Open Images' tree of classes. An object then counts for its parent classes too.",
        ),
        click.option(
            "--image-labels", type=PATH, metavar="FILE", help="Open Images' CSV of the classes verified in each image."
        ),
    ]


def _images() -> list[Decorator]:
    return [
        click.option(
            "--images",
            type=PATH,
            metavar="DIR",
            help="The folder of images, to draw on and to scale normalised coordinates.",
        ),
        choice(
            "--unknown-images",
            UNKNOWN_IMAGES,
            "For predictions on images that the truth lacks: stop, count them as false positives, or leave them out.  "
            "[default: error, if the truth lists its images]",
        ),
        choice(
            "--missing-images",
            MISSING_IMAGES,
            "For images that the predictions do not mention: count their objects as missed, or leave them out.  "
            "[default: miss, but stop if they may never have been run]",
        ),
        choice("--pair-by", PAIR_BY, "Pair the images of the two sides by id or by name, where both are possible."),
        click.option(
            "--image-map", type=PATH, metavar="FILE", help="Pair renamed images, by a JSON object from name to name."
        ),
    ]


def _reading() -> list[Decorator]:
    return [
        format_option("--gt-format", f"The truth's format: {', '.join(FORMATS)}."),
        format_option("--pred-format", "The predictions' format, named as for --gt-format."),
        choice("--box-format", BOX_FORMATS, "What a box's four numbers mean, in plain text, CSV or COCO results."),
        split_option,
        crowd_option,
        encoding_option,
        as_written_option,
    ]


def _speed() -> list[Decorator]:
    return [
        choice(
            "--jit",
            JIT_MODES,
            "off runs plain Python, which is slow. on uses compiled code even for small files.",
            "auto",
        ),
        click.option("--threads", type=int, metavar="N", help="How many threads to use.  [default: one per core]"),
    ]
