"""A side that seems to have no classes may hold them under a key that no reader knows."""

import re
from collections.abc import Iterator

from detect_eval.data.settings import Settings
from detect_eval.data.table import Table
from detect_eval.data.values import as_texts, letters_of
from detect_eval.errors import examples, option, quote

_PROBED_VALUES = 1000
# These hold small whole numbers too.
_NO_CLASS = re.compile(
    r"id|index|unnamed\d*|(?:track|tracker|object|instance|group|annotation|detection|det|box|image)(?:id|index)?"
    r"|frame.*|.*(?:occluded|occlusion|truncated|truncation|neighbou?rs|count)|zorder|decoded|valid|quality|visibility"
    r"|blur|expression|illumination|pose|difficult|is(?:depiction|inside)"
)


def doubted_keys(truth: Table, predictions: Table, settings: Settings) -> Iterator[str]:
    if truth.layout.if_classes and predictions.layout.if_classes and not settings.match_attribute:
        yield f"{truth.layout.if_classes} The same goes for {predictions.source}."
    spoken_for = {settings.roc_label, settings.match_attribute}
    sides = (truth, predictions, settings.pred_classes), (predictions, truth, settings.gt_classes)
    for table, other, listed in () if settings.class_agnostic else sides:
        names = {ref.name for ref in other.classes if ref.name is not None} | set((listed or {}).values())
        ids = {str(ref.id) for ref in other.classes if ref.id is not None} | set(listed or ())
        if table.used_classes or not other.classes or (table.format == "icdar" and not table.layout.if_classes):
            continue
        for key in (key for key in table.attributes if key not in spoken_for):
            column = table.attributes[key][:_PROBED_VALUES]
            values = [text for text in as_texts(column, len(column)).tolist() if text]
            could_differ = len({*values}) > 1 or len(other.classes) > 1
            could_be_ids = len(other.classes) > 1 and not _NO_CLASS.fullmatch(letters_of(key))
            holds_names = _hold_names(values, names, key, table)
            if could_differ and values and (holds_names or (could_be_ids and _hold_ids(values, ids, other))):
                cure = (
                    f"Give {option('label_key', quote(key))} if it is the class, or {option('class_agnostic', True)}."
                )
                yield (
                    f"{table.source} has no classes, so any would match, but its {quote(key)} holds "
                    f"{examples(values)}, as the classes of {other.source} do. {table.layout.if_classes or cure}"
                )


def _hold_ids(values: list[str], ids: set[str], other: Table) -> bool:
    """The other side's, or a model's own, which count its classes from 0 or from 1."""
    distinct, count = {value.removesuffix(".0") for value in values}, max(len(other.classes), len(ids))
    return distinct <= ids or (len(distinct) >= min(count, 3) and distinct <= set(map(str, range(count + 1))))


def _hold_names(values: list[str], names: set[str], key: str, table: Table) -> bool:
    """Most values are classes, or most classes are among them. A text may hold any word."""
    # A barcode reader's symbology is no class, unless the other side spells its classes so.
    spelling = str if key == "format" else letters_of
    spellings = set(map(spelling, names)) - {""}
    hits = [value for value in map(spelling, values) if value in spellings]
    is_a_text = key == "text" and not table.layout.if_classes
    return 2 * len(hits) >= len(values) or (bool(hits) and not is_a_text and 2 * len({*hits}) >= len(spellings))
