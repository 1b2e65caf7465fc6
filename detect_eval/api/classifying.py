"""``classify``: a classifier's figures, from arrays or from the columns of a CSV file."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.adapters.values import as_array
from detect_eval.api.classification import Classification, classification_of
from detect_eval.arrays import Floats
from detect_eval.data.classifier.examples import Examples, with_predictions, with_scores
from detect_eval.data.classifier.labels import LabelColumn, spelling
from detect_eval.data.classifier.score_columns import Scores
from detect_eval.data.goals import CLASSIFIER_FIGURES, Goal
from detect_eval.data.options import checked_number
from detect_eval.data.shapes import LARGEST_COORDINATE
from detect_eval.data.values import Converter, folded
from detect_eval.errors import InputError, quote, refuse_doubts, warn
from detect_eval.formats.parsing.cells import has_percent_sign
from detect_eval.formats.parsing.decoding import check_encoding
from detect_eval.formats.parsing.delimited import Delimited
from detect_eval.formats.parsing.source import Source, paused_gc

_ROUNDING = 1e-6  # by which a probability in float32 may pass 1


class _Default(float):
    """Tells a threshold that nobody gave from the same number, given."""


THRESHOLD: float = _Default(0.5)


def classify(
    truth: Any,
    *,
    score: Any = None,
    pred: Any = None,
    positive: Any = None,
    threshold: float = THRESHOLD,
    strict: bool = False,
    best: str = "f1",
    limit: str | Sequence[str] = (),
    beta: float = 1.0,
    as_written: bool = False,
) -> Classification:
    """Judge a classifier by its scores, or by its predicted classes. The options are those of ``detect-eval classify``.

    ``truth`` and ``pred`` hold a label for each example. ``score`` holds the positive class's score for each; or, for
    many classes, is a dict from class to scores, or an N×K array with the classes in sorted order. Scores outside
    0 to 1 need a ``threshold``.

    >>> import detect_eval as de
    >>> result = de.classify(["cat", "dog", "dog", "cat"], score=[0.1, 0.9, 0.4, 0.3], positive="dog")
    >>> result.tp, result.fn, result.roc.auc, result.best.threshold
    (1, 1, 1.0, 0.4)
    """
    _check_one_kind(score is not None, pred is not None)
    labels = _labels(truth, "truth")
    given = _scores(score) if pred is None else _labels(pred, "pred")
    name, count = ("score", len(given.values)) if isinstance(given, Scores) else ("pred", len(given.places))
    if count != len(labels.places):
        raise InputError(f"truth has {len(labels.places):,} examples and {name} has {count:,}. Give one for each.")
    result = _classify(labels, given, positive, threshold, strict, best, limit, beta, as_written)
    warn(result.warnings)
    return result


def classify_file(
    path: str, truth: str, score: Sequence[str], pred: str | None, encoding: str | None, **options: Any
) -> Classification:
    """Each of ``score`` is a column, or CLASS=COLUMN, or several of these between commas."""
    if encoding is not None:
        check_encoding(encoding, "--encoding")
    _check_one_kind(bool(score), pred is not None)
    with paused_gc():
        source = Source.at(path, encoding)
        file = Delimited(source)
        pairs = _score_columns(score, file)
        sheet = file.read_columns([truth, *([] if pred is None else [pred]), *(column for _, column in pairs)])
    if not sheet:
        raise InputError(f"{source.name} has a header and no rows. Add a row for each example.")

    def labels(column: str) -> LabelColumn:
        return LabelColumn.of(sheet.columns[column], f"the column {quote(column)}", sheet.convert)

    options["where"] = f"{source.name}: "
    if pred is not None:
        return _classify(labels(truth), labels(pred), **options)
    scores = Scores(np.stack([sheet.numbers(column) for _, column in pairs], axis=1), [name for name, _ in pairs])
    (name, column), *others = pairs
    if options["threshold"] > max(1, scores.values.max()) and has_percent_sign("".join(sheet.columns[column])):
        doubt = (
            f"{source.name}: The column {quote(column)} has percent signs, and 100% is 1, so no score reaches "
            f"--threshold {options['threshold']:g}. Give --threshold {options['threshold'] / 100:g}."
        )
        refuse_doubts([doubt], as_written=options["as_written"])
    if not others and name != column:
        if options["positive"] is not None and folded(spelling(options["positive"])) != folded(spelling(name)):
            raise InputError(f"--score is for the class {quote(name)}, and --positive names another. Drop --positive.")
        options["positive"] = name
    return _classify(labels(truth), scores, **options)


def _classify(
    truth: LabelColumn,
    given: LabelColumn | Scores,
    positive: Any,
    threshold: float,
    strict: bool,
    best: str,
    limit: str | Sequence[str],
    beta: float,
    as_written: bool,
    where: str = "",
) -> Classification:
    is_default = isinstance(threshold, _Default)
    threshold, goal = checked_number("--threshold", threshold), Goal.of(best, limit, beta, CLASSIFIER_FIGURES)
    if isinstance(given, Scores):
        examples = with_scores(truth, given, positive)
    else:
        examples = with_predictions(truth, given, positive)
    if examples.score is None and (threshold != THRESHOLD or goal.is_chosen):
        cure = "Give --score in place of --pred" if examples.table is None else "Name it with --positive"
        raise InputError(f"--threshold, --best and --limit need the score of one class. {cure}, or drop them.")
    refuse_doubts((where + doubt for doubt in _doubts(examples, is_default=is_default)), as_written=as_written)
    return classification_of(examples, threshold, goal, strict=bool(strict), as_written=bool(as_written))


def _doubts(examples: Examples, *, is_default: bool) -> Iterator[str]:
    yield from examples.doubts
    score = examples.score
    if is_default and score is not None and (score.min() < -_ROUNDING or score.max() > 1 + _ROUNDING):
        yield (
            f"The scores run from {score.min():g} to {score.max():g}, and the default threshold of {THRESHOLD} is for "
            "probabilities. Give --threshold in their units, such as 50 for percentages or 0 for logits."
        )


def _check_one_kind(has_score: bool, has_pred: bool) -> None:
    if has_score == has_pred:
        raise InputError("Give either the classifier's scores (--score) or its predicted classes (--pred).")


def _score_columns(given: Sequence[str], file: Delimited) -> list[tuple[str, str]]:
    """The name and the column of each score. A comma or an equals sign may also be part of a column's own name."""

    def split(text: str, mark: str, most: int = -1) -> list[str]:
        return [text] if mark not in text or file.has_column(text) else text.split(mark, most)

    pairs = [split(part.strip(), "=", 1) for text in given for part in split(text, ",")]
    return [(pair[0], pair[-1]) for pair in pairs]


