"""Runs gates from files, as the command does."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_type_hints

from detect_eval.api.detections import Detections
from detect_eval.api.evaluation import FILE_OPTIONS, evaluate, evaluate_quietly
from detect_eval.api.gating import GateResult, gate, judge
from detect_eval.api.result import Result
from detect_eval.api.workings import NO_SHAPES
from detect_eval.data.paths import STANDARD_INPUT
from detect_eval.data.table import Table
from detect_eval.errors import EmptyInputError, InputError
from detect_eval.gating.checks import FAILED, NOT_JUDGED, PASSED
from detect_eval.gating.judgement import Demands

Options = Mapping[str, Any]

_DEMANDS = ("require", "baseline", "tolerance")
_FILES = ("gt", "pred", "baseline", *FILE_OPTIONS)


@dataclass(frozen=True)
class Gates:
    """The keywords of each gate. The one that the command line gives has the name ""."""

    options: Mapping[str, Options]
    config: Path | None = None

    @staticmethod
    def named(config: Path | None, only: Sequence[str], overrides: Options) -> "Gates":
        from detect_eval.gating.config import named_gates

        types = get_type_hints(evaluate) | {name: get_type_hints(gate)[name] for name in _DEMANDS}
        types["scheduler"] = str
        del types["return"]
        path, gates = named_gates(config, only, dict(overrides), types)
        return Gates(gates, path)

    @property
    def files(self) -> list[str]:
        """Those that no report may overwrite."""
        given = [options.get(key) for options in self.options.values() for key in _FILES]
        return [str(path) for path in (*given, self.config) if isinstance(path, str | Path)]

    def run(self, *, update: bool) -> dict[str, GateResult]:
        """Bad input leaves one gate not judged, and the others still run."""
        baselines = [options["baseline"] for options in self.options.values() if options.get("baseline")]
        uses = Counter(Path(path).resolve() for path in baselines)
        for path in baselines:
            if update and uses[Path(path).resolve()] > 1:
                raise InputError(f"Several gates would write {path}. Give each its own, or pick one with --only.")
        return {
            name: _run(options, update=update and bool(options.get("baseline") or not baselines))
            for name, options in self.options.items()
        }


def _run(options: Options, *, update: bool) -> GateResult:
    try:
        require, baseline, tolerance = map(options.get, _DEMANDS)
        demands = Demands.of(require, baseline, tolerance, update, "--update")
        return judge(_evaluate({key: value for key, value in options.items() if key not in _DEMANDS}, demands), demands)
    except InputError as error:
        return GateResult(not_judged=(str(error),))


def _evaluate(options: Options, demands: Demands) -> Result:
    """Where a detector finds nothing it may write nothing. Against a baseline that is a loss, and no bad input."""
    if demands.baseline is not None and options.get("scheduler") is not None:
        raise InputError(NO_SHAPES)
    has_a_baseline = demands.baseline is not None and (demands.baseline.exists() or not demands.update)
    try:
        return evaluate_quietly(**options, has_a_baseline=has_a_baseline)
    except EmptyInputError as error:
        gt, pred = (Path(STANDARD_INPUT if options[side] == "-" else options[side]) for side in ("gt", "pred"))
        # A truth that came through a pipe cannot be read again.
        if demands.baseline is None or demands.update or Path(error.path) != pred or gt in (pred, Path(STANDARD_INPUT)):
            raise
    return evaluate_quietly(**{**options, "pred": Detections(Table.empty(str(pred)))})


def overall_status(results: Mapping[str, GateResult]) -> str:
    statuses = {result.status for result in results.values()}
    return next((status for status in (FAILED, NOT_JUDGED) if status in statuses), PASSED)
