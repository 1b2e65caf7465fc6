"""A baseline of tracks, on made-up sequences whose every fault is planted."""

import json
import random
import shutil

import numpy as np
import pytest
from scipy import stats

import detect_eval as de
from detect_eval.gating.track_events import Events, added_stretch, checksum_text

from helpers import ROOT, refusal, run

NAMES, FRAMES = ("cam.1", "yard"), 40
FIXTURE = ROOT / "fixtures" / "tracks"


def walkers(frames=FRAMES, names=NAMES):
    """By sequence, frame and true track: the id, the left edge and the score of its box."""
    return {
        (name, frame, track): (track, 100 * track + frame, 1)
        for name in names
        for frame in range(1, frames + 1)
        for track in (1, 2, 3)
    }


def changed(boxes, track, frames, *, name="yard", to=None, shift=0):
    """With another id, moved, or else without these boxes."""
    boxes = dict(boxes)
    for frame in frames:
        own, left, score = boxes.pop((name, frame, track))
        if to or shift:
            boxes[name, frame, track] = (to or own, left + shift, score)
    return boxes


@pytest.fixture
def tracked(tmp_path, write):
    def tracked(boxes, truth=None, *, seed=0, **options):
        for side, own, path, end in (
            ("gt", truth or walkers(), "{}/gt/gt.txt", "1,1,1"),
            ("pred", boxes, "{}.txt", "{},-1,-1,-1"),
        ):
            shutil.rmtree(tmp_path / side, ignore_errors=True)
            for name in {key[0] for key in truth or walkers()}:
                rows = [
                    f"{key[1]},{id_},{left},50,30,60,{end.format(score)}\n"
                    for key, (id_, left, score) in own.items()
                    if key[0] == name
                ]
                random.Random(seed).shuffle(rows)
                write(f"{side}/{path.format(name)}", "".join(rows))
        return de.evaluate(tmp_path / "gt", tmp_path / "pred", **options)

    return tracked


@pytest.fixture
def baseline(tmp_path):
    return tmp_path / "baseline.json"


@pytest.fixture
def judge(tracked, baseline):
    def judge(before, after, truth=None, **demands):
        de.gate(tracked(before, truth), baseline=baseline, update=True)
        return de.gate(tracked(after, truth), baseline=baseline, **demands)

    return judge


def failed(judged):
    return {check.figure: check.value for check in judged.checks if check.status == "failed"}


def named(judged):
    return [(own.sequence, own.track, own.change, own.frame) for own in judged.worse_tracks]


def test_a_line_for_each_track_whatever_the_order_and_the_ids(tracked, baseline):
    boxes = changed(changed(walkers(), 1, [5, 6]), 2, range(20, 41), to=9)
    de.gate(tracked(boxes), baseline=baseline, update=True)
    text = baseline.read_text()
    lines = [line for line in json.loads(text)["tracks"] if "track" in line]
    assert [(own["found"], own.get("switches"), own.get("breaks")) for own in lines] == [
        *[(40, None, None)] * 3,
        *((38, None, [7]), (40, [20], None), (40, None, None)),
    ]
    other = tracked({key: (50 - own, *rest) for key, (own, *rest) in boxes.items()}, seed=1)
    assert "up to date" in de.gate(other, baseline=baseline, update=True).advice
    judged = de.gate(other, baseline=baseline)
    assert (judged.status, judged.advice, baseline.read_text()) == ("passed", "", text)


@pytest.mark.parametrize(
    ("after", "counts", "changes"),
    [
        (changed(walkers(), 2, [11, 12]), {"lost": 2, "new_breaks": 1}, [("break", 13)]),
        (changed(walkers(), 2, range(31, 41), to=8), {"new_switches": 1}, [("switch", 31)]),
        (changed(walkers(), 2, range(38, 41)), {"lost": 3}, [("lost", 38)]),
        (changed(walkers(), 2, [1]), {"lost": 1}, [("lost", 1)]),
        (changed(walkers(), 2, range(1, 41)), {"lost": 40}, [("lost", 1)]),
    ],
)
def test_a_failure_names_the_track_and_the_frame(judge, after, counts, changes):
    judged = judge(walkers(), after)
    assert {name: value for name, value in failed(judged).items() if "." not in name} == counts
    assert named(judged) == [("yard", 2, *change) for change in changes]


