"""LVIS is COCO whose images say which classes were checked, and whose categories say how frequent they are."""

from dataclasses import replace
from itertools import chain
from typing import Any

from detect_eval.arrays import Objects
from detect_eval.data.checked_classes import FREQUENCY, LVIS
from detect_eval.data.refs import Refs, objects_of
from detect_eval.data.table import Images, Table
from detect_eval.data.values import as_id
from detect_eval.errors import counted
from detect_eval.formats.parsing.records import Records

ABSENT, NOT_EXHAUSTIVE = "neg_category_ids", "not_exhaustive_category_ids"


def with_lvis_fields(refs: Refs, listed: Records) -> Images:
    """The images, which for any other COCO file are as it lists them."""
    if not listed.has(ABSENT) or all(ids is None for ids in listed.column(ABSENT)):
        return Images(refs, listed.sizes(), listed.attributes())
    if not refs.is_named.any() and listed.has("coco_url"):  # as in version 1
        urls = listed.column("coco_url")
        names = [url.rpartition("/")[2] or None if isinstance(url, str) else None for url in urls]
        refs = Refs(objects_of(names), refs.ids)
    checked, unfinished = _ids(listed, ABSENT), _ids(listed, NOT_EXHAUSTIVE)
    return Images(refs, listed.sizes(), listed.attributes(), checked=checked, unfinished=unfinished)


def as_lvis_means(table: Table, categories: Records) -> Table:
    if table.images.checked is None:
        return table
    letters = (str(word).strip().lower()[:1] for word in categories.column(FREQUENCY))
    ids = map(as_id, categories.column("id"))
    known = {str(id): own for id, own in zip(ids, letters, strict=True) if own in ("r", "c", "f")}
    facts = {ref: {**table.class_facts.get(ref, {}), FREQUENCY: known.get(str(ref.id))} for ref in table.classes}
    unknown = sum(own[FREQUENCY] is None for own in facts.values())
    notes = [f"{counted(unknown, 'class', 'classes')} without a frequency of r, c or f"] * bool(unknown)
    return replace(table, protocol=LVIS, class_facts=facts).noting(
        "LVIS, with the classes checked in each image", *notes
    )


def _ids(listed: Records, field: str) -> Objects:
    lists: list[Any] = [[] if ids is None else ids for ids in listed.column(field)]
    if not set(map(type, lists)) <= {list} or not set(map(type, chain.from_iterable(lists))) <= {int, str}:
        lists = [list(map(as_id, ids)) if type(ids) is list else [None] for ids in lists]
        listed.convert.require(lists, lambda ids: None not in ids, f"{field} is no list of category ids. Correct it.")
    return objects_of(lists)
