"""The keywords of ``evaluate``, checked."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from detect_eval.data.cut import NO_CUT, NONE, Cut
from detect_eval.data.goals import DETECTOR_FIGURES, Goal
from detect_eval.data.open_images import SideFiles
from detect_eval.data.options import (
    as_list,
    checked_count,
    checked_number,
    checked_rate,
    checked_runtime,
    checked_share,
)
from detect_eval.data.settings import Settings
from detect_eval.data.table import Table
from detect_eval.data.values import as_id, as_name
from detect_eval.errors import InputError, check_choice, option, quote
from detect_eval.formats.class_files import read_class_names, read_renaming, yaml_files
from detect_eval.formats.image_folder import checked_folder
from detect_eval.formats.loading import Given, tables_of
from detect_eval.formats.open_images_files import read_side_files
from detect_eval.formats.options import Reading
from detect_eval.frozen import frozen
from detect_eval.kernels.runtime import Runtime
from detect_eval.metrics.confidence import CONFIDENCE
from detect_eval.metrics.cut import CUT
from detect_eval.metrics.registry import METRICS, chosen_metrics
from detect_eval.metrics.slices import SLICES
from detect_eval.similarity.registry import GEOMETRIES

# Those that can name a file to be read.
FILE_OPTIONS = ("class_map", "image_map", "gt_classes", "pred_classes", "hierarchy", "image_labels")
_FARTHEST_OFFSET = 1_000_000


@frozen
class Options:
    settings: Settings
    metrics: tuple[str, ...] | None  # None leaves the choice to the input
    extras: tuple[str, ...]  # the metrics that options of their own add
    by: tuple[str, ...]
    folder: Path | None
    runtime: Runtime
    readings: tuple[Reading, Reading]
    files: tuple[str, ...]  # those that the options name
    has_a_baseline: bool  # against which an image with no record is a loss
    side_files: SideFiles

    @staticmethod
    def of(keywords: Mapping[str, Any], *, has_a_baseline: bool = False) -> "Options":
        """From every one of them."""
        given = SimpleNamespace(**keywords)
        metrics = None if given.metrics is None else chosen_metrics(given.metrics)
        by = tuple(dict.fromkeys(key.strip() for keys in as_list(given.by) for key in str(keys).split(",")))
        folder = checked_folder(given.images)
        both = Reading(
            box_format=given.box_format,
            encoding=given.encoding,
            crowd=given.crowd,
            split=given.split,
            as_written=given.as_written,
            related=yaml_files(given.gt_classes, given.pred_classes),
            may_lack_images=has_a_baseline or bool(given.missing_images),
        )
        runtime = checked_runtime(given.jit, given.threads)
        with runtime.in_use():
            side_files = read_side_files(given.hierarchy, given.image_labels, given.encoding)
        settings = _settings(SimpleNamespace(**vars(given) | side_files.digests))
        if settings.cut == NO_CUT and CUT.name in (metrics or ()):
            raise InputError(f"{option('metrics')} has cut, which {option('cut', NONE)} turns off. Drop one of them.")
        asked = {**keywords, SLICES.name: by, CUT.name: metrics and settings.cut not in (Cut(), NO_CUT)}
        extras = tuple(name for name in METRICS if asked.get(name))
        if settings.goal.is_chosen and metrics and not {CONFIDENCE.name, CUT.name} & {*metrics, *extras}:
            raise InputError(
                f"{option('best')} and {option('limit')} choose confidence.best. Add confidence to "
                f"{option('metrics')}, or drop them."
            )
        readings = (
            both.of_side("gt", given.gt_format, has_names=given.gt_classes is not None),
            both.of_side("pred", given.pred_format, has_names=given.pred_classes is not None),
        )
        files = tuple(str(keywords[key]) for key in FILE_OPTIONS if isinstance(keywords[key], str | Path))
        return Options(settings, metrics, extras, by, folder, runtime, readings, files, has_a_baseline, side_files)

    def read(self, truth: Given, *runs: Given) -> list[Table]:
        """The truth, and the predictions of any number of runs."""
        sides = [(truth, self.readings[0]), *((run, self.readings[1]) for run in runs)]
        with self.runtime.in_use():
            return tables_of(sides, self.settings.box_format)


def _settings(given: SimpleNamespace) -> Settings:
    def checked(name: str, check: Callable[..., Any], *more: object) -> dict[str, Any]:
        value = getattr(given, name)
        return {name: None if value is None and getattr(Settings, name) is None else check(option(name), value, *more)}

    check_choice(option("geometry"), given.geometry, GEOMETRIES)
    values = {own.name: getattr(given, own.name) for own in fields(Settings) if own.name != "goal"}
    values |= {name: bool(values[name]) for name in ("strict", "class_agnostic", "as_written")}
    values |= checked("iou", checked_share) | checked("min_score", checked_number)
    values["cut"] = Cut.of(given.cut)
    values |= checked("class_offset", checked_count, -_FARTHEST_OFFSET)
    values |= checked("max_dets", checked_count) | checked("fppi", checked_rate)
    for name, example in (("class_map", '{"QRCode": "qr"}'), ("image_map", '{"old.jpg": "new.jpg"}')):
        if values[name] is not None:
            values[name] = read_renaming(values[name], option(name), example, may_drop=name == "class_map")
    values["only_classes"] = None if given.only_classes is None else _class_list(given.only_classes)
    values["sigmas"] = None if given.sigmas is None else _sigmas(given.sigmas)
    for name in ("gt_classes", "pred_classes"):
        values[name] = None if values[name] is None else read_class_names(values[name], option(name), given.encoding)
    return Settings(**values, goal=Goal.of(given.best, given.limit, given.beta, DETECTOR_FIGURES))


def _sigmas(given: Any) -> tuple[float, ...]:
    """A text may be a list as Python prints it."""
    try:
        items = re.split(r"[\s,;]+", given.strip("[]() ,")) if isinstance(given, str) else given
        sigmas = tuple(map(float, items if isinstance(items, Iterable) else [items]))
    except (TypeError, ValueError):
        sigmas = ()
    if not sigmas or not all(0 < sigma < math.inf for sigma in sigmas):
        raise InputError(
            f"{option('sigmas')} is {quote(given)}. Give a number above 0 for each keypoint, such as 0.05."
        )
    return sigmas


def _class_list(given: object) -> tuple[str, ...]:
    """One text has commas between its names. In a list, a name may have a comma of its own."""
    items = given.split(",") if isinstance(given, str) else list(given) if isinstance(given, Iterable) else [given]
    known = [as_id(item.item() if isinstance(item, np.generic) else item) for item in items]
    names = {as_name(str(name).strip()) for name in known} - {""}
    if not names or None in known:
        raise InputError(f"{option('only_classes')} is {quote(given)}. Give the names of one or more classes.")
    return tuple(sorted(names))