@pytest.mark.parametrize(("track", "frames"), [(2, [5, 6]), (1, [25, 26])])
def test_no_gain_makes_up_for_a_new_break(judge, track, frames):
    judged = judge(changed(walkers(), 1, [5, 6]), changed(walkers(), track, frames))
    assert (failed(judged)["new_breaks"], named(judged)) == (1, [("yard", track, "break", frames[-1] + 1)])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (range(5, 15), range(5, 8)),
        (range(1, 41), [9, 10]),
        (range(1, 21), range(4, 21)),
        (range(21, 41), range(21, 38)),
    ],
)
def test_to_find_more_is_no_new_break(judge, before, after):
    judged = judge(changed(walkers(), 1, before), changed(walkers(), 1, after))
    assert (judged.status, judged.worse_tracks) == ("passed", ())
    assert "lock in the gains" in judged.advice


@pytest.mark.parametrize(("more", "frame"), [([8, 9, 10], 8), ([23, 24], 23), ([27], 27)])
def test_a_gap_that_grows_is_a_loss(judge, more, frame):
    before = changed(walkers(), 1, [5, 6, 7, 25, 26, 33])
    judged = judge(before, changed(before, 1, more))
    assert (failed(judged)["lost"], named(judged)) == (len(more), [("yard", 1, "lost", frame)])
    assert judged.worse_tracks[0].until is None


def test_a_lone_sequence_may_change_its_name(tracked, baseline):
    de.gate(tracked(*[walkers(names=["yard"])] * 2), baseline=baseline, update=True)
    assert de.gate(tracked(*[walkers(names=["copy"])] * 2), baseline=baseline, tolerance="tracks.sequences.*.hota=0")


def test_a_false_track_fails_and_names_its_sequence(judge):
    after = walkers() | {("yard", frame, 7): (7, 900, 1) for frame in (3, 4)}
    judged = judge(walkers(), after)
    assert failed(judged)["tracks.fp"] == 2
    assert "'yard' (by 2)" in judged.advice
    assert judge(walkers(), after, tolerance="fp=2").passed


def test_one_new_break_among_hundreds_is_named_from_a_short_line(judge, baseline):
    truth = walkers(1500, ["yard"])
    before = changed(truth, 1, range(5, 1500, 5))
    judged = judge(before, changed(before, 1, [702, 1202]), truth)
    assert [(own.missed_from, own.frame, own.until) for own in judged.worse_tracks] == [
        (702, 703, None),
        (1202, 1203, None),
    ]
    assert max(len(line) for line in baseline.read_text().splitlines() if '"track"' in line) < 250


@pytest.mark.parametrize("seed", range(20))
def test_checksums_name_only_frames_that_hold_the_new_ones(seed):
    draw = random.Random(seed)
    frames = draw.sample(range(1, 2000), 300)
    added, gone = frames[: draw.randint(3, 30)], frames[-draw.randint(1, 2) :]
    old, now = sorted(frames[len(added) :]), sorted(set(frames) - set(gone))
    found = Events.from_json(Events.of(old, (1, 2000)).to_json()).new_among(now, (1, 2000), 0)
    assert sum(own.many for own in found) >= len(added) - len(gone)
    assert all(len(set(own.frames) & set(added)) >= own.many for own in found)


def test_tolerances_on_each_track_on_totals_and_on_every_sequence(judge):
    before, after = walkers(), changed(walkers(), 2, [40], to=8)
    loose = {"tracks.hota": "off", "tracks.idf1": 0.1}
    assert not judge(before, after, tolerance=loose)
    for name in ("new_switches", "tracks.id_switches"):
        assert judge(before, after, tolerance=loose | {name: 1})
    judged = judge(
        before, after, tolerance=loose | {"new_switches": "off", "tracks.sequences.*.mota": 0, "tracks.mota": 1.5}
    )
    assert failed(judged) == {"tracks.sequences.yard.mota": pytest.approx(119 / 120, abs=1e-6)}


