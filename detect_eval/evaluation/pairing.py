"""From two tables to their evaluation: what the options say of each, the plan, and the trial of other readings."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from detect_eval.data.labels import check_label_key, with_labels, with_usual_classes
from detect_eval.data.plan import Plan, make_plan
from detect_eval.data.table import IN_MEMORY, Table
from detect_eval.data.units import with_units
from detect_eval.errors import refuse_doubts
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.evaluation.misreadings.trial import misreadings
from detect_eval.evaluation.options import Options
from detect_eval.formats.image_folder import ImageFolder
from detect_eval.matching.backend import InProcess
from detect_eval.matching.matcher import Matcher
from detect_eval.metrics.confidence import CONFIDENCE
from detect_eval.metrics.cut import check_cut
from detect_eval.metrics.slices import check_key
from detect_eval.similarity.registry import form_for, similarity_for

# Moves an evaluation to another back end. It also gets the two tables that the plan was made for.
Distribute = Callable[[Evaluation, Sequence[Table]], Evaluation]


def evaluate_tables(
    options: Options, truth: Table, predictions: Table, distribute: Distribute | None = None
) -> Evaluation:
    truth = truth if distribute else options.side_files.added_to(truth, options.settings)  # a worker has done that
    truth, predictions = _as_meant(options, truth, predictions)
    with options.runtime.in_use():
        run = _paired(options, truth, predictions)
        check_cut(run, options.settings.cut)
        for key in options.by:
            check_key(key, run)
        # Predictions whose ids are misread would be left out with the classes that they seem to have.
        is_narrowed = run.plan.classes.leaves_out
        tried = _under(run.plan.with_every_class(), options, truth, predictions, None) if is_narrowed else run
        if distribute is not None:
            run = distribute(run, (truth, predictions))
            tried = distribute(tried, (truth, predictions)) if is_narrowed else run
        found = misreadings(tried, truth, predictions)
    refuse_doubts(found.doubts, as_written=options.settings.as_written)
    run.plan = replace(run.plan, warnings=(*found.remarks, *run.plan.warnings))
    for metric in (*run.metrics, *[CONFIDENCE] * options.settings.goal.is_chosen):
        metric.check(run)
    return run


def _as_meant(options: Options, truth: Table, predictions: Table) -> list[Table]:
    """With what the options, and the other side, say about each."""
    settings, key = options.settings, options.settings.label_key
    check_label_key(key, [truth, predictions])
    sides = [truth.with_crowds_as(settings.crowd), predictions]
    if settings.reads_classes:
        sides = [with_labels(with_usual_classes(side) if side.format == IN_MEMORY else side, key) for side in sides]
    has_photos = bool(options.folder or truth.image_folder or predictions.image_folder)
    return with_units(*sides, has_photos=has_photos, as_written=settings.as_written)


def _paired(options: Options, truth: Table, predictions: Table) -> Evaluation:
    # Images beside the predictions may have been drawn on, so they serve only where sizes are needed.
    is_scaled, settings = truth.normalised or predictions.normalised, options.settings
    folder = options.folder or truth.image_folder or (predictions.image_folder if is_scaled else None)
    if options.has_a_baseline:
        settings = replace(settings, missing_images=settings.missing_images or "miss")
    photos, sizes = None, None
    if folder is not None:
        from detect_eval.formats.photos import measure

        photos = ImageFolder(folder, truth.source)
        sizes = partial(measure, photos)
    plan = make_plan(truth, predictions, settings, form_for(settings.geometry), sizes)
    plan = replace(plan, settings=plan.shapes.settled(options.settings))
    return _under(plan, options, truth, predictions, photos)


def _under(plan: Plan, options: Options, truth: Table, predictions: Table, photos: ImageFolder | None) -> Evaluation:
    paired = plan.apply(truth, predictions)
    if len(paired.truth) < len(truth):
        truth = truth.take(truth.rows_at(paired.truth.position))
    similarity = similarity_for(plan.geometry, paired)
    return Evaluation(options, plan, paired, truth, similarity, InProcess(Matcher(paired, similarity)), photos)
