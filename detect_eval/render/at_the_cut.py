"""A result as people are shown it: with the figures at the cut in the place of those that count every prediction."""

from detect_eval.analysis.figures import follows_the_cut
from detect_eval.data.cut import NO_CUT, NONE, Cut
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.metrics.cut import AT_THE_CUT
from detect_eval.text import Report, printable

FLATTERING = "a cut chosen on the same images is a little flattering"


def shown_report(report: Report, shown: Evaluation) -> Report:
    """It has the key ``score`` if there is a cut."""
    return report if shown.kept_by == NO_CUT else {**report, **report["cut"]}


def whole_name(name: str, report: Report) -> str:
    """The path of a figure that ``shown_report`` has under this name."""
    return AT_THE_CUT + name if "score" in report and follows_the_cut(name) else name


def cut_text(cut: Cut) -> str:
    others = "any score" if cut.score == NONE else f"score >= {Cut(cut.score)}"
    named = [f"{printable(name)} >= {Cut(score)}" for name, score in cut.named]
    return ", ".join([*named, "else " + others]) if named else others


def why_this_cut(run: Evaluation) -> str:
    """Empty for one that was given."""
    goal = run.plan.settings.goal
    limits = " and ".join(map(str, goal.limits))
    return (
        f"the best {goal.best}{limits and f' with {limits}'}"
        if run.cut.is_open and run.shown.kept_by.score != NONE
        else ""
    )