def test_rules_on_every_sequence_and_on_a_mota_below_zero(tracked):
    result = tracked(
        walkers() | {("cam.1", frame, own): (own, 200 * own, 1) for frame in range(1, 41) for own in range(4, 10)}
    )
    judged = de.gate(
        result, require=["tracks.sequences.*.mota>=0", "tracks.sequences.cam.1.mota>=-1.5", "tracks.mota>=0"]
    )
    assert failed(judged) == {"tracks.sequences.cam.1.mota": -1}
    assert "never above 1" in refusal(de.gate, result, require="tracks.mota<=1")


def test_a_box_that_slips_under_the_threshold_is_borderline(judge):
    # At a shift of 10 the IoU is 20/40.
    before = changed(walkers(), 2, [20], shift=9.9)
    judged = judge(before, changed(walkers(), 2, [20], shift=10.1))
    assert (judged.status, [own.borderline for own in judged.worse_tracks]) == ("passed", [True])
    assert "new_breaks" in failed(judge(before, changed(walkers(), 2, [20], shift=10.1), tolerance="new_breaks=0"))
    for worse in (
        changed(walkers(), 2, [20], shift=20),
        changed(before, 2, [30]),
        changed(before, 1, [20], shift=10.1),
    ):
        assert failed(judge(before, worse))["new_breaks"] == 1


def test_repeated_runs_excuse_only_the_tracks_that_varied(tracked, baseline):
    runs = [tracked(changed(walkers(), 3, gaps)) for gaps in ([5], [9, 20], [30], [7, 33], [12])]
    de.gate(runs, baseline=baseline, update=True)
    assert de.gate(tracked(changed(walkers(), 3, [15, 25])), baseline=baseline)
    assert failed(de.gate(tracked(changed(changed(walkers(), 3, [5]), 1, [8])), baseline=baseline)) == {
        "lost": 1,
        "new_breaks": 1,
    }


def test_a_changed_truth_is_named_and_the_other_tracks_are_judged(tracked, baseline):
    de.gate(tracked(walkers()), baseline=baseline, update=True)
    truth = changed(walkers(), 1, [3], shift=1)
    judged = de.gate(tracked(walkers(), truth), baseline=baseline)
    assert (judged.status, [(own.image, own.change) for own in judged.changed_truth]) == (
        "not_judged",
        [("yard", "edited")],
    )
    assert "1 of yard" in judged.not_judged[0]
    assert de.gate(tracked(changed(walkers(), 2, [9]), truth), baseline=baseline).status == "failed"


def test_a_run_without_ids_is_refused_and_an_empty_one_fails(tracked, baseline, tmp_path):
    de.gate(tracked(walkers()), baseline=baseline, update=True)
    bare = tracked({key: (-1, *rest) for key, (_, *rest) in walkers().items()})
    assert "no track ids" in refusal(de.gate, bare, baseline=baseline)
    for path in (tmp_path / "pred").iterdir():
        path.unlink()
    done = run("gate", tmp_path / "gt", tmp_path / "pred", "--baseline", baseline)
    assert (done.exit_code, "the detector returns something" in done.output) == (1, True)


def test_a_tracker_that_reads_must_keep_reading(evaluate, baseline):
    def video(**text):
        seen = [{"xyxy": [0, 0, 9, 9], "track": 1, **text}]
        return [{"image": f"{frame}.jpg", "sequence": "belt", "frame": frame, "objects": seen} for frame in (1, 2)]

    de.gate(evaluate(video(text="12"), video(text="12")), baseline=baseline, update=True)
    misread = de.gate(evaluate(video(text="12"), video(text="13")), baseline=baseline)
    assert failed(misread) == {"reading.rate": 0, "reading.misread": 2, "video.read.rate": 0}
    assert "has texts" in refusal(de.gate, evaluate(video(text="12"), video()), baseline=baseline)


def test_a_baseline_of_objects_judges_a_tracker_as_it_did(tracked, baseline):
    de.gate(tracked(walkers(), metrics="counts"), baseline=baseline, update=True)
    assert json.loads(baseline.read_text())["format_version"] == 2
    assert de.gate(tracked(changed(walkers(), 2, range(9, 41), to=8)), baseline=baseline)
    assert [own.image for own in de.gate(tracked(changed(walkers(), 2, [9])), baseline=baseline).lost] == [
        "yard/000009"
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"found": 38', '"found": 40'),
        ("[7]", '"7"'),
        ("[7]", '["7"]'),
        ("[1,40]", "[40]"),
        ('"track": 2', '"track": 1'),
        ('"inputs.pred.objects"', '"inputs.pred.others"'),
        ('"tracks.fp": 0', '"tracks.fp": null'),
    ],
)
def test_a_damaged_baseline_is_refused(tracked, baseline, old, new):
    result = tracked(changed(walkers(), 1, [5, 6]))
    de.gate(result, baseline=baseline, update=True)
    baseline.write_text(baseline.read_text().replace(old, new))
    assert "damaged" in refusal(de.gate, result, baseline=baseline)


