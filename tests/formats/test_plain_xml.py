"""The kernel for plain XML against ElementTree: it gives the same elements, or leaves the files to the parser."""

import random
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from detect_eval.formats.parsing.forest import scanned
from detect_eval.formats.parsing.source import Source
from detect_eval.kernels.runtime import Runtime

PLAIN = [
    "<a><b>1</b><c/><B> two\r\nlines </B><bb><b></b></bb></a>\n",
    '<?xml version="1.0" encoding="utf-8"?>\r\n<a verified="yes">m<b-1.c>é &amp;lt; &gt;</b-1.c>t<c k=\'>\' /></a>',
]
PIECES = [*"<>/&;\"'=]x: \t\r\0\x01\uffffé1", "<b>", "</b>", "<a/>", "]]>", "<!-- -->", "&#65;", ' k="v"', ' xmlns="u"']


def sources(texts):
    return [Source(Path("a.xml"), piped=text.encode()) for text in texts]


def as_scanned(forest, row):
    below = [as_scanned(forest, child) for child in np.flatnonzero(forest.parent == row)]
    return forest.tags[forest.tag[row]], below or forest.text[row]


def as_parsed(element):
    return element.tag.lower(), list(map(as_parsed, element)) or element.text or ""


def is_scanned(texts):
    forest = scanned(sources(texts))
    if forest is not None:
        trees = [as_scanned(forest, root) for root in np.flatnonzero(forest.parent < 0)]
        assert trees == [as_parsed(ElementTree.fromstring(text)) for text in texts]
    return forest is not None


def test_changed_files_are_read_as_the_parser_does_or_left_to_it(jit, monkeypatch):
    monkeypatch.setattr(Source, "text", property(lambda source: source.piped.decode()))
    rng = random.Random(0)

    def changed(text):
        start = rng.randrange(len(text))
        return text[:start] + rng.choice(["", *PIECES]) + text[start + rng.choice([0, 0, 1, 3, 100]) :]

    with Runtime(jit).in_use():
        assert is_scanned(PLAIN)
        accepted = sum(is_scanned(rng.sample([changed(rng.choice(PLAIN)), PLAIN[0]], 2)) for _ in range(1000))
    assert accepted > 50


@pytest.mark.parametrize(
    "texts",
    [
        ["<a><b>", "</b></a>"],
        ["<a/><a/>", " "],
        ['<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "<a/>"],
        ["<a>" * 200 + "</a>" * 200, "<a/>"],
        ["<a>" + "".join(f"<b{number}/>" for number in range(300)) + "</a>", "<a/>"],
    ],
)
def test_what_is_left_to_the_parser(texts):
    assert not is_scanned(texts)
