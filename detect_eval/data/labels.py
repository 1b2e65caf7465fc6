"""Takes the class of each record from one of its attributes."""

import re
from dataclasses import replace

from detect_eval.data.refs import Ref, objects_of
from detect_eval.data.table import NO_CLASS, Table
from detect_eval.data.texts import TEXT
from detect_eval.data.values import Converter, as_flag, as_id, classes_of, letters_of
from detect_eval.errors import InputError, examples, option, quote, suggestion

_UNSET = (None, "", "not_defined")
_WHOLE = re.compile(r"(?:0|[1-9]\d{0,17})(?:\.0*)?")
SHEET_FORMATS = ("csv", "supervision")
# In letters alone, and the likeliest first.
NAME_KEYS = ("classname", "labelname", "categoryname", "clsname", "catname")
CLASS_KEYS = (
    *("class", "label", "category", "classes", "labels", "cls", "objectclass", "species", "celltype"),
    *(f"{who}{what}" for who in ("pred", "predicted", "true", "gt") for what in ("class", "label")),
)
ID_KEYS = tuple(
    f"{what}{how}" for what in ("class", "category", "label", "cls", "cat") for how in ("id", "index", "idx")
)


def check_label_key(key: str | None, tables: list[Table]) -> None:
    """At least one of the tables must have the attribute, unless they are all empty."""
    if key is None or not any(map(len, tables)):
        return
    if not any(key in table.attributes or (key == "label" and table.classes) for table in tables):
        raise missing_attribute("label_key", key, tables)


def missing_attribute(keyword: str, key: str, tables: list[Table]) -> InputError:
    known = {name for table in tables for name in table.attributes}
    sources = " or ".join(table.source for table in tables)
    return InputError(
        f"{option(keyword)}: no object in {sources} has the attribute {quote(key)}. Attributes found: "
        f"{examples(known, most=10)}.{suggestion(key, known)}"
    )


def with_labels(table: Table, label_key: str | None) -> Table:
    """The table with its classes from ``label_key``, or from the only attribute that can be the class."""
    if label_key is not None and label_key in table.attributes:
        return _relabelled(table, label_key)
    if not table.class_is_an_attribute:
        return table
    candidates = sorted(
        key
        for key, column in table.attributes.items()
        if any(isinstance(value, str) and value.strip() not in _UNSET for value in column)
    )
    candidates = [key for key in candidates if letters_of(key) != TEXT] or candidates
    if len(candidates) > 1:
        if label_key is not None:
            raise missing_attribute("label_key", label_key, [table])
        raise InputError(
            f"{table.source}: the class could be any of the attributes {examples(candidates, most=10)}. Say which with "
            f"{option('label_key')}, or use {option('class_agnostic', True)}."
        )
    return _relabelled(table, candidates[0]) if candidates else table


def with_usual_classes(table: Table) -> Table:
    """Where the format's own field is unused, the class comes from any usual key. A name joins a bare id."""
    if any(ref.name is not None for ref in table.used_classes) or table.format in ("via", "icdar"):
        return table
    table = table if table.used_classes else _unnested(table)
    keys = {letters_of(key): key for key in reversed(list(table.attributes))}

    def first_usable(usual: tuple[str, ...]) -> str | None:
        columns = ((keys[key], table.attributes[keys[key]]) for key in usual if key in keys)
        return next((key for key, column in columns if _could_be_classes(column.tolist())), None)

    if not table.used_classes and (key := first_usable(ID_KEYS) or first_usable(CLASS_KEYS + NAME_KEYS)):
        defined = {str(ref.id): ref for ref in table.classes}
        table = _relabelled(table, key)
        table = replace(table, classes=tuple(defined.get(str(ref.id), ref) for ref in table.classes))
        del keys[letters_of(key)]
        # Ultralytics' to_json has the id under class, and the name under name.
        name = first_usable((*NAME_KEYS, *CLASS_KEYS, *["name"] * (letters_of(key) == "class")))
    else:
        name = first_usable(NAME_KEYS)
    return table if name is None else _with_names(table, name)


def may_have_usual_classes(table: Table) -> bool:
    """Whether ``with_usual_classes`` could change the table of some of these records."""
    if {*NAME_KEYS, *CLASS_KEYS, *ID_KEYS, "attributes"}.isdisjoint(map(letters_of, table.attributes)):
        return False
    return bool((table.label == NO_CLASS).any()) or any(ref.name is None for ref in table.used_classes)


def _unnested(table: Table) -> Table:
    """The class may be an object with an id and a name, or stand among a record's ``attributes``."""
    usual, lifted = {*NAME_KEYS, *CLASS_KEYS, *ID_KEYS}, {}
    for key in (key for key in table.attributes if letters_of(key) in {*CLASS_KEYS, "attributes"}):
        objects = [value if isinstance(value, dict) else {} for value in table.attributes[key]]
        for inner in {str(inner) for value in objects for inner in value}:
            name = inner if letters_of(key) == "attributes" else f"class_{inner}"
            if letters_of(name) in usual:
                lifted[name] = objects_of([value.get(inner) for value in objects])
    return replace(table, attributes={**lifted, **table.attributes}) if lifted else table


def _could_be_classes(values: list[object]) -> bool:
    given = [value for value in values if value is not None and value != ""]
    return bool(given) and None not in map(as_id, given)


def _with_names(table: Table, key: str) -> Table:
    """If the key gives each bare id one name."""
    ids = [*(ref.id for ref in table.classes), None]
    names = Converter(table.locate).labels(table.attributes[key].tolist(), quote(key))
    if any(ref.name is not None for ref in table.classes) or any(ref.name is None for ref in names[0]):
        return table
    # NO_CLASS is -1, which becomes the place of the None at the end.
    classes, label = classes_of((ids, table.label % len(ids)), names)
    is_one_each = len(classes) == len(table.used_classes) and not any(ref == Ref(None, ref.id) for ref in classes)
    return replace(table, classes=classes, label=label).noting(f"names from {quote(key)}") if is_one_each else table


def _relabelled(table: Table, key: str) -> Table:
    convert = Converter(table.locate)
    values = [_label(value) for value in table.attributes[key]]
    convert.require(values, lambda value: not isinstance(value, list), f"{quote(key)} gives several classes: {{}}.")
    # In CSV a number is text too.
    may_be_ids = letters_of(key) in ID_KEYS or (table.format in SHEET_FORMATS and not letters_of(key).endswith("name"))
    if may_be_ids and all(_WHOLE.fullmatch(value) for value in set(values) if isinstance(value, str)):
        values = [int(value.partition(".")[0]) if isinstance(value, str) else value for value in values]
    classes, label = convert.labels(values, quote(key))
    return replace(table, classes=classes, label=label, class_is_an_attribute=False).noting(f"class from {quote(key)}")


def _label(value: object) -> object:
    if isinstance(value, dict):  # a group of checkboxes
        ticked = [name for name, state in value.items() if as_flag(state)]
        return ticked if len(ticked) > 1 else next(iter(ticked), None)
    if isinstance(value, bool):
        return str(value).lower()
    return None if value in _UNSET else value
