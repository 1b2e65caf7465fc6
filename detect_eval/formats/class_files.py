"""The small files that name classes: a class map, and a list of names for bare ids."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from detect_eval.data.values import as_id, as_name
from detect_eval.errors import InputError, quote
from detect_eval.formats.class_ids import with_stated_ids
from detect_eval.formats.parsing.records import field_of, keys_of
from detect_eval.formats.parsing.source import Source

PathLike = str | os.PathLike[str]
ClassMap = PathLike | Mapping[str, str | None]
ClassNames = PathLike | Sequence[str] | Mapping[Any, str]

YAML_SUFFIXES = (".yaml", ".yml")
_LONGEST_ID = 100
_MOST_REPEATS = 10
_PASTED_DICT = re.compile(r"\s*\{\s*\d+\s*:")  # as Python prints a model's names


def read_renaming(given: ClassMap, option: str, example: str, *, may_drop: bool = False) -> dict[str, str | None]:
    """A map of classes, or of images. With ``may_drop``, a name may lead to None."""
    where, value = option, given
    if isinstance(given, str | os.PathLike):
        source = Source(Path(given))
        where, value = source.name, source.json
    if not isinstance(value, Mapping):
        raise InputError(f"{where}: {option} takes a JSON object from name to name, such as {example}.")
    dropped = _as_names({key: "-" for key, name in value.items() if may_drop and name is None}, where)
    renamed = _as_names({key: name for key, name in value.items() if not may_drop or name is not None}, where)
    return {**renamed, **dict.fromkeys(dropped)}


def read_class_names(given: ClassNames, option: str, encoding: str | None = None) -> dict[str, str]:
    """From id, as text, to name. A list, or a text file with one name a line, counts from 0."""
    where = option
    value: Any = given
    if isinstance(given, str | os.PathLike):
        source = Source(Path(given), encoding=encoding)
        where, value = source.name, _listed(source)
    names = _as_names(value if isinstance(value, Mapping) else dict(enumerate(value)), where)
    for key in names:
        if len(key) > _LONGEST_ID and key.isdecimal():
            raise InputError(f"{where}: the id {quote(key)} is too long. Correct it.")
    if not names:
        raise InputError(f"{where} names no class. Write one name a line, in the order of their ids from 0.")
    return names


def yaml_files(*given: ClassNames | None) -> tuple[str, ...]:
    """Beside the names, a data.yaml may say what the rows hold."""
    paths = (os.fspath(names) for names in given if isinstance(names, str | os.PathLike))
    return tuple(path for path in paths if path.lower().endswith(YAML_SUFFIXES))


def _listed(source: Source) -> Any:
    if source.suffix in YAML_SUFFIXES or _PASTED_DICT.match(source.text):
        return _in_yaml(source)
    return _in_json(source.json) if source.is_json else with_stated_ids(source) or _lines(source)


def _in_json(value: Any) -> Any:
    """Also as COCO, Label Studio and Hugging Face keep them."""
    for key in ("categories", "id2label", "names"):
        if isinstance(field_of(value, key), list | dict):
            value = field_of(value, key)
    if isinstance(value, list) and value and all(keys_of(item) >= {"id", "name"} for item in value):
        return {str(field_of(item, "id")): field_of(item, "name") for item in value}
    is_inverse = isinstance(value, dict) and set(map(type, value.values())) == {int} and not "".join(value).isdecimal()
    return {number: name for name, number in value.items()} if is_inverse else value


def yaml_in(source: Source) -> Any:
    import yaml

    text = source.text.rstrip("\x1a")
    try:
        # This loader leaves everything as text, so a class called "no" keeps its name.
        return yaml.load(text, yaml.BaseLoader)
    except RecursionError:
        raise source.too_deep() from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise InputError(f"{source.name} is not valid YAML ({' '.join(str(error).split())}). Correct it.") from None


def _in_yaml(source: Source) -> Any:
    document = yaml_in(source)
    is_bare = isinstance(document, dict) and all(map(str.isdecimal, document))
    names = document if is_bare else field_of(document, "names")
    values = names.values() if isinstance(names, dict) else names
    if not isinstance(names, list | dict) or not all(isinstance(name, str) for name in values):
        raise InputError(f"{source.name} has no list of class names under 'names'. Write names: [cat, dog].")
    if sum(map(len, values)) > _MOST_REPEATS * len(source.text):
        raise InputError(f"{source.name} repeats its names through aliases, far beyond its size. Write each out once.")
    return names


def _lines(source: Source) -> list[str]:
    lines = [line.strip() for line in source.text.rstrip().splitlines()]
    if "" in lines:
        raise InputError(
            f"{source.name}, line {lines.index('') + 1}: the line is blank, so the ids of the later names are "
            "ambiguous. Remove it, or write a name for the unused id."
        )
    return lines


def _as_names(pairs: Mapping[Any, Any], where: str) -> dict[str, str]:
    for key, name in pairs.items():
        if as_id(name) is None or not str(name).strip():
            raise InputError(f"{where}: {quote(key)} has {quote(name)} where a name is needed.")
    return {as_name(str(key).strip()): as_name(str(name).strip()) for key, name in pairs.items()}
