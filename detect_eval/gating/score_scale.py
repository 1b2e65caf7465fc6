"""The scale on which scores are noisy: the logit for probabilities, since those near 1 hardly move."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from detect_eval.arrays import Floats
from detect_eval.data.cut import Cut

_NEAREST = 1e-7  # to 0 and to 1, as in single precision
# The logits of a network's finds have a standard deviation of about this, so other scores are brought to the same.
_SPREAD_OF_LOGITS = 2.5


@dataclass(frozen=True)
class ScoreScale:
    unit: float | None  # the score that is worth one logit, or None for probabilities

    @staticmethod
    def of(scores: Floats, of_finds: Floats) -> "ScoreScale":
        """The finds give the unit, as the many weak predictions may spread far wider."""
        if ((scores >= 0) & (scores <= 1)).all() or np.isnan(scores).any() or not len(of_finds):
            return ScoreScale(None)
        # Rounded, so that the order of the sum does not count.
        return ScoreScale(float(f"{of_finds.std() or abs(of_finds[0]) / 100 or 0.01:.2g}") / _SPREAD_OF_LOGITS)

    def logits(self, scores: ArrayLike) -> Floats:
        if self.unit is not None:
            return np.asarray(np.divide(scores, self.unit))
        shares = np.clip(scores, _NEAREST, 1 - _NEAREST)
        return np.asarray(np.log(shares) - np.log1p(-shares))

    def scores(self, logits: ArrayLike) -> Floats:
        return np.asarray(
            (1 + np.tanh(np.divide(logits, 2))) / 2 if self.unit is None else np.multiply(logits, self.unit)
        )

    def moved(self, cut: Cut, logits: float) -> Cut:
        def move(score: float) -> float:
            moved = float(f"{self.scores(self.logits(score) + logits):.9g}")
            return max(moved, score) if logits > 0 else min(moved, score)

        score = cut.score if isinstance(cut.score, str) else move(cut.score)
        return replace(cut, score=score, named=tuple((name, move(own)) for name, own in cut.named))
