"""The small files that name classes: a class map, and a list of names for bare ids."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from detect_eval.data.checked_classes import key_of as key_in_lists
from detect_eval.data.refs import Ref, objects_of
from detect_eval.data.table import NO_CLASS, Table
from detect_eval.data.values import as_id, as_name
from detect_eval.errors import InputError, counted, quote, suggestion
from detect_eval.formats.class_ids import with_stated_ids
from detect_eval.formats.parsing.records import field_of, keys_of
from detect_eval.formats.parsing.source import Source

PathLike = str | os.PathLike[str]
ClassMap = PathLike | Mapping[str, str | None]
ClassNames = PathLike | Sequence[str] | Mapping[Any, str]

YAML_SUFFIXES = (".yaml", ".yml")
_LONGEST_ID = 100
_MOST_REPEATS = 10
_BEFORE_AN_ID = re.compile(r"^(?:class|label|category)[-_ ]?", re.IGNORECASE)  # in a name such as LABEL_3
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


def with_class_names(table: Table, names: Mapping[str, str], where: str, cure: str) -> Table:
    """The table with the classes that ``names`` defines. A bare id gets its name there, and a name its id."""
    by_name: dict[str, list[str]] = {}
    for key, name in names.items():
        by_name.setdefault(name, []).append(key)
    numbered = _known_by_id(table.used_classes, names)

    def key_of(ref: Ref) -> str:
        keys = by_name.get(ref.text, [])
        if ref in numbered:
            key = numbered[ref]
            if key in names:
                return key
            problem = f"has no name for the class id {key}. It has {counted(len(names), 'name')}. {cure}"
        elif len(keys) == 1 or str(ref.id) in keys:
            return keys[0] if len(keys) == 1 else str(ref.id)
        elif keys:
            problem = f"has the class {quote(ref.text)} under the ids {' and '.join(keys[:2])}. Keep one."
        else:
            problem = (
                f"has no class {quote(ref.text)}.{suggestion(ref.text, by_name)} It gives ids to the input's own "
                "names, and renames none. Add the class to it, or correct the name in the input."
            )
        raise InputError(f"{table.locate(int((table.label == table.classes.index(ref)).argmax()))}: {where} {problem}")

    places = {key: place for place, key in enumerate(names)}
    moved = {ref: places[key_of(ref)] for ref in table.used_classes}
    classes = tuple(Ref(name, int(key) if key.isdecimal() else key) for key, name in names.items())
    # NO_CLASS is -1, which picks the last entry.
    labels = np.array([*(moved.get(ref, NO_CLASS) for ref in table.classes), NO_CLASS], np.int64)[table.label]
    # Where the file's maker starts to count says nothing of other ids.
    keeps_ids = all(str(ref.id) == str(classes[place].id) for ref, place in moved.items())
    layout = table.layout if keeps_ids else replace(table.layout, first_class_id=None)
    idle = {ref: by_name.get(ref.text, [ref.text])[0] for ref in table.classes}
    moved = {ref: places[key] for ref, key in idle.items() if key in places} | moved
    table = with_facts_moved(table, {ref: classes[place] for ref, place in moved.items()})
    return replace(table, classes=classes, label=labels, layout=layout)


def with_facts_moved(table: Table, new: Mapping[Ref, Ref]) -> Table:
    """What is said of each class, and each image's lists of classes, for the classes that take their places."""
    keys, lists = {str(key_in_lists(old)): key_in_lists(ref) for old, ref in new.items()}, dict[str, Any]()
    for name, column in (("checked", table.images.checked), ("unfinished", table.images.unfinished)):
        if column is not None:
            lists[name] = objects_of([own and [keys[key] for key in map(str, own) if key in keys] for own in column])
    facts = {new[ref]: own for ref, own in table.class_facts.items() if ref in new}
    return replace(table, class_facts=facts, images=replace(table.images, **lists))


def _known_by_id(classes: Sequence[Ref], names: Mapping[str, str]) -> dict[Ref, str]:
    """Those that have no true name, each with its id. Numbers are all ids or all names, never some of each."""
    listed = set(names.values())
    bare = {ref: ref.text for ref in classes if ref.name is None}
    if not names.keys() >= set(bare.values()) and listed >= set(bare.values()):
        bare = {}
    named = [ref for ref in classes if ref.name is not None]
    stand_ins = {ref: ref.text for ref in named if ref.id is None and ref.text in names}
    with_ids = {ref: str(ref.id) for ref in named if ref.id is not None}
    stand_ins |= {ref: key for ref, key in with_ids.items() if key == _BEFORE_AN_ID.sub("", ref.text)}
    return bare | (stand_ins if listed.isdisjoint(ref.text for ref in stand_ins) else {})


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
