"""The runs of a comparison: where they come from, what they are called, and whether they were scored alike."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from detect_eval.analysis.snapshot import Snapshot
from detect_eval.data.keypoints import KEYPOINTS
from detect_eval.data.paths import parts, shortest_endings
from detect_eval.data.table import Table
from detect_eval.errors import InputError, examples, option, quote, suggestion
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.evaluation.options import Options
from detect_eval.evaluation.pairing import evaluate_tables


def runs_in_a_folder(inputs: Sequence[Any]) -> Sequence[Any]:
    """After the truth, a folder alone stands for the .jsonl files in it."""
    if len(inputs) != 2 or not isinstance(inputs[1], str | os.PathLike):
        return inputs
    truth = Path(inputs[0]).resolve() if isinstance(inputs[0], str | os.PathLike) else None
    found = sorted(str(path) for path in Path(inputs[1]).glob("*.jsonl") if path.resolve() != truth)
    return [inputs[0], *found] if found else inputs


def evaluate_runs(options: Options, truth: Table, tables: Sequence[Table]) -> list[Evaluation]:
    """A run without predictions cannot show that it is of poses, so it follows the others."""
    runs = [evaluate_tables(options, truth, table) for table in tables]
    if not any(run.paired.pose for run in runs):
        return runs
    of_poses = replace(options, settings=replace(options.settings, geometry=KEYPOINTS))
    pairs = zip(runs, tables, strict=True)
    return [run if len(table) else evaluate_tables(of_poses, truth, table) for run, table in pairs]


def run_names(given: Sequence[str | None], runs: Sequence[Evaluation]) -> list[str]:
    """The ending of each file's path that sets it apart, without its suffix. Those that are still alike get numbers."""
    sources = [Path(run.paired.predictions.source).absolute() for run in runs]
    paths = [parts(str(source)) for source in sources]
    stems = [parts(str(source.with_suffix("") if source.is_file() else source)) for source in sources]
    endings = shortest_endings(stems if len(set(stems)) == len(set(paths)) else paths)
    names = [name or "/".join(ending) for name, ending in zip(given, endings, strict=True)]
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name} ({place})" for place, name in enumerate(names, start=1)]


def run_called(name: str, runs: Mapping[str, Evaluation]) -> str:
    """By its name, or by its path."""
    by_path = (own for own, run in runs.items() if Path(run.sources[1]).absolute() == Path(name).absolute())
    if (found := name if name in runs else next(by_path, None)) is None:
        known = f"They are called {examples(runs, most=10)}.{suggestion(name, runs)}"
        raise InputError(f"{option('reference')} is {quote(name)}, which is none of the runs. {known}")
    return found


def doubted_likeness(runs: Mapping[str, Evaluation], snapshots: Mapping[str, Snapshot]) -> Iterator[str]:
    """Ways in which the runs' figures do not measure the same thing."""
    speaking = {name: run for name, run in snapshots.items() if len(run.shapes)}
    several_classes = any(run.by_class and len(run.classes) > 1 for run in speaking.values())
    unclassed = [name for name, run in speaking.items() if several_classes and not run.by_class]
    outlined = [name for name, run in speaking.items() if run.by_outline]
    boxed = [name for name in speaking if runs[name].plan.shapes.form == "box"]
    if 0 < len(by_text := [name for name, run in speaking.items() if run.by_text]) < len(speaking):
        yield (
            f"Only some runs would be matched by their texts alone, as they have no shapes ({examples(by_text)}). "
            "Give a truth of texts without shapes to treat all alike."
        )
    for names, difference, cure in (
        ([name for name in speaking if runs[name].paired.pose], "by their keypoints", option("geometry")),
        (boxed, "by the box around each shape", option("geometry")),
        (unclassed, "without classes", option("class_agnostic", True)),
        (outlined, "by the truth's outlines, not its boxes", option("geometry")),
    ):
        if 0 < len(names) < len(speaking):
            yield f"Only some runs would be scored {difference} ({examples(names)}). Give {cure} to treat all alike."
    for setting in ("iou", "strict", "match", "match_attribute", "sigmas", "hierarchy", "image_labels"):
        if len(values := {repr(getattr(result.plan.settings, setting)) for result in runs.values()}) > 1:
            yield (
                f"The runs differ in {option(setting)} ({', '.join(sorted(values))}), so their counts do "
                "not measure the same thing. Evaluate all with the same options."
            )
