"""Decides which class each column of a classifier's scores is for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product, takewhile

from detect_eval.arrays import Floats
from detect_eval.data.classifier.labels import LabelColumn, Vocabulary, spelling
from detect_eval.errors import InputError, counted, examples, quote

_SAY_WHICH = "Say which is which: --score CLASS=COLUMN, or in Python a dict from class to scores."
_WORD = re.compile(r"[^\W\d_]+|\d+")


@dataclass(frozen=True)
class Scores:
    values: Floats  # a row an example, and a column a class; or one column, for the positive class
    names: Sequence[str] | None = None  # of the columns


def classes_of_columns(scores: Scores, truth: LabelColumn, vocabulary: Vocabulary) -> tuple[list[str], list[str]]:
    """The class that each column is for, and any warning."""
    names, count = vocabulary.names(), scores.values.shape[1]
    classes, indices = list(names.values()), list(map(str, range(count)))
    if scores.names is not None:
        named = _by_name(scores.names, vocabulary)
        if named:
            return named, []
    elif truth.is_text and not vocabulary.is_yes_or_no and classes != sorted(classes):
        raise InputError(f"The labels are numbers written as text, which sort in two ways. {_SAY_WHICH}")
    elif len(names) != count and names.keys() <= set(indices):
        warning = f"No example is of the class 0, but the columns were taken for the classes from 0 on. {_SAY_WHICH}"
        return indices, [] if "0" in names else [warning]
    if len(names) != count:
        raise InputError(
            f"There are {count} columns of scores, and the truth has {counted(len(names), 'class', 'classes')} "
            f"({examples(classes, most=8)}). {_SAY_WHICH}"
        )
    pairs = [f"{quote(column)} for {quote(name)}" for column, name in zip(scores.names or (), classes, strict=False)]
    warning = f"The scores are not called after the classes, so they were taken in order: {', '.join(pairs[:5])}."
    return classes, [f"{warning} {_SAY_WHICH}"] if pairs else []


def misnamed_warnings(scores: Scores, positive: str, vocabulary: Vocabulary) -> list[str]:
    """About a single column whose name says that it is for another class than the positive one."""
    for column in scores.names or ():
        mentioned = set(map(vocabulary.key, _WORD.findall(column))) & vocabulary.names().keys()
        if mentioned and vocabulary.key(positive) not in mentioned and positive not in column:
            return [
                f"{quote(column)} was taken for the score of the positive class, {quote(positive)}, but is called "
                "after another. If it is that one's, name that with --positive."
            ]
    return []


def _by_name(columns: Sequence[str], vocabulary: Vocabulary) -> list[str] | None:
    """None if no column is called after a class."""
    names = vocabulary.names()
    named = max(_cuts(columns), key=lambda cut: len(names.keys() & set(map(vocabulary.key, cut))))
    keys = set(map(vocabulary.key, named))
    if names.keys() <= keys and len(keys) == len(columns):
        return named
    if not names.keys() & keys:
        return None
    lacking = [name for key, name in names.items() if key not in keys]
    problem = f"None is for {examples(lacking)}" if lacking else "Two are for the same class"
    raise InputError(f"The scores are called {examples(columns, most=8)}. {problem}. {_SAY_WHICH}")


def _cuts(columns: Sequence[str]) -> list[list[str]]:
    """The names, whole and without each length of what they all start or end with, as "p_" in "p_cat" and "p_dog"."""

    def shared(names: Sequence[str]) -> int:
        return len(list(takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))))

    starts, ends = range(shared(columns) + 1), range(shared([name[::-1] for name in columns]) + 1)
    cases = columns, [name.upper() for name in columns], [name.lower() for name in columns]
    cuts = product(cases, starts, ends)
    return [[spelling(name[start : len(name) - end]) for name in names] for names, start, end in cuts]
