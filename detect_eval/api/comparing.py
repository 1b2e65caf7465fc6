"""``compare``: several runs on one truth, side by side."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from detect_eval.analysis.alignment import Find, align
from detect_eval.analysis.bootstrap import RESAMPLES, Interval, few_images, interval_of
from detect_eval.analysis.figures import EVERY, direction
from detect_eval.analysis.snapshot import Snapshot
from detect_eval.api.detections import Detections
from detect_eval.api.evaluation import job_with
from detect_eval.api.inspecting import figures_of, snapshot
from detect_eval.api.loading import raised_by
from detect_eval.api.result import Result
from detect_eval.api.workings import NO_SHAPES
from detect_eval.data.options import checked_count
from detect_eval.data.paths import parts, shortest_endings
from detect_eval.errors import InputError, counted, examples, quote, refuse_doubts, warn
from detect_eval.formats.class_files import PathLike
from detect_eval.metrics.section import FORMAT_VERSION, as_json
from detect_eval.render.relative_paths import RelativePaths

if TYPE_CHECKING:
    from PIL.Image import Image

Run = Result | Detections | PathLike

_LEAST_RESAMPLES = 100


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What ``compare`` returns. Each mapping is by the name of a run, in the order that they were given.

    >>> import detect_eval as de
    >>> old, new = de.Evaluator(box_format="xyxy"), de.Evaluator(box_format="xyxy")
    >>> old.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 2]])
    >>> new.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
    >>> comparison = de.compare({"old": old.result(), "new": new.result()})
    >>> comparison.ranking, comparison.differences["new"]["recall"].value, comparison.found_alone["new"][0].iou
    (('new', 'old'), 1.0, 0.8)
    """

    runs: Mapping[str, Result]
    ranking: tuple[str, ...]  # the best first
    intervals: Mapping[str, Mapping[str, Interval]]  # by the name of a figure
    differences: Mapping[str, Mapping[str, Interval]]  # each later run minus the first
    found_alone: Mapping[str, tuple[Find, ...]]
    settings: Mapping[str, Any]
    warnings: tuple[str, ...]
    _ranked_by: Mapping[str, float] = field(default_factory=dict)

    format_version = FORMAT_VERSION

    def __repr__(self) -> str:
        return f"<Comparison by {self.settings['rank_by']}: {', '.join(map(quote, self.ranking))}>"

    def __str__(self) -> str:
        from detect_eval.render.comparison_terminal import comparison_lines

        return "\n".join(line.plain for line in comparison_lines(self._overview(), self._ranked_by))

    def to_dict(self) -> dict[str, Any]:
        """What ``--json`` writes.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> de.compare({"old": run.result(), "new": run.result()}).to_dict()["runs"]["new"]["tp"]
        1
        """
        runs = {name: result.to_dict() for name, result in self.runs.items()}
        return self._overview() | {"warnings": list(map(self._relative, self.warnings)), "runs": runs}

    def plot(self) -> "Image":
        """Each run as a point of recall against false alarms.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> de.compare({"old": run.result(), "new": run.result()}).plot().mode
        'RGB'
        """
        from detect_eval.render.axes import as_picture
        from detect_eval.render.comparison_plot import plot_runs

        return as_picture(plot_runs(self._overview()))

    def to_html(self) -> str:
        """The report that ``--out`` writes: the ranking, and each run to explore.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> "<title>Comparison" in de.compare({"old": run.result(), "new": run.result()}).to_html()
        True
        """
        from detect_eval.api.reporting import comparison_html

        return comparison_html(self)

    @cached_property
    def _relative(self) -> RelativePaths:
        return RelativePaths([path for result in self.runs.values() for path in result._places.files])

    def _overview(self) -> dict[str, Any]:
        names = "settings", "warnings", "ranking", "intervals", "differences", "found_alone"
        return {"format_version": self.format_version} | {name: as_json(getattr(self, name)) for name in names}


def compare(
    *inputs: Run | Sequence[Run] | Mapping[str, Run],
    rank_by: str | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
    **options: Any,
) -> Comparison:
    """Compare runs: ``compare(gt, a, b)`` with the options of ``evaluate``, or ``compare(result_a, result_b)``.

    The runs may also come as a list, or as a dict that names them. Each later run is set against the first.
    They are ranked by ``coco.ap`` if all have scores, or else by ``sweep.f1_auc``, unless ``rank_by`` names a figure.

    >>> import detect_eval as de
    >>> old, new = de.Evaluator(box_format="xyxy"), de.Evaluator(box_format="xyxy")
    >>> old.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 2]])
    >>> new.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
    >>> de.compare({"old": old.result(), "new": new.result()}, rank_by="recall")
    <Comparison by recall: 'new', 'old'>
    """
    comparison = compare_quietly(inputs, rank_by, resamples, seed, **options)
    given = [run for _, run in _listed(inputs)]
    raised = [warning for run in given if isinstance(run, Result) for warning in run.warnings]
    warn(warning for warning in comparison.warnings if not warning.endswith((*raised, *raised_by(*given))))
    return comparison


