"""Runs gates from files."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_type_hints

from detect_eval.api.evaluation import evaluate, evaluation_of, options_with
from detect_eval.api.gating import gate
from detect_eval.cli.named_gates import named_gates
from detect_eval.data.options import as_list
from detect_eval.data.paths import STANDARD_INPUT
from detect_eval.data.table import Table
from detect_eval.errors import EmptyInputError, InputError
from detect_eval.evaluation.evaluation import NO_SHAPES, Evaluation
from detect_eval.evaluation.options import FILE_OPTIONS, Options
from detect_eval.evaluation.pairing import evaluate_tables
from detect_eval.formats.class_files import PathLike
from detect_eval.formats.overwriting import refuse_to_overwrite
from detect_eval.formats.split_files import led_to
from detect_eval.gating.checks import FAILED, NOT_JUDGED, PASSED
from detect_eval.gating.config import Keywords
from detect_eval.gating.gate import Gated, judge
from detect_eval.gating.judgement import GateOptions, Judgement

_DEMANDS = ("require", "baseline", "tolerance")
_INPUTS = ("gt", "pred", *FILE_OPTIONS)
_FILES = (*_INPUTS, "baseline")


@dataclass(frozen=True)
class Gates:
    """The keywords of each gate. The one that the command line gives has the name ""."""

    options: Mapping[str, Keywords]
    config: Path | None = None
    others: Sequence[Keywords] = ()  # the named gates that do not run
    heeds_scheduler: bool = True

    @staticmethod
    def named(config: Path | None, only: Sequence[str], overrides: Keywords) -> "Gates":
        types = get_type_hints(evaluate) | {name: get_type_hints(gate)[name] for name in _DEMANDS}
        types |= {"scheduler": str, "gt": PathLike, "pred": PathLike | list}
        del types["return"]
        path, gates = named_gates(config, only, overrides, types)
        chosen = {name: options for name, options in gates.items() if name in only or not only}
        others = [options for name, options in gates.items() if name not in chosen]
        # A scheduler can run code here, so a file that was merely found must not choose one.
        return Gates(chosen, path, others, heeds_scheduler=config is not None or "scheduler" in overrides)

    def files(self, *, force: bool, keys: Sequence[str] = _FILES) -> list[str]:
        """Those that no output may overwrite. Force gives up only those of the gates that do not run."""
        return _paths([*self.options.values(), *(() if force else self.others)], keys) + self._config_file

    @property
    def _config_file(self) -> list[str]:
        return [] if self.config is None else [str(self.config)]

    def run(self, *, update: bool, force: bool = False) -> dict[str, Gated]:
        """Bad input leaves one gate not judged, and the others still run."""
        baselines = _paths(self.options.values(), ["baseline"])
        uses = Counter(Path(path).resolve() for path in baselines)
        for path in baselines if update else ():
            if uses[Path(path).resolve()] > 1:
                raise InputError(f"Several gates would write {path}. Give each its own, or pick one with --only.")
            refuse_to_overwrite(Path(path), self.files(force=force, keys=_INPUTS))
        return {
            name: self._run(options, update=update and bool(options.get("baseline") or not baselines), force=force)
            for name, options in self.options.items()
        }

    def _run(self, options: Keywords, *, update: bool, force: bool) -> Gated:
        unheeded = options.get("scheduler") is not None and not self.heeds_scheduler
        keywords = {key: value for key, value in options.items() if key not in _DEMANDS}
        try:
            require, baseline, tolerance = map(options.get, _DEMANDS)
            demands = GateOptions.of(require, baseline, tolerance, update, force=force)
            keywords |= {"scheduler": None} if unheeded else {}
            judged = judge(_evaluate_each(keywords, demands), demands)
        except InputError as error:
            judged = Gated(Judgement(not_judged=(error.message,)), files=tuple(led_to(_paths([options], _INPUTS))))
        warning = (
            f"The scheduler that {self.config} names was not used, and the gate ran here. To use it, give "
            f"--config {self.config}, or its address as --scheduler or DETECT_EVAL_SCHEDULER."
        )
        files = *judged.files, *_paths([options], (*_FILES, "images")), *self._config_file
        judgement = replace(judged.judgement, warnings=(*judged.judgement.warnings, *[warning] * unheeded))
        return replace(judged, judgement=judgement, files=files)


def _paths(gates: Iterable[Keywords], keys: Sequence[str]) -> list[str]:
    paths = (path for options in gates for key in keys for path in as_list(options.get(key)))
    return [str(path) for path in paths if path and isinstance(path, str | Path)]


def _evaluate_each(options: Keywords, demands: GateOptions) -> list[Evaluation]:
    keywords = dict(options)
    gt, runs, scheduler = keywords.pop("gt"), as_list(keywords.pop("pred")), keywords.pop("scheduler", None)
    if len(runs) > 1 and "-" in (gt, *runs):
        raise InputError("Standard input can be read only once. With several runs, give files.")
    if scheduler is not None:
        if demands.baseline is not None:
            raise InputError(NO_SHAPES)
        return [evaluation_of(gt, run, scheduler=scheduler, **keywords) for run in runs]
    has_a_baseline = demands.baseline is not None and (demands.baseline.exists() or not demands.update)
    checked = options_with(keywords, "evaluate", has_a_baseline=has_a_baseline)
    # Among files that are read together, a box format goes only to those with the best claim to it.
    together = [runs] if checked.settings.box_format is None else [[run] for run in runs]
    read = (_tables(checked, gt, own, may_be_empty=has_a_baseline and not demands.update) for own in together)
    return [evaluate_tables(checked, truth, table) for truth, *tables in read for table in tables]


def _tables(options: Options, gt: str, runs: Sequence[str | Table], *, may_be_empty: bool) -> list[Table]:
    """Where a detector finds nothing it may write nothing. Against a baseline that is a loss, and no bad input."""

    def path_of(side: str | Table) -> Path | None:
        return None if isinstance(side, Table) else Path(STANDARD_INPUT if side == "-" else side)

    try:
        return options.read(gt, *runs)
    except EmptyInputError as error:
        empty = Path(error.path)
        # A truth that came through a pipe cannot be read again.
        if not may_be_empty or empty not in map(path_of, runs) or path_of(gt) in (empty, Path(STANDARD_INPUT)):
            raise
    runs = [Table.empty(str(empty)) if path_of(run) == empty else run for run in runs]
    return _tables(options, gt, runs, may_be_empty=True)


def overall_status(results: Mapping[str, Gated]) -> str:
    statuses = {result.judgement.status for result in results.values()}
    return next((status for status in (FAILED, NOT_JUDGED) if status in statuses), PASSED)
