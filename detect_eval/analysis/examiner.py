"""All that a result needs of the shapes. They are in this process, or on a cluster."""

from abc import abstractmethod

from detect_eval import progress
from detect_eval.analysis.bias import offsets
from detect_eval.analysis.causes import Diagnosis, diagnose
from detect_eval.analysis.mix_ups import Oddities, mix_ups, oddities, shape_warnings
from detect_eval.analysis.shape_bins import shape_bins
from detect_eval.arrays import Bools, Bytes, Floats, Ints
from detect_eval.data.plan import Paired, Plan
from detect_eval.matching.coco import CocoOutcomes, match_coco
from detect_eval.matching.luck import evenly_probed, has_sizes, lucky_ious, same_place_warnings
from detect_eval.matching.matcher import Matcher, Matching
from detect_eval.matching.voc import voc_targets


class Examiner(Matching):
    @abstractmethod
    def coco(self, cap: int) -> CocoOutcomes: ...

    @abstractmethod
    def voc_targets(self, tau: float, *, strict: bool) -> Ints: ...

    @abstractmethod
    def lucky_ious(self, among: Bools) -> Floats: ...

    @abstractmethod
    def oddities(self, sizes: Floats) -> tuple[Oddities, Oddities]: ...

    @abstractmethod
    def sample(self, images: Ints) -> Paired:
        """A few images, which must be in rising order, with the box around each shape."""

    @abstractmethod
    def diagnosis(self, rule: str, tau: float, *, strict: bool) -> Diagnosis: ...

    @abstractmethod
    def offsets(self, rule: str, tau: float, *, strict: bool) -> Floats: ...

    @abstractmethod
    def shape_bins(self, key: str) -> tuple[Bytes, Bytes]: ...

    @abstractmethod
    def places(self, rows: Ints) -> Floats:
        """The boxes around a few predictions, whose rows must be rising."""

    def warnings(self, plan: Plan, sizes: Floats) -> list[str]:
        """The plan's, and those about the shapes. ``sizes`` are those of the images, or NaN."""
        paired, images, found = self.paired, self.paired.truth.images, self.oddities(sizes)
        warnings = [*mix_ups(paired, *found), *plan.warnings, *shape_warnings(paired, *found)]
        if plan.settings.roc_label is None:
            warnings += same_place_warnings(self.sample(evenly_probed(len(images))).truth, sized=has_sizes(images))
        return warnings


class LocalExaminer(Matcher, Examiner):
    def coco(self, cap: int) -> CocoOutcomes:
        return match_coco(self, cap)

    def voc_targets(self, tau: float, *, strict: bool) -> Ints:
        return voc_targets(self, tau, strict=strict)

    def lucky_ious(self, among: Bools) -> Floats:
        return lucky_ious(self.paired, among, sized=has_sizes(self.paired.truth.images))

    def oddities(self, sizes: Floats) -> tuple[Oddities, Oddities]:
        return oddities(self, sizes)

    def sample(self, images: Ints) -> Paired:
        return Paired(
            self.paired.truth.of_images(images).as_boxes(), self.paired.predictions.of_images(images).as_boxes()
        )

    def diagnosis(self, rule: str, tau: float, *, strict: bool) -> Diagnosis:
        progress.report("Explaining the errors")
        return diagnose(rule, tau, strict, self)

    def offsets(self, rule: str, tau: float, *, strict: bool) -> Floats:
        return offsets(rule, tau, strict, self)

    def shape_bins(self, key: str) -> tuple[Bytes, Bytes]:
        return shape_bins(key, self)

    def places(self, rows: Ints) -> Floats:
        return self.finder.predicted_shapes.corners(rows)
