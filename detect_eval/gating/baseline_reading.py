"""Reads a baseline, and refuses one that is damaged: a line gone in a merge would hide a loss."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from detect_eval.analysis.identity import ID_DIGITS, fingerprints, ids_from
from detect_eval.analysis.snapshot import Readings, Snapshot
from detect_eval.arrays import Bools, Ints, Objects
from detect_eval.data.cut import Cut
from detect_eval.data.keypoints import KEYPOINTS, as_keypoints
from detect_eval.data.outlines import Outlines
from detect_eval.data.refs import Ref, objects_of
from detect_eval.data.settings import Settings
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import NO_CLASS
from detect_eval.data.texts import stand_ins
from detect_eval.data.values import index_classes
from detect_eval.errors import InputError, examples, option, quote
from detect_eval.formats.parsing.records import Records
from detect_eval.formats.parsing.source import Source, paused_gc
from detect_eval.formats.readers.keypoints import listed_points
from detect_eval.formats.readers.rle import read_masks
from detect_eval.formats.scanned_reading import is_worth_scanning
from detect_eval.formats.scanning.document import ScannedSource
from detect_eval.formats.scanning.schema import Field, Schema, Unscannable
from detect_eval.gating.baseline import (
    BASELINE_VERSION,
    KIND,
    OBJECT_OUTCOMES,
    PREDICTION_OUTCOMES,
    Baseline,
    Noise,
    Spread,
    prefix_at,
)
from detect_eval.gating.track_baseline import TrackBaseline, read_tracks
from detect_eval.matching.outcomes import NO_PARTNER, Decisions, ObjectOutcomes, Outcomes, PredictionOutcomes

_HEXADECIMAL = re.compile("[0-9a-f]*")
_MARKER = re.compile(rf'"kind"\s*:\s*"{KIND}"')
_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)
_RECORDS = Schema(
    (
        *(Field.token("image"), Field.token("label"), Field.token("object"), Field.numbers("at", 4), Field.token("id")),
        *(Field.number("iou"), Field.token("prediction"), Field.numbers("xyxy", 4), Field.number("score")),
        *map(Field.token, ("borderline", "truth", "text", "read", "reads")),
        *map(Field.number, ("cover", "sweep_iou", "least_iou", "least_score")),
        Field.lists(KEYPOINTS),
    )
)


class UnusableBaselineError(InputError):
    """The baseline is missing or damaged, so an update loses nothing by replacing it."""


def read_baseline(path: Path) -> Baseline | TrackBaseline:
    if not path.exists():
        raise UnusableBaselineError(f"There is no baseline at {path}.")
    source = Source(path)
    if baseline := _scanned(source):
        return baseline
    if not source.text.strip():
        raise UnusableBaselineError(f"The baseline {path} is empty.")
    if not _MARKER.search(source.text):
        raise InputError(
            f"{path} is no baseline, and is left as it is. Give another path, or {option('force', True)} with an "
            "update."
        )
    if conflict := _CONFLICT.search(source.text):
        raise UnusableBaselineError(
            f"{path}, line {source.line_at(conflict.start())}: the baseline has a merge conflict."
        )
    try:
        with paused_gc():
            document = source.json
            unknown = _from_a_later_version(document, source)
            baseline = None if unknown else _baseline(document, source)
    except InputError as error:
        raise UnusableBaselineError(f"The baseline is damaged. {_cause(error)}") from None
    if baseline is None:
        raise InputError(f"{path} has {unknown}, so a later detect-eval wrote it. Upgrade, or remove the file.")
    return baseline


def _scanned(source: Source) -> Baseline | TrackBaseline | None:
    """None where anything is unusual or wrong. The plain parser then starts afresh, and words the error."""
    if is_worth_scanning(source):
        with suppress(Unscannable, InputError, UnicodeError, OSError):
            document = ScannedSource(source, {"records": _RECORDS}).json
            if _part(document, "kind", str, source) == KIND and not _from_a_later_version(document, source):
                return _baseline(document, source)
    return None


def _cause(error: InputError) -> str:
    """Without the advice, which is for files that people write."""
    return re.sub(r"\. (?:Correct|Add|Give|Write|Encode|Put) .*", ".", error.message)


def _from_a_later_version(document: Any, source: Source) -> str | None:
    version = _part(document, "format_version", int, source)
    if not 1 <= version <= BASELINE_VERSION:
        return f"format_version {quote(version)}, where this reads up to {BASELINE_VERSION}"
    settings = _part(document, "settings", dict, source)
    unknown = [name for name in settings.keys() - Settings().to_dict().keys() if settings[name]]
    return f"the setting {examples(unknown)}" if unknown else None


def _part(document: Any, key: str, kind: type, source: Source) -> Any:
    value = document.get(key) if isinstance(document, dict) else None
    if type(value) is not kind:
        raise InputError(f"{source.name}: {quote(key)} is {'missing' if value is None else quote(value)}.")
    return value


def _baseline(document: Any, source: Source) -> Baseline | TrackBaseline:
    figures = _part(document, "figures", dict, source)
    for name, value in figures.items():
        if value is not None and not _is_a_number(value):
            raise InputError(f"{source.name}: the figure {quote(name)} is {quote(value)}.")
    scored = _part(document, "scored", dict, source)
    settings, cut = _part(document, "settings", dict, source), _cut(document, "cut", source)
    _cut(settings, "cut", source, may_be_open=True)
    values = {name: math.nan if value is None else value for name, value in figures.items()}
    noise = _part(document, "noise", dict, source) if "noise" in document else None
    if "tracks" in document:
        tracks = read_tracks(_part(document, "tracks", list, source), figures, source.name)
        spread = None if noise is None else _spread(noise, source)
        return TrackBaseline(settings, values, _part(scored, "by_class", bool, source), *tracks, spread)
    records = document.get("records")
    if not isinstance(records, Records):
        records = Records(_part(document, "records", list, source), lambda row: f"{source.name}, record {row + 1}")
    scored = {"by_text": False, **scored}
    run = _snapshot(records, *(_part(scored, key, bool, source) for key in ("by_class", "by_outline", "by_text")))
    if (points := run.shapes.keypoints) is not None and points.shape[1] != len(_part(settings, "sigmas", list, source)):
        raise InputError(f"{source.name}: its poses do not fit its sigmas.")
    counts = {"tp": run.decisions.found, "fp": run.decisions.false_alarm, "fn": run.decisions.missed}
    for name, marked in ((prefix_at(cut) + name, marked) for name, marked in counts.items()):
        if figures.get(name) != marked.sum():
            raise InputError(f"{source.name}: {name} is {figures.get(name)}, but its records give {marked.sum()}.")
    return Baseline(settings, values, run, None if noise is None else _noise(noise, records, source), cut=cut)


def _is_a_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def _cut(part: dict[str, Any], key: str, source: Source, *, may_be_open: bool = False) -> Cut:
    with suppress(InputError):
        if not (cut := Cut.of(part.get(key))).is_open or may_be_open:
            return cut
    raise InputError(f"{source.name}: {quote(key)} is {quote(part[key])}.")


def _spread(noise: dict[str, Any], source: Source, *others: str) -> Spread:
    allowances, figures = (_part(noise, key, dict, source) for key in ("allowances", "figures"))
    numbers = [(name, [own], 1) for name, own in (*((name, noise.get(name)) for name in others), *allowances.items())]
    numbers += [(name, own, 2) for name, own in figures.items()]
    for name, values, count in numbers:
        if type(values) is not list or len(values) != count or not all(map(_is_a_number, values)):
            raise InputError(f"{source.name}: the noise of {quote(name)} is {quote(values)}.")
    return Spread(
        _part(noise, "runs", int, source), allowances, {name: (own[0], own[1]) for name, own in figures.items()}
    )


def _noise(noise: dict[str, Any], records: Records, source: Source) -> Noise:
    spread = _spread(noise, source, "least_iou")
    objects = np.flatnonzero(_outcomes(records, "object", OBJECT_OUTCOMES) >= 0)
    marks, places = records.encoded("borderline")
    records.convert.require(marks, lambda mark: mark is None or type(mark) is bool, "borderline is {}.")
    own_iou, own_score = (records.numbers(key)[objects] for key in ("least_iou", "least_score"))
    return Noise(
        **vars(spread),
        least_iou=noise["least_iou"],
        under=_cut(noise, "under", source),
        over=_cut(noise, "over", source),
        just_under=max(_part(noise, "just_under", int, source), 0),
        borderline=np.array(marks, bool)[places][objects],
        own_iou=own_iou,
        own_score=own_score,
    )


def _snapshot(records: Records, by_class: bool, by_outline: bool, by_text: bool) -> Snapshot:
    convert, names = records.convert, records.encoded("image").values
    if None in names:
        records.fail_for_lack_of("image", names.index(None))
    convert.require(names, lambda name: type(name) is str, "image is {}.")
    (images, image), (labels, label) = records.ids("image"), records.ids("label")
    classes, label = index_classes([None if name is None else Ref(str(name)) for name in labels], label)
    object_outcome, prediction_outcome = (
        _outcomes(records, "object", OBJECT_OUTCOMES),
        _outcomes(records, "prediction", PREDICTION_OUTCOMES),
    )
    ours, theirs = np.flatnonzero(object_outcome >= 0), np.flatnonzero(prediction_outcome >= 0)
    ids, places, shapes = _ids(records, ours), records.boxes("at", xywh=False), _shapes(records)
    expected, predicted, is_read = _texts(records, "text"), _texts(records, "reads"), records.flags("read")
    texts = Readings(expected[ours], is_read[ours], np.full(len(ours), None), predicted[theirs])
    if by_text:
        places, shapes = stand_ins(expected).boxes, stand_ins(predicted)
    iou, cover, sweep_iou, score = map(records.numbers, ("iou", "cover", "sweep_iou", "score"))
    iou = np.nan_to_num(iou)

    counted, points = (object_outcome > 0) | (prediction_outcome >= 0), shapes.point_counts
    for problem, wrong in (
        ("the object has no place.", (object_outcome >= 0) & np.isnan(places[:, 0])),
        ("the prediction has no shape.", (prediction_outcome >= 0) & ~shapes.has_any),
        ("the prediction lacks keypoints.", (prediction_outcome >= 0) & (points < points.max(initial=0))),
        ("the object is read, and there is no prediction.", is_read & (not len(theirs))),
        ("the label is missing.", by_class & counted & (label == NO_CLASS)),
    ):
        for row in np.flatnonzero(wrong)[:1]:
            convert.fail(row, problem)

    return Snapshot(
        images=list(map(str, images)),
        fingerprints=_fingerprints(records, images, image, ids, ours, theirs),
        classes=[ref.text for ref in classes],
        by_class=by_class,
        by_outline=by_outline,
        ids=ids,
        places=places[ours],
        shapes=shapes.take(theirs),
        outcomes=Outcomes(
            ObjectOutcomes(image[ours], label[ours], iou[ours], _partners(ours, theirs), object_outcome[ours] == 0),
            PredictionOutcomes(
                image[theirs],
                label[theirs] if by_class else np.full(len(theirs), NO_CLASS),
                iou[theirs],
                _partners(theirs, ours),
                np.nan_to_num(cover[theirs]),
                score[theirs],
            ),
        ),
        decisions=Decisions(*_right_and_wrong(object_outcome[ours]), *_right_and_wrong(prediction_outcome[theirs])),
        sweep_iou=np.where(np.isnan(sweep_iou), iou, sweep_iou)[theirs],
        texts=texts if by_text or records.has("text") else None,
        by_text=by_text,
    )


def _outcomes(records: Records, key: str, words: Sequence[str]) -> Ints:
    """Each record's place among the words, or -1 if it has none."""
    known, (values, places) = [None, *words], records.encoded(key)
    records.convert.require(values, known.__contains__, f"{key} is {{}}, and not one of {', '.join(words)}.")
    return np.array(list(map(known.index, values)), np.int64)[places] - 1


