"""What a baseline holds, and whether a run can be held against it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from detect_eval.analysis.snapshot import Snapshot
from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.checked_classes import LVIS
from detect_eval.data.cut import AUTO, NO_CUT, Cut
from detect_eval.data.settings import Settings
from detect_eval.errors import option, quote
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.metrics.cut import AT_THE_CUT
from detect_eval.metrics.speed import SPEED

# A baseline of objects is still written as format 2, as format 3 adds only the tracks.
BASELINE_VERSION, VERSION_OF_OBJECTS = 3, 2
KIND = "detect-eval baseline"
STORED_DIGITS = 6
TIMES = f"{SPEED.name}."  # how the figures begin that differ from run to run, and from machine to machine

# The words of the file, each list in the order of neither, right and wrong.
OBJECT_OUTCOMES = ("ignored", "found", "missed")
PREDICTION_OUTCOMES = ("ignored", "right", "false alarm")
# These make files read as they were meant, and the next detector may write others. A changed truth shows by itself.
_OF_READING = ("class_offset", "crowd", "pair_by", "image_map", "encoding", "as_written")


@dataclass(frozen=True)
class Spread:
    """How much the figures vary from run to run."""

    runs: int  # that it was learned from
    allowances: Mapping[str, float]  # added to the default tolerances
    figures: Mapping[str, tuple[float, float]]  # the mean and the standard deviation of those that varied


@dataclass(frozen=True)
class Noise(Spread):
    """How much a detector's objects vary too."""

    least_iou: float  # down to which a borderline object may slip
    under: Cut  # the same for its score
    over: Cut  # a prediction between the cut and this may have crept over the cut
    just_under: int  # how many there were that could
    borderline: Bools  # of each object, as are the next two
    own_iou: Floats  # where one may slip further than the others; else NaN. With 0 it may vanish
    own_score: Floats


@dataclass(frozen=True)
class Recorded:
    """What every baseline has."""

    settings: Mapping[str, Any]
    figures: Mapping[str, float]
    cut: Cut = field(default=NO_CUT, kw_only=True)

    @property
    def asked_cut(self) -> Cut:
        """The option that gave its cut."""
        return Cut.of(self.settings.get("cut", AUTO))


@dataclass(frozen=True)
class Baseline(Recorded):
    snapshot: Snapshot  # at the cut
    noise: Noise | None = None  # None for an exact detector, and in format 1

    @property
    def has_scores(self) -> bool:
        return self.cut != NO_CUT or self.snapshot.has_scores


@dataclass(frozen=True)
class Steady:
    """The records that an update takes over from the earlier baseline: each time their rows there, and now."""

    earlier: Baseline
    objects: tuple[Ints, Ints]
    predictions: tuple[Ints, Ints]  # those without an object


def prefix_at(cut: Cut) -> str:
    """Of the names of the counts."""
    return "" if cut == NO_CUT else AT_THE_CUT


def stored(value: float) -> float:
    """A figure or a score without the last digits, which differ between machines."""
    return value if isinstance(value, int) else float(f"{value:.{STORED_DIGITS}g}")


def settings_of(run: Evaluation) -> dict[str, Any]:
    """LVIS has a cap of its own, so there the usual number differs from giving none."""
    settings = run.plan.settings
    return settings.to_dict() | ({"max_dets": settings.max_dets} if run.paired.truth.protocol == LVIS else {})


def other_settings(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """How the settings but for the cut differ, in words. One that the baseline lacks has its default."""
    before = {**Settings().to_dict(), **before}
    return [
        f"{option(name)} was {_shown(before[name])} and is {_shown(now.get(name))}"
        for name in before
        if _effect(name, before[name]) != _effect(name, now.get(name))
        # Files that were read without box_format had no need of it, so the detector may change to some that do.
        and (name != "box_format" or None not in (before[name], now.get(name)))
    ]


def _effect(name: str, value: Any) -> Any:
    if name in ("unknown_images", "missing_images"):  # the other values give the same figures, or none
        return value == "skip"
    if name in (*_OF_READING, "cut"):
        return None
    if name == "sigmas" and isinstance(value, list):  # in their order; COCO's own are tenths of its figures
        return [round(own, 12) if isinstance(own, float) else own for own in value]
    if isinstance(value, list):
        return sorted(set(map(json.dumps, value)))
    return None if value == {} else value


def _shown(value: Any) -> str:
    if isinstance(value, list):
        value = [stored(own) if isinstance(own, float) else own for own in value]
    return "not given" if value is None else ("off", "on")[value] if isinstance(value, bool) else quote(value)
