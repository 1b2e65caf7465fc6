"""MOTChallenge: one file a sequence, with rows of a frame, a track's id, a box, a flag or a score, and perhaps more."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.attributes import Deferred
from detect_eval.data.class_lists import with_class_names
from detect_eval.data.refs import Ref
from detect_eval.data.table import NO_CLASS, Layout, Table
from detect_eval.errors import InputError
from detect_eval.formats.class_files import read_class_names
from detect_eval.formats.frame_rows import FrameRows
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.bare_numbers import Fit, are_like_quads, are_whole, most, sample_of, widths_of
from detect_eval.formats.parsing.rows import doubted_flags, only_where, unscored_notes
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.sequences import info_of, is_in_a_tree, start_with_frames

_LAYOUT = "A row is frame, id, left, top, width, height, and then a flag, a class and a visibility, or a score."
_PEDESTRIAN, _VEHICLE, _STATIC_PERSON, _LAST_CLASS = 1, 6, 7, 13
# A person on a vehicle, a static person, a likeness of one, and a reflection. MOT20 adds the vehicle.
_DISTRACTORS = (2, _STATIC_PERSON, 8, 12)
_BENCHMARK = re.compile(r"\bMOT(16|17|20)-\d\d")
_HIGHEST_ID = 2**31


def fit(sources: Sequence[Source]) -> Fit:
    sample = sample_of(sources)
    widths, (score, kind, visibility) = widths_of(sample), sample[:, 6:9].T
    is_named = any(is_in_a_tree(source.path) for source in sources)
    # A detector's score has any range, where other columns say that they are unused.
    is_scored = (np.abs(score) <= 1) | (sample[:, 1] == -1) | (sample[:, 7:] == -1).any(axis=1)
    has_class = are_whole(kind, -1) & ~(np.abs(visibility) > 1)
    ends_well = np.where(widths == 6, is_named, is_scored & (has_class | np.isin(widths, (7, 10))))
    # As a sequence, a quad on the left edge would have a frame or a flag of 0.
    is_at_the_edge = ((sample[:, 0] == 0) | (score == 0)) & (widths < 10) & are_like_quads(sample[:, :8])
    if not most(start_with_frames(sample) & ends_well & ~is_at_the_edge):
        return Fit.NONE
    return Fit.PLACED if is_named else Fit.LIKELY


def recognise(source: Source) -> bool:
    return bool(fit([source]))


def read(sources: Sequence[Source], reading: Reading) -> Table:
    frames = FrameRows(sources, reading, _LAYOUT, narrowest=6)
    seventh, ninth, ids = frames.numbers[:, 6].copy(), frames.numbers[:, 8].copy(), _class_ids(frames)
    has_visibility = (frames.widths == 9) & (ninth >= 0)
    are_flags = bool(np.isin(seventh[frames.widths > 6], (-1, 0, 1)).all())
    # The truth may be given as predictions, and then what it ignores is no prediction.
    is_like_truth = are_flags and bool(has_visibility.all() and (seventh == 1).any())
    is_truth, is_called_truth = reading.is_truth, are_flags and sources[0].stem.lower() == "gt"
    if is_truth is None:
        is_truth = is_like_truth or is_called_truth
    has_flags = are_flags and (is_truth or is_like_truth)
    is_unflagged = (seventh == 0) & has_flags

    names_file = None if reading.has_names else _names_file(sources, reading)
    has_own_classes = names_file or reading.has_names or not (is_truth or is_unflagged.any() or is_called_truth)
    is_benchmark = not has_own_classes and _is_benchmark(frames, ids, ~is_unflagged)
    if is_benchmark:
        is_distractor = np.isin(ids, _DISTRACTORS) | ((ids == _VEHICLE) & (_years(frames, reading.related) == 20))
        keep, ignore = (ids == _PEDESTRIAN) | is_distractor, is_unflagged | is_distractor
        classes: tuple[Ref, ...] = (Ref("pedestrian", _PEDESTRIAN),)
        label = np.where(ignore, NO_CLASS, 0)
    else:
        keep, ignore, is_distractor = np.ones(len(ids), bool), is_unflagged, np.zeros(len(ids), bool)
        classes, label = frames.rows.labels_of_ids(ids)
    keep &= is_truth | ~ignore

    first_id = 0 if (ids == 0).any() else 1 if is_benchmark or names_file else None
    notes = ["pedestrians alone, with distractors ignored"] * (is_benchmark and bool(ids.max() > _PEDESTRIAN))
    keys = ["visibility"] * bool(has_flags and has_visibility.any())
    table = frames.table(
        keep,
        is_distractor if is_truth else None,
        is_truth=is_truth,
        classes=classes,
        label=label,
        ignore=ignore,
        score=np.full(len(ids), np.nan) if has_flags and is_truth else _scores(seventh),
        attributes=Deferred(keys, lambda _: only_where(has_visibility, ninth)),
        layout=Layout((*notes, *unscored_notes(keep)), first_class_id=first_id),
    )
    if is_truth and not are_flags:
        table = table.doubting(doubted_flags(sources[0].name))
    if len(ids) and is_unflagged.all():
        table = table.doubting(
            f"{sources[0].name}: the seventh number of every row is 0, which marks an object as ignored, so there "
            "would be nothing to find. Write 1 there for each object that counts."
        )
    return _named(table, names_file, reading, first_id or 0) if names_file and classes else table


def _scores(seventh: Floats) -> Floats:
    """A tracker without scores writes -1."""
    return np.where((seventh == -1).all(), np.nan, seventh)


def _class_ids(frames: FrameRows) -> Ints:
    """-1 where there is none. Of ten numbers the last three are a place in the world, unless two are mere filling."""
    numbers, is_wide = frames.numbers, frames.widths == 10
    rest = numbers[:, 7:] if is_wide.all() else numbers[is_wide, 7:]
    are_classes = rest.any() and (rest[:, 1:] == rest[:1, 1:]).all() and are_whole(rest[:, 0], -1).all()
    ids = np.where((frames.widths > 7) & (~is_wide | are_classes), numbers[:, 7], -1)
    for row in np.flatnonzero(~are_whole(ids, -1, _HIGHEST_ID))[:1]:
        frames.rows.refuse(row, f"has the class {ids[row]:g}, where a whole number is needed")
    return ids.astype(np.int64)


def _years(frames: FrameRows, others: Sequence[str] = ()) -> Ints:
    """Each row's benchmark, where its sequence or the path of its file tells, or else of another; and otherwise 0."""
    sources = frames.rows.sources
    found = [_BENCHMARK.findall(" ".join([*others, str(own.path.absolute()), info_of(own).name])) for own in sources]
    return np.array([int(years[-1]) if years else 0 for years in found])[frames.rows.file]


