"""``evaluate`` with a scheduler."""

from collections.abc import Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextvars import copy_context
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, cast

from detect_eval.arrays import Ints, no_numbers
from detect_eval.data.attributes import only
from detect_eval.data.table import Table
from detect_eval.errors import InputError, option
from detect_eval.evaluation.cluster.backend import OnDask
from detect_eval.evaluation.cluster.connection import Cluster, connected
from detect_eval.evaluation.cluster.light import lightened, only_whether_boxes
from detect_eval.evaluation.cluster.reading import read
from detect_eval.evaluation.cluster.shards import make_shards
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.evaluation.options import Options
from detect_eval.evaluation.pairing import evaluate_tables
from detect_eval.evaluation.report import warnings_of
from detect_eval.matching.backend import Rows
from detect_eval.matching.matcher import Matcher
from detect_eval.metrics.bias import BIAS
from detect_eval.metrics.coco import COCO
from detect_eval.metrics.confidence import CONFIDENCE, best_score
from detect_eval.metrics.counts import COUNTS, worst_images
from detect_eval.metrics.cut import CUT, parts_of_the_cut, settled
from detect_eval.metrics.errors import error_kinds
from detect_eval.metrics.metric import Metric, matched, nested
from detect_eval.metrics.slices import attribute_of
from detect_eval.metrics.sweep import counts_for_the_summary
from detect_eval.metrics.voc import VOC

_WITHOUT_OUTCOMES = CONFIDENCE, COCO, VOC, BIAS


def evaluate_on_cluster(
    options: Options, gt: object, pred: object, scheduler: object, *, keeps_details: bool
) -> Evaluation:
    """The figures are computed before this returns, so that the evaluation outlives the cluster."""
    # The cluster is closed first, which ends any wait of the other thread.
    with ThreadPoolExecutor(1) as pool, connected(scheduler, options.runtime) as cluster, options.runtime.in_use():
        run = replace(_started(options, cluster, gt, pred), keeps_details=keeps_details)
        try:
            _compute(run, pool)
        finally:
            cast("OnDask", run.backend).release()
    return run


def _compute(run: Evaluation, pool: Executor) -> None:
    """In an order that lets the client hold little at a time: the outcomes of all predictions, or those at the cut."""
    metrics = run.metrics
    late = [metric for metric in metrics if metric.reads_the_cut]
    warnings = pool.submit(copy_context().run, warnings_of, run)
    _report(run, [metric for metric in metrics if metric not in late], pool, warnings)

    if run.keeps_details and COUNTS in metrics:
        error_kinds(run)  # the matches need it
    if CUT in metrics:
        for step in () if run.keeps_details else (nested, matched, error_kinds):
            run.cache.pop((step,), None)
        kept = run.above(settled(run, run.cut))
        kept.paired = replace(kept.paired, predictions=lightened(kept.paired.predictions))
        _report(kept, parts_of_the_cut(kept), pool)
    for metric in late:
        metric.report(run)
    if run.shown is not run or COUNTS in metrics:
        worst_images(run.shown)
    counts_for_the_summary(run.shown)


def _report(run: Evaluation, metrics: Sequence[Metric[Any]], pool: Executor, *warnings: Future[Any]) -> None:
    """What mostly keeps the workers busy runs beside what mostly keeps the client busy."""
    started = [pool.submit(copy_context().run, metric.report, run) for metric in metrics if metric.matches_anew]
    if CONFIDENCE in metrics:
        alone = copy(run)  # with the same cache
        alone.runtime = replace(run.runtime, threads=1)  # two would trace at once, and set the client's peak
        best_score(alone)
    for metric in (metric for metric in metrics if metric in _WITHOUT_OUTCOMES):
        metric.report(run)
    for task in (*warnings, *started):
        task.result()
    if warnings and not run.keeps_details:  # which alone read the stated areas here
        run.given_truth = replace(run.paired.truth, area=no_numbers(len(run.paired.truth)))
        run.paired = replace(run.paired, truth=run.given_truth)
    for metric in metrics:
        if not metric.matches_anew and metric not in _WITHOUT_OUTCOMES:
            metric.report(run)


def _predicted_labels(matcher: Matcher) -> Ints:
    return matcher.paired.predictions.label


def _started(options: Options, cluster: Cluster, gt: object, pred: object) -> Evaluation:
    """Once this returns, nothing holds the files as they were read, and the workers let them go."""
    sliced = list(filter(None, map(attribute_of, options.by)))
    complete = partial(options.side_files.added_to, settings=options.settings) if options.side_files else None
    sides = read(cluster, (gt, pred), options.readings, sliced, complete)

    def distribute(run: Evaluation, tables: Sequence[Table]) -> Evaluation:
        if run.plan.classes.wanted_codes is not None and not run.plan.shapes.by_text:
            raise InputError(
                f"{option('only_classes')} keeps the reads that lie on a kept code, which a cluster cannot tell. "
                "Evaluate without a scheduler, or read each class's figures under reading.classes."
            )
        meant = [replace(side, table=table) for side, table in zip(sides, tables, strict=True)]
        backend = OnDask(
            cluster, make_shards(cluster, run.plan, meant, run.paired, run.similarity), run.paired, run.similarity
        )
        truth, predictions = (
            replace(
                table, shapes=only_whether_boxes(table.shapes), attributes=only(table.attributes, sliced), text=None
            )
            for table in (run.paired.truth, run.paired.predictions)
        )
        if run.plan.classes.has_unread_codes:  # whose classes only their shapes can tell
            predictions = replace(predictions, label=backend.map("Matching", _predicted_labels, Rows.PREDICTIONS))
        paired = replace(run.paired, truth=truth, predictions=predictions, dropped=None)
        return replace(run, paired=paired, given_truth=truth, backend=backend)

    return evaluate_tables(options, sides[0].table, sides[1].table, distribute)