def test_every_report_names_the_track(tmp_path, baseline):
    assert not run("gate", FIXTURE / "gt", FIXTURE / "pred", "--baseline", baseline, "--update").exit_code
    files = {"--junit": tmp_path / "j.xml", "--markdown": tmp_path / "m.md"}
    flags = [*(part for flag in files.items() for part in flag), "--out", tmp_path / "out"]
    done = run("gate", FIXTURE / "gt", FIXTURE / "pred-changed", "--baseline", baseline, *flags)
    texts = [done.output, *(path.read_text("utf-8") for path in (*files.values(), tmp_path / "out" / "report.html"))]
    assert all("track 1 of 'belt' switches at frame 10" in text.replace("&#39;", "'") for text in texts)
    assert (done.exit_code, len(list((tmp_path / "out" / "changes").iterdir()))) == (1, 2)


def test_intervals_equal_a_naive_bootstrap_over_sequences(tracked):
    names = [f"s{place}" for place in range(6)]
    truth = worse = walkers(12, names)
    misses = np.array([1, 9, 2, 4, 3, 7])
    for name, count in zip(names, misses, strict=True):
        worse = changed(worse, 1, range(2, 2 + count), name=name)
    runs = {"whole": tracked(truth, truth), "worse": tracked(worse, truth)}
    comparison, draw = de.compare(runs, rank_by="tracks.mota"), np.random.default_rng(0)
    naive = np.percentile([-misses[draw.integers(6, size=6)].sum() / 216 for _ in range(1000)], [2.5, 97.5])
    for name in ("tracks.mota", "recall"):
        own = comparison.differences["worse"][name]
        assert [own.low, own.high] == pytest.approx(naive)
    assert (comparison.lead.verdict, comparison.settings["sequences"]) == ("clear", 6)
    assert [own.sequence for own in comparison.head_to_head.tracks] == [names[place] for place in np.argsort(-misses)]


@pytest.mark.parametrize("count", [1, 2, 4])
def test_few_sequences_make_no_lead_clear(tracked, count):
    truth = worse = walkers(12, [f"s{place}" for place in range(count)])
    for place in range(count):
        worse = changed(worse, 1, range(6, 13), name=f"s{place}", to=9)
    comparison = de.compare({"worse": tracked(worse, truth), "whole": tracked(truth, truth)})
    lead = comparison.lead
    assert (lead.leader, lead.figure, lead.verdict, np.isnan(lead.low)) == (
        "whole",
        "tracks.hota",
        "unclear",
        count == 1,
    )
    assert f"With only {count} sequence" in comparison.warnings[-1]
    assert "better" not in str(comparison)
    assert lead.sentence.endswith("cannot tell." if count == 1 else "too few to tell.")


def test_the_rounding_of_a_stored_figure_is_no_fall(judge):
    boxes = changed(walkers(), 2, [40])  # a MOTA of 239/240 is stored as less, and one of 119/120 as more
    assert judge(boxes, boxes, tolerance=["tracks.mota=0", "tracks.sequences.*.mota=0"])


def test_a_sequence_whose_truth_has_stayed_is_held_to_its_figures(tracked, baseline):
    de.gate(tracked(walkers()), baseline=baseline, update=True)
    after = walkers() | {(name, 3, 7): (7, 900, 1) for name in NAMES}
    result = tracked(after, changed(walkers(), 1, [3], shift=1))
    assert failed(de.gate(result, baseline=baseline, tolerance="tracks.sequences.*.mota=0")) == {
        "tracks.fp": 1,
        "tracks.sequences.cam.1.mota": pytest.approx(119 / 120, abs=1e-6),
    }


