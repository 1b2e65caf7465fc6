"""``evaluate`` with a scheduler."""

from dataclasses import replace

from detect_eval.analysis.slices import attribute_of
from detect_eval.api.job import Job
from detect_eval.api.result import Result
from detect_eval.cluster import parts
from detect_eval.cluster.connection import Cluster, connected
from detect_eval.cluster.examiner import ClusterExaminer
from detect_eval.cluster.shards import make_shards
from detect_eval.data.attributes import only
from detect_eval.data.table import Table
from detect_eval.metrics.sweep import SHOWN_TAUS


def evaluate_on_cluster(job: Job, gt: object, pred: object, scheduler: object) -> Result:
    """The figures are computed before this returns, so that the result outlives the cluster."""
    with connected(scheduler, job.runtime) as cluster, job.runtime.in_use():
        result, examiner = _started(job, cluster, gt, pred)
        try:
            result.to_dict()
            if "counts" in result._sections:
                result._explaining.diagnosis  # noqa: B018 (the matches need it)
            for tau in SHOWN_TAUS if "sweep" in result._sections else ():
                result.at(tau)
        finally:
            examiner.release()
    return result


def _started(job: Job, cluster: Cluster, gt: object, pred: object) -> tuple[Result, ClusterExaminer]:
    """Once this returns, nothing holds the files as they were read, and the workers let them go."""
    sliced = list(filter(None, map(attribute_of, job.wanted.by)))
    sides = parts.read(cluster, (gt, pred), job.readings, sliced)
    truth, predictions = job.as_meant(*(side.table for side in sides))
    plan = job.plan(truth, predictions)
    paired = plan.apply(truth, predictions)
    sides = [replace(side, table=table) for side, table in zip(sides, (truth, predictions), strict=True)]
    shards = make_shards(cluster, plan, sides, paired)
    job.wanted.check_keys(paired)
    bare = replace(
        paired, truth=_bare(paired.truth, sliced), predictions=_bare(paired.predictions, sliced), dropped=None
    )
    examiner = ClusterExaminer(bare, cluster, shards)
    plan = job.checked(plan, truth, predictions, examiner)
    return Result(plan, bare.truth, examiner, job.wanted, job.places(truth, predictions), job.runtime), examiner


def _bare(table: Table, sliced: list[str]) -> Table:
    return replace(table, attributes=only(table.attributes, sliced), text=None)
