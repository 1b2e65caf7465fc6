"""The report of evaluations, of a comparison or of gates."""

from collections.abc import Mapping

from detect_eval.analysis.changes import Changes
from detect_eval.analysis.comparison import Compared
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.evaluation.report import report_of, warnings_of
from detect_eval.gating.gate import Gated
from detect_eval.metrics.costs import COSTS
from detect_eval.metrics.counts import worst_images
from detect_eval.metrics.errors import error_kinds
from detect_eval.metrics.findings import FINDINGS
from detect_eval.metrics.intervals import INTERVALS
from detect_eval.metrics.metric import matched
from detect_eval.metrics.suspects import SUSPECTS
from detect_eval.render.at_the_cut import FLATTERING, cut_in_words, is_chosen_here, shown_report
from detect_eval.render.comparison_terminal import comparison_listings
from detect_eval.render.gating.report import check_table, listings, verdict
from detect_eval.render.report.curves import runs_charts
from detect_eval.render.report.page import page
from detect_eval.render.report.run import Explorable, Run, Verdict


def results_html(runs: Mapping[str, Evaluation], sources: Mapping[str, tuple[str, str]] | None = None) -> str:
    with next(iter(runs.values())).runtime.in_use():
        return page("Evaluation", {name: _run(run, sources=(sources or {}).get(name)) for name, run in runs.items()})


def comparison_html(compared: Compared) -> str:
    ranking, warnings = compared.standings.ranking, compared.standings.warnings
    with compared.runs[ranking[0]].runtime.in_use():
        runs = {name: _run(compared.runs[name]) for name in ranking}
        own = tuple(warning for run in compared.runs.values() for warning in warnings_of(run))
        remarks = [compared.shareable(text) for text in warnings if not text.endswith(own)]
        said = Verdict(compared.standings.lead.sentence, remarks, comparison_listings(compared))
        return page("Comparison", runs, said, runs_charts({name: run.report for name, run in runs.items()}))


def gates_html(gates: Mapping[str, Gated]) -> str:
    """Of those that judged a detector, of which there must be one."""
    evaluations = {name: gated.run for name, gated in gates.items() if isinstance(gated.run, Evaluation)}
    with next(iter(evaluations.values())).runtime.in_use():
        runs = {}
        for name, run in evaluations.items():
            gate = gates[name].shareable
            both = zip(gates[name].judgement.warnings, gate.warnings, strict=True)
            remarks = [
                *gate.not_judged,
                *(shared for text, shared in both if text not in warnings_of(run)),
                gate.advice,
            ]
            said = Verdict(
                verdict(gate), list(filter(None, remarks)), [check_table(gate), *listings(gate)], gate.status
            )
            runs[name] = _run(gates[name].compared or run, said, gates[name].changes)
        return page("Gate", runs)


def _run(
    run: Evaluation,
    said: Verdict | None = None,
    changes: Changes | None = None,
    sources: tuple[str, str] | None = None,
) -> Run:
    report, sources = report_of(run), sources or (run.relative(run.sources[0]), run.relative(run.sources[1]))
    found = FINDINGS.of(run) if "findings" in report else ()
    findings = [finding._replace(sentence=run.shareable(finding.sentence)) for finding in found]
    shown = run.shown
    report, cut = dict(shown_report(report, shown)), "" if shown is run else _about_the_cut(run)
    if not run.has_shapes or "tp" not in report:
        return Run(report, sources, cut, findings, None, said)
    if not run.options.metrics:
        report |= COSTS.report(shown) | INTERVALS.report(run)
    if "suspects" in report:
        report |= SUSPECTS.report(shown)  # those that the findings name
    best_score = report.get("confidence", {}).get("best", {}).get("score")
    explorable = Explorable(shown, *matched(shown), error_kinds(shown), worst_images(shown).image, best_score, changes)
    return Run(report, sources, cut, findings, explorable, said)


def _about_the_cut(run: Evaluation) -> str:
    caveat = f" {FLATTERING.capitalize()}." * is_chosen_here(run)
    return f"The counts start from the cut: {cut_in_words(run)}. AP takes them all.{caveat}"