def _column(records: Records, key: str) -> Objects:
    values, places = records.encoded(key)
    return objects_of(values)[places]


def _texts(records: Records, key: str) -> Objects:
    values, places = records.encoded(key)
    records.convert.require(values, lambda text: text is None or type(text) is str, f"{key} is {{}}.")
    return objects_of([text or "" for text in values])[places]


def _right_and_wrong(outcomes: Ints) -> tuple[Bools, Bools]:
    return outcomes == 1, outcomes == 2


def _ids(records: Records, rows: Ints) -> Ints:
    def are_ids(values: list[Any]) -> bool:
        are_texts = set(map(type, values)) <= {str} and set(map(len, values)) <= {ID_DIGITS}
        return are_texts and bool(_HEXADECIMAL.fullmatch("".join(values)))

    given = _column(records, "id")[rows].tolist()
    if not are_ids(given):
        records.convert.within(rows.item).require(given, lambda value: are_ids([value]), "id is {}.")
    return ids_from(bytes.fromhex("".join(given)))


def _shapes(records: Records) -> Shapes:
    convert, boxes, outlines = records.convert, records.boxes("xyxy", xywh=False), Outlines.none(len(records))
    if records.has("rings"):
        rings = records.column("rings")
        convert.require(rings, lambda value: value is None or type(value) is list, "rings is {}.")
        outlines = convert.outlines(rings, "rings")
    masks = read_masks(records.column("mask"), convert) if records.has("mask") else None
    keypoints = as_keypoints(*listed_points(records), convert) if records.has(KEYPOINTS) else None
    return Shapes(boxes, np.zeros(len(boxes), bool), outlines, masks, keypoints)


