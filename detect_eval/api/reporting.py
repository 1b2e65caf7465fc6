"""The report of results, of a comparison or of gates."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from detect_eval.analysis.changes import Changes
from detect_eval.api.result import Result
from detect_eval.render.comparison_terminal import comparison_listings
from detect_eval.render.gating.report import check_table, listings, verdict
from detect_eval.render.report.curves import runs_charts
from detect_eval.render.report.page import page
from detect_eval.render.report.run import Explorable, Run, Verdict

if TYPE_CHECKING:
    from detect_eval.api.comparing import Comparison
    from detect_eval.api.gating import GateResult

# Unless ``metrics`` chooses the sections.
_EXTRAS = ("costs", "intervals")


def results_html(results: Mapping[str, Result], sources: Mapping[str, tuple[str, str]] | None = None) -> str:
    with next(iter(results.values()))._runtime.in_use():
        runs = {name: _run(result, sources=(sources or {}).get(name)) for name, result in results.items()}
        return page("Evaluation", runs)


def comparison_html(comparison: "Comparison") -> str:
    with comparison.runs[comparison.ranking[0]]._runtime.in_use():
        runs = {name: _run(comparison.runs[name]) for name in comparison.ranking}
        own = {warning for result in comparison.runs.values() for warning in result.warnings}
        remarks = [comparison._relative(text) for text in comparison.warnings if not any(map(text.endswith, own))]
        ranking = Verdict("", remarks, comparison_listings(comparison._overview(), comparison._ranked_by))
        return page("Comparison", runs, ranking, runs_charts({name: run.report for name, run in runs.items()}))


def gates_html(gates: Mapping[str, "GateResult"]) -> str:
    """Of those that judged a detector's result, of which there must be one."""
    results = {name: gate._result for name, gate in gates.items() if isinstance(gate._result, Result)}
    with next(iter(results.values()))._runtime.in_use():
        runs = {}
        for name, result in results.items():
            own = tuple(text for text in gates[name].warnings if text not in result.warnings)
            gate = replace(gates[name], warnings=own)._to_share()
            remarks = [*gate.not_judged, *gate.warnings, gate.advice]
            said = Verdict(
                verdict(gate), list(filter(None, remarks)), [check_table(gate), *listings(gate)], gate.status
            )
            runs[name] = _run(result, said, gate._changes)
        return page("Gate", runs)


def _run(
    result: Result, said: Verdict | None = None, changes: Changes | None = None, sources: tuple[str, str] | None = None
) -> Run:
    report, sources = result.to_dict(), sources or result._shared_sources
    findings = result._findings if "findings" in report else ()
    if not result._has_shapes or "tp" not in report:
        return Run(report, sources, findings, None, said)
    for section in () if result._wanted.metrics else _EXTRAS:
        report |= result._report_of(section)
    explorable = Explorable(
        result._local,
        result._plan.settings,
        *result._judged,
        result._explaining.diagnosis,
        result._ranking.image,
        report.get("confidence", {}).get("best", {}).get("score"),
        result._photos,
        changes,
    )
    return Run(report, sources, findings, explorable, said)
