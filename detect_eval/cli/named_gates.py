"""The named gates of ``pyproject.toml``."""

import errno
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args, get_origin

from detect_eval.data.options import as_list
from detect_eval.errors import InputError, examples, quote, suggestion
from detect_eval.gating.config import CONFIG_FILE, EXAMPLE_GATE, SHARED_TABLE, TOOL, Keywords, config_in, nearest_config

_ONLY_FLAGS = ("update", "only", "json", "junit", "markdown", "out", "overlays")
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}


def named_gates(
    config: Path | None, only: Sequence[str], flags: Keywords, types: Mapping[str, Any]
) -> tuple[Path, dict[str, Keywords]]:
    """The file, and the keywords of every gate. ``types`` has the annotation of each keyword that a gate may set."""
    found = nearest_config(Path()) if config is None else (config, config_in(config))
    if found is None:
        raise InputError(f"Give the truth GT and the predictions PRED, or name gates in {CONFIG_FILE}: {EXAMPLE_GATE}.")
    path, table = found
    gates = table.pop("gates", None)
    shared = _options(table, f"{path}, {SHARED_TABLE}", path.parent, types)
    if not gates or not isinstance(gates, dict):
        raise InputError(f"{path} names no gate. Give GT and PRED, or add {EXAMPLE_GATE}.")
    for name in only:
        if name not in gates:
            raise InputError(f"{path} has no gate {quote(name)}. It has {examples(gates, 8)}.{suggestion(name, gates)}")

    every = {}
    any_baseline = any(isinstance(gate, dict) and "baseline" in gate for gate in gates.values())
    for name, gate in gates.items():
        where = f"{path}, gate {quote(name)}"
        if not isinstance(gate, dict):
            raise InputError(f"{where}: this is {quote(gate)}, and no table. Write {EXAMPLE_GATE}.")
        options = _merged(_merged(shared, _options(gate, where, path.parent, types)), flags)
        # Tolerances for all gates are meant for those that have a baseline.
        if any_baseline and "baseline" not in options and "tolerance" not in gate:
            options.pop("tolerance", None)
        for key in ("gt", "pred"):
            if key not in options:
                raise InputError(f'{where}: {key} is missing. Add {key} = "PATH".')
        every[name] = options
    return path, every


def _merged(general: Keywords, particular: Keywords) -> Keywords:
    """Rules and tolerances add up. Any other particular option replaces the general one."""
    options = general | particular
    for key in {"require", "tolerance"} & general.keys() & particular.keys():
        options[key] = [*as_list(general[key]), *as_list(particular[key])]
    return options


def _options(table: Keywords, where: str, folder: Path, types: Mapping[str, Any]) -> Keywords:
    options: Keywords = {}
    for key, value in table.items():
        keyword = key.replace("-", "_")
        if keyword not in types:
            keys = [known.replace("_", "-") for known in types]
            hint = suggestion(key, [*keys, "gates"]) or f" The keys are {', '.join(keys)}."
            if key in _ONLY_FLAGS:
                hint = f" Give --{key} on the command line."
            elif isinstance(value, dict) and "pred" in value:
                hint = f" For a gate, write [tool.{TOOL}.gates.{key}]."
            raise InputError(f"{where}: the key {quote(key)} is unknown.{hint}")
        if keyword in options:
            raise InputError(f"{where}: {quote(key)} is there twice, with a hyphen and without. Keep one.")
        kinds = tuple(get_origin(kind) or kind for kind in get_args(types[keyword]) or [types[keyword]])
        if not _fits(value, kinds):
            wanted = _KINDS[next((kind for kind in kinds if kind in _KINDS), str)]
            raise InputError(f"{where}: {key} is {quote(value)}. Give {wanted}.")
        if keyword == "pred" and isinstance(value, list):
            if not value or not all(isinstance(run, str) for run in value):
                raise InputError(f"{where}: {key} is {quote(value)}. Give a path in quotes, or a list of them.")
            options[keyword] = [_path(run, folder, f"{where}: {key}") for run in value]
        else:
            is_path = os.PathLike in kinds and isinstance(value, str)
            options[keyword] = _path(value, folder, f"{where}: {key}") if is_path else value
    return options


def _path(value: str, folder: Path, where: str) -> str:
    if value and not _can_exist(folder / value):
        raise InputError(f"{where} is {quote(value)}, which no file can be called. Correct the path.")
    return value and str(folder / value)


def _can_exist(path: Path) -> bool:
    try:
        path.stat()
    except ValueError:  # as for a null character
        return False
    except OSError as error:
        return error.errno != errno.ENAMETOOLONG
    return True


def _fits(value: object, kinds: tuple[type, ...]) -> bool:
    if isinstance(value, bool):
        return bool in kinds
    return isinstance(value, kinds) or (isinstance(value, int) and float in kinds)
