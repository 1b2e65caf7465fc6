"""``detect-eval convert``."""

from typing import Any

import click

from detect_eval.cli.options import (
    PATH,
    as_written_option,
    choice,
    crowd_option,
    encoding_option,
    format_option,
    label_key_option,
    split_option,
)
from detect_eval.cli.screen import show, show_conversion
from detect_eval.data.settings import BOX_FORMATS
from detect_eval.formats.loading import SIDES, read_table
from detect_eval.formats.registry import SAVED_GEOMETRIES, WRITERS
from detect_eval.render.progress_bar import progress_bar


@click.command("convert", short_help="Write labels or predictions in another format.")
@click.argument("source", type=PATH, metavar="IN")
@click.argument("target", type=PATH, metavar="OUT")
@choice("--to", WRITERS, "The format to write.  [default: by OUT's suffix: .jsonl, .json, .csv or .xml]")
@click.option("--force", is_flag=True, help="Replace the file at OUT, or the labels in that folder.")
@click.option("--images", type=PATH, metavar="DIR", help="The folder of images, for sizes that IN lacks.")
@choice("--geometry", SAVED_GEOMETRIES, "box writes every shape as a box. polygon prefers outlines to boxes.", "auto")
@format_option("--format", "IN's format, named as for --gt-format of eval.")
@choice("--box-format", BOX_FORMATS, "What a box's four numbers mean, where IN does not say.")
@click.option(
    "--classes",
    type=PATH,
    metavar="FILE",
    help="Names for IN's class ids, or ids for its names: one per line, from id 0.",
)
@click.option(
    "--ids-from", type=PATH, metavar="FILE", help="Give OUT the image and class ids of this COCO file, matched by name."
)
@label_key_option
@choice("--side", SIDES, "Take the labels or the predictions, where IN has both.  [default: gt]")
@split_option
@crowd_option
@encoding_option
@as_written_option
def convert_command(
    source: str,
    target: str,
    to: str | None,
    force: bool,
    images: str | None,
    geometry: str,
    ids_from: str | None,
    **options: Any,
) -> None:
    """Write the labels or predictions IN to OUT, and say what the new format cannot hold.

    OUT is a folder for yolo, voc and dota, and otherwise a file. - is standard input or output. Beside a file for cvat
    or label-studio goes another, with the labels or the config that the tool needs first.

    \b
    Examples:
      detect-eval convert annotations.xml labels.json --to coco
      detect-eval convert instances.json dataset --to yolo --geometry polygon
      detect-eval convert annotations.xml fixed.json --ids-from instances.json
      detect-eval convert data.yaml test.json --split test
      detect-eval convert data.yaml tasks.json --to label-studio
      detect-eval convert runs/predict/labels found.csv --images photos --classes data.yaml
    """
    from detect_eval.formats.borrowed_ids import with_ids_of
    from detect_eval.formats.saving import checked_target, save

    checked_target(target, to, [source, options["classes"], ids_from], force=force)
    with progress_bar():
        table = read_table(source, **options)
        plainly: dict[str, Any] = dict.fromkeys(options) | {"as_written": options["as_written"]}
        saved = save(
            table if ids_from is None else with_ids_of(table, read_table(ids_from, **plainly)),
            target,
            to,
            force=force,
            images=images,
            geometry=geometry,
            as_written=options["as_written"],
            has_given_ids=options["classes"] is not None,
        )
    show_conversion(table, saved, target)
    if saved.setup:
        show(f"Set the tool up with {saved.setup} first.")
