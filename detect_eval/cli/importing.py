"""Finds the function that ``MODULE:FUNCTION`` names."""

import sys
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any

from detect_eval.errors import InputError, quote, suggestion


def imported(name: str) -> Any:
    """A module is looked for in the working folder first, as with ``python -m``."""
    where, _, attribute = name.rpartition(":")
    if not where or not attribute:
        raise InputError(f"The detector is {quote(name)}. Give it as MODULE:FUNCTION, such as my_model:find.")
    is_file = where.endswith(".py")
    if is_file and not Path(where).is_file():
        raise InputError(f"{where} is not a file. Check the path.")
    sys.path.insert(0, str(Path(where).absolute().parent if is_file else Path.cwd()))
    try:
        module = import_module(Path(where).stem if is_file else where)
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {str(error).rstrip('.')}"
        raise InputError(f"{where} cannot be imported: {cause}. Check that Python can import it here.") from None
    if is_file and Path(getattr(module, "__file__", None) or "").resolve() != Path(where).resolve():
        raise InputError(f"{where} has the name of a module that is in use already. Rename the file.")
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        hint = suggestion(attribute, dir(module)) or " Check the name."
        raise InputError(f"{where} has no {quote(attribute)}.{hint}") from None
