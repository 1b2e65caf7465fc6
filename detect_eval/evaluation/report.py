"""An evaluation as JSON, with its warnings."""

from collections.abc import Container
from typing import Any

import numpy as np

from detect_eval.data.table import Table
from detect_eval.errors import Spell, as_flags, counted, option
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.evaluation.shape_checks import mix_ups, shape_faults, shape_warnings
from detect_eval.kernels.threads import alongside
from detect_eval.matching.backend import Rows
from detect_eval.metrics.intervals import sample_of
from detect_eval.metrics.metric import Metric, once
from detect_eval.metrics.registry import METRICS
from detect_eval.metrics.section import FORMAT_VERSION

_ROWS_FOR_TWO_THREADS = 40_000


def report_of(run: Evaluation, spell: Spell = as_flags, *, without: Container[Metric[Any]] = ()) -> dict[str, Any]:
    figures = figures_in_json(run, without)
    if "findings" in figures:
        figures["findings"] = [run.shareable(sentence, spell) for sentence in figures["findings"]]
    return {
        "format_version": FORMAT_VERSION,
        "settings": run.plan.settings.to_dict(),
        "inputs": inputs_of(run, spell),
        "warnings": [run.shareable(warning, spell) for warning in warnings_of(run)],
        "left_out": left_out(run, spell),
        **figures,
    }


def figures_in_json(run: Evaluation, without: Container[Metric[Any]] = ()) -> dict[str, Any]:
    def compute_apart() -> None:
        warnings_of(run)
        reports.update((metric, metric.report(run)) for metric in metrics if metric.matches_anew)

    reports: dict[Metric[Any], dict[str, Any]] = {}
    metrics = [metric for metric in run.metrics if metric not in without]
    is_large = len(run.paired.predictions) >= _ROWS_FOR_TWO_THREADS
    with run.runtime.in_use():
        # The shapes are prepared first, as both threads need them.
        is_worth_it = bool(is_large and run.has_shapes and run.similarity.is_thread_safe and run.matcher.finder)
        with alongside(compute_apart, is_worth_it=is_worth_it):
            reports.update((metric, metric.report(run)) for metric in metrics if not metric.matches_anew)
    return {key: value for metric in metrics for key, value in reports[metric].items()}


def left_out(run: Evaluation, spell: Spell = as_flags) -> dict[str, str]:
    def reason(metric: Metric[Any]) -> str | None:
        if metric.is_usual_for(run):
            return metric.why_left_out(run)
        return "the truth has only some classes checked in each image" if metric.by_default else None

    reasons = {name: reason(metric) for name, metric in METRICS.items() if metric.is_expected}
    return {name: spell(reason) for name, reason in reasons.items() if reason and not run.options.metrics}


def inputs_of(run: Evaluation, spell: Spell = as_flags) -> dict[str, Any]:
    def how_read(table: Table) -> dict[str, Any]:
        return {"format": table.format, "read_as": [run.shareable(note, spell) for note in table.layout.notes]}

    truth, predictions = run.paired.truth, run.paired.predictions
    ignored, sample = int(np.count_nonzero(truth.is_region)), sample_of(run)
    return {
        "images": len(truth.images),
        **({} if sample.unit == "image" else {"sequences": sample.size}),
        "geometry": run.similarity.name,
        "gt": {**how_read(truth), "objects": len(truth) - ignored, "ignored": ignored},
        "pred": {**how_read(predictions), "objects": len(predictions), "has_scores": predictions.has_scores},
    }


@once
def warnings_of(run: Evaluation) -> list[str]:
    """Those of the usual metrics come whichever are asked for, unless they concern one way of ranking."""
    paired, photos = run.paired, run.photos
    sizes = photos.sizes if photos else paired.truth.images.sizes
    warnings = list(run.plan.warnings)
    if not run.plan.shapes.by_text:
        faults = run.backend.map(
            "Looking for mix-ups", shape_faults, (Rows.OBJECTS, Rows.PREDICTIONS), (Rows.IMAGES, sizes)
        )
        warnings = [*mix_ups(paired, *faults), *warnings, *shape_warnings(paired, *faults)]
    if paired.truth.images.checked is not None and paired.predictions.excuse is None:
        warnings.append(
            f"{paired.truth.source} has only some classes checked in each image, and here its classes are ignored "
            f"({run.plan.classes.why_ignored or option('label_key')}). So a false alarm may be an object of another."
        )
    if (excuse := paired.predictions.excuse) is not None and (excused := int(np.count_nonzero(excuse))):
        warnings += [
            f"Like its own tool, {metric.name}.* also judges the {counted(excused, 'prediction')} that the truth "
            "cannot call false."
            for metric in run.metrics
            if metric.is_protocol and not metric.heeds_excuses
        ]
    usual = [metric for metric in METRICS.values() if metric.is_usual_for(run) and not metric.ranks_by]
    for metric in (metric for metric in METRICS.values() if metric in usual or metric in run.metrics):
        warnings += metric.warnings(run) if metric.warnings and not metric.why_left_out(run) else []
    if photos and run.image_folder:
        warnings += photos.warnings()
        # The reader has already dealt with the images that lie beside the labels.
        if run.image_folder.path not in (paired.truth.image_folder, paired.predictions.image_folder):
            warnings += photos.unlabelled_warnings()
    return warnings
