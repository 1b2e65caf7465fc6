"""Decides which class each column of a classifier's scores is for."""

import re
from collections.abc import Sequence
from itertools import combinations, product

from detect_eval.arrays import Floats
from detect_eval.data.classifier.labels import NO, YES, LabelColumn, Vocabulary, spelling
from detect_eval.data.paths import common_length
from detect_eval.data.values import letters_of
from detect_eval.errors import InputError, counted, examples, option, quote
from detect_eval.frozen import frozen

_SAY_WHICH = f"Say which is which: {option('score', 'CLASS=COLUMN')}, or in Python a dict from class to scores."
_WORD = re.compile(r"[^\W\d_]+|\d+(?:\.\d+)?")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_SIGNS = {"neg": NO, "negative": NO, "pos": YES, "positive": YES}
_MOST_WORDS = 30


@frozen
class Scores:
    values: Floats  # a row an example, and a column a class; or one column, for the positive class
    names: Sequence[str] | None = None  # of the columns


def classes_of_columns(scores: Scores, truth: LabelColumn, vocabulary: Vocabulary) -> tuple[list[str], list[str]]:
    """The class that each column is for, and any doubt about that."""
    names, count = vocabulary.names(), scores.values.shape[1]
    classes, indices = list(names.values()), list(map(str, range(count)))
    if scores.names is not None:
        named = _by_name(scores.names, vocabulary)
        if named:
            return named, []
    elif truth.is_text and not vocabulary.is_yes_or_no and classes != sorted(classes):
        raise InputError(f"The labels are numbers written as text, which sort in two ways. {_SAY_WHICH}")
    elif len(names) != count and names.keys() <= set(indices):
        doubt = f"There are {count} columns of scores and no example of the class 0, so they may start from 1."
        return indices, [] if NO in vocabulary.used_keys() else [f"{doubt} {_SAY_WHICH}"]
    if len(names) != count:
        raise InputError(
            f"There are {count} columns of scores, and the truth has {counted(len(names), 'class', 'classes')} "
            f"({examples(classes, most=8)}). {_SAY_WHICH}"
        )
    pairs = [f"{quote(column)} for {quote(name)}" for column, name in zip(scores.names or (), classes, strict=False)]
    doubt = f"The scores are not called after the classes. In order, they would be {', '.join(pairs[:3])}"
    return classes, [f"{doubt}{' and so on' * (len(pairs) > 3)}. {_SAY_WHICH}"] if pairs else []


def misnamed_doubts(scores: Scores, positive: str, vocabulary: Vocabulary) -> list[str]:
    """About a single column whose name says that it is for another class than the positive one."""
    key = vocabulary.key(positive)
    for column in scores.names or ():
        mentioned = _classes_in(column, vocabulary)
        if mentioned and key not in mentioned and vocabulary.key(spelling(column)) != key:
            return [
                f"The score {quote(column)} is called after the class {quote(vocabulary.names()[mentioned[0]])}, but "
                f"the positive class is {quote(positive)}. Name the score's class with {option('positive')}, or with "
                f"{option('score', 'CLASS=COLUMN')}."
            ]
    return []


def _classes_in(column: str, vocabulary: Vocabulary) -> list[str]:
    """The keys of those that its whole words name. "p_not_spam" names "not spam", and so not "spam"."""
    names, words = vocabulary.names(), _WORD.findall(_HUMP.sub(" ", column))[:_MOST_WORDS]
    spelled = {letters_of(name): key for key, name in names.items() if len(name) > 1 and not name.startswith("-")}
    spelled |= _SIGNS if vocabulary.is_yes_or_no else {}
    found = {}
    for start, stop in combinations(range(len(words) + 1), 2):
        text = " ".join(words[start:stop])
        if (key := spelled.get(letters_of(text), vocabulary.key(text))) in names:
            found[start, stop] = key
    return [key for span, key in found.items() if sum(a <= span[0] and span[1] <= b for a, b in found) == 1]


def _by_name(columns: Sequence[str], vocabulary: Vocabulary) -> list[str] | None:
    """None if no column is called after a class."""
    names = vocabulary.names()
    named = max(_cuts(columns), key=lambda cut: len(names.keys() & set(map(vocabulary.key, cut))))
    keys = set(map(vocabulary.key, named))
    if vocabulary.used_keys() <= keys and len(keys) == len(columns):
        return named
    if not names.keys() & keys:
        return None
    lacking = [name for key, name in names.items() if key not in keys]
    problem = f"None is for {examples(lacking)}" if lacking else "Two are for the same class"
    raise InputError(f"The scores are called {examples(columns, most=8)}. {problem}. {_SAY_WHICH}")


def _cuts(columns: Sequence[str]) -> list[list[str]]:
    """The names, whole and without each length of what they all start or end with, as "p_" in "p_cat" and "p_dog"."""
    starts, ends = range(common_length(columns) + 1), range(common_length(name[::-1] for name in columns) + 1)
    cases = columns, [name.upper() for name in columns], [name.lower() for name in columns]
    cuts = product(cases, starts, ends)
    return [[spelling(name[start : len(name) - end]) for name in names] for names, start, end in cuts]
