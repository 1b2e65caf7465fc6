"""Frames and track ids through an evaluator, and through loaded detections."""

import json
import pickle
import random
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from naive_tracks import random_sequence, write_tree

import detect_eval as de
from detect_eval.integrations.torch_distributed import gather

from helpers import FIXTURES, box, refusal

GT, PRED = FIXTURES / "tracks/gt", FIXTURES / "tracks/pred"
SEQUENCES = "belt", "crossing", "shelf"


def frames(sequences=SEQUENCES, first=1):
    """The sequence and the frame, and for each side the corners and the ids."""
    for sequence in sequences:
        sides = [np.loadtxt(path, delimiter=",") for path in (GT / sequence / "gt/gt.txt", PRED / f"{sequence}.txt")]
        for frame in range(1, 25):
            rows = [side[side[:, 0] == frame] for side in sides]
            pairs = [(np.hstack([own[:, 2:4], own[:, 2:4] + own[:, 4:6]]), own[:, 1]) for own in rows]
            yield {"sequence": sequence, "frame": frame - 1 + first}, *pairs


def as_dict(boxes, ids):
    return {"boxes": boxes, "track": ids}


def figures(result):
    tracks = result.tracks
    switches = [(own.sequence, own.frame, own.track, own.from_id, own.to_id) for own in tracks.switches]
    return round(tracks.hota, 12), round(tracks.mota, 12), round(tracks.idf1, 12), switches


@pytest.fixture(scope="module")
def of_files():
    return figures(de.evaluate(GT, PRED))


def filled(call=None, form=as_dict, truth=None, **options):
    run, given = de.Evaluator(truth), list(frames(**options))
    random.Random(0).shuffle(given)
    for when, *sides in given:
        sides = [form(*side) for side in sides[truth is not None :]]
        (call or (lambda run, when, *sides: run.add(None, *sides, **when)))(run, when, *sides)
    return run


def of_supervision(boxes, ids):
    parts = {"confidence": None, "class_id": None, "mask": None, "data": {}}
    return SimpleNamespace(xyxy=boxes, tracker_id=ids.astype(int) if len(ids) else None, **parts)


FORMS = {
    **{
        key: lambda boxes, ids, key=key: {"boxes": boxes, key: ids.astype(int).tolist()}
        for key in ("track_id", "tracker_id", "track_ids", "ids")
    },
    "a column": lambda boxes, ids: {"boxes": boxes, "track_id": ids[:, None]},
    "keys that vary": lambda boxes, ids: {"boxes": boxes, ("track", "track_id")[len(ids) % 2]: ids},
    "objects": lambda boxes, ids: [{"xyxy": own, "track": f"{i:g}"} for own, i in zip(boxes, ids, strict=True)],
    "from_boxes": lambda boxes, ids: de.Detections.from_boxes(boxes, "xyxy", track=ids),
    "attributes": lambda boxes, ids: de.Detections.from_boxes(boxes, "xyxy", attributes={"track_id": ids}),
    "supervision": of_supervision,
}


@pytest.mark.parametrize("form", FORMS)
def test_ids_in_any_form_give_the_figures_of_the_files(form, of_files):
    assert figures(filled(form=FORMS[form]).result()) == of_files


CALLS = {
    "no name": lambda run, when, *sides: run.add(*sides, **when),
    "keywords": lambda run, when, *sides: run.add(
        **dict(zip(("predictions", "truth"), sides[::-1], strict=False)), **when
    ),
    "shared names": lambda run, when, *sides: run.add(f"{when['frame']:06}.jpg", *sides, **when),
    "shared ids": lambda run, when, *sides: run.add(when["frame"], *sides, **when),
    "the sequence's name": lambda run, when, *sides: run.add(when["sequence"], *sides, **when),
    "the video's path": lambda run, when, *sides: run.add(
        Path(f"in/{when['sequence']}.mp4"), *sides, frame=when["frame"]
    ),
    "numpy": lambda run, when, *sides: run.add(
        None, *sides, sequence=np.str_(when["sequence"]), frame=np.float32(when["frame"])
    ),
    "a batch": lambda run, when, *sides: run.add_batch(*([side] for side in sides[::-1]), **when),
    "a named batch": lambda run, when, *sides: run.add_batch(
        ["f.jpg"], *([side] for side in sides), sequence=[when["sequence"]], frame=[when["frame"]]
    ),
}


@pytest.mark.parametrize("truth", [None, GT, FIXTURES / "tracks/truth.jsonl"], ids=["added", "mot", "native"])
@pytest.mark.parametrize("call", CALLS)
def test_any_spelling_of_the_call(call, truth, of_files):
    assert figures(filled(CALLS[call], truth=truth).result()) == of_files


def test_native_lines_state_their_own_frames():
    paths = FIXTURES / "tracks/truth.jsonl", FIXTURES / "tracks/zxing.jsonl"
    run = de.Evaluator()
    run.add_batch(*([json.loads(line) for line in path.read_text().splitlines()] for path in paths[::-1]))
    assert run.result().video.to_dict() == de.evaluate(*paths).video.to_dict()


@pytest.mark.parametrize("truth", [None, GT / "belt", GT / "belt/gt/gt.txt"])
def test_one_sequence_needs_no_name(truth):
    run = filled(lambda run, when, *sides: run.add(*sides, frame=when["frame"]), truth=truth, sequences=["belt"])
    assert figures(run.result())[:3] == figures(de.evaluate(GT / "belt/gt/gt.txt", PRED / "belt.txt"))[:3]


def test_frames_counted_from_0_meet_those_of_a_mot_truth(of_files):
    assert figures(filled(truth=GT, first=0).result()) == of_files


