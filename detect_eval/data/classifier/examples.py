"""A classifier's examples: the true class of each, and its predicted class or its scores."""

import re
from dataclasses import replace

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.data.classifier.labels import YES, LabelColumn, Vocabulary, spelling
from detect_eval.data.classifier.score_columns import Scores, classes_of_columns, misnamed_doubts
from detect_eval.errors import InputError, counted, examples, option, quote, suggestion
from detect_eval.frozen import frozen

_FRACTION = re.compile(r"-?\d*[.,]\d+(?:e-\d+)?")
_ID = re.compile(r"\d{1,9}")
# Ids are taken to be off by one where that is right for this share of at least so many examples.
_SHIFTED_SHARE, _TELLING_EXAMPLES = 0.7, 10


@frozen
class Examples:
    """Has either ``pred``, or ``score`` with two classes and a positive one."""

    classes: tuple[str, ...]
    truth: Ints
    positive: int | None
    pred: Ints | None = None
    score: Floats | None = None
    table: Floats | None = None  # the scores of every class, if ``pred`` is the highest of them
    warnings: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()  # any of which refuses the examples, unless they are taken as written

    def with_warnings(self, *warnings: str) -> "Examples":
        return replace(self, warnings=(*self.warnings, *warnings))

    def doubting(self, *doubts: str) -> "Examples":
        return replace(self, doubts=(*self.doubts, *doubts))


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
    pred.refuse(fractions, f"where a class is needed. If these are scores, give them with {option('score')}.")

    warning = (
        f"The truth never has {counted(len(strangers), 'predicted class', 'predicted classes')}: "
        f"{examples(strangers, most=5)}. It has {examples(truth.spellings, most=8)}."
    )
    names, found = _classes(truth, vocabulary, positive, [])
    if strangers:
        found = found.with_warnings(warning).doubting(*_naming_doubts(truth, pred, strangers, len(known)))
    return _noting_two_classes(replace(found, pred=_labels(pred, vocabulary, names)))


def _naming_doubts(truth: LabelColumn, pred: LabelColumn, strangers: set[str], true_classes: int) -> list[str]:
    """Where the predictions seem to have their own names or ids for the classes."""
    both = f"{truth.field} has {examples(truth.spellings)}, and {pred.field} has {examples(pred.spellings)}"
    cure = "Write the classes alike in both."
    true_ids, predicted_ids = _ids(truth), _ids(pred)
    # On examples of one class, a classifier that is merely bad never names it either.
    if strangers.issuperset(pred.spellings) and (true_classes > 1 or (true_ids is None) != (predicted_ids is None)):
        return [f"No predicted class is a true one: {both}. {cure}"]
    if true_ids is None or predicted_ids is None or true_classes < 2 or len(true_ids) < _TELLING_EXAMPLES:
        return []
    shifts = {"lower": -1, "higher": 1}
    return [
        f"The predicted ids seem to be one {word} than the true ones: {both}. {cure}"
        for word, shift in shifts.items()
        if set(predicted_ids.tolist()) == set((true_ids + shift).tolist())
        and np.mean(predicted_ids == true_ids + shift) >= _SHIFTED_SHARE
    ]


def _ids(column: LabelColumn) -> Ints | None:
    are_ids = all(map(_ID.fullmatch, column.spellings))
    return np.array(list(map(int, column.spellings)), np.int64)[column.places] if are_ids else None


def with_scores(truth: LabelColumn, scores: Scores, positive: object) -> Examples:
    vocabulary = Vocabulary([truth])
    columns, doubts = classes_of_columns(scores, truth, vocabulary) if scores.values.shape[1] > 1 else ([], [])
    names, found = _classes(truth, vocabulary, positive, columns)
    found = found.doubting(*doubts)
    chosen = found.positive
    if not columns:
        if chosen is None:
            raise InputError(
                f"{truth.field} has the classes {examples(names.values(), most=8)}, and one score can be for only one "
                f"of them. Name it with {option('positive')}, or give a {option('score')} for each class."
            )
        found = found.doubting(*misnamed_doubts(scores, found.classes[chosen], vocabulary))
        return _against_the_rest(found, chosen, scores.values[:, 0])

    keys = list(map(vocabulary.key, columns))
    table = scores.values[:, [keys.index(key) for key in names]]
    why_not = why_no_probabilities(table)
    if why_not:
        found = found.with_warnings(
            f"Curves and thresholds take each column of scores by itself, and {why_not}. If they are logits, apply a "
            "softmax first."
        )
    if chosen is not None and (positive is not None or not why_not):
        return _against_the_rest(found, chosen, table[:, chosen])
    return _noting_two_classes(replace(found, pred=table.argmax(axis=1), table=table))


def _classes(
    truth: LabelColumn, vocabulary: Vocabulary, positive: object, columns: list[str]
) -> tuple[dict[str, str], Examples]:
    """The name under each class's key, and the examples as yet without predictions."""
    names = vocabulary.names(columns)
    keys, text, warnings = list(names), spelling(positive), vocabulary.warnings()
    if positive is None:
        wanted = [YES] if len(keys) == 2 else []
    else:
        wanted = [vocabulary.key(text), vocabulary.key(text.swapcase())]
    chosen = next((keys.index(key) for key in wanted if key in keys), None)
    if chosen is None and positive is not None:
        problem = (
            f"{option('positive')} is {quote(text)}, which is not among the classes {examples(names.values(), most=8)}."
        )
        problem += suggestion(text, names.values())
        # A part of a data set may well have no positive example.
        if len(names) > 1 or not text:
            raise InputError(problem)
        names[wanted[0]], chosen, warnings = text, 1, [*warnings, problem]
    found = Examples(tuple(names.values()), _labels(truth, vocabulary, names), chosen)
    return names, found.with_warnings(*warnings)


def _labels(column: LabelColumn, vocabulary: Vocabulary, names: dict[str, str]) -> Ints:
    index = {key: label for label, key in enumerate(names)}
    return np.array([index[vocabulary.key(text)] for text in column.spellings], np.int64)[column.places]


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
        f"rest pool both. Name it with {option('positive')}."
    )
    return found.with_warnings(warning)
