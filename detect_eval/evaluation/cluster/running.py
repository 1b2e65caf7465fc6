"""``evaluate`` with a scheduler."""

from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from typing import Any, cast

from detect_eval.data.attributes import only
from detect_eval.data.table import Table
from detect_eval.evaluation.cluster.backend import OnDask
from detect_eval.evaluation.cluster.connection import Cluster, connected
from detect_eval.evaluation.cluster.light import only_whether_boxes
from detect_eval.evaluation.cluster.reading import read
from detect_eval.evaluation.cluster.shards import make_shards
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.evaluation.options import Options
from detect_eval.evaluation.pairing import evaluate_tables
from detect_eval.evaluation.report import warnings_of
from detect_eval.metrics.confidence import CONFIDENCE, best_score
from detect_eval.metrics.counts import COUNTS, worst_images
from detect_eval.metrics.cut import CUT, at_the_cut, parts_of_the_cut
from detect_eval.metrics.errors import error_kinds
from detect_eval.metrics.metric import Evaluated, Metric, matched, nested
from detect_eval.metrics.slices import attribute_of
from detect_eval.metrics.sweep import counts_for_the_summary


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
    """What mostly keeps the workers busy runs beside what mostly keeps the client busy.

    The order lets the client hold the outcomes of all predictions or those at the cut, and not both.
    """
    metrics = run.metrics
    late = [metric for metric in metrics if metric.reads_the_cut]
    warnings = pool.submit(copy_context().run, warnings_of, run)
    if CONFIDENCE in metrics or (CUT in metrics and run.cut.is_open):
        best_score(run)
        CONFIDENCE.report(run)
    _report(run, [metric for metric in metrics if metric not in late], pool)
    warnings.result()

    if run.keeps_details and COUNTS in metrics:
        error_kinds(run)  # the matches need it
    if not run.keeps_details and CUT in metrics:
        for step in (nested, matched, error_kinds):
            run.cache.pop((step,), None)
    if CUT in metrics:
        _report(at_the_cut(run), parts_of_the_cut(at_the_cut(run)), pool)
    for metric in late:
        metric.report(run)
    if run.shown is not run or COUNTS in metrics:
        worst_images(run.shown)
    counts_for_the_summary(run.shown)


def _report(run: Evaluated, metrics: Sequence[Metric[Any]], pool: Executor) -> None:
    apart = [metric for metric in metrics if metric.matches_anew]
    if apart:
        nested(run)  # or both threads would ask for it
    started = [pool.submit(copy_context().run, metric.report, run) for metric in apart]
    for metric in metrics:
        if metric not in apart:
            metric.report(run)
    for task in started:
        task.result()


def _started(options: Options, cluster: Cluster, gt: object, pred: object) -> Evaluation:
    """Once this returns, nothing holds the files as they were read, and the workers let them go."""
    sliced = list(filter(None, map(attribute_of, options.by)))
    sides = read(cluster, (gt, pred), options.readings, sliced)

    def distribute(run: Evaluation, tables: Sequence[Table]) -> Evaluation:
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
        paired = replace(run.paired, truth=truth, predictions=predictions, dropped=None)
        return replace(run, paired=paired, given_truth=truth, backend=backend)

    return evaluate_tables(options, sides[0].table, sides[1].table, distribute)