@pytest.mark.parametrize(("labels", "status"), [("aa", "passed"), ("ab", "not_judged")])
def test_a_tracker_may_drop_its_classes_only_if_there_is_one(labels, status, evaluate, baseline):
    def video(labels):
        seen = [{"xywh": [20 * own, 0, 9, 9], "track": own, "label": label} for own, label in enumerate(labels, 1)]
        return [{"image": f"{frame}.jpg", "sequence": "belt", "frame": frame, "objects": seen} for frame in (1, 2)]

    result = evaluate(video(labels), video(labels))
    de.gate(result, baseline=baseline, update=True)
    assert de.gate(result, baseline=baseline)
    assert de.gate(evaluate(video(labels), video([None, None])), baseline=baseline).status == status


@pytest.mark.parametrize(("frames", "new"), [([9, 12], [12]), ([12], []), ([13], [13])])
def test_a_break_that_moves_within_reach_stands_in_for_one_new_break_only(frames, new):
    assert Events((10,)).new_among(frames, (1, 40), 2) == [(1, [frame]) for frame in new]


def test_a_run_that_keeps_no_id_is_not_learned_as_noise(tracked, baseline):
    usual = tracked(walkers())
    stray = tracked({key: (own + 10 * (key[1] > 20), *rest) for key, (own, *rest) in walkers().items()})
    assert "tracks.idf1 of 0.500" in refusal(de.gate, [usual, stray, usual], baseline=baseline, update=True)


def test_repeated_runs_allow_what_one_of_them_lost_beyond_all_others(tracked, baseline):
    runs = [tracked(changed(walkers(), 3, range(41 - lost, 41))) for lost in (1, 4, 2)]
    de.gate(runs, baseline=baseline, update=True)
    beyond = [0, 4 - 2, 0]
    allowed = int(np.mean(beyond) + stats.t.ppf(0.995, 2) * np.std(beyond, ddof=1) * np.sqrt(1 + 1 / 3))
    ends = (tracked(changed(walkers(), 3, range(41 - 4 - more, 41))) for more in (allowed, allowed + 1))
    assert ["lost" in failed(de.gate(own, baseline=baseline)) for own in ends] == [False, True]


@pytest.mark.parametrize(("shift", "status"), [(10.1, "passed"), (11, "failed")])
def test_an_id_may_take_over_for_a_frame_only_by_a_hair(shift, status, judge):
    # The track's own box slips from an IoU of 0.504 to 0.496 or to 0.463, and the other has 0.538.
    rival = {("yard", 20, 9): (9, 220 - 9, 1)}
    before, after = (changed(walkers(), 2, [20], shift=own) | rival for own in (9.9, shift))
    checks = {own.figure: own.status for own in judge(before, after).checks}
    assert checks["new_switches"] == status


def test_runs_on_different_truth_are_refused(tracked, baseline):
    runs = [tracked(walkers(), truth) for truth in (changed(walkers(), 1, [3], shift=1), walkers())]
    assert "different truth" in refusal(de.gate, [runs[0], *runs], baseline=baseline, update=True)
    assert not baseline.exists()


@pytest.mark.parametrize(("shift", "status"), [(12, "passed"), (13, "failed")])
def test_a_box_may_slip_to_a_tenth_under_the_threshold(shift, status, judge):
    # From an IoU of 0.538 to 0.429 or to 0.395.
    assert judge(*(changed(walkers(), 2, [20], shift=own) for own in (9, shift))).status == status


def test_a_point_that_was_moved_in_a_true_track_is_a_changed_truth(evaluate, baseline):
    def video(x, **fields):
        seen = [{"keypoints": [[x, 10, 2], [20, 20, 2]], "track": 1, **fields}]
        return [{"sequence": "belt", "frame": frame, "objects": seen} for frame in (1, 2)]

    before, after = (evaluate(video(x, xywh=[0, 0, 90, 90]), video(10), sigmas=[0.1] * 2) for x in (10, 11))
    de.gate(before, baseline=baseline, update=True)
    assert [one.change for one in de.gate(after, baseline=baseline).changed_truth] == ["edited"]


def test_runs_that_all_follow_nothing_are_no_outliers(tracked, baseline):
    astray = tracked({key: (own, left + 50, score) for key, (own, left, score) in walkers().items()})
    assert de.gate([astray, astray], baseline=baseline, update=True).updated


