"""The suspect labels as a list, or as work for a labelling tool."""

import csv
import io
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from detect_eval.data.image_pairing import SKIPPED
from detect_eval.data.merging import stacked
from detect_eval.data.paths import split_suffix
from detect_eval.data.refs import Ref
from detect_eval.data.shapes import CORNERS
from detect_eval.data.table import Table
from detect_eval.errors import InputError, counted, quote
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.formats.class_files import PathLike
from detect_eval.formats.parsing.delimited import as_text_cell
from detect_eval.formats.parsing.review_marks import PROPOSED, SUSPECT
from detect_eval.formats.registry import writer_of
from detect_eval.formats.saving import Saved, checked_target, inside_the_inputs, save, write_file
from detect_eval.formats.writers.fitting import UNNAMED_CLASS
from detect_eval.metrics.suspects import SUSPECTS, suspected

_FORMATS = {".csv": "csv", ".xml": "cvat", ".json": "label-studio"}
_FIELDS = "image", "reason", "fix", "suspicion", "label", "predicted", "score", "iou"


def checked_format(path: PathLike, inputs: Sequence[str | None], *, force: bool, has_shapes: bool) -> str:
    """This can refuse before anything is read."""
    to = _FORMATS.get(split_suffix(Path(path).name)[1])
    if to is None:
        raise InputError(
            f"{quote(os.fspath(path))} does not tell how to write the suspects. End it in .csv for a list, .xml for "
            "CVAT, or .json for Label Studio."
        )
    if to != "csv" and not has_shapes:
        raise InputError(f"{to} needs the shapes, which a cluster does not send back. Write CSV, or use no scheduler.")
    return checked_target(path, to, inputs, force=force)


def save_suspects(run: Evaluation, path: PathLike, *, force: bool) -> Saved:
    to = checked_format(path, run.files, force=force, has_shapes=run.has_shapes)
    warnings = inside_the_inputs(run.paired.predictions, Path(path), to)
    if to == "csv":
        warnings += inside_the_inputs(run.paired.truth, Path(path), to)
        write_file(path, _listing(run))
        return Saved(to, len(SUSPECTS.of(run)), warnings)
    photos, table = run.image_folder.path if run.image_folder else None, _for_review(run, to)
    # Of a box and an outline, a format that has room for one gets that which was judged.
    geometry = "auto" if run.paired.form == "box" or writer_of(to).HOLDS.both else "polygon"
    saved = save(table, path, to, force=force, images=photos, geometry=geometry, as_written=True, has_given_ids=False)
    return replace(saved, warnings=[*warnings, *_left_out(run), *saved.warnings])


def _listing(run: Evaluation) -> str:
    def cell(value: object) -> object:
        if isinstance(value, float):
            return round(value, 6)
        return as_text_cell(value) if isinstance(value, str) else value

    text, no_box = io.StringIO(), [None] * 4
    writer = csv.writer(text)
    writer.writerow([*_FIELDS, *(f"{side}_{corner}" for side in ("label", "predicted") for corner in CORNERS)])
    for one, row in zip(SUSPECTS.report(run)["suspects"], suspected(run).prediction, strict=True):
        boxes = *(one["label_xyxy"] or no_box), *(no_box if row < 0 else one["xyxy"])
        writer.writerow(map(cell, (*map(one.get, _FIELDS), *boxes)))
    return text.getvalue()


def _for_review(run: Evaluation, to: str) -> Table:
    """Every label as it was read, so that what comes back is the whole truth; and the proposed shapes."""
    suspects, listed, paired = SUSPECTS.of(run), suspected(run), run.paired
    notes = np.array([f"{rank}. {one.reason}: {one.fix}" for rank, one in enumerate(suspects, start=1)], object)
    truth = replace(run.given_truth, images=paired.truth.images, image=paired.truth.image, warnings=(), text=None)
    truth = truth.scaled_to_pixels() if truth.normalised and paired.in_pixels else truth
    marks, has_label, is_proposed = np.full(len(truth), None), listed.truth >= 0, listed.prediction >= 0
    marks[listed.truth[has_label]] = notes[has_label]

    # Where classes are ignored, a new label can have no class but the truth's only one.
    only = truth.used_classes[0].text if len(truth.used_classes) == 1 else UNNAMED_CLASS
    wanted = [one.predicted or only for one, is_one in zip(suspects, is_proposed, strict=True) if is_one]
    names = sorted(set(wanted))
    known = {ref.text for ref in truth.classes}
    classes = (*truth.classes, *(Ref(name) for name in names if name not in known))
    rows = listed.prediction[is_proposed]
    proposals = Table.of(
        truth.source,
        truth.images,
        paired.predictions.image[rows],
        paired.predictions.shapes.take(rows),
        label=len(classes) + np.array(list(map(names.index, wanted)), np.int64),
        attributes={SUSPECT: notes[is_proposed]},
    )
    truth = replace(truth, attributes={**truth.attributes, SUSPECT: marks}, score=np.full(len(truth), np.nan))
    table = stacked([truth, proposals], truth)

    of_images = defaultdict(list)
    for image, note in zip(listed.images(paired).tolist(), notes, strict=True):
        of_images[image].append(note)
    said = np.array(["; ".join(of_images.get(image, ())) for image in range(len(truth.images))], object)
    images = truth.images
    if writer_of(to).HOLDS.image_attribute(SUSPECT):
        images = replace(images, attributes={**images.attributes, SUSPECT: said})
    # The images with the likeliest suspects come first.
    order = np.array(list(dict.fromkeys([*of_images, *range(len(images))])), np.int64)
    classes += tuple(Ref(PROPOSED + name) for name in names)
    return replace(
        table, classes=classes, images=images.take(order), image=np.argsort(order)[table.image], lists_runs=False
    )


def _left_out(run: Evaluation) -> list[str]:
    plan, skipped = run.plan, run.given_truth.skipped
    wanted = plan.classes.wanted_codes
    is_short_of_codes = wanted is not None and not wanted.issuperset(
        plan.classes.names[own] for own in plan.classes.defined
    )
    lacking = [
        *["the classes that were left out"] * (any(plan.classes.unwanted[0]) or is_short_of_codes),
        *["the images that were skipped"] * bool((plan.images.of_truth.places == SKIPPED).any()),
        *[f"{counted(skipped, 'point or line', 'points or lines')}"] * bool(skipped),
    ]
    return [f"The tasks lack {what}, so do not let them replace the original labels." for what in lacking]