def _is_benchmark(frames: FrameRows, ids: Ints, is_flagged: Bools) -> bool:
    """The benchmark flags only pedestrians. People who make their own files flag every class that they want scored."""
    if not len(ids) or ids.min() < _PEDESTRIAN or ids.max() > _LAST_CLASS:
        return False
    others = np.unique(ids[is_flagged & (ids != _PEDESTRIAN)])
    are_distractors = np.isin(others, _DISTRACTORS).all() and others.max(initial=0) >= _STATIC_PERSON
    return bool(not len(others) or _years(frames).all() or (are_distractors and _PEDESTRIAN in ids))


def _names_file(sources: Sequence[Source], reading: Reading) -> Source | None:
    """CVAT and Datumaro write labels.txt beside gt.txt."""
    paths = dict.fromkeys(source.path.parent / "labels.txt" for source in sources if source.stem.lower() == "gt")
    files = [Source(path, encoding=reading.encoding) for path in paths if path.is_file()]
    for file in (file for file in files if file.text.split() != files[0].text.split()):
        cure = f"Choose one with {reading.option('classes')}, or give one sequence."
        raise InputError(f"{files[0].name} and {file.name} name the classes differently. {cure}")
    return files[0] if files else None


def _named(table: Table, file: Source, reading: Reading, first_id: int) -> Table:
    listed = read_class_names(file.path, reading.option("classes"), file.encoding).values()
    names = {str(number): name for number, name in enumerate(listed, start=first_id)}
    table = with_class_names(table, names, file.name, f"Add its name, or give {reading.option('classes', 'FILE')}.")
    return replace(table, name_files=(file.name,)).noting(f"names from {file.path.name}")
