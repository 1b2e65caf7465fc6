"""The named gates of ``pyproject.toml``."""

import errno
import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args, get_origin

from detect_eval.data.capacity import NESTING
from detect_eval.data.options import as_list
from detect_eval.errors import InputError, examples, quote, suggestion
from detect_eval.formats.parsing.source import Source
from detect_eval.gating.tolerances import parse_tolerances

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_FILE, _TOOL = "pyproject.toml", "detect-eval"
_SHARED = f"[tool.{_TOOL}]"
_EXAMPLE = f"a table [tool.{_TOOL}.gates.NAME] with the keys gt, pred, and baseline or require"
_ONLY_FLAGS = ("update", "only", "json", "junit", "markdown", "out", "overlays")
_KEY = re.compile(r"^[ \t\[]*((?:[\w-]+ ?\. ?)+)", re.MULTILINE)
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}

Options = dict[str, Any]


def named_gates(
    config: Path | None, only: Sequence[str], flags: Options, types: Mapping[str, Any]
) -> tuple[Path, dict[str, Options]]:
    """The file, and the keywords of every gate. ``types`` has the annotation of each keyword that a gate may set."""
    found = _nearest(Path()) if config is None else (config, _table(config))
    if found is None:
        raise InputError(f"Give the truth GT and the predictions PRED, or name gates in {_FILE}: {_EXAMPLE}.")
    path, table = found
    gates = table.pop("gates", None)
    shared = _options(table, f"{path}, {_SHARED}", path.parent, types)
    if not gates or not isinstance(gates, dict):
        raise InputError(f"{path} names no gate. Give GT and PRED, or add {_EXAMPLE}.")
    for name in only:
        if name not in gates:
            raise InputError(f"{path} has no gate {quote(name)}. It has {examples(gates, 8)}.{suggestion(name, gates)}")

    every = {}
    any_baseline = any(isinstance(gate, dict) and "baseline" in gate for gate in gates.values())
    for name, gate in gates.items():
        where = f"{path}, gate {quote(name)}"
        if not isinstance(gate, dict):
            raise InputError(f"{where}: this is {quote(gate)}, and no table. Write {_EXAMPLE}.")
        options = _merged(_merged(shared, _options(gate, where, path.parent, types)), flags)
        # Tolerances for all gates are meant for those that have a baseline.
        if any_baseline and "baseline" not in options and "tolerance" not in gate:
            options.pop("tolerance", None)
        for key in ("gt", "pred"):
            if key not in options:
                raise InputError(f'{where}: {key} is missing. Add {key} = "PATH".')
        every[name] = options
    return path, every


def shared_tolerances(folder: Path) -> dict[str, float]:
    """Those that the nearest file gives for every gate."""
    path, table = _nearest(folder) or (None, {})
    try:
        return parse_tolerances(table.get("tolerance"))
    except InputError as error:
        raise InputError(f"{path}, {_SHARED}: {error.message}") from None


def _merged(general: Options, particular: Options) -> Options:
    """Rules and tolerances add up. Any other particular option replaces the general one."""
    options = general | particular
    for key in {"require", "tolerance"} & general.keys() & particular.keys():
        options[key] = [*as_list(general[key]), *as_list(particular[key])]
    return options


def _nearest(folder: Path) -> tuple[Path, Options] | None:
    """The file in the folder or above it that has our table."""
    for depth in range(len(folder.absolute().parts)):
        path = Path(os.path.normpath(folder.joinpath(*[".."] * depth, _FILE)))
        if path.is_file() and (table := _table(path)):
            return path, table
    return None


def _table(path: Path) -> Options:
    source = Source(path)
    # The parser takes time as the square of the parts in a key.
    if any(key.count(".") > NESTING.most for key in _KEY.findall(source.text)):
        raise source.too_deep()
    try:
        tools = tomllib.loads(source.text).get("tool")
    except RecursionError:
        raise source.too_deep() from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Correct it.") from None
    except ValueError:
        raise InputError(f"{path} has a number that is too long. Correct it.") from None
    if not isinstance(tools, dict):
        return {}
    if "detect_eval" in tools:
        raise InputError(f"{path} has [tool.detect_eval]. Write {_SHARED}, with a hyphen.")
    table = tools.get(_TOOL, {})
    if not isinstance(table, dict):
        raise InputError(f"{path}: tool.{_TOOL} is {quote(table)}, and no table. Write {_EXAMPLE}.")
    return table


def _options(table: Options, where: str, folder: Path, types: Mapping[str, Any]) -> Options:
    options = {}
    for key, value in table.items():
        keyword = key.replace("-", "_")
        if keyword not in types:
            keys = [known.replace("_", "-") for known in types]
            hint = suggestion(key, [*keys, "gates"]) or f" The keys are {', '.join(keys)}."
            if key in _ONLY_FLAGS:
                hint = f" Give --{key} on the command line."
            elif isinstance(value, dict) and "pred" in value:
                hint = f" For a gate, write [tool.{_TOOL}.gates.{key}]."
            raise InputError(f"{where}: the key {quote(key)} is unknown.{hint}")
        if keyword in options:
            raise InputError(f"{where}: {quote(key)} is there twice, with a hyphen and without. Keep one.")
        kinds = tuple(get_origin(kind) or kind for kind in get_args(types[keyword]) or [types[keyword]])
        if not _fits(value, kinds):
            wanted = _KINDS[next((kind for kind in kinds if kind in _KINDS), str)]
            raise InputError(f"{where}: {key} is {quote(value)}. Give {wanted}.")
        is_path = value and os.PathLike in kinds and isinstance(value, str)
        if is_path and not _can_exist(folder / value):
            raise InputError(f"{where}: {key} is {quote(value)}, which no file can be called. Correct the path.")
        options[keyword] = str(folder / value) if is_path else value
    return options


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