def test_merged_pickled_and_saved(of_files, tmp_path):
    parts = [pickle.loads(pickle.dumps(filled(sequences=some))) for some in (SEQUENCES[:2], SEQUENCES[1:])]
    run = gather(parts[0].merge(parts[1]))
    assert figures(run.result()) == figures(de.evaluate(run.truth, run.predictions)) == of_files
    run.truth.save(tmp_path / "truth.jsonl")
    run.predictions.save(tmp_path / "found.jsonl")
    assert figures(de.evaluate(tmp_path / "truth.jsonl", tmp_path / "found.jsonl")) == of_files
    assert figures(de.evaluate(GT, tmp_path / "found.jsonl")) == of_files


def test_a_box_without_an_id_is_left_out_and_texts_are_ids():
    run = de.Evaluator()
    for frame, ids in enumerate([None, [-1], [None], ["ann"], ["bob"]]):
        run.add([box(track="left")], {"boxes": [[0, 0, 10, 10]], "tracker_id": ids}, frame=frame)
    tracks = run.result().tracks
    assert (tracks.tp, tracks.fn, tracks.fp, run.result().tp) == (2, 3, 0, 5)
    assert [(own.frame, own.track, own.from_id, own.to_id) for own in tracks.switches] == [(4, "left", "ann", "bob")]


def test_ids_without_frames_give_no_tracks():
    run = de.Evaluator()
    run.add("a.jpg", [box(track=1)], [box(track=1)])
    assert (run.result().tp, "frame" in refusal(lambda: run.result().tracks)) == (1, True)
    run.reset()
    run.add_batch([[box(track=1)]] * 2, [[box(track=1)]] * 2)
    assert (run.result().to_dict()["tp"], "frame" in refusal(lambda: run.result().tracks)) == (2, True)


@pytest.mark.parametrize(
    ("name", "found", "when", "words"),
    [
        (None, [box(track=3), box(track=3.0)], {"frame": 2}, "object 2: the id 3 is twice"),
        (None, {"boxes": [[0, 0, 9, 9]] * 9, "ids": [1] * 9}, {"frame": 2}, "the id 1 is twice"),
        (None, [box(track=1.5)], {"frame": 2}, "1.5"),
        (None, {"boxes": [[0, 0, 9, 9]], "track_id": [1, 2]}, {"frame": 2}, "track_id has 2 values, and needs 1"),
        (None, [box()], {"frame": 1}, "The frame 1 was added before"),
        ("b.jpg", [box()], {"frame": 1}, "added before as 'a.jpg'"),
        (None, [], {"frame": -1}, "The frame is -1"),
        (None, [], {"frame": 1.5}, "The frame is 1.5"),
        (None, [], {"frame": np.zeros((48, 64, 3))}, "The frame is an array"),
        ("b.jpg", [], {"sequence": "belt"}, "came without a frame"),
        (None, [], {"sequence": ["a"], "frame": 2}, "The sequence is"),
    ],
)
def test_bad_frames_are_refused_at_once(name, found, when, words):
    run = de.Evaluator()
    run.add("a.jpg", [], [], frame=1)
    assert (words in refusal(run.add, name, [], found, **when), len(run)) == (True, 1)


def test_an_id_may_repeat_between_classes_or_where_tracks_are_not_scored():
    run, alone = de.Evaluator(), de.Evaluator(metrics="counts")
    both = [box(track=1, label="cat"), box(20, 0, 30, 10, track=1, label="dog")]
    run.add(both, both, frame=1)
    alone.add([box()], [box(track=1), box(track=1)], frame=1)
    assert (run.result().tracks.true_tracks, alone.result().fp) == (2, 1)


@pytest.mark.parametrize(
    ("when", "words"),
    [
        ({"sequence": "belts", "frame": 1}, "no sequence 'belts'"),
        ({"frame": 1}, "several sequences"),
        ({"sequence": "belt", "frame": 40}, "The frame 40 is outside the sequence 'belt'"),
    ],
)
def test_a_frame_that_the_truth_lacks_is_refused_at_once(when, words):
    assert words in refusal(de.Evaluator(GT).add, [], **when)


def test_loaded_tracks_keep_their_frames_and_distractors(tmp_path):
    paths = write_tree(
        tmp_path, {name: random_sequence(np.random.default_rng(seed)) for seed, name in enumerate("abc")}
    )
    truth, found = de.load(paths[0], side="gt"), de.load(paths[1], side="pred")
    expected, run = figures(de.evaluate(*paths)), de.Evaluator()
    for name in truth.images:
        run.add(name, truth[name], found[name] if name in found.images else None)
    assert figures(run.result()) == figures(de.evaluate(truth, found[found.frame > 0])) == expected
    assert figures(de.evaluate(truth.to_pandas(), found.to_pandas())) == expected


def test_a_selection_may_mend_an_id_that_was_twice(write):
    found = de.load(write("belt.txt", (PRED / "belt.txt").read_text() + "24,1,5,5,9,9,-1,-1,-1,-1\n" * 2))
    truth = GT / "belt/gt/gt.txt"
    assert "twice" in refusal(lambda: de.evaluate(truth, found[1:]).tracks)
    assert figures(de.evaluate(truth, found[:-2])) == figures(de.evaluate(truth, PRED / "belt.txt"))


def test_tables_and_scalars():
    result = de.evaluate(GT, PRED)
    assert result.to_pandas("switches")["frame"].tolist() == [own.frame for own in result.tracks.switches]
    assert len(result.to_pandas("breaks")) == result.tracks.fragmentations
    assert result.to_pandas("sequences")["tracks.tp"].to_dict() == {
        name: len((PRED / f"{name}.txt").read_text().splitlines()) for name in SEQUENCES
    }
    assert ["tracks.sequences.belt.hota" in result.scalars(classes=own) for own in (False, True)] == [False, True]
