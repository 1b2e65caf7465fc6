"""The choices that concern the whole data set, made once and then applied to any part of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from detect_eval.arrays import Bools, Ints
from detect_eval.data.barcode_classes import of_classes, with_classes_of_objects, with_retail_classes
from detect_eval.data.checked_classes import with_excuses
from detect_eval.data.class_choice import UNLABELLED, Unwanted, only
from detect_eval.data.class_pairing import ClassPairing, pair_classes, with_ignored_classes
from detect_eval.data.image_doubts import doubted_photos
from detect_eval.data.image_pairing import SKIPPED, ImagePairing, pair_images
from detect_eval.data.keypoints import KEYPOINTS
from detect_eval.data.labels import missing_attribute
from detect_eval.data.refs import Ref
from detect_eval.data.settings import Settings
from detect_eval.data.shape_choice import Measure, ShapeChoice, choose_shapes, with_needed_sizes
from detect_eval.data.shapes import Pose
from detect_eval.data.table import NO_CLASS, Table
from detect_eval.data.texts import TEXT, comparable, has_texts, stand_ins, text_key, texts_of
from detect_eval.data.values import Converter, as_texts, letters_of
from detect_eval.errors import InputError, counted, examples, option, quote, refuse_doubts
from detect_eval.frozen import frozen


@frozen
class Paired:
    """Two tables with the same images and classes, and one shape a record.

    Where classes are ignored every label is 0. NO_CLASS is left only on regions, which then cover every class.
    """

    truth: Table
    predictions: Table
    roc_labels: Bools | None = None
    canvases: Ints | None = None  # each image's width and height, if shapes are compared as masks
    class_id_ranks: tuple[Ints, Ints] | None = None  # what is left of ignored classes: COCO breaks ties by them
    dropped: Table | None = None  # the predictions below min_score, which explain some misses

    @property
    def pose(self) -> Pose | None:
        """If keypoints are compared."""
        return self.truth.shapes.pose

    @property
    def form(self) -> str:
        """What is compared: keypoints, masks, boxes alone, or polygons too."""
        if self.pose is not None:
            return KEYPOINTS
        if self.canvases is not None:
            return "mask"
        sides = self.truth, self.predictions, self.dropped
        return "box" if all(side is None or side.shapes.has_box.all() for side in sides) else "polygon"

    @property
    def in_pixels(self) -> bool:
        """False where normalised coordinates are compared as written."""
        return not (self.truth.normalised or self.predictions.normalised)

    def take(self, objects: Ints, predictions: Ints) -> "Paired":
        labels, ranks = self.roc_labels, self.class_id_ranks
        return Paired(
            self.truth.take(objects),
            self.predictions.take(predictions),
            None if labels is None else labels[predictions],
            self.canvases,
            ranks and (ranks[0][objects], ranks[1][predictions]),
        )

    def keeping(self, kept: Bools) -> "Paired":
        """With only these predictions."""
        labels, ranks = self.roc_labels, self.class_id_ranks
        return Paired(
            self.truth,
            self.predictions.where(kept),
            None if labels is None else labels[kept],
            self.canvases,
            ranks and (ranks[0], ranks[1][kept]),
        )

    def of_images(self, chosen: Ints) -> "Paired":
        """With only these images, which must be in rising order."""
        is_chosen, labels, ranks = np.zeros(len(self.truth.images), bool), self.roc_labels, self.class_id_ranks
        is_chosen[chosen] = True
        objects, predictions = is_chosen[self.truth.image], is_chosen[self.predictions.image]
        return Paired(
            self.truth.of_images(chosen),
            self.predictions.of_images(chosen),
            roc_labels=None if labels is None else labels[predictions],
            class_id_ranks=ranks and (ranks[0][objects], ranks[1][predictions]),
            canvases=None if self.canvases is None else self.canvases[chosen],
            dropped=None if self.dropped is None else self.dropped.of_images(chosen),
        )


@frozen
class Plan:
    """Holds no shapes, and can be pickled for a worker."""

    settings: Settings
    images: ImagePairing
    classes: ClassPairing
    shapes: ShapeChoice
    warnings: tuple[str, ...]
    all_classes: ClassPairing  # with those that are left out
    why_no_reading: str | None  # if the sides have no texts to compare

    @property
    def geometry(self) -> str:
        return TEXT if self.shapes.by_text else self.settings.geometry

    def apply(self, truth: Table, predictions: Table) -> Paired:
        offset = [f"class ids {self.classes.offset:+}"] * bool(self.classes.offset)
        unwanted = self.classes.unwanted
        truth = unwanted[0].taken_from(self._placed(truth, self.images.of_truth.of_records(truth)), "object")
        predictions = self._placed(predictions, self.images.of_predictions.of_records(predictions))
        truth, predictions = truth.noting(*self.shapes.notes), unwanted[1].taken_from(predictions, "prediction")
        predictions = predictions.noting(*self.images.notes, *offset, *self.classes.notes)
        canvases, settings = self.shapes.canvases(truth, predictions), self.settings
        truth, predictions = self.shapes.of_truth(truth), self.shapes.of_predictions(predictions)
        ours = self._conformed(truth, self.classes.of_truth, settings.gt_classes, truth.is_region)
        theirs = self._conformed(predictions, self.classes.of_predictions, settings.pred_classes)
        theirs = with_retail_classes(ours, theirs)
        if self.classes.has_unread_codes and not self.shapes.by_text:
            theirs = with_classes_of_objects(ours, theirs, predictions.label == NO_CLASS)
            theirs = theirs.noting("unread codes as of any class")
        if self.classes.wanted_codes is not None:
            objects, reads = of_classes(self.classes.wanted_codes, ours, theirs, by_text=self.shapes.by_text)
            ours, theirs, predictions = (
                only(ours, objects, "object"),
                only(theirs, reads, "prediction"),
                predictions.where(reads),
            )
        ours, theirs = self._with_texts(ours, self.excusing(ours, theirs))
        dropped = None
        if settings.min_score is not None and not (kept := predictions.score >= settings.min_score).all():
            predictions, theirs, dropped = predictions.where(kept), theirs.where(kept), theirs.where(~kept)
        ranks = None if self.classes.names else (truth.class_id_ranks(), predictions.class_id_ranks())
        return Paired(ours, theirs, self._roc_labels(predictions), canvases, ranks, dropped)

    def excusing(self, truth: Table, predictions: Table) -> Table:
        """The predictions of paired tables, with a mark on those that the truth cannot call false."""
        has_own_classes = self.classes.names and self.settings.label_key is None
        return with_excuses(truth, predictions, self.classes.of_truth) if has_own_classes else predictions

    def with_every_class(self) -> "Plan":
        """Only to try other readings, which needs no more than boxes and keypoints."""
        form = "box" if self.shapes.pose is None else KEYPOINTS
        settings = replace(self.settings, geometry=form, roc_label=None)
        classes = replace(self.all_classes, unwanted=(Unwanted(), Unwanted()))
        shapes = self.shapes if self.shapes.by_text else replace(self.shapes, form=form, mask_sizes=None)
        return replace(self, settings=settings, classes=classes, shapes=shapes)

    def of_images(self, chosen: Ints) -> "Plan":
        """For tables whose ``images`` are this plan's own."""
        sizes = self.shapes.mask_sizes
        shapes = replace(self.shapes, mask_sizes=None if sizes is None else sizes[chosen])
        return replace(self, images=ImagePairing.of_one_list(self.images.images.take(chosen)), shapes=shapes)

    def _placed(self, table: Table, image: Ints) -> Table:
        """The table on the paired images, and in their pixels."""
        images = self.images.images
        table = replace(table, images=images, image=image).where(image != SKIPPED)
        return table.scaled_to_pixels() if table.normalised and self.shapes.in_pixels else table

    def _conformed(
        self, table: Table, classes: Mapping[Ref, int], listed: Mapping[str, str] | None, regions: Bools | None = None
    ) -> Table:
        label, shapes = self._labels(table, classes, regions), self.shapes.chosen(table.shapes)
        refs = tuple(map(Ref, self.classes.names))
        if table.classes and not refs:
            table = with_ignored_classes(table, listed, self.settings.class_map)
        known = [(refs[classes[ref]], ref, own) for ref, own in table.class_facts.items() if ref in classes]
        # Of classes that are joined, the one that gives its name counts.
        facts = {new: own for new, _, own in known} | {new: own for new, old, own in known if new.text == old.text}
        return replace(table, classes=refs, class_facts=facts, label=label, shapes=shapes)

    def _with_texts(self, *sides: Table) -> Sequence[Table]:
        """With what a pair must agree in."""
        key, by_text = self.settings.match_attribute, self.shapes.by_text
        if key is None and not by_text:
            return sides
        texts = [texts_of(side) if key is None else as_texts(side.attributes.get(key), len(side)) for side in sides]
        if key is None or letters_of(key) == TEXT:
            texts = comparable(sides, texts)
        if by_text:
            sides = tuple(replace(side, shapes=stand_ins(texts_of(side))) for side in sides)
        return [replace(side, text=own) for side, own in zip(sides, texts, strict=True)]

    def _labels(self, table: Table, classes: Mapping[Ref, int], regions: Bools | None) -> Ints:
        names = self.classes.names
        if not names:
            return np.zeros(len(table), np.int64)
        # NO_CLASS is -1, which picks the last entry.
        unlabelled = names.index(UNLABELLED) if UNLABELLED in names else NO_CLASS
        labels = np.array([*(classes.get(ref, NO_CLASS) for ref in table.classes), unlabelled], np.int64)[table.label]
        if regions is not None:
            labels[regions & (table.label == NO_CLASS)] = NO_CLASS
        return labels

    def _roc_labels(self, predictions: Table) -> Bools | None:
        key = self.settings.roc_label
        if key is None:
            return None
        values = predictions.attributes.get(key, np.full(len(predictions), None)).tolist()
        convert = Converter(predictions.locate)
        named = option("roc_label")
        problem = f"{named} needs {quote(key)} to be true or false on every prediction, and this one lacks it."
        convert.require(values, lambda value: value not in (None, ""), problem)
        return convert.flags(values, f"{quote(key)}, which {named} names,")


