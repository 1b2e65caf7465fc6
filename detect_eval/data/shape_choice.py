"""Decides which of a record's shapes is scored, in which units, and whether as pixels."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints, no_numbers
from detect_eval.data import ragged
from detect_eval.data.image_pairing import SKIPPED, ImagePairing
from detect_eval.data.keypoints import KEYPOINTS, POSE_CAP, pose_areas
from detect_eval.data.pose_choice import (
    are_poses,
    choose_pose,
    doubted_names,
    doubted_sigmas,
    doubted_skeleton,
    idle_sigmas,
    notes_on,
)
from detect_eval.data.settings import Settings
from detect_eval.data.shapes import Pose, Shapes
from detect_eval.data.table import AROUND, Images, Table
from detect_eval.data.texts import TEXT
from detect_eval.data.void import without_void
from detect_eval.errors import InputError, counted, examples, option, quote
from detect_eval.frozen import frozen
from detect_eval.kernels.runs import MOST_PIXELS

SIZED_MASK = "sized mask"  # the form of a measure that depends on the size of the image
# Gives the width and height of each image from its file, or NaN.
Measure = Callable[[Images], Floats]
# The truth and the predictions, each with the paired image of every record.
Sides = list[tuple[Table, Ints]]


@frozen
class ShapeChoice:
    form: str  # "auto", or that in which the measure takes shapes
    prefers_outlines: bool
    in_pixels: bool  # False where normalised coordinates are compared as written
    boxes_give_areas: bool  # of the predictions; the COCO API lets the first of them decide
    passes_over_masks: bool  # of the predictions, for their boxes, and not because an option says so
    mask_sizes: Floats | None = None  # each image's width and height or NaN, if shapes become masks
    pose: Pose | None = None  # if keypoints are compared
    passes_over_keypoints: bool = False  # of both sides, and not because an option says so
    why_by_text: str | None = None  # if records are matched by their texts, wherever they are
    notes: tuple[str, ...] = ()  # on how the truth was read
    warnings: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()

    @property
    def by_text(self) -> bool:
        return self.why_by_text is not None

    def chosen(self, shapes: Shapes) -> Shapes:
        if self.pose is not None:
            return shapes.as_poses(self.pose)
        shapes = shapes.without_keypoints()
        if self.form == "box":
            return shapes.as_boxes()
        return shapes.preferring_outlines() if self.prefers_outlines else shapes.preferring_boxes()

    def settled(self, settings: Settings) -> Settings:
        """With the defaults that depend on the shapes, so that a result and a baseline record them."""
        if self.pose is None:
            return settings
        return replace(settings, geometry=KEYPOINTS, sigmas=self.pose.sigmas, max_dets=settings.max_dets or POSE_CAP)

    def of_truth(self, truth: Table) -> Table:
        """With the areas that OKS takes. An object without a labelled point can be found, and is never missed."""
        truth = without_void(truth) if self.mask_sizes is None else truth
        if self.pose is None:
            return _leaving_keypoints_out(truth)
        ignore = truth.ignore | (truth.shapes.labelled_points == 0)
        return replace(_noting_bare_poses(truth), area=pose_areas(truth), ignore=ignore)

    def of_predictions(self, predictions: Table) -> Table:
        """With their areas. As a box, a bare pose is that around all of its points, as in the COCO API."""
        if predictions.shapes.keypoints is not None:
            predictions = _noting_bare_poses(predictions)
        if self.pose is None and predictions.shapes.keypoints is not None:
            shapes = predictions.shapes.without_keypoints(only_seen=False)
            predictions = replace(_leaving_keypoints_out(predictions), shapes=shapes)
        return replace(predictions, area=self.predicted_areas(predictions.shapes))

    def predicted_areas(self, shapes: Shapes) -> Floats:
        """The areas that sort predictions by size for COCO, or NaN where that is the area of the chosen shape."""
        if self.by_text or (shapes.are_boxes and self.mask_sizes is None and not (self.pose and self.boxes_give_areas)):
            return no_numbers(len(shapes))
        widths, heights = shapes.box_sides()
        areas = widths * heights if self.boxes_give_areas else np.full(len(shapes), np.nan)
        return areas if shapes.masks is None else np.where(np.isnan(areas) & shapes.has_mask, shapes.masks.area, areas)

    def canvases(self, truth: Table, predictions: Table) -> Ints | None:
        """For tables on the paired images. One of unknown size is taken to be large enough for its shapes."""
        if self.mask_sizes is None:
            return None
        unknown = np.isnan(self.mask_sizes[:, 0])
        extents = np.ones_like(self.mask_sizes)
        for table in (truth, predictions):
            rows = np.flatnonzero(unknown[table.image])
            np.maximum.at(extents, table.image[rows], np.ceil(self.chosen(table.shapes.take(rows)).envelopes()[:, 2:]))
        sizes = np.where(unknown[:, None], extents, self.mask_sizes)
        for large in np.flatnonzero(sizes.prod(axis=1) > MOST_PIXELS)[:1]:
            raise InputError(
                f"The image {quote(truth.images.refs[large].text)} is {sizes[large, 0]:g}x{sizes[large, 1]:g}, and a "
                f"mask can have at most {MOST_PIXELS:,} pixels. Use {option('geometry', 'polygon')} or "
                f"{option('geometry', 'box')}."
            )
        return sizes.astype(np.int64)


def _noting_bare_poses(table: Table) -> Table:
    """Their boxes will be those around their points, whose numbers have no order to be mistaken."""
    return table if table.shapes.has_box.all() else replace(table, layout=replace(table.layout, box_format=AROUND))


def _leaving_keypoints_out(table: Table) -> Table:
    """A reader that had to tell keypoints from other numbers has noted them."""
    notes = tuple(f"{note} left out" if note == KEYPOINTS else note for note in table.layout.notes)
    return table if notes == table.layout.notes else replace(table, layout=replace(table.layout, notes=notes))


def with_needed_sizes(
    pairing: ImagePairing, truth: Table, predictions: Table, measure: Measure | None, form: str = "auto"
) -> ImagePairing:
    """Image files are measured only where sizes are needed, so that they never change any other figure."""
    images = pairing.images
    unknown = np.isnan(images.sizes)
    if measure is None or not unknown.any() or not (truth.normalised or predictions.normalised or form == SIZED_MASK):
        return pairing
    return replace(pairing, images=replace(images, sizes=np.where(unknown, measure(images), images.sizes)))


def choose_shapes(
    truth: Table, predictions: Table, pairing: ImagePairing, form: str, sigmas: Sequence[float] | None = None
) -> ShapeChoice:
    needs_sizes, form = form == SIZED_MASK, "mask" if form == SIZED_MASK else form
    why = _why_by_text(truth, predictions, form)
    if not why and (form == KEYPOINTS or (form == "auto" and are_poses(truth, predictions, sigmas))):
        return _poses(truth, predictions, pairing, sigmas)
    if sigmas is not None:
        raise idle_sigmas(predictions, form)
    if why:
        return ShapeChoice(
            TEXT, False, in_pixels=False, boxes_give_areas=True, passes_over_masks=False, why_by_text=why
        )
    have_keypoints = all(side.shapes.has_keypoints.any() for side in (truth, predictions))
    notes: tuple[str, ...] = ()
    # A model of boxes is trained on the box around each of YOLO's outlines, and validated against it.
    gives_boxes = len(predictions) > 0 and predictions.shapes.are_boxes
    if form == "auto" and truth.format == "yolo" and gives_boxes and not truth.shapes.are_boxes:
        form, notes = "box", ("the box around each outline, as the predictions are boxes",)
    # Only units and masks depend on the images.
    is_plain = form != "mask" and not any(table.normalised or table.shapes.masks for table in (truth, predictions))
    sides = [] if is_plain else _sides(truth, predictions, pairing)
    has_box = predictions.shapes.has_box
    outlines_only = len(predictions) > 0 and not has_box.any()
    choice = ShapeChoice(
        form,
        prefers_outlines=form in ("polygon", "mask") or (form == "auto" and outlines_only),
        in_pixels=_can_be_in_pixels(sides, pairing.images, needed=form == "mask"),
        boxes_give_areas=bool(has_box[:1].all()),
        passes_over_masks=form == "auto" and bool((has_box & predictions.shapes.has_mask).any()),
        passes_over_keypoints=form == "auto" and have_keypoints,
        notes=notes,
    )
    used = [
        table.shapes.has_mask & (image != SKIPPED) & (choice.prefers_outlines | ~table.shapes.has_box)
        for table, image in sides
    ]
    sizes = _sizes_of_masks(sides, used, pairing.images)
    if form == "box" or not (form == "mask" or any(masks.any() for masks in used)):
        return choice
    warnings = _unsized_warnings(sides, sizes, pairing.images, needed=needs_sizes)
    shapes = truth.shapes, predictions.shapes
    boxed = sum(int(np.count_nonzero(side.has_box & (side.has_outline | side.has_mask))) for side in shapes)
    doubt = (
        f"{truth.source} and {predictions.source}: masks would be compared with the boxes of "
        f"{counted(boxed, 'record')} that also have an outline or a mask, because some predictions have boxes. Give "
        f"{option('geometry', 'mask')} or {option('geometry', 'box')}, to compare like with like."
    )
    doubts = (doubt,) if boxed and not choice.prefers_outlines else ()
    return replace(choice, passes_over_masks=False, mask_sizes=sizes, warnings=tuple(warnings), doubts=doubts)


def _poses(truth: Table, predictions: Table, pairing: ImagePairing, sigmas: Sequence[float] | None) -> ShapeChoice:
    """OKS takes distances in any direction alike, so it needs pixels."""
    pose = choose_pose(truth, predictions, sigmas)
    sides = _sides(truth, predictions, pairing) if truth.normalised or predictions.normalised else []
    return ShapeChoice(
        KEYPOINTS,
        prefers_outlines=False,
        in_pixels=_can_be_in_pixels(sides, pairing.images, needed=True),
        boxes_give_areas=bool(predictions.shapes.has_box[:1].all()),
        passes_over_masks=False,
        pose=pose,
        notes=notes_on(truth, pose, sigmas),
        doubts=(
            *doubted_names(truth, predictions, pose),
            *doubted_sigmas(pose),
            *doubted_skeleton(truth, predictions, pose, sigmas),
        ),
    )


def _sides(truth: Table, predictions: Table, pairing: ImagePairing) -> Sides:
    return [(truth, pairing.of_truth.of_records(truth)), (predictions, pairing.of_predictions.of_records(predictions))]


def _why_by_text(truth: Table, predictions: Table, form: str) -> str | None:
    if form == TEXT:
        return f"{option('geometry', TEXT)} sets the shapes aside"
    sides = {"the truth has": truth, "the predictions have": predictions}
    lacking = {subject: side for subject, side in sides.items() if not side.shapes.has_any.all()}
    for subject in (subject for subject, side in lacking.items() if form == "auto" and not side.shapes.has_any.any()):
        return f"{subject} no shapes"
    for side in lacking.values():
        raise InputError(
            f"{side.locate(int(side.shapes.has_any.argmin()))}: the object has no shape. Give it xyxy, xywh, points "
            f"or keypoints, or match by the texts alone with {option('geometry', TEXT)}."
        )
    return None


def _can_be_in_pixels(sides: Sides, images: Images, *, needed: bool) -> bool:
    unknown = np.isnan(images.sizes[:, 0])
    for table, image in sides:
        if not table.normalised:
            continue
        lacking = unknown[image] & (image != SKIPPED)
        if not lacking.any():
            continue
        if not needed and unknown.all() and all(side.normalised or not len(side) for side, _ in sides):
            return False
        names = table.image_names(lacking)
        raise InputError(
            f"{table.source} has normalised coordinates, and nothing gives the size of {counted(len(names), 'image')} "
            f"({examples(names)}). Give {option('images', 'DIR')}, a folder that holds them, or give Evaluator.add "
            "each image's width and height."
        )
    return True


def _sizes_of_masks(sides: Sides, used: list[Bools], images: Images) -> Floats:
    """Each image's size: as stated, or else that of its first mask. Every mask in use must have it."""
    sizes = images.sizes.round()
    for (table, image), chosen in zip(sides, used, strict=True):
        if table.shapes.masks is None:
            continue
        rows = np.flatnonzero(chosen)
        own = table.shapes.masks.sizes
        unsized = rows[np.isnan(sizes[:, 0])[image[rows]]]
        holders, firsts = np.unique(image[unsized], return_index=True)
        sizes[holders] = own[unsized[firsts]]
        differs = (own[:, 0] != sizes[:, 0][image]) | (own[:, 1] != sizes[:, 1][image])
        for row in np.flatnonzero(differs & chosen)[:1]:
            other = "another mask of its image" if np.isnan(images.sizes[image[row], 0]) else "its image"
            width, height = sizes[image[row]]
            raise InputError(
                f"{table.locate(row)}: the mask's size is {own[row, 1]} high and {own[row, 0]} wide, but {other} "
                f"({quote(images.refs[image[row]].text)}) is {height:.0f} high and {width:.0f} wide. Encode the mask "
                "at the image's own size, with size as [height, width]."
            )
    return sizes


def _unsized_warnings(sides: Sides, sizes: Floats, images: Images, *, needed: bool) -> list[str]:
    held = [ragged.holding(image[image != SKIPPED], len(sizes)) for _, image in sides]
    names = images.take(np.flatnonzero(np.isnan(sizes[:, 0]) & held[0] & held[1])).names
    if names and needed:
        raise InputError(
            f"This {option('geometry')} depends on the size of each image, and nothing gives that of "
            f"{counted(len(names), 'image')} ({examples(names)}). Add the width and height to the truth, or give "
            f"{option('images', 'DIR')}, a folder that holds them."
        )
    warning = (
        f"Neither side gives the size of {counted(len(names), 'image')} ({examples(names)}), so masks there are not "
        "cut off at the right or the bottom. Add the width and height."
    )
    return [warning] if names else []
