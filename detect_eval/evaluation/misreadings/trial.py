"""Tries other readings on a few images. One that fits where the input as written does not can only stop the run."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.class_offsets import number_of
from detect_eval.data.class_pairing import ClassPairing, pair_classes
from detect_eval.data.image_finding import by_stems
from detect_eval.data.paths import unpadded_stem
from detect_eval.data.plan import Paired, Plan
from detect_eval.data.settings import Settings
from detect_eval.data.table import IN_MEMORY, Table
from detect_eval.errors import InputError, option, quote
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.evaluation.misreadings.boxes import other_readings
from detect_eval.evaluation.misreadings.fit import TAU, Fit, fit_of
from detect_eval.evaluation.misreadings.frames import doubted_counting
from detect_eval.evaluation.misreadings.poses import doubted_points

MOST_IMAGES = 200
_MOST_PREDICTIONS = 2000
# Another reading must fit so many times as well.
_FAR_BETTER = 3
# Where so much is this surprising on average, no reading can be far better.
_SURELY_RIGHT = 4
_TIGHT = 0.85
_FEWEST_MOVED, _MOST_BIAS = 3, 0.06
# On fewer objects a detector may well get most classes wrong.
_FEWEST_TO_DOUBT_CLASSES = 10


@dataclass
class Misreadings:
    doubts: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def misreadings(run: Evaluation, truth: Table, predictions: Table) -> Misreadings:
    """The tables are the sides as they were read."""
    found, plan = Misreadings(), run.plan
    if plan.settings.as_written or plan.shapes.by_text or not len(run.paired.predictions):
        return found
    sample = run.sample(_images_to_try(run.paired))
    written = fit_of(sample.truth, sample.predictions)
    if plan.shapes.pose is not None:
        found.doubts += doubted_points(sample, run.similarity)
    if not written.possible or written.surprise < _SURELY_RIGHT * written.possible:
        _try_boxes(sample, written, plan.settings, found)
        found.doubts += _as_stems(run, predictions)
    if plan.classes.names:
        _try_classes(plan, truth, predictions, written, found)
    found.doubts += doubted_counting(run)
    return found


def _images_to_try(paired: Paired) -> Ints:
    """Some of those with shapes on both sides."""
    truth, predictions = paired.truth, paired.predictions
    held = np.zeros((2, len(truth.images)), bool)
    held[0][predictions.image] = held[1][truth.image] = True
    return _spread(np.flatnonzero(held.all(axis=0)), len(predictions))


def _spread(images: Ints, predictions: int) -> Ints:
    most = min(MOST_IMAGES, max(_MOST_PREDICTIONS * len(images) // max(predictions, 1), 1))
    return images[np.linspace(0, len(images) - 1, min(most, len(images))).astype(np.int64)]


def _is_far_better(other: Fit, written: Fit, *, is_likely: bool = False) -> bool:
    return other.is_beyond_chance(is_likely=is_likely) and other.surprise >= _FAR_BETTER * written.surprise


def _evidence(other: Fit, written: Fit) -> str:
    counts = [(tau, *(int((fit.best.overlap >= tau).sum()) for fit in (other, written))) for tau in (TAU, 0.75, 0.9)]
    tau, then, now = next((row for row in counts if row[1] >= 2 * row[2]), counts[-1])
    return f"of {len(other.truth):,} objects tried, {then:,} would be found at IoU {tau:g}, and {now:,} are now"


def _try_boxes(sample: Paired, written: Fit, settings: Settings, found: Misreadings) -> None:
    better = []
    for table, other, prefix in (
        (sample.predictions, sample.truth, "pred_"),
        (sample.truth, sample.predictions, "gt_"),
    ):
        is_told = table.layout.is_told or (table.format == IN_MEMORY and settings.box_format is not None)
        for reread in other_readings(table, other, prefix, is_told=is_told) if len(table) else ():
            fit = fit_of(reread.table, other) if table is sample.truth else fit_of(other, reread.table)
            is_better = _is_far_better(fit, written, is_likely=reread.is_usual)
            if is_better and not (reread.only_moves and _is_a_shift(fit, table is sample.truth)):
                # Either side can be moved to fit the other, and the predictions are the likelier to be at fault.
                better.append((fit.surprise * (0.7 if table is sample.truth else 1), fit, reread))
    for _, fit, reread in sorted(better, key=lambda each: -each[0])[:1]:
        text = f"{reread.table.source} fits far better with its {reread.what}: {_evidence(fit, written)}. {reread.cure}"
        (found.remarks if reread.is_ruled_out else found.doubts).append(text)


def _is_a_shift(fit: Fit, of_truth: bool) -> bool:
    """A detector that is merely off by some pixels, or by another share of the size, can look like centres."""
    if fit.found < _FEWEST_MOVED:
        return True
    ours, theirs = fit.truth.shapes.envelopes()[fit.best.truth], fit.predictions.shapes.envelopes()[fit.best.prediction]
    moved, other = (ours, theirs) if of_truth else (theirs, ours)
    sides, residue = moved[:, 2:] - moved[:, :2], (moved[:, :2] + moved[:, 2:] - other[:, :2] - other[:, 2:]) / 2

    def spread(offsets: Floats) -> float:
        return float(np.abs(offsets - offsets.mean(axis=0)).mean())

    is_constant = min(spread(residue + sides / 2), spread(residue - sides / 2)) < 0.9 * spread(residue)
    return is_constant or bool(np.abs(np.median(residue / sides, axis=0)).min() > _MOST_BIAS)


def _as_stems(run: Evaluation, predictions: Table) -> Iterator[str]:
    """Bare ids of images may be the stems of files, as older Ultralytics writes them."""
    plan = run.plan
    refs, known, places = predictions.images.refs, plan.images.images.refs, plan.images.of_predictions.places
    if plan.settings.pair_by or plan.settings.image_map or refs.is_named.any() or not known.is_named.all():
        return
    # As in COCO's own files, where the two readings are one.
    if all(
        unpadded_stem(known.texts[places[row]]) == refs[row].text for row in _spread(np.flatnonzero(places >= 0), 0)
    ):
        return
    stems = by_stems(refs, known)
    rows = _spread(np.flatnonzero((stems != places) & (places >= 0)), len(predictions))
    if (stems < 0).any() or not len(rows):
        return
    images = np.union1d(places[rows], stems[rows])
    sample, moves = run.sample(images), np.full(len(images), -1)
    moves[np.searchsorted(images, places[rows])] = np.searchsorted(images, stems[rows])
    tried = sample.predictions.where(moves[sample.predictions.image] >= 0)
    written, other = fit_of(sample.truth, tried), fit_of(sample.truth, replace(tried, image=moves[tried.image]))
    if _is_far_better(other, written):
        row = rows[0]
        yield (
            f"{predictions.source} fits far better with its image ids taken for file stems, so that "
            f"{quote(refs[row].id)} is {quote(known.texts[stems[row]])} and not {quote(known.texts[places[row]])}: "
            f"{_evidence(other, written)}. Give {option('pair_by', 'name')}, or {option('pair_by', 'id')}."
        )


def _try_classes(plan: Plan, truth: Table, predictions: Table, fit: Fit, found: Misreadings) -> None:
    ours, theirs = fit.truth.label[fit.pairs.truth], fit.predictions.label[fit.pairs.prediction]
    if fit.is_beyond_chance() or 2 * np.count_nonzero(fit.best.overlap >= _TIGHT) > fit.possible:
        found.doubts += plan.classes.doubts_if_found
    right = len(_objects_in(fit, ours == theirs))
    if plan.classes.offset and plan.settings.class_offset is None and 2 * right < fit.found:
        found.doubts += _doubted_marks(plan, truth, predictions, fit)
    if _FAR_BETTER * right > fit.found or fit.found < _FEWEST_MOVED:
        return
    # A detector that says one class of everything is right for most objects under some offset.
    is_constant = len(set(theirs.tolist())) < min(len(set(ours.tolist())), 2)
    for moved, what, cure in () if is_constant else _with_moved_ids(plan, truth, predictions):
        objects = _rightly_named(fit, plan.classes, moved)
        is_telling = len(objects) >= _FEWEST_TO_DOUBT_CLASSES or len(set(fit.truth.label[objects].tolist())) > 1
        if is_telling and len(objects) >= _FEWEST_MOVED + 2 * (fit.found - len(objects)):
            found.doubts.append(
                f"{what}: of {fit.found:,} objects that are found, {len(objects):,} would have the right class, and "
                f"{right:,} have it now. {cure}"
            )
    has_bare_ids = any(ref.name is None for ref in (*truth.classes, *predictions.classes))
    if has_bare_ids and fit.found >= _FEWEST_TO_DOUBT_CLASSES:
        found.remarks.append(
            f"The score would be far higher with the classes ignored: of {fit.found:,} objects that are found, "
            f"{right:,} have the right class. If the two sides number their classes in another order, name the ids "
            f"with {option('pred_classes', 'FILE')} or {option('gt_classes', 'FILE')}."
        )


def _with_moved_ids(plan: Plan, truth: Table, predictions: Table) -> Iterator[tuple[ClassPairing, str, str]]:
    """A detector that confuses each class with the next leaves an id over at one end. Counting from 1 does not."""
    settings = plan.settings
    numbered = sorted(
        (ref for ref in predictions.used_classes if number_of(ref) is not None), key=lambda ref: number_of(ref) or 0
    )
    for step, way in ((-1, "lower"), (1, "higher")):
        with suppress(InputError):
            offset = plan.classes.offset + step
            if numbered and settings.class_offset is None:
                moved = pair_classes(truth, predictions, replace(settings, class_offset=offset))
                last = moved.of_predictions[numbered[0 if step < 0 else -1]]
                if last in map(moved.of_truth.get, truth.used_classes):
                    what = f"{predictions.source} fits far better with its class ids one {way}"
                    cure = (
                        f"Give {option('class_offset', offset)}, or name the ids with {option('pred_classes', 'FILE')}."
                    )
                    yield moved, what, cure
        with suppress(InputError):
            if settings.gt_classes and all(map(str.isdecimal, settings.gt_classes)):
                names = {str(int(key) - step): name for key, name in settings.gt_classes.items()}
                what = f"{truth.source} fits far better with its class ids one {way}"
                cure = "A list of names counts from 0. For other ids, write each line of "
                cure += f'{option("gt_classes")} as "1: cat".'
                yield pair_classes(truth, predictions, replace(settings, gt_classes=names)), what, cure


def _doubted_marks(plan: Plan, truth: Table, predictions: Table, fit: Fit) -> list[str]:
    """Another writer may leave the marks by which the ids were moved."""
    with suppress(InputError):
        unmoved = pair_classes(truth, predictions, replace(plan.settings, class_offset=0))
        if 2 * len(_rightly_named(fit, plan.classes, unmoved)) > fit.found:
            offset = plan.classes.offset
            return [
                f"By their makers' marks, the class ids of {predictions.source} are {offset:+} from those of "
                f"{truth.source}, but most fit as they are. Give {option('class_offset', 0)}, or "
                f"{option('class_offset', offset)}."
            ]
    return []


def _rightly_named(fit: Fit, classes: ClassPairing, other: ClassPairing) -> Ints:
    """The objects that a prediction of their class finds, under the other pairing."""
    sides = []
    for now, then in ((classes.of_truth, other.of_truth), (classes.of_predictions, other.of_predictions)):
        names = np.array(classes.names, object)
        for ref in now.keys() & then.keys():
            names[now[ref]] = other.names[then[ref]]
        sides.append(names)
    ours, theirs = fit.truth.label[fit.pairs.truth], fit.predictions.label[fit.pairs.prediction]
    return _objects_in(fit, sides[0][ours] == sides[1][theirs])


def _objects_in(fit: Fit, pairs: Bools) -> Ints:
    """Without ``np.unique``, whose first call imports all of ``numpy.ma``."""
    return np.flatnonzero(np.bincount(fit.pairs.truth[pairs]))
