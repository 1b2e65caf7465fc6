"""``compare``: several runs on one truth, side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from detect_eval.analysis.comparison import Compared, Standings, compare_runs
from detect_eval.analysis.runs import evaluate_runs, run_names, runs_in_a_folder
from detect_eval.api.evaluation import options_with
from detect_eval.api.loading import Source, raised_by, table_or_path
from detect_eval.api.result import Result, behind
from detect_eval.errors import InputError, as_keywords, check_choice, counted, quote, warn
from detect_eval.evaluation.evaluation import NO_SHAPES, Evaluation
from detect_eval.metrics.intervals import RESAMPLES
from detect_eval.metrics.section import FORMAT_VERSION

if TYPE_CHECKING:
    from PIL.Image import Image

Run = Result | Source


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Standings):
    """What ``compare`` returns. Each mapping is by the name of a run, in the order that they were given.

    >>> import detect_eval as de
    >>> old, new = de.Evaluator(box_format="xyxy"), de.Evaluator(box_format="xyxy")
    >>> old.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 2]])
    >>> new.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
    >>> comparison = de.compare({"old": old.result(), "new": new.result()})
    >>> comparison.ranking, comparison.differences["new"]["recall"].value, comparison.found_alone["new"][0].iou
    (('new', 'old'), 1.0, 0.8)
    >>> comparison.lead.leader, round(comparison.lead.value, 1), comparison.head_to_head.lost
    ('new', 0.6, ())
    """

    runs: Mapping[str, Result]
    _compared: Compared

    format_version = FORMAT_VERSION

    def __repr__(self) -> str:
        return f"<Comparison by {self.settings['rank_by']}: {', '.join(map(quote, self.ranking))}>"

    def __str__(self) -> str:
        from detect_eval.render.comparison_terminal import comparison_lines

        return "\n".join(line.plain for line in comparison_lines(self._compared, as_keywords))

    def to_dict(self) -> dict[str, Any]:
        """What ``--json`` writes.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> de.compare({"old": run.result(), "new": run.result()}).to_dict()["runs"]["new"]["tp"]
        1
        """
        return self._compared.report()

    def plot(self, kind: str = "compare") -> "Image":
        """Each run as a point of recall against false alarms, or with "speed", of quality against time.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> de.compare({"old": run.result(), "new": run.result()}).plot().mode
        'RGB'
        """
        from detect_eval.render.axes import as_picture
        from detect_eval.render.comparison_plot import plot_runs, plot_trade_off

        plots = {"compare": plot_runs, "speed": plot_trade_off}
        check_choice("The plot", kind, list(plots))
        if kind == "speed" and self.trade_off is None:
            raise InputError("The plot needs two runs that have seconds. Run them through detect, or give add seconds.")
        return as_picture(plots[kind](self._compared.overview()))

    def to_html(self) -> str:
        """The report that ``--out`` writes: the ranking, and each run to explore.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> "<title>Comparison" in de.compare({"old": run.result(), "new": run.result()}).to_html()
        True
        """
        from detect_eval.render.report.building import comparison_html

        return comparison_html(self._compared)


def compare(
    *inputs: Run | Sequence[Run] | Mapping[str, Run],
    rank_by: str | None = None,
    reference: str | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
    **options: Any,
) -> Comparison:
    """Compare runs: ``compare(gt, a, b)`` with the options of ``evaluate``, or ``compare(result_a, result_b)``.

    The runs may also come as a list, as a dict that names them, or as one folder. Each is counted at its own cut, and
    set against the first, or against the one that ``reference`` names. They are ranked by ``reading.rate`` if all have
    texts, by ``tracks.hota`` if all have track ids, by ``coco.ap`` if all have scores, or else by ``sweep.f1_auc``,
    unless ``rank_by`` names a figure. Where the images are frames, the intervals draw whole sequences.

    >>> import detect_eval as de
    >>> old, new = de.Evaluator(box_format="xyxy"), de.Evaluator(box_format="xyxy")
    >>> old.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 2]])
    >>> new.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
    >>> de.compare({"old": old.result(), "new": new.result()}, rank_by="recall")
    <Comparison by recall: 'new', 'old'>
    """
    compared = comparison_of(runs_in_a_folder(inputs), rank_by, reference, resamples, seed, **options)
    given = [run for _, run in _listed(inputs)]
    results = [run for run in given if isinstance(run, Result)]
    raised = *(warning for result in results for warning in result.warnings), *raised_by(*given)
    warnings = tuple(map(as_keywords, compared.standings.warnings))
    warn(warning for warning in warnings if not warning.endswith(raised))
    runs = dict(zip(compared.runs, results or map(Result, compared.runs.values()), strict=True))
    return Comparison(**vars(replace(compared.standings, warnings=warnings)), runs=runs, _compared=compared)


def comparison_of(
    inputs: Sequence[Any], rank_by: str | None, reference: str | None, resamples: int, seed: int, **options: Any
) -> Compared:
    runs = partial(_evaluated, _listed(inputs), options)
    return compare_runs(runs, rank_by, reference, resamples, seed, as_written=bool(options.get("as_written")))


def _listed(inputs: Sequence[Any]) -> list[tuple[str | None, Any]]:
    from detect_eval.adapters.in_memory import is_one_side

    given: list[tuple[str | None, Any]] = []
    for item in inputs:
        if is_one_side(item):
            given.append((None, item))
        elif isinstance(item, Mapping):
            given += [(str(name), run) for name, run in item.items()]
        else:
            given += [(None, run) for run in (item if isinstance(item, list | tuple) else [item])]
    return given


def _evaluated(given: Sequence[tuple[str | None, Any]], keywords: dict[str, Any]) -> dict[str, Evaluation]:
    if keywords.pop("scheduler", None) is not None:
        raise InputError(NO_SHAPES)
    are_results = [isinstance(run, Result) for _, run in given]
    if any(are_results) and (keywords.keys() - {"as_written"} or not all(are_results)):
        raise InputError("Give compare() results alone, or else the truth, the predictions and their options.")
    named = given if any(are_results) else given[1:]
    if len(named) < 2:
        raise InputError(f"Got {counted(len(named), 'run')} to compare. Give the truth, and two or more after it.")
    if any(are_results):
        runs = [behind(result) for _, result in named]
    else:
        options = options_with(keywords, "compare")
        truth, *tables = options.read(*(table_or_path(side) for _, side in given))
        runs = evaluate_runs(options, truth, tables)
    return dict(zip(run_names([name for name, _ in named], runs), runs, strict=True))
