"""What lies behind a result: its inputs, and the intermediate steps that its sections and its pictures share."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from detect_eval.analysis.bootstrap import headline_statistics, resampled
from detect_eval.analysis.examiner import Examiner, LocalExaminer
from detect_eval.analysis.explaining import Explaining
from detect_eval.api.sections import SCORED, Wanted, why_unscored
from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.path_pairing import pair_paths
from detect_eval.data.plan import Plan
from detect_eval.data.refs import AMBIGUOUS
from detect_eval.data.table import Table
from detect_eval.errors import InputError, LeftOutError, examples, quote, suggestion
from detect_eval.kernels.runtime import Runtime
from detect_eval.matching.coco import area_warnings, cap_warnings
from detect_eval.matching.outcomes import Decisions, Outcomes
from detect_eval.metrics.counts import ImageCounts, PooledCounts, count, rank_images
from detect_eval.metrics.matrix import MOST_CLASSES_IN_A_MATRIX, TOO_MANY_CLASSES
from detect_eval.render.relative_paths import RelativePaths
from detect_eval.text import threshold

if TYPE_CHECKING:
    from detect_eval.formats.photos import Photos
    from detect_eval.render.gallery import Gallery

NO_SHAPES = (
    "Overlays, baselines and comparisons need the shapes, which a cluster does not send back. Evaluate without a "
    "scheduler."
)
_RECORDS_AT_ONCE = 100_000


@dataclass(frozen=True)
class Places:
    """Where the inputs lie on this machine."""

    files: tuple[str, ...] = ()
    image_folder: Path | None = None
    shows_photos: bool = False  # only if the user named that folder; photos beside the labels give just their sizes


class Workings:
    """The private half of ``Result``. Each step is taken when it is first needed."""

    def __init__(
        self,
        plan: Plan,
        given_truth: Table,
        examiner: Examiner,
        wanted: Wanted,
        places: Places,
        runtime: Runtime,
    ) -> None:
        self._given_truth, self._examiner, self._paired = given_truth, examiner, examiner.paired
        self._plan, self._places, self._runtime = plan, places, runtime
        self._counts_at: dict[float, PooledCounts] = {}
        self._unscored = why_unscored(self._paired.predictions)
        for section in (*(wanted.metrics or ()), *(["confidence"] if plan.settings.goal.is_chosen else ())):
            self._check_scores(section)
        self._lacking = dict.fromkeys(SCORED, self._unscored) if self._unscored else {}
        if len(plan.classes.names) > MOST_CLASSES_IN_A_MATRIX:
            self._lacking["confusion"] = TOO_MANY_CLASSES
        self._wanted, self._sections = wanted, wanted.sections(self._lacking)
        self._raised: dict[str, None] | None = None  # the warnings so far, or None while none is to be raised

    def _first_warnings(self, raised: dict[str, None]) -> list[str]:
        """Those to raise at once. On a large set, the search of the shapes waits until somebody reads ``warnings``."""
        self._raised = raised
        is_large = self._has_shapes and len(self._paired.truth) + len(self._paired.predictions) > _RECORDS_AT_ONCE
        return self._fresh(list(self._plan.warnings) if is_large else self._warnings)

    def _fresh(self, warnings: list[str]) -> list[str]:
        if self._raised is None:
            return []
        fresh = [warning for warning in warnings if warning not in self._raised]
        self._raised.update(dict.fromkeys(fresh))
        return fresh

    @property
    def _has_shapes(self) -> bool:
        return isinstance(self._examiner, LocalExaminer)

    @property
    def _local(self) -> LocalExaminer:
        if not isinstance(self._examiner, LocalExaminer):
            raise InputError(NO_SHAPES)
        return self._examiner

    def _resampled(
        self, own_images: Ints, images: int, resamples: int, seed: int, title: str, with_coco: bool
    ) -> dict[str, Floats]:
        with self._runtime.in_use():
            statistics = headline_statistics(self._examiner, self._judged, self._plan, with_coco=with_coco)
            return resampled(statistics, own_images, images, resamples=resamples, seed=seed, title=title)

    def _image_called(self, name: str) -> int:
        names = self._paired.truth.images.names
        (image,) = pair_paths([str(name)], names)
        if image < 0:
            problem = "could be several images" if image == AMBIGUOUS else "is not among the images"
            raise InputError(f"{quote(str(name))} {problem}: {examples(names)}.{suggestion(str(name), names)}")
        return image

    def _check_scores(self, section: str) -> None:
        if section in SCORED and self._unscored:
            raise LeftOutError(
                f"{section} needs a score on every prediction, and {self._unscored} "
                f"({self._paired.predictions.source}). Add the scores, or judge by sweep.f1_auc, which needs none."
            )

    def _judge(self, tau: float, among: Bools | None = None) -> tuple[Outcomes, Decisions]:
        settings = self._plan.settings
        with self._runtime.in_use():
            outcomes = self._examiner.under(settings.match, tau, strict=settings.strict, among=among)
        return outcomes, outcomes.at(tau, strict=settings.strict)

    @cached_property
    def _judged(self) -> tuple[Outcomes, Decisions]:
        return self._judge(self._plan.settings.iou)

    @cached_property
    def _explaining(self) -> Explaining:
        return Explaining(self._examiner, self._plan, self._judged, self._runtime)

    @cached_property
    def _counts(self) -> PooledCounts:
        return count(*self._judged, self._plan.classes.names)

    @cached_property
    def _ranking(self) -> ImageCounts:
        return rank_images(*self._judged, len(self._paired.truth.images))

    @cached_property
    def _warnings(self) -> list[str]:
        with self._runtime.in_use():
            sizes = self._photos.sizes if self._photos else self._paired.truth.images.sizes
            warnings = self._examiner.warnings(self._plan, sizes)
        if self._unscored is None:
            warnings += area_warnings(self._paired.truth)
            warnings += cap_warnings(self._paired.predictions, self._plan.settings.max_dets)
        if self._photos:
            warnings += self._photos.warnings()
            # The reader has already dealt with the images that lie beside the labels.
            if self._places.image_folder not in (
                self._paired.truth.image_folder,
                self._paired.predictions.image_folder,
            ):
                warnings += self._photos.unlabelled_warnings()
        return warnings

    @property
    def _threshold(self) -> str:
        return threshold(self._plan.settings.iou, strict=self._plan.settings.strict)

    @cached_property
    def _relative(self) -> RelativePaths:
        return RelativePaths(self._places.files)

    @property
    def _sources(self) -> tuple[str, str]:
        return self._paired.truth.source, self._paired.predictions.source

    @property
    def _shared_sources(self) -> tuple[str, str]:
        truth, predictions = map(self._relative, self._sources)
        return truth, predictions

    @cached_property
    def _photos(self) -> "Photos | None":
        if self._places.image_folder is None:
            return None
        from detect_eval.formats.photos import Photos

        return Photos(self._places.image_folder, self._paired.truth.images, may_be_shown=self._places.shows_photos)

    @cached_property
    def _gallery(self) -> "Gallery":
        from detect_eval.render.gallery import Gallery

        return Gallery(self._local.paired, *self._judged, self._photos, self._threshold)
