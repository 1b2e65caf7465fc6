"""The part of the confusion matrix that the report shows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detect_eval.render.report.run import Run

_MOST_CLASSES, _SHADES = 100, 4


@dataclass(frozen=True)
class Cell:
    count: int
    shade: int  # by its share of its row, from 1
    is_right: bool
    number: int  # as the shapes of the gallery have it


@dataclass(frozen=True)
class ShownMatrix:
    names: Sequence[str]  # the background last
    rows: Sequence[Sequence[Cell | None]]
    classes: int  # of the whole matrix

    @property
    def cells(self) -> dict[int, tuple[str, str]]:
        """The true and the predicted class of each that has a count, the fullest first."""
        named = (
            (cell, (truth, predicted))
            for truth, row in zip(self.names, self.rows, strict=True)
            for predicted, cell in zip(self.names, row, strict=True)
            if cell
        )
        return {cell.number: names for cell, names in sorted(named, key=lambda item: -item[0].count)}


def shown_matrix(run: Run) -> ShownMatrix:
    """Of very many classes, those that are mixed up most."""
    names, matrix = run.report["confusion"]["classes"], np.array(run.report["confusion"]["matrix"], np.int64)
    between = matrix[:-1, :-1]
    mixed_up = between.sum(axis=0) + between.sum(axis=1) - 2 * between.diagonal()
    kept = np.append(np.sort(np.argsort(-mixed_up, kind="stable")[:_MOST_CLASSES]), -1)
    shades = np.ceil(_SHADES * matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)).astype(np.int64)

    labels = np.array([*(run.labels.get(name, 0) for name in names[:-1]), -1])
    numbers = run.cell(labels[:, None], labels)

    def cell(row: int, column: int) -> Cell | None:
        count = matrix.item(row, column)
        return Cell(count, shades.item(row, column), row == column, numbers.item(row, column)) if count else None

    places = kept.tolist()
    rows = [[cell(row, column) for column in places] for row in places]
    return ShownMatrix([names[place] for place in places], rows, len(names) - 1)
