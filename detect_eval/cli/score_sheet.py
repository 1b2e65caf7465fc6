"""A classifier's evaluation from the columns of a CSV file."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from detect_eval.data.classifier.labels import LabelColumn, spelling
from detect_eval.data.classifier.score_columns import Scores
from detect_eval.data.values import folded
from detect_eval.errors import InputError, quote, refuse_doubts
from detect_eval.evaluation.classifier import ClassifierEvaluation, check_one_kind, evaluate_classifier
from detect_eval.formats.parsing.cell_numbers import has_percent_sign
from detect_eval.formats.parsing.decoding import check_encoding
from detect_eval.formats.parsing.delimited import Delimited
from detect_eval.formats.parsing.source import Source, paused_gc


def classify_file(
    path: str, truth: str, score: Sequence[str], pred: str | None, encoding: str | None, **options: Any
) -> ClassifierEvaluation:
    """Each of ``score`` is a column, or CLASS=COLUMN, or several of these between commas."""
    if encoding is not None:
        check_encoding(encoding, "--encoding")
    check_one_kind(bool(score), pred is not None)
    with paused_gc():
        source = Source.at(path, encoding)
        file = Delimited(source)
        pairs = _score_columns(score, file)
        sheet = file.read_columns([truth, *([] if pred is None else [pred]), *(column for _, column in pairs)])
    if not sheet:
        raise InputError(f"{source.name} has a header and no rows. Add a row for each example.")

    def labels(column: str) -> LabelColumn:
        return LabelColumn.of(sheet.columns[column].words().tolist(), f"the column {quote(column)}", sheet.convert)

    options["where"] = f"{source.name}: "
    if pred is not None:
        return evaluate_classifier(labels(truth), labels(pred), **options)
    scores = Scores(np.stack([sheet.numbers(column) for _, column in pairs], axis=1), [name for name, _ in pairs])
    (name, column), *others = pairs
    is_out_of_reach = options["threshold"] > max(1, scores.values.max())
    if is_out_of_reach and has_percent_sign("".join(sheet.texts(column).distinct)):
        doubt = (
            f"{source.name}: The column {quote(column)} has percent signs, and 100% is 1, so no score reaches "
            f"--threshold {options['threshold']:g}. Give --threshold {options['threshold'] / 100:g}."
        )
        refuse_doubts([doubt], as_written=options["as_written"])
    if not others and name != column:
        if options["positive"] is not None and folded(spelling(options["positive"])) != folded(spelling(name)):
            raise InputError(f"--score is for the class {quote(name)}, and --positive names another. Drop --positive.")
        options["positive"] = name
    return evaluate_classifier(labels(truth), scores, **options)


def _score_columns(given: Sequence[str], file: Delimited) -> list[tuple[str, str]]:
    """The name and the column of each score. A comma or an equals sign may also be part of a column's own name."""

    def split(text: str, mark: str, most: int = -1) -> list[str]:
        return [text] if mark not in text or file.has_column(text) else text.split(mark, most)

    pairs = [split(part.strip(), "=", 1) for text in given for part in split(text, ",")]
    return [(pair[0], pair[-1]) for pair in pairs]