def two_frames(*objects):
    seen = [own | {"track": track} for track, own in enumerate(objects, 1)]
    return [{"image": f"{frame}.jpg", "sequence": "belt", "frame": frame, "objects": seen} for frame in (1, 2)]


@pytest.mark.parametrize(
    "versions",
    [
        [{"xyxy": [0, 0, 9, 9], "text": text} for text in "AB"],
        [{"points": [[0, 0], [9, 0], [x, 9]]} for x in (8, 9)],
    ],
    ids=["text", "outline"],
)
def test_a_true_track_can_change_within_its_box(versions, evaluate, baseline):
    other = {"xyxy": [20, 0, 29, 9]}
    before, after = (evaluate(two_frames(own, other), two_frames(versions[0], other)) for own in versions)
    de.gate(before, baseline=baseline, update=True)
    assert [one.change for one in de.gate(after, baseline=baseline).changed_truth] == ["edited"]


def test_a_figure_of_single_frames_stays_guarded_once_it_was_asked_for(evaluate, baseline):
    truth, found = (two_frames({"xyxy": [0, 0, 9, 9], **score}) for score in ({}, {"score": 0.9}))
    de.gate(evaluate(truth, found, metrics="tracks,coco"), baseline=baseline, update=True)
    assert "coco.ap" in [check.figure for check in de.gate(evaluate(truth, found), baseline=baseline).checks]


def test_a_lone_sequence_with_other_tracks_is_another_one(tracked, baseline):
    de.gate(tracked(*[walkers(3, ["yard"])] * 2), baseline=baseline, update=True)
    judged = de.gate(tracked(*[walkers(4, ["hall"])] * 2), baseline=baseline)
    assert [(own.image, own.change) for own in judged.changed_truth] == [("hall", "added"), ("yard", "removed")]


def test_a_loss_at_the_start_has_no_frame_before_it(judge):
    truth = walkers(5, ["yard"])
    (loss,) = judge(truth, changed(truth, 2, [1]), truth).worse_tracks
    assert (loss.frame, loss.last_frame, loss.from_id) == (1, None, None)


def test_a_borderline_box_elsewhere_excuses_no_box_that_is_gone(judge):
    truth = walkers(5, ["yard"])
    before = changed(truth, 2, [2], shift=9.9)
    assert failed(judge(before, changed(before, 1, [5]), truth))["lost"] == 1


def test_a_track_that_gains_is_told_though_no_figure_is_guarded(judge):
    truth, tolerance = walkers(5, ["yard"]), {"tracks.hota": "off", "tracks.idf1": "off"}
    assert "lock in the gains" in judge(changed(truth, 1, [3]), truth, truth, tolerance=tolerance).advice


def test_repeated_runs_store_the_worst_only_of_a_track_that_varied(tracked, baseline):
    truth = walkers(9, ["yard"])
    de.gate([tracked(own, truth) for own in (truth, changed(truth, 3, [9]))], baseline=baseline, update=True)
    assert [line["track"] for line in json.loads(baseline.read_text())["tracks"] if "worst" in line] == [3]


@pytest.mark.parametrize(("before", "start"), [([8, 9], 0), ([3, 9], 1), ([3, 4], 2), ([4, 9], None)])
def test_a_checksum_tells_which_stretch_of_misses_is_new(before, start):
    assert added_stretch([3, 4, 8, 9], 2, checksum_text(before)) == start


def test_an_exact_tracker_with_one_id_of_its_own_is_no_copy_of_the_truth(evaluate):
    truth, found = (two_frames(*({"xywh": [100 * size, 0, size, size]} for size in range(10, 40))) for _ in range(2))
    assert "copy of the truth" in refusal(de.gate, evaluate(truth, found), require="f1>=1")
    found[1]["objects"] = [*found[1]["objects"][:-1], found[1]["objects"][-1] | {"track": 99}]
    assert de.gate(evaluate(truth, found), require="f1>=1")


def test_runs_whose_truth_numbers_its_tracks_differently_are_refused(tracked, baseline):
    truth = walkers(3, ["yard"])
    runs = [tracked(truth, own) for own in (truth, changed(truth, 3, [1, 2, 3], to=4))]
    assert "different truth" in refusal(de.gate, runs, baseline=baseline, update=True)