def _partners(ours: Ints, theirs: Ints) -> Ints:
    """An object and a prediction in one record are a pair."""
    return np.where(np.isin(ours, theirs), np.searchsorted(theirs, ours), NO_PARTNER)


def _fingerprints(
    records: Records, names: Sequence[object], image: Ints, ids: Ints, objects: Ints, predictions: Ints
) -> list[str | None]:
    """Each image states its own once, and it must be that of the objects which are listed."""
    given, is_bare = _column(records, "truth"), np.ones(len(records), bool)
    is_bare[objects] = is_bare[predictions] = False
    rows = np.flatnonzero(is_bare | np.not_equal(given, np.array(None)))
    stated: dict[int, str | None] = dict(zip(image[rows].tolist(), given[rows].tolist(), strict=True))
    mentions, has_objects = (np.bincount(image[own], minlength=len(names)).tolist() for own in (rows, objects))
    for place, digits in enumerate(fingerprints(image[objects], ids, len(names))):
        own = stated.get(place)
        fits = own.startswith(digits) if isinstance(own, str) else own is None and not has_objects[place]
        if mentions[place] != 1 or not fits:
            problem = f"the records of {quote(names[place])} do not fit its fingerprint."
            records.convert.fail(int(np.argmax(image == place)), problem)
    return [stated[place] for place in range(len(names))]
