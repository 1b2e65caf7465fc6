"""Our table in ``pyproject.toml``."""

import re
import sys
from pathlib import Path
from typing import Any

from detect_eval.data.capacity import NESTING
from detect_eval.errors import InputError, quote
from detect_eval.formats.parsing.folders import above
from detect_eval.formats.parsing.source import Source
from detect_eval.gating.tolerances import Tolerance, parse_tolerances

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

CONFIG_FILE, TOOL = "pyproject.toml", "detect-eval"
SHARED_TABLE = f"[tool.{TOOL}]"
EXAMPLE_GATE = f"a table [tool.{TOOL}.gates.NAME] with the keys gt, pred, and baseline or require"
_KEY = re.compile(r"^[ \t\[]*((?:[\w-]+ ?\. ?)+)", re.MULTILINE)

Keywords = dict[str, Any]


def shared_tolerances(folder: Path) -> dict[str, Tolerance]:
    """Those that the nearest file gives for every gate."""
    path, table = nearest_config(folder) or (None, {})
    try:
        return parse_tolerances(table.get("tolerance"))
    except InputError as error:
        raise InputError(f"{path}, {SHARED_TABLE}: {error.message}") from None


def nearest_config(folder: Path) -> tuple[Path, Keywords] | None:
    """The file in the folder or above it that has our table."""
    for depth in range(len(folder.absolute().parts)):
        path = above(folder, depth) / CONFIG_FILE
        if path.is_file() and (table := config_in(path)):
            return path, table
    return None


def config_in(path: Path) -> Keywords:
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
        raise InputError(f"{path} has [tool.detect_eval]. Write {SHARED_TABLE}, with a hyphen.")
    table = tools.get(TOOL, {})
    if not isinstance(table, dict):
        raise InputError(f"{path}: tool.{TOOL} is {quote(table)}, and no table. Write {EXAMPLE_GATE}.")
    return table
