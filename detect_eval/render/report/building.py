"""The report of evaluations, of a comparison or of gates."""

from collections.abc import Mapping

from detect_eval.analysis.comparison import Compared
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.gating.checks import PASSED
from detect_eval.gating.gate import Gated
from detect_eval.kernels.runtime import Runtime
from detect_eval.render.report.comparison import compared_runs, comparison_view
from detect_eval.render.report.gate import gate_run, gate_view, gates_table, worst_first
from detect_eval.render.report.page import Page
from detect_eval.render.report.run import run_of


def results_html(runs: Mapping[str, Evaluation], sources: Mapping[str, tuple[str, str]] | None = None) -> str:
    with next(iter(runs.values())).runtime.in_use():
        return Page([{name: run_of(run, (sources or {}).get(name))} for name, run in runs.items()]).html("Evaluation")


def comparison_html(compared: Compared) -> str:
    with compared.runs[compared.standings.ranking[0]].runtime.in_use():
        runs = compared_runs(compared)
        page = Page([runs])
        return page.html("Comparison", comparison=comparison_view(compared, runs, page.links))


def gates_html(gates: Mapping[str, Gated]) -> str:
    """Of several gates, those that passed are only listed."""
    names = [name for name in worst_first(gates) if len(gates) == 1 or gates[name].judgement.status != PASSED]
    evaluations = {name: run for name in names if isinstance(run := gates[name].run, Evaluation)}
    with next((run.runtime for run in evaluations.values()), Runtime()).in_use():
        runs = {name: gate_run(gates[name], run) for name, run in evaluations.items()}
        page = Page([{name: run} for name, run in runs.items()])
        views = {name: gate_view(gates[name], run, page.links[name]) for name, run in runs.items()}
        return page.html(
            "Gate", gates=views, all_gates=None if len(gates) == len(runs) == 1 else gates_table(gates, page.links)
        )
