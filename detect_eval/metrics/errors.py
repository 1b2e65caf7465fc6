"""The false alarms and the misses, by kind."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from detect_eval.arrays import Bytes
from detect_eval.frozen import frozen
from detect_eval.matching.backend import PAIRS, Rows
from detect_eval.matching.error_kinds import FALSE_ALARM_KINDS, MISS_KINDS, ErrorKinds, classify_errors
from detect_eval.metrics.metric import Evaluated, Metric, once
from detect_eval.metrics.section import FalseAlarms, Misses, Section


@frozen
class Errors(Section):
    """How many false alarms and misses there are of each kind."""

    fp: Mapping[str, FalseAlarms]
    fn: Mapping[str, Misses]


@once
def error_kinds(run: Evaluated) -> ErrorKinds:
    return error_kinds_under(run, run.plan.settings.match)


def error_kinds_under(run: Evaluated, rule: str) -> ErrorKinds:
    classify = partial(classify_errors, rule=rule, tau=run.plan.settings.iou, strict=run.plan.settings.strict)
    return run.backend.map("Explaining the errors", classify, (Rows.OBJECTS, Rows.PREDICTIONS, PAIRS))


def _errors(run: Evaluated) -> Errors:
    def by_kind(codes: Bytes, kinds: Mapping[str, str]) -> dict[str, int]:
        return dict(zip(kinds, np.bincount(codes, minlength=len(kinds) + 1)[1:].tolist(), strict=True))

    found = error_kinds(run)
    return Errors(by_kind(found.of_predictions, FALSE_ALARM_KINDS), by_kind(found.of_objects, MISS_KINDS))


ERRORS = Metric("errors", _errors, Errors, explains=True, follows_the_cut=True)
