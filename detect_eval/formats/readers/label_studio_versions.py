"""Chooses which of a Label Studio task's annotations or predictions counts."""

from typing import Any, NamedTuple

from detect_eval.data.values import as_flag
from detect_eval.errors import InputError, counted, examples
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.records import Records, field_of
from detect_eval.formats.parsing.source import Source


class Versions(NamedTuple):
    chosen: dict[int, Any]  # by task. One that nobody labelled, or that no model saw, is not here
    notes: list[str]
    doubts: list[str]


def versions_of(source: Source, tasks: Records, reading: Reading) -> Versions:
    lists = {field: tasks.column(field) for field in ("annotations", "completions", "predictions")}
    for field, column in lists.items():
        tasks.convert.require(column, lambda found: isinstance(found, list | None), f"{field} is {{}}, not a list.")
    given = [ours or older or [] for ours, older in zip(lists["annotations"], lists["completions"], strict=True)]
    labelled = [[version for version in found if not as_flag(field_of(version, "was_cancelled"))] for found in given]
    predicted = [found or [] for found in lists["predictions"]]
    if reading.is_truth or (reading.is_truth is None and (any(labelled) or not any(predicted))):
        if len(tasks) and not any(labelled):
            raise InputError(f"{source.name} has no annotation for any task. Export the tasks that are labelled.")
        return _annotations(labelled)
    if any(labelled) and not any(predicted):
        raise InputError(
            f"{source.name} is given as predictions, but has only annotations. Export the tasks with their "
            f"predictions; or, to score these annotations, first write them out: detect-eval convert {source.name} "
            "annotations.jsonl."
        )
    if any(isinstance(version, int) for found in predicted for version in found):
        raise InputError(
            f"{source.name} has only the ids of its predictions. Export the tasks with the predictions in full."
        )
    return _predictions(tasks, predicted if any(predicted) else [[{}]] * len(tasks))


def _annotations(labelled: list[list[Any]]) -> Versions:
    """Each is somebody's whole answer, so any one is a truth."""
    marked = [[version for version in found if as_flag(field_of(version, "ground_truth"))] for found in labelled]
    chosen = {task: (marked[task] or found)[0] for task, found in enumerate(labelled) if found}
    several = [bool(marked[task]) for task, found in enumerate(labelled) if len(found) > 1]
    notes = ["its annotations", *_left_out(labelled, "an annotation")]
    for is_marked, which in ((True, "the ground truth among"), (False, "the first of")):
        if is_marked in several:
            notes.append(f"{which} several annotations for {counted(several.count(is_marked), 'task')}")
    return Versions(chosen, notes, [])


def _predictions(tasks: Records, predicted: list[list[Any]]) -> Versions:
    """Their order does not say which model is meant."""
    chosen = {task: found[0] for task, found in enumerate(predicted) if found}
    notes, doubts = ["its predictions", *_left_out(predicted, "a prediction")], []
    if several := [task for task, found in enumerate(predicted) if len(found) > 1]:
        notes.append(f"the first of several predictions for {counted(len(several), 'task')}")
    if len(models := _models(list(chosen.values()))) > 1:
        notes.append(f"of the model versions {examples(models)}")
    for task in [task for task in several if _differ(predicted[task])][:1]:
        doubts.append(
            f"{tasks.convert.locate(task)}: the task has {len(predicted[task])} different predictions (model versions: "
            f"{examples(_models(predicted[task]))}), and only the first is read. Keep one for each task, of the model "
            "that you want to score."
        )
    return Versions(chosen, notes, doubts)


def _left_out(versions: list[list[Any]], what: str) -> list[str]:
    lacking = sum(not found for found in versions)
    return [f"left out {counted(lacking, 'task')} without {what}"] if lacking else []


def _models(versions: list[Any]) -> set[str]:
    return {str(model) for version in versions if (model := field_of(version, "model_version"))}


def _differ(versions: list[Any]) -> bool:
    first, *others = ((field_of(version, "result"), field_of(version, "score")) for version in versions)
    return any(other != first for other in others)
