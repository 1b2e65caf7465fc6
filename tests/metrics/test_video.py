"""The true tracks that are found or read at least once, against a twin that walks through the frames."""

import json
import math
import random

import numpy as np
import pytest

import detect_eval as de
from detect_eval.api.result import behind
from detect_eval.metrics.section import flattened
from detect_eval.metrics.video import VIDEO

from helpers import FIXTURES, box, refusal, run

READER = FIXTURES / "tracks/truth.jsonl", FIXTURES / "tracks/zxing.jsonl"


def random_video(seed, sequences="abc"):
    """Each track has a place and a text of its own, so that what a prediction does needs no matching."""
    rng, truth, predictions = random.Random(seed), [], []
    for sequence in sequences:
        tracks = [(track, rng.choice(["qr", "ean"]), rng.random() < 0.8, rng.random() * 0.6) for track in range(8)]
        for frame in sorted(rng.sample(range(1, 30), 12)):
            objects, found = [], []
            for track, label, has_text, ease in tracks:
                text, place = f"{track}" * 4, box(20 * track, 0, 20 * track + 10, 10, label=label)
                if rng.random() < 0.6:
                    objects.append(place | {"track": track, "text": text * has_text})
                    read = rng.choice([text, text, text[1:] + "x", ""])
                    found += [place | {"text": read, "score": rng.random()}] * (rng.random() < ease)
            line = {"image": f"{sequence}-{frame}.jpg", "sequence": sequence, "frame": frame}
            truth.append(line | {"objects": objects})
            predictions.append(line | {"objects": found})
    rng.shuffle(truth)
    return truth, predictions


def naive_tracks(truth, predictions, cut=0):
    tracks, found = {}, {line["image"]: line["objects"] for line in predictions}
    for line in sorted(truth, key=lambda line: line["frame"]):
        for own in line["objects"]:
            key = line["sequence"], own["label"], own["track"]
            track = tracks.setdefault(key, {"first": line["frame"], "text": own["text"]})
            track["last"] = line["frame"]
            for other in found[line["image"]]:
                if other["xyxy"] == own["xyxy"] and other["score"] >= cut:
                    track.setdefault("found", line["frame"] - track["first"])
                    if own["text"] and other["text"]:
                        verdict = "read" if other["text"] == own["text"] else "misread"
                        track.setdefault(verdict, line["frame"] - track["first"])
    return tracks


def naive_figures(tracks):
    figures = {"true_tracks": len(tracks)}
    for part, among in (("found", tracks), ("read", [track for track in tracks if track["text"]])):
        frames = [track[part] for track in among if part in track]
        rate, some = len(frames) / len(among) if among else math.nan, frames or [math.nan]
        figures[part] = {"rate": rate, "tracks": len(frames), "never": len(among) - len(frames)}
        figures[part] |= {"median_frames": float(np.median(some)), "mean_frames": float(np.mean(some))}
        figures[part]["p95_frames"] = float(np.percentile(some, 95))
    figures["read"]["misread"] = sum("misread" in track for track in tracks)
    return figures


def naive_video(tracks):
    def by(place):
        names = {key[place] for key in tracks}
        return {name: naive_figures([own for key, own in tracks.items() if key[place] == name]) for name in names}

    return flattened(naive_figures(list(tracks.values())) | {"sequences": by(0), "classes": by(1)})


@pytest.mark.parametrize("seed", range(6))
def test_random_videos_equal_the_twin(seed):
    sides = random_video(seed)
    result = de.evaluate(*sides, cut=0.5, jit="off" if seed == 0 else "auto")
    for video, cut in ((result.video, 0), (result.cut.video, 0.5)):
        tracks = naive_tracks(*sides, cut)
        assert flattened(video.to_dict()) == pytest.approx(naive_video(tracks), nan_ok=True)
        for lost, part in ((video.never_found, "found"), (video.never_read, "read")):
            never = {key: own for key, own in tracks.items() if part not in own and (own["text"] or part == "found")}
            assert {
                (own.sequence, own.label, own.track): (own.first_frame, own.last_frame, own.text) for own in lost
            } == {key: (own["first"], own["last"], own["text"] or None) for key, own in never.items()}


