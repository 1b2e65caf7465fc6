"""The options that decide the figures."""

from collections.abc import Mapping
from dataclasses import field
from typing import Any

from detect_eval.data.cut import Cut
from detect_eval.data.goals import Goal
from detect_eval.data.paths import without_roots
from detect_eval.errors import check_choice, option
from detect_eval.frozen import frozen

MATCH_RULES = ("iou", "score", "optimal")
BOX_FORMATS = ("xyxy", "xywh", "cxcywh")
IMAGE_FORMS = ("path", "pillow", "rgb", "bgr", "grey")
UNKNOWN_IMAGES = ("error", "background", "skip")
MISSING_IMAGES = ("miss", "skip")
PAIR_BY = ("id", "name")
CROWDS = ("objects", "regions")
USUAL_CAP = 100


@frozen
class Settings:
    """Files that an option names are held by their contents, so that settings mean the same on any machine."""

    iou: float = 0.5
    strict: bool = False
    min_score: float | None = None
    cut: Cut = field(default_factory=Cut)
    match: str = "iou"
    match_attribute: str | None = None
    class_agnostic: bool = False
    class_map: Mapping[str, str | None] | None = None  # None leaves a class out
    only_classes: tuple[str, ...] | None = None
    geometry: str = "auto"
    sigmas: tuple[float, ...] | None = None
    hierarchy: str | None = None  # a digest of it, as is the next
    image_labels: str | None = None
    unknown_images: str | None = None
    roc_label: str | None = None
    label_key: str | None = None
    gt_classes: Mapping[str, str] | None = None
    pred_classes: Mapping[str, str] | None = None
    box_format: str | None = None
    class_offset: int | None = None
    crowd: str | None = None
    pair_by: str | None = None
    image_map: Mapping[str, str] | None = None
    missing_images: str | None = None
    encoding: str | None = None
    as_written: bool = False
    max_dets: int | None = None  # None leaves each protocol its own cap
    fppi: float = 1.0
    goal: Goal = field(default_factory=Goal)

    def __post_init__(self) -> None:
        check_choice(option("match"), self.match, MATCH_RULES)
        optional = {"unknown_images": UNKNOWN_IMAGES, "missing_images": MISSING_IMAGES, "pair_by": PAIR_BY}
        for name, choices in optional.items():
            if (value := getattr(self, name)) is not None:
                check_choice(option(name), value, choices)

    @property
    def chooses_classes(self) -> bool:
        return self.only_classes is not None or None in (self.class_map or {}).values()

    @property
    def reads_classes(self) -> bool:
        return self.chooses_classes or not self.class_agnostic

    def to_dict(self) -> dict[str, Any]:
        values = dict(vars(self))
        values |= {"cut": self.cut.to_json(), **values.pop("goal").to_dict()}
        values |= {name: values[name] and list(values[name]) for name in ("only_classes", "sigmas")}
        values["max_dets"] = self.max_dets or USUAL_CAP
        if self.image_map:  # settings are shared, and committed in a baseline
            sides = without_roots(list(self.image_map)), without_roots(list(self.image_map.values()))
            values["image_map"] = dict(zip(*sides, strict=True))
        return {name: dict(value) if isinstance(value, Mapping) else value for name, value in values.items()}
