"""faster-coco-eval's ``COCOeval_faster``: the same evaluation, with a longer summary whose figures have names."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from detect_eval.errors import InputError
from detect_eval.integrations.pycocotools.accumulation import summary_of
from detect_eval.integrations.pycocotools.coco import COCO
from detect_eval.integrations.pycocotools.cocoeval import COCOeval
from detect_eval.integrations.pycocotools.params import KEYPOINTS, Params, caps_of
from detect_eval.matching.coco_params import CAPS, Figure
from detect_eval.metrics.coco_curves import PADDING

_LOG = logging.getLogger("faster_coco_eval")


class COCOeval_faster(COCOeval):
    def __init__(
        self,
        cocoGt: COCO | None = None,
        cocoDt: COCO | None = None,
        iouType: str = "segm",
        ranges: Mapping[str, Sequence[float]] | None = None,
        print_function: Callable[[str], Any] = _LOG.info,
        extra_calc: bool = False,
        kpt_oks_sigmas: Sequence[float] | None = None,
        use_area: bool = True,
        lvis_style: bool = False,
        separate_eval: bool = False,
    ) -> None:
        if iouType not in ("bbox", "segm", KEYPOINTS):
            raise _lacking(f"iouType={iouType!r}")
        super().__init__(cocoGt, cocoDt, iouType)
        self.print_function, self.all_stats = print_function, np.empty(0)
        self.extra_calc, self.use_area, self.lvis_style = extra_calc, use_area, lvis_style
        if ranges is not None and iouType != KEYPOINTS:
            self.params.areaRng[1:], self.params.areaRngLbl[1:] = map(list, ranges.values()), list(ranges)
        if kpt_oks_sigmas is not None:
            self.params.kpt_oks_sigmas = np.array(kpt_oks_sigmas)

    def evaluate(self) -> None:
        """It fills ``eval`` too."""
        for option, usual in (("extra_calc", False), ("use_area", True), ("lvis_style", False)):
            if bool(getattr(self, option)) != usual:
                raise _lacking(f"{option}={not usual}")
        super().evaluate()
        self.accumulate()

    def accumulate(self, p: Params | None = None) -> None:
        if p is not None or not self.eval:
            super().accumulate(p)
            # pycocotools pads the divisor of precision, which shows only where that is 1. faster-coco-eval does not.
            self.eval["precision"][self.eval["precision"] == 1 / (1 + PADDING)] = 1

    def summarize(self) -> None:
        if not self.eval:
            raise InputError("There is nothing to summarize. Call evaluate() first.")
        self.all_stats, lines = summary_of(self.eval, self.params, self._figures())
        self.stats = self.all_stats if self.params.iouType == KEYPOINTS else self.all_stats[:-2]
        for line in lines:
            self.print_function(line)

    def run(self) -> None:
        self.evaluate()
        self.summarize()

    @property
    def stats_as_dict(self) -> dict[str, float]:
        if not len(self.all_stats):
            raise InputError("There are no figures yet. Call evaluate() and summarize() first.")
        return dict(zip(self._figures(), self.all_stats.tolist(), strict=True))

    def _figures(self) -> dict[str, Figure]:
        caps, sizes = caps_of(self.params.maxDets), self.params.areaRngLbl[1:]

        def at_thresholds(name: str, array: str) -> dict[str, Figure]:
            return {f"{name}_{level}": Figure(array, caps[-1], threshold=level / 100) for level in (50, 75)}

        def by_size(name: str, array: str) -> dict[str, Figure]:
            return {f"{name}_{size}": Figure(array, caps[-1], size) for size in sizes}

        precision = {"AP_all": Figure("precision", caps[-1])} | at_thresholds("AP", "precision")
        precision |= by_size("AP", "precision")
        if self.params.iouType == KEYPOINTS:
            recall = {"AR_all": Figure("recall", caps[-1])} | at_thresholds("AR", "recall")
            return precision | recall | by_size("AR", "recall")
        names = ["all", "second", "third"] if caps == list(CAPS) else map(str, caps)
        recall = {f"AR_{name}": Figure("recall", cap) for name, cap in zip(names, caps, strict=True)}
        return precision | recall | by_size("AR", "recall") | at_thresholds("AR", "recall")


def _lacking(option: str) -> InputError:
    return InputError(
        f"The stand-in does not evaluate with {option}. Run `pip install faster-coco-eval`, and install() leaves that "
        "to it."
    )
