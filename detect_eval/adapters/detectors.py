"""From a detector as the user names it, and the values of its settings, to the runs that are to be made."""

import inspect
import math
import os
import sys
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial, reduce
from importlib import import_module
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from detect_eval.adapters import built_in
from detect_eval.adapters.built_in import BuiltIn, Call
from detect_eval.adapters.detector_settings import Convert, converted, in_a_name, like
from detect_eval.adapters.packed import Packed
from detect_eval.adapters.values import plain
from detect_eval.data.settings import BOX_FORMATS, IMAGE_FORMS
from detect_eval.data.values import letters_of
from detect_eval.errors import InputError, check_choice, option, quote, suggestion
from detect_eval.formats.class_files import PathLike
from detect_eval.formats.file_names import safe_name

Detector = Callable[..., Any] | PathLike
Pack = Callable[[Any, str | None], Packed]  # what the detector returns, in a format of boxes

# The keys of a native line that say what made it.
DETECTOR, SETTINGS = "detector", "settings"

_MOST_RUNS = 200  # each holds a file open
_LONGEST_NAME = 150


class Run(NamedTuple):
    """A detector with one value for each of its settings."""

    name: str  # safe as that of a file; empty for a function without settings
    call: Call
    made_by: dict[str, Any]


class Runs(NamedTuple):
    runs: list[Run]
    are_several: bool  # some setting has a list of values
    read: Callable[[Any], Packed]
    image_as: str
    is_built_in: bool
    file: str | None  # the detector's own


def runs_of(detector: Detector, settings: Mapping[str, Any], pack: Pack, image_as: str, box_format: str | None) -> Runs:
    """Whatever is wrong with the detector or its settings is refused here."""
    check_choice(option("image_as"), image_as, IMAGE_FORMS)
    if box_format is not None:
        check_choice(option("box_format"), box_format, BOX_FORMATS)
    found = _named(os.fspath(detector)) if isinstance(detector, str | os.PathLike) else detector
    has_lists = any(map(_are_several, settings.values()))
    if isinstance(found, BuiltIn):
        for name in ["image_as"] * (image_as not in ("path", "grey")) + ["box_format"] * (box_format is not None):
            raise InputError(f"{option(name)} is for a function of your own, and {found.name} is built in. Drop it.")
        choices = _choices(settings, found.settings, found.name)
        runs = _with_names([(_tried(found, own), own) for own in choices], found.name, found.name)
        return Runs(runs, has_lists or len(runs) > 1, found.read, "grey", True, found.file)
    if not callable(found):
        raise InputError(f"The detector is {quote(found)}, which cannot be called. Give a function of one image.")
    choices = _choices(settings, _keywords(found, settings) if settings else {}, "the function")
    runs = _with_names([(partial(found, **own), own) for own in choices], _name_of(detector), "")
    file = getattr(inspect.getmodule(found), "__file__", None)
    return Runs(runs, has_lists or len(runs) > 1, lambda returned: pack(returned, box_format), image_as, False, file)


def _named(name: str) -> Any:
    if known := built_in.NAMED.get(name.lower().replace("_", "-")):
        return known()
    if built_in.is_a_cascade(name):
        return built_in.cascade(name)
    where, _, attribute = name.rpartition(":")
    if not where or not attribute:
        raise InputError(
            f"The detector is {quote(name)}.{suggestion(name, built_in.NAMED)} Give one of {', '.join(built_in.NAMED)}"
            ", a cascade's .xml file, or MODULE:FUNCTION, such as my_model:find."
        )
    return _imported(where, attribute)


def _name_of(function: Detector) -> str:
    """As MODULE:FUNCTION. It has no folder or package, so it is the same wherever the function is run from."""
    if isinstance(function, partial):
        return _name_of(function.func)
    if isinstance(function, str | os.PathLike):
        where, _, name = os.fspath(function).rpartition(":")
    else:
        named: Any = function if hasattr(function, "__qualname__") else type(function)
        where, name = getattr(named, "__module__", None) or "", named.__qualname__
        if where == "__main__":
            where = getattr(sys.modules[where], "__file__", where)
    return f"{Path(where).name.removesuffix('.py').rpartition('.')[2]}:{name}"


