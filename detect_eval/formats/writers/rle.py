"""COCO's run-length masks, with the runs packed into a string."""

from typing import Any

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.data.masks import Masks, strings_of, united
from detect_eval.kernels.runs import Runs


def run_lengths(masks: Masks, row: int) -> dict[str, Any]:
    width, height = masks.sizes[row].tolist()
    runs = runs_of(united(*masks.stretches(row).T), width * height)
    return {"size": [height, width], "counts": packed(runs).decode()}


def runs_of(stretches: Ints, pixels: int) -> Ints:
    """The lengths of the runs of 0 and of 1 in turn, from the rising starts and stops of the set pixels."""
    runs: Ints = np.diff(np.concatenate([[0], stretches.ravel(), [pixels]]))
    return runs[:-1] if len(runs) > 1 and not runs[-1] else runs


def packed(runs: Ints) -> bytes:
    """As the COCO API packs them: five bits a character, and from the fourth run on, the change in length."""
    whole = Runs(runs.astype(np.int32), np.array([0]), np.array([len(runs)]))
    return strings_of(whole, are_lengths=True).characters.tobytes()