def test_a_resample_has_each_track_as_often_as_its_sequence():
    sides, times = random_video(7), {"a": 2, "b": 0, "c": 1}
    evaluation = behind(de.evaluate(*sides))
    draws = np.array([[times[name] for name in evaluation.paired.truth.images.sequences]])
    drawn = {name: values[0] for name, values in VIDEO.statistic(evaluation, "")(draws).items()}
    expected = naive_figures([own for key, own in naive_tracks(*sides).items() for _ in range(times[key[0]])])
    assert drawn == pytest.approx(flattened({"video": {part: expected[part] for part in ("found", "read")}}))


def without(lines, *keys):
    return [
        line | {"objects": [{key: own[key] for key in own if key not in keys} for own in line["objects"]]}
        for line in lines
    ]


def test_texts_without_shapes_are_read_as_those_with_them():
    truth, predictions = random_video(1)
    expected = naive_figures(list(naive_tracks(truth, predictions).values()))["read"]
    read = de.evaluate(truth, without(predictions, "xyxy", "score")).video.read
    assert (read.rate, read.mean_frames) == pytest.approx((expected["rate"], expected["mean_frames"]))


def test_without_texts_tracks_are_only_found():
    truth, predictions = random_video(2)
    result = de.evaluate(truth, without(predictions, "text", "score", "label"))
    expected = naive_figures(list(naive_tracks(truth, predictions).values()))["found"]
    assert result.to_dict()["video"]["found"] == pytest.approx(expected)
    assert (hasattr(result.video, "read"), "read" in result.to_dict()["video"]) == (False, False)
    assert "needs a text" in refusal(lambda: result.video.read)


def test_without_predictions_every_track_is_lost():
    truth, _ = random_video(3)
    video = de.evaluate(truth, [line | {"objects": []} for line in truth]).video
    assert (video.found.rate, video.read.rate, len(video.never_found)) == (0, 0, video.true_tracks)
    assert math.isnan(video.found.median_frames)


def test_an_ignored_object_is_no_appearance():
    truth = [{"image": f"{frame}", "frame": frame, "objects": [box(track=1, ignore=frame < 3)]} for frame in (1, 3, 4)]
    predictions = [line | {"objects": [box()] * (line["frame"] != 3)} for line in truth]
    assert de.evaluate(truth, predictions).video.found.mean_frames == 1


def test_it_is_silent_without_true_tracks_unless_it_is_asked_for():
    sides = FIXTURES / "barcodes/truth.jsonl", FIXTURES / "barcodes/zxing.jsonl"
    report = de.evaluate(*sides).to_dict()
    assert "video" not in {*report, *report["left_out"]}
    assert "video needs true tracks" in refusal(lambda: de.evaluate(*sides, metrics="video").to_dict())


def test_the_refusal_of_tracks_leads_to_it():
    assert "--metrics video" in refusal(lambda: de.evaluate(*READER, metrics="tracks").to_dict())
    assert "video.read.rate" in run("eval", *READER, "--metrics", "video").stdout


def test_a_cluster_gives_the_same(write):
    distributed = pytest.importorskip("distributed")
    lines = ("".join(f"{json.dumps(line)}\n" for line in side) for side in random_video(4))
    sides = list(map(write, ("truth.jsonl", "found.jsonl"), lines))
    with distributed.Client(processes=False, n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        spread = de.evaluate(*sides, scheduler=client, cut=0.5).to_dict()
    here = de.evaluate(*sides, cut=0.5).to_dict()
    assert (spread["video"], spread["cut"]["video"]) == (here["video"], here["cut"]["video"])


def test_ids_that_meet_once_classes_are_ignored_are_refused(evaluate):
    truth = [{"frame": 1, "objects": [box(track=1, label="qr"), box(20, 0, 30, track=1, label="ean")]}]
    assert evaluate(truth, truth, metrics="video").video.true_tracks == 2
    assert "is twice" in refusal(lambda: evaluate(truth, truth, metrics="video", class_agnostic=True).video)
    assert "is twice" in refusal(lambda: evaluate(truth, truth, metrics="tracks", class_agnostic=True).tracks)


def test_tracks_need_the_numbers_of_their_frames(evaluate):
    truth = [{"image": "a", "frame": 1, "objects": [box(track=1)]}, {"image": "b", "objects": [box(track=1)]}]
    assert "frame" in refusal(lambda: evaluate(truth, truth, metrics="video").video)