def make_plan(
    truth: Table, predictions: Table, settings: Settings, form: str = "auto", measure: Measure | None = None
) -> Plan:
    images = with_needed_sizes(pair_images(truth, predictions, settings), truth, predictions, measure, form)
    resized = () if measure is None else doubted_photos(truth, predictions, images.images, measure)
    refuse_doubts((*_doubted_order(truth, predictions), *images.doubts, *resized), as_written=settings.as_written)
    classes = pair_classes(truth, predictions, settings)
    truth, predictions = classes.unwanted[0].taken_from(truth), classes.unwanted[1].taken_from(predictions)
    if settings.roc_label is not None and len(predictions) and settings.roc_label not in predictions.attributes:
        raise missing_attribute("roc_label", settings.roc_label, [predictions])
    shapes = choose_shapes(truth, predictions, images, form, settings.sigmas)
    why_no_reading = None if shapes.by_text else _why_no_reading(truth, predictions)
    warnings = (
        *classes.warnings,
        *images.warnings,
        *shapes.warnings,
        *truth.warnings,
        *predictions.warnings,
        *_check_scores(predictions, settings),
        *_check_texts(truth, settings.match_attribute),
    )
    textless = _doubted_textless(truth, predictions, shapes.why_by_text)
    doubts = *textless, *classes.doubts, *shapes.doubts, *_doubted_attribute(predictions, settings.match_attribute)
    refuse_doubts(doubts, as_written=settings.as_written)
    return Plan(settings, images, classes.narrowed(), shapes, warnings, classes, why_no_reading)


