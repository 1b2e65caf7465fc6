"""A classifier's examples: the true class of each, and its predicted class or its scores."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product, takewhile

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.data.class_labels import YES, LabelColumn, Vocabulary, spelling
from detect_eval.errors import InputError, counted, examples, quote, suggestion

_FRACTION = re.compile(r"-?\d*[.,]\d+(?:e-\d+)?")


@dataclass(frozen=True)
class Scores:
    values: Floats  # a row an example, and a column a class; or one column, for the positive class
    names: Sequence[str] | None = None  # of the columns


@dataclass(frozen=True)
class Examples:
    """Has either ``pred``, or ``score`` with two classes and a positive one."""

    classes: tuple[str, ...]
    truth: Ints
    positive: int | None
    pred: Ints | None = None
    score: Floats | None = None
    table: Floats | None = None  # the scores of every class, if ``pred`` is the highest of them
    warnings: tuple[str, ...] = ()


def why_no_probabilities(values: Floats) -> str | None:
    """Of one column of scores, or of a table with a column a class."""
    if values.min() < 0 or values.max() > 1:
        return f"the scores are no probabilities, as they run from {values.min():g} to {values.max():g}"
    if values.ndim == 2:
        sums = values.sum(axis=1)
        farthest = sums[np.abs(sums - 1).argmax()]
        # Room for probabilities that were rounded to two decimals.
        if abs(farthest - 1) > min(0.005 * values.shape[1], 0.05) + 1e-9:
            return f"the scores are no probabilities, as those of an example add up to {farthest:g}, not 1"
    return None


def with_predictions(truth: LabelColumn, pred: LabelColumn, positive: object) -> Examples:
    vocabulary = Vocabulary([truth, pred])
    known = set(map(vocabulary.key, truth.spellings))
    strangers = {text for text in pred.spellings if vocabulary.key(text) not in known and not vocabulary.is_yes_or_no}
    fractions = set(filter(_FRACTION.fullmatch, strangers))
    pred.refuse(fractions, "where a class is needed. If these are scores, give them with --score.")

    names = vocabulary.names()
    chosen = _positive(vocabulary, names, positive)
    warnings = vocabulary.warnings()
    if strangers:
        warnings.append(
            f"The truth never has {counted(len(strangers), 'predicted class', 'predicted classes')}: "
            f"{examples(strangers, most=5)}. It has {examples(truth.spellings, most=8)}."
        )
    true, predicted = (_labels(column, vocabulary, names) for column in (truth, pred))
    return _noting_two_classes(Examples(tuple(names.values()), true, chosen, predicted, warnings=tuple(warnings)))


def with_scores(truth: LabelColumn, scores: Scores, positive: object) -> Examples:
    vocabulary = Vocabulary([truth])
    columns, warnings = _classes_of_columns(scores, vocabulary) if scores.values.shape[1] > 1 else ([], [])
    names = vocabulary.names(columns)
    chosen = _positive(vocabulary, names, positive)
    found = Examples(
        tuple(names.values()), _labels(truth, vocabulary, names), chosen, warnings=(*vocabulary.warnings(), *warnings)
    )
    if not columns:
        if chosen is None:
            raise InputError(
                f"{truth.field} has the classes {examples(names.values(), most=8)}, and one score can be for only one "
                "of them. Name it with --positive, or give a --score for each class."
            )
        return _against_the_rest(found, chosen, scores.values[:, 0])

    keys = list(map(vocabulary.key, columns))
    table = scores.values[:, [keys.index(key) for key in names]]
    if chosen is not None and (positive is not None or why_no_probabilities(table) is None):
        return _against_the_rest(found, chosen, table[:, chosen])
    return _noting_two_classes(replace(found, pred=table.argmax(axis=1), table=table))


def _labels(column: LabelColumn, vocabulary: Vocabulary, names: dict[str, str]) -> Ints:
    index = {key: label for label, key in enumerate(names)}
    return np.array([index[vocabulary.key(text)] for text in column.spellings], np.int64)[column.places]


def _positive(vocabulary: Vocabulary, names: dict[str, str], given: object) -> int | None:
    keys = list(names)
    if given is None:
        return keys.index(YES) if YES in keys and len(keys) == 2 else None
    text = spelling(given)
    for key in map(vocabulary.key, (text, text.swapcase())):
        if key in keys:
            return keys.index(key)
    raise InputError(
        f"--positive is {quote(text)}, which is not among the classes {examples(names.values(), most=8)}."
        f"{suggestion(text, names.values())}"
    )


def _against_the_rest(found: Examples, positive: int, score: Floats) -> Examples:
    if len(found.classes) == 2:
        return replace(found, score=score)
    name = found.classes[positive]
    truth = (found.truth == positive).astype(np.int64)
    return replace(found, classes=(f"not {name}", name), truth=truth, positive=1, score=score)


def _noting_two_classes(found: Examples) -> Examples:
    if found.positive is not None or len(found.classes) != 2:
        return found
    warning = (
        f"Neither of the classes {examples(found.classes)} is known to be the positive one, so tp, precision and the "
        "rest pool both. Name it with --positive."
    )
    return replace(found, warnings=(*found.warnings, warning))


def _classes_of_columns(scores: Scores, vocabulary: Vocabulary) -> tuple[list[str], list[str]]:
    """The class that each column is for, and any warning."""
    names, count = vocabulary.names(), scores.values.shape[1]
    if scores.names is None:
        indices = list(map(str, range(count)))
        if len(names) != count and names.keys() <= set(indices):
            return indices, []
    else:
        named = max(_cuts(scores.names), key=lambda cut: len(names.keys() & set(map(vocabulary.key, cut))))
        keys = set(map(vocabulary.key, named))
        if names.keys() <= keys and len(keys) == count:
            return named, []
        if names.keys() & keys:
            lacking = examples(name for key, name in names.items() if key not in keys)
            problem = f"None is for {lacking}" if names.keys() - keys else "Two are for the same class"
            raise InputError(
                f"The scores are called {examples(scores.names, most=8)}. {problem}. Give one for each class, if need "
                "be as --score CLASS=COLUMN."
            )
    if len(names) != count:
        raise InputError(
            f"There are {count} columns of scores, and the truth has {counted(len(names), 'class', 'classes')} "
            f"({examples(names.values(), most=8)}). Say which is which: --score CLASS=COLUMN, or in Python a dict."
        )
    pairs = [
        f"{quote(column)} for {quote(name)}" for column, name in zip(scores.names or (), names.values(), strict=False)
    ]
    warning = (
        f"The scores are not called after the classes, so they were taken in order: {', '.join(pairs[:5])}. Write "
        "--score CLASS=COLUMN to be sure."
    )
    return list(names.values()), [warning] if pairs else []


def _cuts(columns: Sequence[str]) -> list[list[str]]:
    """The names, whole and without each length of what they all start or end with, as "p_" in "p_cat" and "p_dog"."""

    def shared(names: Sequence[str]) -> int:
        return len(list(takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))))

    starts, ends = range(shared(columns) + 1), range(shared([name[::-1] for name in columns]) + 1)
    cases = columns, [name.upper() for name in columns], [name.lower() for name in columns]
    cuts = product(cases, starts, ends)
    return [[spelling(name[start : len(name) - end]) for name in names] for names, start, end in cuts]
