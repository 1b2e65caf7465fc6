"""``evaluate`` with a scheduler."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from detect_eval.data.attributes import only
from detect_eval.data.table import Table
from detect_eval.evaluation.cluster.backend import OnDask
from detect_eval.evaluation.cluster.connection import Cluster, connected
from detect_eval.evaluation.cluster.reading import read
from detect_eval.evaluation.cluster.shards import make_shards
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.evaluation.options import Options
from detect_eval.evaluation.pairing import evaluate_tables
from detect_eval.evaluation.report import report_of
from detect_eval.metrics.counts import COUNTS
from detect_eval.metrics.errors import error_kinds
from detect_eval.metrics.slices import attribute_of
from detect_eval.metrics.sweep import counts_for_the_summary


def evaluate_on_cluster(options: Options, gt: object, pred: object, scheduler: object) -> Evaluation:
    """The figures are computed before this returns, so that the evaluation outlives the cluster."""
    with connected(scheduler, options.runtime) as cluster, options.runtime.in_use():
        run = _started(options, cluster, gt, pred)
        try:
            report_of(run)
            if COUNTS in run.metrics:
                error_kinds(run)  # the matches need it
            counts_for_the_summary(run.shown)
        finally:
            cast("OnDask", run.backend).release()
    return run


def _started(options: Options, cluster: Cluster, gt: object, pred: object) -> Evaluation:
    """Once this returns, nothing holds the files as they were read, and the workers let them go."""
    sliced = list(filter(None, map(attribute_of, options.by)))
    sides = read(cluster, (gt, pred), options.readings, sliced)

    def distribute(run: Evaluation, tables: Sequence[Table]) -> Evaluation:
        meant = [replace(side, table=table) for side, table in zip(sides, tables, strict=True)]
        backend = OnDask(cluster, make_shards(cluster, run.plan, meant, run.paired), run.paired, run.similarity)
        truth, predictions = (
            replace(table, attributes=only(table.attributes, sliced), text=None)
            for table in (run.paired.truth, run.paired.predictions)
        )
        paired = replace(run.paired, truth=truth, predictions=predictions, dropped=None)
        return replace(run, paired=paired, given_truth=truth, backend=backend)

    return evaluate_tables(options, sides[0].table, sides[1].table, distribute)