def _array(given: Any, name: str) -> NDArray[Any]:
    try:
        # NumPy would turn the numbers in a list that also has text, NaN too, into text.
        array = np.asarray(given, object) if isinstance(given, list | tuple) else as_array(given)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{name} cannot be read as an array ({error}). Give a list or a NumPy array.") from None
    if array.ndim == 0 or not array.size:
        found = "empty" if array.ndim else quote(given)
        raise InputError(f"{name} is {found}. Give a list or an array, with an entry for each example.")
    return array


def _labels(given: Any, name: str) -> LabelColumn:
    array = _array(given, name)
    if array.size != len(array):
        raise InputError(f"{name} has the shape {array.shape}. Give one label for each example, such as the argmax.")
    try:
        return LabelColumn.of(array.ravel(), name, Converter(lambda row: f"{name}[{row}]"))
    except TypeError:
        raise InputError(f"{name} holds lists. Give one label for each example: a number or a word.") from None


def _scores(given: Any) -> Scores:
    if not hasattr(given, "columns") and not isinstance(given, Mapping):
        values = _numbers(given, "score")
        if values.ndim > 2:
            raise InputError(f"score has the shape {values.shape}. Give a row for each example, and a column a class.")
        name = getattr(given, "name", None) if hasattr(given, "iloc") else None  # of a pandas Series
        return Scores(values.reshape(len(values), -1), [name] if isinstance(name, str) else None)
    keys = list(given)
    columns = [_numbers(given[key], f"score[{quote(key)}]") for key in keys]
    if len(keys) < 2 or len({column.shape for column in columns}) > 1 or columns[0].ndim > 1:
        raise InputError("score must have two classes or more, each with one score for each example.")
    return Scores(np.stack(columns, axis=1), list(map(spelling, keys)))


def _numbers(given: Any, name: str) -> Floats:
    array = _array(given, name)
    try:
        values = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold numbers, equally many for each example ({error}).") from None
    for place in np.argwhere(~(np.abs(values) <= LARGEST_COORDINATE))[:1]:
        raise InputError(f"{name}{place.tolist()} is {values[tuple(place)]}, where a finite number is needed.")
    return values
