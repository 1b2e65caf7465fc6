"""Takes the class of each record from one of its attributes."""

from dataclasses import replace

from detect_eval.data.table import Table
from detect_eval.data.values import Converter, as_flag
from detect_eval.errors import InputError, examples, quote, suggestion

_UNSET = (None, "", "not_defined")


def check_label_key(flag: str, key: str | None, tables: list[Table]) -> None:
    """At least one of the tables must have the attribute, unless they are all empty."""
    if key is None or not any(map(len, tables)):
        return
    if not any(key in table.attributes or (key == "label" and table.classes) for table in tables):
        raise missing_attribute(flag, key, tables)


def missing_attribute(flag: str, key: str, tables: list[Table]) -> InputError:
    known = {name for table in tables for name in table.attributes}
    sources = " or ".join(table.source for table in tables)
    return InputError(
        f"{flag}: no object in {sources} has the attribute {quote(key)}. Attributes found: "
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
    if len(candidates) > 1:
        if label_key is not None:
            raise missing_attribute("--label-key", label_key, [table])
        raise InputError(
            f"{table.source}: the class could be any of the attributes {examples(candidates, most=10)}. Say which with "
            "--label-key, or use --class-agnostic."
        )
    return _relabelled(table, candidates[0]) if candidates else table


def _relabelled(table: Table, key: str) -> Table:
    convert = Converter(table.locate)
    values = [_label(value) for value in table.attributes[key]]
    convert.require(values, lambda value: not isinstance(value, list), f"{quote(key)} gives several classes: {{}}.")
    classes, label = convert.labels(values, quote(key))
    layout = table.layout.noting(f"class from {quote(key)}")
    return replace(table, classes=classes, label=label, class_is_an_attribute=False, layout=layout)


def _label(value: object) -> object:
    if isinstance(value, dict):  # a group of checkboxes
        ticked = [option for option, state in value.items() if as_flag(state)]
        return ticked if len(ticked) > 1 else next(iter(ticked), None)
    if isinstance(value, bool):
        return str(value).lower()
    return None if value in _UNSET else value
