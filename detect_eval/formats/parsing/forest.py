"""The elements of several XML files as columns. A kernel lists those of plain files, and the parser any others."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Bytes, Ints, Objects
from detect_eval.data import ragged
from detect_eval.data.capacity import NESTING
from detect_eval.data.refs import objects_of
from detect_eval.formats.parsing.elements import folded_tag, tag_of
from detect_eval.formats.parsing.fields import Fields
from detect_eval.formats.parsing.source import Source
from detect_eval.kernels.markup import UNUSUAL, Listed, list_elements
from detect_eval.kernels.runtime import current_runtime

_DECLARATION = (
    r"""<\?xml version=(["'])1\.0\1(?: encoding=(["'])[A-Za-z][-\w.]*\2)?(?: standalone="(?:yes|no)")? ?\?>"""
)
_ROOT = re.compile(rf"(?:{_DECLARATION})?[ \t\r\n]*(?P<start><(?P<tag>[-\w.]+))[ >]", re.ASCII)
_NAME = re.compile(rb"[-\w.]+")
_OTHER_ENTITY = re.compile(r"&(?!(?:lt|gt|quot|apos|amp);)")
_ESCAPES = {"\r\n": "\n", "\r": "\n", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'", "&amp;": "&"}
_NO_CHARACTER = re.compile("[\ud800-\udfff\ufffe\uffff]")
_MOST_TAGS = 200


class Forest(NamedTuple):
    """Elements of one depth are in the order of the text."""

    tags: list[str]  # in lower case, and without a namespace
    tag: Ints
    parent: Ints  # or -1
    has_children: Bools
    text: Objects  # of those that have none


def root_tag(source: Source) -> str:
    """The start of the text nearly always shows it."""
    found = _ROOT.match(source.text)
    return found["tag"].lower() if found else tag_of(source.xml)


def roots_of(sources: Sequence[Source]) -> "Children":
    forest = (scanned(sources) if len(sources) > 1 and current_runtime().jit != "off" else None) or parsed(sources)
    return Children(forest, np.flatnonzero(forest.parent < 0), np.arange(len(sources)))


def parsed(sources: Sequence[Source]) -> Forest:
    elements = [source.xml for source in sources]
    for element in elements:
        elements += element[:]  # so the trees are walked level by level
    counts = np.fromiter(map(len, elements), np.int64, len(elements))
    parent = np.append(np.full(len(sources), -1), np.repeat(np.arange(len(counts)), counts))
    written: dict[str, int] = {}
    tag = np.array([written.setdefault(element.tag, len(written)) for element in elements])
    return Forest(*_folded(list(written), tag), parent, counts > 0, objects_of([element.text for element in elements]))


def scanned(sources: Sequence[Source]) -> Forest | None:
    """None if any file is unusual or faulty. The parser then words the error."""
    texts = (source.text for source in sources)
    whole = "".join(f"{text[found.start('start') :] if (found := _ROOT.match(text)) else text}\0" for text in texts)
    if ("&" in whole and _OTHER_ENTITY.search(whole)) or (not whole.isascii() and _NO_CHARACTER.search(whole)):
        return None
    data = whole.encode()
    parent, tag = np.empty((2, len(data) // len("<a/>")), np.int64)
    out = Listed(parent, tag, np.zeros(_MOST_TAGS, np.int64), np.empty(len(data), np.uint8))
    count = list_elements(np.frombuffer(data, np.uint8), NESTING.most, out)
    if count == UNUSUAL or np.count_nonzero(parent[:count] < 0) != len(sources):
        return None
    parent = parent[:count]
    has_children = ragged.holding(parent[parent >= 0], count)
    text = np.full(count, None)
    text[~has_children] = objects_of(_texts(out.leaves, count - int(has_children.sum())))
    names = (_NAME.match(data, start) for start in out.name_starts[out.name_starts > 0].tolist())
    return Forest(*_folded([name[0].decode() for name in names if name], tag[:count]), parent, has_children, text)


def _texts(leaves: Bytes, count: int) -> list[str]:
    text = leaves[: np.flatnonzero(leaves == 0)[count - 1]].tobytes().decode()
    for escape, plain in _ESCAPES.items():
        text = text.replace(escape, plain) if escape[0] in text else text
    return text.split("\0")


def _folded(written: list[str], tag: Ints) -> tuple[list[str], Ints]:
    codes: dict[str, int] = {}
    places = np.array([codes.setdefault(folded_tag(name), len(codes)) for name in written])
    return list(codes), places[tag]


class Children:
    """Those of some elements, each with the place of its parent among these."""

    def __init__(self, forest: Forest, rows: Ints, parent: Ints) -> None:
        self._forest, self._rows, self.parent = forest, rows, parent
        self._tag, self.has_children = forest.tag[rows], forest.has_children[rows]

    def __len__(self) -> int:
        return len(self._rows)

    def tag_of(self, row: int) -> str:
        return self._forest.tags[int(self._tag[row])]

    def called(self, tag: str) -> Bools:
        tags = self._forest.tags
        return np.asarray(self._tag == (tags.index(tag) if tag in tags else -1))

    def below(self, keep: Bools | slice = slice(None)) -> "Children":
        forest, parents = self._forest, self._rows[keep]
        if not len(parents):
            return Children(forest, parents, parents)
        place = np.full(len(forest.parent) + 1, -1)  # a root picks the last
        place[parents] = np.arange(len(parents))
        places = place[forest.parent]
        rows = np.flatnonzero(places >= 0)
        return Children(forest, rows, places[rows])

    def firsts(self, tag: str) -> Bools:
        """The first so called in each parent."""
        rows, chosen = np.flatnonzero(self.called(tag)), np.zeros(len(self.parent), bool)
        chosen[rows[np.diff(self.parent[rows], prepend=-1) > 0]] = True
        return chosen

    def texts(self) -> Fields:
        """Of those that have no children themselves."""
        leaves = ~self.has_children
        return Fields(self._forest.tags, self._tag[leaves], self.parent[leaves], self._forest.text[self._rows[leaves]])
