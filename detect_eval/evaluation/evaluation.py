"""One evaluation: two tables, the plan that paired them, and a cache of what has been computed."""

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from detect_eval.arrays import Bools, Ints
from detect_eval.data.cut import NO_CUT, Cut
from detect_eval.data.path_pairing import check_found, pair_paths
from detect_eval.data.plan import Paired, Plan
from detect_eval.data.relative_paths import RelativePaths
from detect_eval.data.table import Table
from detect_eval.errors import InputError, Spell, as_flags
from detect_eval.evaluation.options import Options
from detect_eval.formats.image_folder import ImageFolder
from detect_eval.matching.backend import PAIRS, Backend, InProcess, Rows
from detect_eval.matching.matcher import Matcher
from detect_eval.matching.outcomes import Decisions, Outcomes
from detect_eval.metrics.cut import CUT, cut_shown
from detect_eval.metrics.metric import Metric, nested
from detect_eval.metrics.registry import METRICS
from detect_eval.similarity.measure import Similarity
from detect_eval.similarity.registry import similarity_for

if TYPE_CHECKING:
    from detect_eval.formats.photos import Photos

NO_SHAPES = (
    "Overlays, baselines and comparisons need the shapes, which a cluster does not send back. Evaluate without a "
    "scheduler."
)


@dataclass(eq=False, repr=False)
class Evaluation:
    """It computes nothing by itself. Each metric and each shared step fills the cache when it is first asked."""

    options: Options
    plan: Plan
    paired: Paired
    given_truth: Table  # as it was read, in the rows of the paired truth
    similarity: Similarity[Any]
    backend: Backend
    image_folder: ImageFolder | None
    keeps_details: bool = True  # or else it serves only the JSON and the summary

    def __post_init__(self) -> None:
        self.cache: dict[object, Any] = {}
        self.runtime, self.slice_by, self.asked = self.options.runtime, self.options.by, self.options.metrics or ()
        self.cut: Cut = self.options.settings.cut
        self.kept_by: Cut = NO_CUT  # the cut that it is the result of
        self._uncut: Evaluation | None = None

    @property
    def uncut(self) -> "Evaluation":
        return self._uncut or self

    def above(self, cut: Cut) -> "Evaluation":
        if cut == NO_CUT:
            return self
        if cut not in self.cache:
            kept = cut.keeps(self.paired.predictions)
            backend = self.backend.above(kept)
            paired = backend.matcher.paired if isinstance(backend, InProcess) else self.paired.keeping(kept)
            part = self.cache[cut] = replace(self, paired=paired, backend=backend)
            part.cut, part.kept_by, part._uncut = NO_CUT, cut, self
            vars(part)["photos"] = self.photos
        found: Evaluation = self.cache[cut]
        return found

    def with_cut(self, cut: Cut) -> "Evaluation":
        """Which it has whatever its metrics. It shares all that has been computed."""
        other = copy(self)
        other.cut, other.options = cut, replace(self.options, extras=(*self.options.extras, CUT.name))
        return other

    @property
    def shown(self) -> "Evaluation":
        """What people are shown first."""
        return self.above(cut_shown(self))

    def outcomes(self, rule: str, tau: float, among: Bools | None = None) -> Outcomes:
        columns = [] if among is None or among.all() else [(Rows.PREDICTIONS, among)]
        if rule == "iou" and not columns:
            return nested(self)
        match = partial(Matcher.pairs, rule=rule, tau=tau, strict=self.plan.settings.strict)
        return Outcomes.of(
            self.paired, self.backend.map("Matching", match, PAIRS, *columns), nested(self).predictions.cover
        )

    def at(self, tau: float, among: Bools | None = None) -> tuple[Outcomes, Decisions]:
        outcomes = self.outcomes(self.plan.settings.match, tau, among)
        return outcomes, outcomes.at(tau, strict=self.plan.settings.strict, among=among)

    def sample(self, images: Ints) -> Paired:
        places, listed = np.full(len(self.paired.truth.images), -1), self.paired.truth.images.take(images)
        places[images] = np.arange(len(images))
        sides = self.backend.map("Looking for mix-ups", _sides_onto, Rows.ANY, (Rows.IMAGES, places))
        truth, predictions = (replace(side, images=listed).as_boxes() for side in sides)
        return Paired(truth, predictions)

    def on(self, paired: Paired) -> "Evaluation":
        """The same evaluation of other records, in this process."""
        similarity = similarity_for(self.plan.geometry, paired)
        return replace(self, paired=paired, similarity=similarity, backend=InProcess(Matcher(paired, similarity)))

    @property
    def metrics(self) -> list[Metric[Any]]:
        usual = [name for name, own in METRICS.items() if own.is_usual_for(self) and not own.why_left_out(self)]
        names = dict.fromkeys((*(self.options.metrics or usual), *self.options.extras))
        return [METRICS[name] for name in names if name != CUT.name or self.cut != NO_CUT]

    @property
    def has_shapes(self) -> bool:
        return isinstance(self.backend, InProcess)

    @property
    def can_be_drawn(self) -> bool:
        return self.has_shapes and not self.plan.shapes.by_text

    @property
    def matcher(self) -> Matcher:
        if not isinstance(self.backend, InProcess):
            raise InputError(NO_SHAPES)
        return self.backend.matcher

    @property
    def sources(self) -> tuple[str, str]:
        return self.paired.truth.source, self.paired.predictions.source

    @property
    def files(self) -> tuple[str, ...]:
        """All that it has read."""
        sides = self.paired.truth, self.paired.predictions
        names = [name for side in sides for name in (*side.name_files, *side.led_to)]
        return *self.sources, *names, *self.options.files, *([str(self.image_folder.path)] if self.image_folder else [])

    @cached_property
    def relative(self) -> RelativePaths:
        return RelativePaths(self.files)

    def shareable(self, sentence: str, spell: Spell = as_flags) -> str:
        return self.relative(spell(sentence))

    @cached_property
    def photos(self) -> "Photos | None":
        """They are shown only if the user named their folder. Those beside the labels give just their sizes."""
        if self.image_folder is None:
            return None
        from detect_eval.formats.photos import Photos

        return Photos(self.image_folder, self.paired.truth.images, may_be_shown=self.options.folder is not None)

    def image_called(self, name: str) -> int:
        names = self.paired.truth.images.names
        (image,) = pair_paths([str(name)], names)
        check_found(str(name), image, names)
        return image


def _sides_onto(matcher: Matcher, places: Ints) -> tuple[Table, Table]:
    return matcher.paired.truth.onto(places), matcher.paired.predictions.onto(places)
