"""Columns of text, with no Python object for a cell: only each distinct text gets one."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from detect_eval.arrays import Bools, Bytes, Floats, Ints, Objects
from detect_eval.data import ragged
from detect_eval.data.refs import objects_of
from detect_eval.data.values import Converter, Labels
from detect_eval.frozen import frozen
from detect_eval.kernels.scanner.syntax import PADDING
from detect_eval.kernels.text.cells import code_cells, read_cells, split_cells

# It differs from run to run, so that no file can be made to fill one slot.
_SEED = hash("words") & 0xFFFFFFFF


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


@frozen
class Words:
    distinct: list[str]  # in order of first use
    codes: Ints  # each row's place among them

    @staticmethod
    def of(texts: Iterable[str]) -> "Words":
        places: dict[str, int] = {}
        codes = np.array([places.setdefault(text, len(places)) for text in texts], np.int64)
        return Words(list(places), codes)

    @staticmethod
    def of_keys(keys: Ints, text_of: Callable[[int], str]) -> "Words":
        """From numbers that are 0 or more, each of which stands for a text of its own."""
        count = len(keys)
        if (highest := int(keys.max(initial=0))) > 4 * count + 1000:
            used, keys = np.unique(keys, return_inverse=True)
            return Words.of_keys(keys, lambda key: text_of(used.item(key)))
        firsts = np.full(highest + 1, count)
        np.minimum.at(firsts, keys, np.arange(count))
        used = keys[np.sort(firsts[firsts < count])]
        firsts[used] = np.arange(len(used))
        return Words(list(map(text_of, used.tolist())), firsts[keys])

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> str:
        return self.distinct[self.codes.item(row)]

    def tolist(self) -> list[str]:
        return list(self.objects(str))

    def take(self, rows: Ints) -> "Words":
        return Words.of_keys(self.codes[rows], self.distinct.__getitem__)

    def changed(self, change: Callable[[str], str]) -> "Words":
        """Texts that become alike are one."""
        texts = list(map(change, self.distinct))
        if texts == self.distinct:
            return self
        merged = Words.of(texts)
        return Words(merged.distinct, merged.codes[self.codes])

    def holds(self, test: Callable[[str], object]) -> Bools:
        return np.fromiter(map(bool, map(test, self.distinct)), bool, len(self.distinct))[self.codes]

    def objects(self, value_of: Callable[[str], object]) -> Objects:
        return objects_of(list(map(value_of, self.distinct)))[self.codes]

    def by_text(self, convert: Converter) -> Converter:
        """For the distinct texts, from one for the rows. It names the first row that has the text."""
        return convert.within(lambda code: int((self.codes == code).argmax()))

    def labels(self, values: Sequence[Any], convert: Converter) -> Labels:
        """From a name or an id for each distinct text."""
        classes, label = self.by_text(convert).labels(values, "the class")
        return classes, self.codes if len(classes) == len(values) else label[self.codes]


@frozen
class Cells:
    """Some of the cells that lie end to end in UTF-8, each with a newline after it."""

    text: Bytes
    starts: Ints
    chosen: Ints

    @staticmethod
    def of(texts: Iterable[str]) -> "Cells":
        parts = list(map(encoded, texts))
        starts = ragged.starts_of(np.fromiter(map(len, parts), np.int64, len(parts)) + 1)
        return Cells(np.frombuffer(b"\n".join([*parts, bytes(PADDING)]), np.uint8), starts, np.arange(len(parts)))

    @staticmethod
    def interleaved(columns: Sequence["Cells"]) -> "Cells":
        """Row by row, from columns of one text."""
        return Cells(columns[0].text, columns[0].starts, np.stack([own.chosen for own in columns], axis=1).ravel())

    def __len__(self) -> int:
        return len(self.chosen)

    def take(self, rows: Ints | slice) -> "Cells":
        return Cells(self.text, self.starts, self.chosen[rows])

    @property
    def lengths(self) -> Ints:
        """In bytes."""
        return self.starts[1:][self.chosen] - self.starts[self.chosen] - 1

    def tolist(self) -> list[str]:
        text, spans = self.text.data, zip(self.starts[self.chosen].tolist(), self.lengths.tolist(), strict=True)
        return [str(text[start : start + length], "utf-8", "surrogatepass") for start, length in spans]

    def split(self, marks: str) -> tuple["Cells", Ints]:
        """At blanks and at these ASCII marks, with how many parts each cell has."""
        is_mark = np.zeros(256, bool)
        is_mark[list(marks.encode())] = True
        text, counts = np.empty(len(self.text), np.uint8), np.empty(len(self), np.int64)
        starts = np.empty(self.lengths.sum() // 2 + len(self) + 1, np.int64)
        split_cells(self.text, self.starts, self.chosen, is_mark, text, starts, counts)
        return Cells(text, starts, np.arange(counts.sum())), counts

    def words(self) -> Words:
        codes, firsts = np.empty(len(self), np.int64), np.empty(len(self), np.int64)
        slots = np.zeros(2 << len(self).bit_length(), np.int64)
        count = code_cells(self.text, self.starts, self.chosen, _SEED, slots, codes, firsts)
        return Words(Cells(self.text, self.starts, firsts[:count]).tolist(), codes)

    def values_and_kinds(self) -> tuple[Floats, Bytes]:
        values, kinds = np.empty(len(self)), np.empty(len(self), np.uint8)
        read_cells(self.text, self.starts, self.chosen, values, kinds)
        return values, kinds