def _imported(where: str, attribute: str) -> Any:
    """A module is looked for in the working folder first, as with ``python -m``."""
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


def _keywords(function: Callable[..., Any], given: Mapping[str, Any]) -> dict[str, Convert]:
    """Those after the image. With ``**kwargs``, or without a signature as in C, any name may be one."""
    anything = dict.fromkeys(given, like(None, None))
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return anything
    named = [own for own in parameters[1:] if own.kind in (own.POSITIONAL_OR_KEYWORD, own.KEYWORD_ONLY)]
    takes_any = any(own.kind is own.VAR_KEYWORD for own in parameters)
    return (anything if takes_any else {}) | {own.name: like(own.default, own.annotation) for own in named}


def _are_several(value: Any) -> bool:
    return isinstance(value, list | range) or (isinstance(value, np.ndarray) and value.ndim == 1)


def _choices(settings: Mapping[str, Any], known: Mapping[str, Convert], detector: str) -> list[dict[str, Any]]:
    """Each way to take one value of every setting."""
    values: dict[str, list[Any]] = {}
    for given, own in settings.items():
        name = (
            given
            if given in known
            else next((name for name in known if letters_of(name) == letters_of(str(given))), None)
        )
        if name is None:
            listing = f"Its settings are: {', '.join(known)}." if known else "It takes only the image."
            raise InputError(f"{quote(given)} is no setting of {detector}.{suggestion(str(given), known)} {listing}")
        listed = own.tolist() if _are_several(own) and isinstance(own, np.ndarray) else own
        for value in listed if _are_several(own) else [own]:
            try:
                values.setdefault(name, []).extend(converted(value, known[name]))
            except ValueError as error:
                raise InputError(f"The setting {name} is {quote(value)}. It must be {error}.") from None
        if name not in values:
            raise InputError(f"The setting {name} has an empty list. Give a value for each run.")
        for repeated in [text for text, uses in Counter(map(repr, values[name])).items() if uses > 1]:
            raise InputError(
                f"The setting {name} has the value {repeated} twice, and each value is a run. Give it once, or for "
                "one value of several parts put them in round brackets."
            )
    if (total := math.prod(map(len, values.values()))) > _MOST_RUNS:
        raise InputError(f"These settings make {total:,} runs, and {_MOST_RUNS} are the most. Give fewer values.")
    names = sorted(values)
    return [dict(zip(names, own, strict=True)) for own in product(*map(values.__getitem__, names))]


def _tried(detector: BuiltIn, settings: dict[str, Any]) -> Call:
    """Another version of the library may lack a setting, or have other limits."""
    try:
        call = detector.make(settings)
        call(np.zeros((64, 64), np.uint8))
    except Exception as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"The installed library refuses {detector.name} with {_spelled(settings) or 'its defaults'}: {cause}. "
            "Change the settings, or upgrade it."
        ) from None
    return call


def _spelled(settings: Mapping[str, Any]) -> str:
    return ",".join(f"{name}={in_a_name(value)}" for name, value in settings.items())


def _with_names(made: list[tuple[Call, dict[str, Any]]], detector: str, plain_name: str) -> list[Run]:
    """Names that would be alike as those of files get numbers."""
    texts = (_spelled(settings) or plain_name.removesuffix(".xml") for _, settings in made)
    names = [text and safe_name(text).encode()[:_LONGEST_NAME].decode(errors="ignore") for text in texts]
    are_alike = len(set(map(str.casefold, names))) < len(names)
    return [
        Run(
            f"{name}-{place}" if are_alike else name,
            call,
            {key: value for key, value in ((DETECTOR, detector), (SETTINGS, plain(settings))) if value},
        )
        for place, (name, (call, settings)) in enumerate(zip(names, made, strict=True), start=1)
    ]
