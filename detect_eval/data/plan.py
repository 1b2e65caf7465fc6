"""The choices that concern the whole data set, made once and then applied to any part of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from detect_eval.arrays import Bools, Ints
from detect_eval.data.class_pairing import UNLABELLED, ClassPairing, pair_classes
from detect_eval.data.image_pairing import SKIPPED, ImagePairing, pair_images
from detect_eval.data.labels import missing_attribute
from detect_eval.data.settings import Settings
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import NO_CLASS, Ref, Table
from detect_eval.data.values import Converter
from detect_eval.errors import InputError, counted, examples, quote


@dataclass(frozen=True)
class Paired:
    """Two tables with the same images and classes, and one shape a record.

    Where classes are ignored every label is 0. NO_CLASS is left only on regions, which then cover every class.
    """

    truth: Table
    predictions: Table
    roc_labels: Bools | None = None


@dataclass(frozen=True)
class Plan:
    """Holds no shapes, and can be pickled for a worker."""

    settings: Settings
    images: ImagePairing
    classes: ClassPairing
    prefers_outlines: bool
    warnings: tuple[str, ...]

    def apply(self, truth: Table, predictions: Table) -> Paired:
        truth = self._conform(truth, self.images.of_truth, self.classes.of_truth, truth.is_region)
        predictions = self._conform(
            predictions, self.images.of_predictions, self.classes.of_predictions, np.zeros(len(predictions), bool)
        )
        if self.settings.min_score is not None:
            predictions = predictions.where(predictions.score >= self.settings.min_score)
        return Paired(truth, predictions, self._roc_labels(predictions))

    def _conform(self, table: Table, images: Mapping[Ref, int], classes: Mapping[Ref, int], regions: Bools) -> Table:
        image = np.array([images[ref] for ref in table.images.refs], np.int64)[table.image]
        conformed = replace(
            table,
            images=self.images.images,
            classes=tuple(map(Ref, self.classes.names)),
            image=image,
            label=self._labels(table, classes, regions),
            shapes=self._chosen_shapes(table),
        )
        return conformed.where(image != SKIPPED)

    def _labels(self, table: Table, classes: Mapping[Ref, int], regions: Bools) -> Ints:
        names = self.classes.names
        if not names:
            return np.zeros(len(table), np.int64)
        # NO_CLASS is -1, which picks the last entry.
        unlabelled = names.index(UNLABELLED) if UNLABELLED in names else NO_CLASS
        labels = np.array([*(classes[ref] for ref in table.classes), unlabelled], np.int64)[table.label]
        labels[regions & (table.label == NO_CLASS)] = NO_CLASS
        return labels

    def _chosen_shapes(self, table: Table) -> Shapes:
        masks = table.has_mask & (self.prefers_outlines | ~table.shapes.has_box)
        if masks.any():
            raise InputError(
                f"{table.locate(int(masks.argmax()))}: this record would be scored by its run-length mask, and masks "
                "are not supported. Give every such record a bbox, and use --geometry box."
            )
        if self.settings.geometry == "box":
            return table.shapes.as_boxes()
        return table.shapes.preferring_outlines() if self.prefers_outlines else table.shapes.preferring_boxes()

    def _roc_labels(self, predictions: Table) -> Bools | None:
        key = self.settings.roc_label
        if key is None:
            return None
        values = predictions.attributes.get(key, np.full(len(predictions), None)).tolist()
        convert = Converter(predictions.locate)
        problem = f"--roc-label needs {quote(key)} to be true or false on every prediction, and this one lacks it."
        convert.require(values, lambda value: value not in (None, ""), problem)
        return convert.flags(values, f"{quote(key)}, which --roc-label names,")


def make_plan(truth: Table, predictions: Table, settings: Settings) -> Plan:
    images = pair_images(truth, predictions, settings.unknown_images)
    classes = pair_classes(truth, predictions, settings)
    if settings.roc_label is not None and len(predictions) and settings.roc_label not in predictions.attributes:
        raise missing_attribute("--roc-label", settings.roc_label, [predictions])
    outlines_only = len(predictions) > 0 and not predictions.shapes.has_box.any()
    return Plan(
        settings,
        images,
        classes,
        prefers_outlines=settings.geometry == "polygon" or (settings.geometry == "auto" and outlines_only),
        warnings=(
            *classes.warnings,
            *images.warnings,
            *truth.warnings,
            *predictions.warnings,
            *_check_scores(truth, predictions, settings),
        ),
    )


def _check_scores(truth: Table, predictions: Table, settings: Settings) -> list[str]:
    if not len(predictions):
        return ["There are no predictions, so every object is a miss."]
    unscored = np.isnan(predictions.score)
    if not unscored.any():
        return []
    if settings.min_score is not None or settings.match == "score":
        flag = "--match score" if settings.min_score is None else "--min-score"
        where = predictions.source if unscored.all() else predictions.locate(int(unscored.argmax()))
        raise InputError(f"{where} has no score, and {flag} needs one on every prediction. Add them, or drop {flag}.")
    if not unscored.all():
        return [
            f"{counted(int(unscored.sum()), 'prediction')} without a score, where others have one (in "
            f"{examples(predictions.image_names(unscored))}). All of them count."
        ]
    if truth.has_scores:
        return ["The truth has scores and the predictions have none. Are they swapped? The truth comes first."]
    return []
