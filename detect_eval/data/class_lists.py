"""Gives a table the classes of a list: a name to each bare id, and an id to each name."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from detect_eval.data.checked_classes import key_of as key_in_lists
from detect_eval.data.refs import Ref, objects_of
from detect_eval.data.table import NO_CLASS, Table
from detect_eval.errors import InputError, counted, quote, suggestion

_BEFORE_AN_ID = re.compile(r"^(?:class|label|category)[-_ ]?", re.IGNORECASE)  # in a name such as LABEL_3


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
