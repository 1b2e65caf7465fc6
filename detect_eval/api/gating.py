"""``gate``: judges a result by rules, and against a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from detect_eval.analysis.changes import Changes
from detect_eval.api.classification import Classification
from detect_eval.api.gate_refusals import refuse_idle_gate
from detect_eval.api.inspecting import earlier_ap, figures_of, snapshot
from detect_eval.api.result import Result
from detect_eval.api.sections import FIGURES
from detect_eval.disk import write_atomically
from detect_eval.errors import InputError, warn
from detect_eval.formats.class_files import PathLike
from detect_eval.formats.overwriting import refuse_to_overwrite
from detect_eval.gating.baseline import Baseline, other_settings
from detect_eval.gating.baseline_reading import UnusableBaselineError, read_baseline
from detect_eval.gating.baseline_writing import baseline_text
from detect_eval.gating.checks import FAILED
from detect_eval.gating.judgement import Demands, Judgement, accepted, held_against, nothing_to_check, scoring_changes
from detect_eval.gating.rules import check_rules
from detect_eval.gating.tolerances import AP, DEFAULTS, DEFAULTS_WITH_SCORES, guarded_figures
from detect_eval.metrics.section import FORMAT_VERSION, PYTHON_ONLY
from detect_eval.render.relative_paths import RelativePaths

if TYPE_CHECKING:
    from PIL.Image import Image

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

    _result: Result | Classification | None = field(default=None, metadata=PYTHON_ONLY)
    _changes: Changes | None = field(default=None, metadata=PYTHON_ONLY)
    _files: tuple[str, ...] = field(default=(), metadata=PYTHON_ONLY)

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
        judgement = {name: getattr(self, name) for name in ("format_version", "status", "passed")}
        judgement |= Judgement.to_dict(self._to_share())
        figures = {} if self._result is None else self._result.to_dict()
        return judgement | {key: value for key, value in figures.items() if key not in judgement}

    def to_html(self) -> str:
        """The report that ``--out`` writes for a gate that fails: the checks, what changed, and the run to explore.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> "<title>Gate" in de.gate(run.result(), require="sweep.f1_auc>=0.9").to_html()
        True
        """
        from detect_eval.api.reporting import gates_html

        if not isinstance(self._result, Result):
            raise InputError("Only a gate on a detector's result has a report as HTML. Use str() for this one.")
        return gates_html({"": self})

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
        if self._changes is None or not isinstance(self._result, Result):
            raise InputError("There is no earlier run to draw, as the gate had no baseline. Use result.overlay(name).")
        from detect_eval.render.gating.before_after import before_and_after

        return before_and_after(self._result._gallery, self._changes, self._result._image_called(name))

    def _to_share(self) -> "GateResult":
        """With relative paths."""
        relative = RelativePaths(self._files)
        reasons, warnings = tuple(map(relative, self.not_judged)), tuple(map(relative, self.warnings))
        return replace(self, not_judged=reasons, advice=relative(self.advice), warnings=warnings)


def gate(
    result: Result | Classification,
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
    cannot be used raise ``InputError``.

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
    judged = judge(result, Demands.of(require, baseline, tolerance, update, "update=True", force=force))
    warn(judged.warnings[len(result.warnings) :])
    return judged


def judge(result: Result | Classification, demands: Demands) -> GateResult:
    if not isinstance(result, Result | Classification):
        raise InputError(f"A gate takes what evaluate() returns, and got a {type(result).__name__}.")
    files = result._places.files if isinstance(result, Result) else ()
    if isinstance(result, Result):
        refuse_idle_gate(result, demands.rules)
    checks = tuple(check_rules(demands.rules, figures_of(result)))
    breaks_a_rule = any(check.status == FAILED for check in checks)
    judgement, changes = Judgement(), None
    if demands.baseline is not None:
        if not isinstance(result, Result):
            raise InputError("A baseline holds a detector's objects. Judge a classifier by rules alone.")
        # A baseline that breaks a rule would fail from the start.
        if breaks_a_rule and demands.update:
            judgement = Judgement(advice=f"{demands.baseline} was not written, as a rule fails.")
        else:
            with result._runtime.in_use():
                judgement, changes = _against_baseline(result, demands, demands.baseline)
    if breaks_a_rule and not demands.update:
        judgement = replace(judgement, advice="")  # an update would not help
    judgement = replace(judgement, checks=checks + judgement.checks, warnings=(*result.warnings, *judgement.warnings))
    files += () if demands.baseline is None else (str(demands.baseline),)
    return GateResult(**vars(judgement), _result=result, _changes=changes, _files=files)


def _against_baseline(result: Result, demands: Demands, path: Path) -> tuple[Judgement, Changes | None]:
    run = snapshot(result)
    figures = figures_of(result, ties_as_in=run)
    before, warnings = _earlier_baseline(result, demands, path)
    had_scores = before is not None and before.snapshot.has_scores
    by_scores = not result._unscored and (had_scores or (demands.update and run.has_scores))
    guarded = guarded_figures({**(DEFAULTS_WITH_SCORES if by_scores else DEFAULTS), **demands.tolerances}, figures)
    if not guarded and not demands.rules:
        raise nothing_to_check("a tolerance that is not off")
    judgement, changes = Judgement(), None
    if before is not None:
        changes = Changes(before.snapshot, run)
        if had_scores and AP in guarded and AP not in before.figures:
            before = replace(before, figures={**before.figures, **earlier_ap(result, changes)})
        judgement = held_against(before, changes, figures, guarded, demands)
        warnings += scoring_changes(changes)
    if not demands.update:
        return judgement, changes

    usual = [section for section in result._sections if section in FIGURES]
    sections = ["counts", "sweep", "inputs", *usual, *map(figures.section_of, guarded)]
    text = baseline_text(Baseline(result.settings, figures.within(dict.fromkeys(sections)), run)).encode()
    if before is not None and path.read_bytes().replace(b"\r\n", b"\n") == text:
        advice = f"The baseline {path} is up to date."
    else:
        write_atomically(path, text)
        advice = f"Wrote the baseline {path}. Commit it."
    return replace(accepted(judgement), advice=advice, warnings=tuple(warnings)), changes


def _earlier_baseline(result: Result, demands: Demands, path: Path) -> tuple[Baseline | None, list[str]]:
    """What keeps a run from being judged is an error. For an update it is only a warning."""
    if demands.update:
        refuse_to_overwrite(path, result._places.files)
    try:
        before = read_baseline(path)
    except UnusableBaselineError as error:
        if demands.update:
            had_contents = path.exists() and path.stat().st_size
            return None, [f"{error} So what this update accepts cannot be listed."] if had_contents else []
        cure = "Restore it from version control, or write it anew" if path.exists() else "Check the path, or write it"
        raise InputError(f"{error} {cure} with {demands.update_flag}, and commit it.") from None
    except InputError:  # the file is something else
        if demands.update and demands.force:
            return None, []
        raise
    differences = "; ".join(other_settings(before.settings, result.settings))
    if differences and not demands.update:
        raise InputError(
            f"{path} was made with other settings: {differences}. Use the baseline's settings, or keep the new ones "
            f"with {demands.update_flag}."
        )
    warnings = [f"The settings changed: {differences}."] if differences else []
    if before.snapshot.has_scores and result._unscored:
        loss = f"The baseline {path} has scores, and now {result._unscored} ({result._paired.predictions.source})."
        if not demands.update:
            raise InputError(f"{loss} Write the scores again, or accept their loss with {demands.update_flag}.")
        warnings.append(loss)
    return before, warnings
