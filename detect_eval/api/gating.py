"""``gate``: judges a result by rules, and against a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from detect_eval.api.classification import Classification
from detect_eval.api.result import Result
from detect_eval.data.options import as_list
from detect_eval.errors import InputError, as_keywords, warn
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.formats.class_files import PathLike
from detect_eval.gating.gate import Gated, judge
from detect_eval.gating.judgement import GateOptions, Judgement, reworded, with_tuples
from detect_eval.metrics.section import FORMAT_VERSION, PYTHON_ONLY

if TYPE_CHECKING:
    from PIL.Image import Image

Judged = Result | Classification | Sequence[Result]
Rules = str | Sequence[str] | None
Tolerances = str | Sequence[str] | Mapping[str, float | str] | None


@dataclass(frozen=True, eq=False, repr=False)
class GateResult(Judgement):
    """What ``gate`` returns. It is true if the gate passed, and prints as the command's report.

    >>> import detect_eval as de
    >>> run = de.Evaluator(box_format="xyxy")
    >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
    >>> judged = de.gate(run.result(), require="sweep.f1_auc>=0.9")
    >>> bool(judged), judged.passed, judged.status, judged.checks[0].value
    (False, False, 'failed', 0.8)
    """

    _gated: Gated = field(kw_only=True, metadata=PYTHON_ONLY)

    format_version = FORMAT_VERSION

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        from detect_eval.render.gating.report import verdict

        return f"<GateResult {verdict(self)}>"

    def __str__(self) -> str:
        from detect_eval.render.gating.terminal import gate_text

        return gate_text(self)

    def to_dict(self) -> dict[str, Any]:
        """What ``--json`` writes: the judgement, and beside it the result's figures under their usual paths.

        >>> import detect_eval as de
        >>> report = de.gate(de.classify([1, 1, 0], pred=[1, 0, 0]), require="recall>=0.9").to_dict()
        >>> report["status"], report["recall"]
        ('failed', 0.5)
        """
        return self._gated.report()

    def to_html(self) -> str:
        """The report that ``--out`` writes for a gate that fails: the checks, what changed, and the run to explore.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> "<title>Gate" in de.gate(run.result(), require="sweep.f1_auc>=0.9").to_html()
        True
        """
        from detect_eval.render.report.building import gates_html

        if not isinstance(self._gated.run, Evaluation):
            raise InputError("Only a gate on a detector's result has a report as HTML. Use str() for this one.")
        return gates_html({"": self._gated})

    def overlay(self, name: str) -> "Image":
        """One image as it was in the baseline, beside the same as it is now. By its path or its stem.

        >>> import tempfile
        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = de.gate(run.result(), baseline=f"{folder}/baseline.json", update=True)
        ...     de.gate(run.result(), baseline=f"{folder}/baseline.json").overlay("a").mode
        'RGB'
        """
        run, changes = self._gated.compared, self._gated.changes
        if changes is None or run is None:
            why = "a baseline of tracks holds no shapes" if self._is_of_tracks else "the gate had no baseline"
            raise InputError(f"There is no earlier run to draw, as {why}. Use result.overlay(name).")
        from detect_eval.render.gallery import gallery_of
        from detect_eval.render.gating.before_after import before_and_after

        return before_and_after(gallery_of(run.shown), changes, run.image_called(name))


def gate(
    result: Judged,
    *,
    require: Rules = None,
    baseline: PathLike | None = None,
    tolerance: Tolerances = None,
    update: bool = False,
    force: bool = False,
) -> GateResult:
    """Judge a result by rules such as ``"recall>=0.85"``, against a baseline file, or both.

    ``update=True`` writes the baseline, with ``force`` even over another file. ``tolerance={"fp": 2}`` lets a figure
    get worse by so much. A gate that fails does not raise, so assert what it returns. Bad input and a baseline that
    cannot be used raise ``InputError``. From a list of repeated runs, an update learns the detector's noise; without an
    update, each of them must pass. Where both sides have track ids, the baseline has a line for each true track, and
    ``worse_tracks`` names those that now switch, break or are lost, with the frames.

    >>> import tempfile
    >>> import detect_eval as de
    >>> old, new = de.Evaluator(box_format="xyxy"), de.Evaluator(box_format="xyxy")
    >>> old.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
    >>> new.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 2]])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     assert de.gate(old.result(), require="recall>=0.85", baseline=f"{folder}/baseline.json", update=True)
    ...     judged = de.gate(new.result(), baseline=f"{folder}/baseline.json")
    >>> judged.status, [(lost.image, lost.iou_before, lost.iou_after) for lost in judged.lost]
    ('failed', [('a.jpg', 0.8, 0.2)])
    """
    judged = gate_result(result, GateOptions.of(require, baseline, tolerance, update, force=force))
    raised = {warning for run in as_list(result) for warning in run.warnings}
    warn(warning for warning in judged.warnings if warning not in raised)
    return judged


def gate_result(result: Judged, demands: GateOptions) -> GateResult:
    for run in as_list(result) or [result]:
        if not isinstance(run, Result | Classification):
            raise InputError(
                f"A gate takes what evaluate() returns, or a list of those, and got a {type(run).__name__}."
            )
    gated = judge([run._evaluation for run in as_list(result)], demands)
    return GateResult(**vars(reworded(with_tuples(gated.judgement), as_keywords)), _gated=gated)