def _why_no_reading(truth: Table, predictions: Table) -> str | None:
    """Predictions whose texts are all empty are a reader's that read nothing."""
    if len(predictions) and text_key(predictions) is None:
        return "the predictions have no texts"
    return None if has_texts(truth) else "the truth has no texts"


def _doubted_textless(truth: Table, predictions: Table, why_by_text: str | None) -> list[str]:
    return [
        f"Only texts can be matched, as {why_by_text}, and {side.source} has no {quote(TEXT)}. It has: "
        f"{examples(side.attributes, most=10)}. Give each of its objects a text under that name."
        for side in (truth, predictions)
        if why_by_text and len(side) and text_key(side) is None
    ]


def _check_texts(truth: Table, key: str | None) -> list[str]:
    if key is None or not len(truth):
        return []
    if key not in truth.attributes:
        raise missing_attribute("match_attribute", key, [truth])
    lacking = (as_texts(truth.attributes[key], len(truth)) == "") & ~truth.is_region
    if not lacking.any():
        return []
    return [
        f"The truth has no {quote(key)} for {counted(int(lacking.sum()), 'object')} (in "
        f"{examples(truth.image_names(lacking))}), which only a prediction without one can find. Add it, or "
        "mark them as ignored."
    ]


def _doubted_attribute(predictions: Table, key: str | None) -> list[str]:
    if key is None or not len(predictions) or key in predictions.attributes:
        return []
    return [
        f"{option('match_attribute')}: no prediction in {predictions.source} has {quote(key)}, so none could read an "
        f"object right. They have: {examples(predictions.attributes, most=10)}. Give the attribute one name on both "
        "sides."
    ]


def _check_scores(predictions: Table, settings: Settings) -> list[str]:
    if not len(predictions):
        return ["There are no predictions, so every object is a miss."]
    unscored = np.isnan(predictions.score)
    if not unscored.any():
        return []
    if settings.min_score is not None or settings.match == "score":
        cause = option("match", "score") if settings.min_score is None else option("min_score")
        where = predictions.source if unscored.all() else predictions.locate(int(unscored.argmax()))
        raise InputError(f"{where} has no score, and {cause} needs one on every prediction. Add them, or drop {cause}.")
    if not unscored.all():
        return [
            f"{counted(int(unscored.sum()), 'prediction')} without a score, where others have one (in "
            f"{examples(predictions.image_names(unscored))}). All of them count."
        ]
    return []


def _doubted_order(truth: Table, predictions: Table) -> list[str]:
    if not truth.has_scores or not len(predictions) or not np.isnan(predictions.score).all():
        return []
    return [
        f"The truth, {truth.source}, has scores, and the predictions, {predictions.source}, have none. They may be "
        "swapped, which would trade precision for recall. Give the truth first."
    ]
