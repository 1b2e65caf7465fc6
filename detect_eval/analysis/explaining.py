"""What explains one result. Each part is computed when it is first needed, and kept."""

from collections.abc import Mapping
from functools import cached_property

from detect_eval.analysis.bias import Bias, bias
from detect_eval.analysis.causes import Diagnosis
from detect_eval.analysis.costs import Costs, Mending, costs
from detect_eval.analysis.error_counts import count_errors
from detect_eval.analysis.examiner import Examiner
from detect_eval.analysis.findings import Evidence, Finding, findings
from detect_eval.analysis.slices import Slice, check_key, groups_by, slices_of
from detect_eval.analysis.suspects import Suspect, suspects
from detect_eval.data.plan import Plan
from detect_eval.kernels.runtime import Runtime
from detect_eval.matching.outcomes import Decisions, Outcomes
from detect_eval.metrics.confidence import BestScore
from detect_eval.metrics.counts import Counts


class Explaining:
    def __init__(self, examiner: Examiner, plan: Plan, judged: tuple[Outcomes, Decisions], runtime: Runtime) -> None:
        self._examiner, self._plan, self._judged, self._runtime = examiner, plan, judged, runtime
        self._rule, self._tau, self._strict = plan.settings.match, plan.settings.iou, plan.settings.strict
        self._slices: dict[str, dict[str, Slice]] = {}

    @cached_property
    def diagnosis(self) -> Diagnosis:
        with self._runtime.in_use():
            return self._examiner.diagnosis(self._rule, self._tau, strict=self._strict)

    @cached_property
    def bias(self) -> Bias:
        with self._runtime.in_use():
            return bias(self._examiner.offsets(self._rule, self._tau, strict=self._strict))

    @cached_property
    def suspects(self) -> tuple[Suspect, ...]:
        with self._runtime.in_use():
            return suspects(self._examiner.paired, self._judged, self.diagnosis, self._examiner.places)

    def slices(self, key: str) -> Mapping[str, Slice]:
        """The empty ones too, which a rule may name."""
        if key not in self._slices:
            paired = self._examiner.paired
            with self._runtime.in_use():
                check_key(key, paired)
                groups = groups_by(key, paired, self._examiner.shape_bins)
                self._slices[key] = slices_of(groups, paired, self._judged, self._examiner.nested)
        return self._slices[key]

    def costs(self, *, scored: bool) -> Costs:
        with self._runtime.in_use():
            return costs(self._mending, self._mending_by_score() if scored else None)

    def findings(
        self, counts: Counts, slices: Mapping[str, Mapping[str, Slice]], best: BestScore | None
    ) -> list[Finding]:
        errors, settings, names = count_errors(self.diagnosis), self._plan.settings, self._plan.classes.names
        evidence = Evidence(settings, names, counts, errors, self._mending, self.bias, self.suspects, slices, best)
        return findings(evidence)

    @cached_property
    def _mending(self) -> Mending:
        return Mending(*self._judged, self.diagnosis)

    def _mending_by_score(self) -> Mending:
        if self._rule == "score":
            return self._mending
        outcomes = self._examiner.under("score", self._tau, strict=self._strict)
        diagnosis = self._examiner.diagnosis("score", self._tau, strict=self._strict)
        return Mending(outcomes, outcomes.at(self._tau, strict=self._strict), diagnosis)