def compare_quietly(
    inputs: Sequence[Any], rank_by: str | None, resamples: int, seed: int, **options: Any
) -> Comparison:
    """For the command, which prints the warnings itself."""
    resamples, seed = checked_count("--resamples", resamples, _LEAST_RESAMPLES), checked_count("--seed", seed, 0)
    if rank_by is not None and (EVERY in str(rank_by) or not direction(str(rank_by))):
        raise InputError(f"--rank-by is {quote(rank_by)}. Name one figure that can be better or worse, such as f1.")
    runs = _evaluated(inputs, options)
    # The sweep counts every prediction alike, so it would punish a run for keeping its weak ones.
    are_scored = all(result._unscored is None for result in runs.values())
    rank_by = rank_by or ("coco.ap" if are_scored else "sweep.f1_auc")
    values = {name: figures_of(result).value(str(rank_by), "--rank-by") for name, result in runs.items()}
    merits = {name: -math.inf if math.isnan(value) else direction(rank_by) * value for name, value in values.items()}

    snapshots = {name: snapshot(result) for name, result in runs.items()}
    refuse_doubts(_doubts(runs, snapshots), as_written=bool(options.get("as_written")))
    alignment = align(snapshots)
    with_coco = rank_by.startswith("coco.") or all("coco" in result._sections for result in runs.values())
    samples = {
        name: result._resampled(alignment.own_images[name], alignment.images, resamples, seed, name, with_coco)
        for name, result in runs.items()
    }
    (reference, first), *later = samples.items()
    warnings = _warnings(runs, alignment.images)
    if rank_by not in first:
        warnings.append(f"There are no intervals for {quote(rank_by)}, so the ranking may be down to chance.")
    return Comparison(
        runs=runs,
        ranking=tuple(sorted(runs, key=lambda name: -merits[name])),
        intervals={name: {key: interval_of(drawn) for key, drawn in own.items()} for name, own in samples.items()},
        differences={name: {key: interval_of(drawn - first[key]) for key, drawn in own.items()} for name, own in later},
        found_alone=alignment.found_alone,
        settings={"reference": reference, "rank_by": rank_by, "resamples": resamples, "seed": seed},
        warnings=tuple(warnings),
        _ranked_by=values,
    )


def _listed(inputs: Sequence[Any]) -> list[tuple[str | None, Any]]:
    given: list[tuple[str | None, Any]] = []
    for item in inputs:
        if isinstance(item, Mapping):
            given += [(str(name), run) for name, run in item.items()]
        else:
            given += [(None, run) for run in (item if isinstance(item, list | tuple) else [item])]
    return given


def _evaluated(inputs: Sequence[Any], options: Mapping[str, Any]) -> dict[str, Result]:
    if options.get("scheduler") is not None:
        raise InputError(NO_SHAPES)
    given = _listed(inputs)
    are_results = [isinstance(run, Result) for _, run in given]
    if any(are_results) and (options.keys() - {"as_written"} or not all(are_results)):
        raise InputError("Give compare() results alone, or else the truth, the predictions and their options.")
    runs = given if any(are_results) else given[1:]
    if len(runs) < 2:
        raise InputError(f"Got {counted(len(runs), 'run')} to compare. Give the truth, and two or more after it.")
    if not any(are_results):
        job = job_with({name: value for name, value in options.items() if name != "scheduler"}, "compare")
        truth, *tables = job.read(*(run for _, run in given))
        runs = [(name, job.result(truth, table)) for (name, _), table in zip(runs, tables, strict=True)]
    return dict(zip(_names(runs), (result for _, result in runs), strict=True))


def _names(runs: Sequence[tuple[str | None, Result]]) -> list[str]:
    """The ending of each file's path that sets it apart, without its suffix. Those that are still alike get numbers."""
    sources = [Path(result._paired.predictions.source).absolute() for _, result in runs]
    paths = [parts(str(source)) for source in sources]
    stems = [parts(str(source.with_suffix("") if source.is_file() else source)) for source in sources]
    endings = shortest_endings(stems if len(set(stems)) == len(set(paths)) else paths)
    names = [name or "/".join(ending) for (name, _), ending in zip(runs, endings, strict=True)]
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name} ({place})" for place, name in enumerate(names, start=1)]


def _warnings(runs: Mapping[str, Result], images: int) -> list[str]:
    warnings = []
    for warning in dict.fromkeys(warning for result in runs.values() for warning in result.warnings):
        names = [name for name, result in runs.items() if warning in result.warnings]
        warnings.append(warning if len(names) == len(runs) else f"In {examples(names)}: {warning}")
    return list(filter(None, (*warnings, few_images(images))))


def _doubts(runs: Mapping[str, Result], snapshots: Mapping[str, Snapshot]) -> Iterator[str]:
    """Ways in which the runs' figures do not measure the same thing."""
    speaking = {name: run for name, run in snapshots.items() if len(run.shapes)}
    several_classes = any(run.by_class and len(run.classes) > 1 for run in speaking.values())
    unclassed = [name for name, run in speaking.items() if several_classes and not run.by_class]
    outlined = [name for name, run in speaking.items() if run.by_outline]
    boxed = [name for name in speaking if runs[name]._plan.shapes.geometry == "box"]
    for names, difference, cure in (
        (boxed, "by the box around each shape", "--geometry"),
        (unclassed, "without classes", "--class-agnostic"),
        (outlined, "by the truth's outlines, not its boxes", "--geometry"),
    ):
        if 0 < len(names) < len(speaking):
            yield f"Only some runs would be scored {difference} ({examples(names)}). Give {cure} to treat all alike."
    for setting in ("iou", "strict", "match", "match_attribute"):
        if len(values := {repr(result.settings[setting]) for result in runs.values()}) > 1:
            yield (
                f"The runs differ in --{setting.replace('_', '-')} ({', '.join(sorted(values))}), so their counts do "
                "not measure the same thing. Evaluate all with the same options."
            )
