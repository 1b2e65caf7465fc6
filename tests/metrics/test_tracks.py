"""HOTA, CLEAR and identity, against a slow twin and against arithmetic."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from naive_tracks import Row, figures, random_sequence, tally, write_tree
from scipy.optimize import linear_sum_assignment

import detect_eval as de
from detect_eval.api.result import behind
from detect_eval.data.tracks import numbered
from detect_eval.kernels.runtime import Runtime
from detect_eval.matching import tracks as matching
from detect_eval.matching.track_scene import heaviest, weighted
from detect_eval.metrics.tracks import TRACKS

from helpers import box, public_data, refusal, run, says, warned


def events(listed, name):
    return [(e.frame, e.track, e.last_frame, e.from_id, e.to_id) for e in listed if e.sequence == name]


def assert_as_twin(found, sequences, tau=0.5):
    each = {name: tally(own, tau) for name, own in sequences.items()}
    expected = figures(*(sums for sums, *_ in each.values()))
    assert {name: getattr(found, name) for name in expected} == pytest.approx(expected, abs=1e-12)
    for name, (sums, switches, breaks) in each.items():
        expected = figures(sums) | ({} if sums["objects"] else {"mota": 0})
        assert {key: getattr(found.sequences[name], key) for key in expected} == pytest.approx(expected, abs=1e-12)
        assert (events(found.switches, name), events(found.breaks, name)) == (switches, breaks)


def random_sequences(seed, count=4, **options):
    rng = np.random.default_rng(seed)
    return {f"MOT17-{number:02}": random_sequence(rng, **options) for number in range(count)}


def still(frames, track=1, left=0, width=10, **fields):
    return [Row(frame, track, (left, 0, width, 10), **fields) for frame in frames]


def scored(folder, truth, found, length=10, **options):
    return de.evaluate(*write_tree(folder, {"a": (length, truth, found)}), **options)


@pytest.mark.parametrize(("seed", "tau"), [(seed, (0.5, 0.5, 0.3, 0.7)[seed % 4]) for seed in range(12)])
def test_random_sequences_equal_the_twin(tmp_path, seed, tau):
    sequences = random_sequences(seed)
    assert_as_twin(de.evaluate(*write_tree(tmp_path, sequences), iou=tau).tracks, sequences, tau)


def test_in_plain_python_and_a_sequence_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(matching, "_RECORDS_AT_ONCE", 1)
    sequences = random_sequences(20)
    assert_as_twin(de.evaluate(*write_tree(tmp_path, sequences), jit="off").tracks, sequences)


@given(seed=st.integers(0, 2**32), are_tied=st.booleans())
def test_the_heaviest_pairing_weighs_as_much_as_scipys(seed, are_tied, jit):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 10, 2)
    matrix = (rng.integers(0, 4, shape) if are_tied else rng.random(shape)) * (rng.random(shape) < rng.random()) * 1.0
    row, column = np.nonzero(matrix)
    with Runtime(jit).in_use():
        kept = heaviest(weighted(row, column, matrix[row, column], shape[0]), shape[1])
    assert len(set(row[kept])) == len(set(column[kept])) == len(kept)
    assert matrix[row[kept], column[kept]].sum() == pytest.approx(matrix[linear_sum_assignment(-matrix)].sum())


def test_pairs_are_numbered_as_they_come(jit):
    a, b = np.random.default_rng(0).integers([[-1], [2**62]], [[90], [2**62 + 90]], (2, 9000))
    codes, pairs = {}, list(zip(a.tolist(), b.tolist(), strict=True))
    with Runtime(jit).in_use():
        found = numbered(a, b)
    assert found.code.tolist() == [codes.setdefault(pair, len(codes)) for pair in pairs]
    assert [pairs[row] for row in found.firsts] == list(codes)


def test_a_new_id_after_a_gap(tmp_path):
    found = scored(tmp_path, still(range(1, 11)), [*still(range(1, 5), 7), *still([5], 9, 50), *still(range(6, 11), 8)])
    tracks = found.tracks
    assert (tracks.mota, tracks.idf1, tracks.det_a) == pytest.approx((1 - 3 / 10, 5 / 10, 9 / 11))
    association = (4 * 4 / 10 + 5 * 5 / 10) / 9
    assert (tracks.ass_a, tracks.ass_re, tracks.ass_pr) == pytest.approx((association, association, 1))
    event = {"sequence": "a", "frame": 6, "image": "a/000006", "label": "pedestrian", "track": 1, "last_frame": 4}
    report = found.to_dict()["tracks"]
    assert report["switches"] == report["breaks"] == [event | {"from_id": 7, "to_id": 8}]
    assert report["curve"]["alpha"] == [step / 20 for step in range(1, 20)]
    assert report["sequences"]["a"]["curve"] == report["curve"]


def test_a_frame_without_any_prediction_breaks_no_track(tmp_path):
    tracks = scored(tmp_path, still(range(1, 11)), still([1, 2, 3, 7, 8])).tracks
    assert (tracks.fn, tracks.fragmentations, tracks.partly_tracked) == (5, 0, 1)


def test_an_iou_on_the_threshold_is_a_hit_unless_strict(tmp_path):
    sides = write_tree(tmp_path, {"a": (5, still(range(1, 6)), still(range(1, 6), width=20))})
    found, strict = (de.evaluate(*sides, strict=strict).tracks for strict in (False, True))
    assert (found.tp, found.idtp, found.hota, strict.tp, strict.idtp) == pytest.approx((5, 5, 10 / 19, 0, 0))


def test_only_a_distractor_excuses_a_box_and_only_one(tmp_path):
    truth = [
        *still([1]),
        *still([1], 2, 20, kind=7, flag=0),
        *still([1], 3, 40, flag=0),
        *still([1], 4, 60, kind=3, flag=0),
        *still([1], 5, 61, kind=8, flag=0),  # the car beside it takes the box
    ]
    found = [row for track, left in enumerate((0, 20, 21, 40, 60)) for row in still([1], track, left)]
    tracks = scored(tmp_path, truth, found).tracks
    assert (tracks.tp, tracks.fp, tracks.predicted_tracks, tracks.true_tracks) == (1, 3, 4, 1)


def test_the_order_of_rows_decides_no_tie(tmp_path):
    truth, found = [*still(range(1, 9)), *still(range(3, 9), 2)], [*still(range(1, 6), 5), *still(range(1, 9), 6)]
    found += still(range(2, 9), 7)
    rng = np.random.default_rng(0)
    shuffled = ([[rows[row] for row in rng.permutation(len(rows))] for rows in (truth, found)] for _ in range(4))
    first, *others = (scored(tmp_path / str(n), *sides).tracks.to_dict() for n, sides in enumerate(shuffled))
    assert others == [first] * 3


@pytest.mark.parametrize("sides", [("gt", "pred"), ("gt/a/gt/gt.txt", "pred/a.txt"), ("gt", "pred/a.txt")])
def test_a_tracker_that_finds_nothing_scores_0(tmp_path, sides):
    write_tree(tmp_path, {"a": (10, still([1, 2]), [])})
    tracks = de.evaluate(*(tmp_path / side for side in sides)).tracks
    assert (tracks.hota, tracks.mota, tracks.idf1, tracks.fn, tracks.mostly_lost) == (0, 0, 0, 2, 1)


def test_predictions_without_ids(tmp_path):
    some = scored(tmp_path / "some", still([1, 2]), [*still([1], -1), *still([2, 3])])
    assert (some.tracks.tp, some.tracks.fn, some.tp) == (1, 1, 2)
    assert warned(some, "tracks.* leaves out 1 prediction")
    for name, rows in (("none", still([1, 2], -1)), ("zeros", [*still([1, 2], 0), *still([1], 0, 50)])):
        assert "tracks" not in scored(tmp_path / name, still([1, 2]), rows).to_dict()
        sides = tmp_path / name / "gt", tmp_path / name / "pred"
        assert says(refusal(de.evaluate, *sides, metrics="tracks"), "the predictions have no track ids")


@pytest.mark.parametrize(("side", "file"), [(0, "gt.txt"), (1, "a.txt")])
def test_an_id_twice_in_a_frame_is_refused_with_its_lines(tmp_path, side, file):
    sides = [still([1, 2, 3]), still([1, 2, 3])]
    sides[side] += still([2], left=50)
    paths = write_tree(tmp_path, {"a": (3, *sides)})
    outcome = run("eval", *paths)
    assert outcome.exit_code == 2
    assert says(outcome.stderr, f"{file}, line 4: the id 1 is twice", f"{file}, line 2")
    assert de.evaluate(*paths, metrics="counts").tp == 3


def test_a_frame_outside_the_sequence_is_refused_with_its_line(tmp_path):
    assert says(refusal(scored, tmp_path / "late", still([1, 2]), still([1, 2, 11])), "a.txt, line 3")
    assert says(refusal(scored, tmp_path / "zero", still([1, 2]), still([0, 1])), "a.txt, line 1", "from 1")


@pytest.mark.parametrize(
    ("frames", "lead", "is_refused"), [(30, 0, False), (29, 0, False), (29, -1, False), (29, 1, True)]
)
def test_frames_from_0_are_refused_even_without_a_frame_0(tmp_path, frames, lead, is_refused):
    def walking(frames, lead=0):
        return [Row(frame, 1, (2 * (frame + lead), 0, 30, 30)) for frame in frames]

    sides = write_tree(tmp_path, {"a": (30, walking(range(1, 31)), walking(range(3, frames + 1), lead))})
    if is_refused:
        assert says(refusal(de.evaluate, *sides), "one lower", "Add 1 to every frame")
    assert de.evaluate(*sides, as_written=is_refused).tracks.tp == frames - 2


def as_lines(sequences, side):
    """Each sequence becomes a class of one video."""
    rows = [(name, row) for name, own in sequences.items() for row in own[side]]
    return [
        {
            "sequence": "one",
            "frame": frame,
            "objects": [{"xywh": row.box, "label": name, "track": row.id} for name, row in rows if row.frame == frame],
        }
        for frame in range(1, 31)
    ]


def test_each_class_is_scored_alone_and_then_pooled(write):
    sequences = random_sequences(3, kinds=(1,))
    sequences = {
        name: (n, [row._replace(flag=1) for row in truth], found) for name, (n, truth, found) in sequences.items()
    }
    sides = write("gt.jsonl", as_lines(sequences, 1)), write("pred.jsonl", as_lines(sequences, 2))
    tracks, each = de.evaluate(*sides).tracks, {name: tally(own)[0] for name, own in sequences.items()}
    each = {name: sums for name, sums in each.items() if sums["objects"]}
    for found, sums in [(tracks, each.values()), *((tracks.classes[name], [own]) for name, own in each.items())]:
        assert {key: getattr(found, key) for key in figures(*sums)} == pytest.approx(figures(*sums), abs=1e-12)
    assert len(each) > 2
    assert tracks.macro.hota == pytest.approx(np.mean([figures(own)["hota"] for own in each.values()]))
    assert says(refusal(lambda: de.evaluate(*sides, class_agnostic=True).tracks), "is twice in the frame")


def test_an_ignored_object_excuses_one_box_and_a_crowd_all_that_find_nothing(write):
    truth = [box(track=1), box(20, 0, 30, 10, ignore=True), box(-5, 0, 15, 90, crowd=True)]
    places = [(0, 0), (20, 0), (21, 0), (0, 30), (0, 50), (11, 70)]
    found = [box(x, y, x + 10, y + 10, track=track) for track, (x, y) in enumerate(places)]
    sides = (write(f"{n}.jsonl", [{"frame": 1, "objects": own}]) for n, own in enumerate((truth, found)))
    tracks = de.evaluate(*sides).tracks
    assert (tracks.tp, tracks.fp) == (1, 2)


def test_the_predicted_ids_decide_no_tie(tmp_path):
    truth, long, short = still(range(1, 9)), range(1, 9), range(1, 5)
    first, second = (
        scored(tmp_path / str(a), truth, [*still(long, a), *still(short, b)]).tracks for a, b in ((1, 2), (2, 1))
    )
    assert (first.id_switches, first.mota, first.hota) == (second.id_switches, second.mota, second.hota)


def test_files_beside_and_among_a_trackers(tmp_path):
    truth, found = write_tree(tmp_path, {name: (3, still([1, 2, 3]), still([1, 2, 3])) for name in "ab"})
    assert says(refusal(de.evaluate, found, truth), "may be swapped")
    assert de.evaluate(truth, truth).tracks.hota == 1
    (folder := tmp_path / "tracker/data").mkdir(parents=True)
    for name in "ab":
        (folder / f"{name}.txt").write_text("1,4,0,0,10,10\n2,4,0,0,10,10\n3,5,0,0,10,10\n")
    (folder.parent / "pedestrian_summary.txt").write_text("HOTA DetA AssA\n74.536 100 55.556\n")
    (headed := tmp_path / "a.txt").write_text(
        "frame,id,bb_left,bb_top,bb_width,bb_height\n" + (folder / "a.txt").read_text()
    )
    runs = (truth, folder), (truth, folder.parent), (truth / "a/gt/gt.txt", headed)
    assert [de.evaluate(*sides).tracks.mota for sides in runs] == pytest.approx([2 / 3] * 3)


@pytest.mark.parametrize(("name", "false"), [("MOT17-01", 1), ("MOT20-01", 0)])
def test_the_results_name_tells_a_lone_truths_benchmark(tmp_path, name, false):
    rows = [*still([1]), *still([1], 2, 20, kind=6, flag=0)]
    truth, found = write_tree(tmp_path, {"a": (1, rows, rows)})
    assert de.evaluate(truth / "a/gt/gt.txt", (found / "a.txt").rename(found / f"{name}.txt")).tracks.fp == false


def frames_of(*objects, names=None):
    lines = [{"frame": frame, "objects": own} for frame, own in enumerate(objects)]
    return [line | {"image": name} for line, name in zip(lines, names, strict=True)] if names else lines


def test_a_fault_in_the_ids_does_not_turn_tracks_off(write):
    good, lacking = frames_of(*[[box(track=1), box(20, 0, 30, track=2)]] * 5), frames_of(*[[box(track=1)]] * 4, [box()])
    repeating = frames_of(*[[box(track=1), box(20, 0, 30, track=1)]] * 5)
    good, lacking, repeating = map(write, ("good.jsonl", "lacking.jsonl", "twice.jsonl"), (good, lacking, repeating))
    assert says(refusal(lambda: de.evaluate(lacking, good).to_dict()), "lacking.jsonl, line 5", "no track id")
    for sides in ((good, repeating), (repeating, good)):
        assert says(refusal(lambda: de.evaluate(*sides).to_dict()), "twice.jsonl, line 1", "is twice")  # noqa: B023
    assert "tracks" not in de.evaluate(repeating, repeating).to_dict()


def test_tracks_that_are_all_ignored(write):
    sides = write("gt.jsonl", frames_of([box(track=1, ignore=True)])), write("pred.jsonl", frames_of([box(track=1)]))
    report = de.evaluate(*sides).to_dict()
    assert (report["tracks"]["fp"], report["video"]["true_tracks"]) == (0, 0)


def test_names_that_pair_outrank_frames_that_each_side_numbered_itself(write):
    def walk(steps):
        return frames_of(*([box(9 * n, 0, 9 * n + 10, track=1)] for n in steps), names=[f"f_{n}.jpg" for n in steps])

    sides = write("gt.jsonl", walk([0, 3, 6])), write("pred.jsonl", walk(range(7)))
    assert de.evaluate(*sides, unknown_images="skip").tracks.hota == 1
    photos = [write(f"{name}.jsonl", frames_of([box()], names=[f"{name}.jpg"])) for name in ("cat", "hen")]
    assert says(refusal(de.evaluate, *photos), "shares no image")


def test_an_evaluator_takes_fields_that_only_look_like_tracks():
    run = de.Evaluator(box_format="xyxy")
    for camera, sequence in (("left", "drive"), ("right", "drive"), ("rear", [1, 2])):
        line = {"sequence": sequence, "frame": 1, "objects": [box(0, 0, 9 + len(camera))]}
        run.add(f"{camera}.jpg", line, line)
    stills = de.Evaluator(box_format="xyxy")
    for number in (1, 2):
        stills.add(f"{number}.jpg", {"boxes": [[0, 0, 9, 9]], "ids": [number]}, {"boxes": [[0, 0, 9, 9]], "ids": [0]})
    assert (run.result().tp, stills.result().tp, "tracks" in stills.result().to_dict()) == (3, 2, False)


@pytest.mark.parametrize("name", ["mot15-tud", "mot17-mpntrack"])
def test_real_results_from_0_without_their_first_frame(tmp_path, name):
    for path in (public_data(name) / "pred").iterdir():
        rows = np.loadtxt(path, delimiter=",")
        np.savetxt(tmp_path / path.name, rows[rows[:, 0] > 1] - np.eye(rows.shape[1])[0], "%.10g", ",")
    assert says(refusal(de.evaluate, public_data(name) / "gt", tmp_path), "one lower")


def test_piles_keep_their_sequences_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "detect_eval.matching.backend.piles_in", lambda paired, *_, **__: np.arange(len(paired.truth.images)) // 9
    )
    sequences = random_sequences(21)
    assert_as_twin(de.evaluate(*write_tree(tmp_path, sequences)).tracks, sequences)


def test_the_summary_lists_sequences_switches_and_breaks():
    folder = public_data("mot15-tud")
    lines = [
        line.split() for line in run("eval", folder / "gt", folder / "pred", "--metrics", "tracks").stdout.splitlines()
    ]
    assert ["TUD-Campus", "0.391", "0.418", "0.369", "0.526", "0.558", "7"] in lines
    assert {("Switch", "in"), ("Break", "in"), ("tracks.hota", "0.400")} <= {tuple(line[:2]) for line in lines}


@pytest.mark.parametrize(("true", "predicted"), [("ab", "a"), ("a", "ab")])
def test_a_class_may_be_on_one_side_only(true, predicted, evaluate):
    """In plain Python, where an index past the end raises."""
    truth, found = (
        frames_of(*[[box(20 * k, 0, 20 * k + 9, track=k + 1, label=label) for k, label in enumerate(labels)]] * 2)
        for labels in (true, predicted)
    )
    result = evaluate(truth, found, jit="off")
    assert (result.tracks.tp, result.tracks.fp + result.tracks.fn) == (2, 2)
    assert result.tracks.macro.hota == 1 / len(true)
    resample = TRACKS.statistic(behind(result), "tracks.classes.*.fp")(np.ones((1, 2), np.int32))
    assert np.isnan(resample["tracks.classes.*.fp"]).tolist() == [[False, "b" not in true]]
