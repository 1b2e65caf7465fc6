"""A result as people are shown it: with the figures at the cut in the place of those that count every prediction."""

from detect_eval.analysis.figures import follows_the_cut
from detect_eval.data.cut import NO_CUT, NONE, Cut
from detect_eval.errors import counted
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


def cut_in_words(run: Evaluation) -> str:
    """Of a run that is shown at a cut: what that is, why, and how much it keeps."""
    cut, goal = run.shown.kept_by, run.plan.settings.goal
    others = "any score" if cut.score == NONE else f"score >= {Cut(cut.score)}"
    named = "".join(f"{printable(name)} >= {Cut(score)}, " for name, score in cut.named)
    limits = " and ".join(map(str, goal.limits))
    why = f", the best {goal.best}{limits and f' with {limits}'}," * is_chosen_here(run)
    return f"{named and f'{named}else '}{others}{why} keeps {counted(len(run.shown.paired.predictions), 'prediction')}"


def is_chosen_here(run: Evaluation) -> bool:
    """On these same images, and not given."""
    return run.cut.is_open and run.shown.kept_by.score != NONE
