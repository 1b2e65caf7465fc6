"""On a cluster of worker processes, the whole JSON is that of one process."""

import gc
import json
import logging
import os
import pickle
import platform
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from itertools import count
from subprocess import PIPE

import numpy as np
import pytest
from crowded import crowded
from hypothesis import given, settings
from hypothesis import strategies as st
from naive_federated import lvis_files
from naive_tracks import Row, random_sequence, write_tree
from stick_figures import hard_poses

import detect_eval as de
from detect_eval import progress
from detect_eval.api.result import behind
from detect_eval.matching.backend import PAIRS

from helpers import FIXTURES, FOUND, OPTIONS, TRUTH, box, counts, lines_of, native, python, refusal, run, scenes, warned
from reference import assert_same_as, coco_files, run_reference

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")

FACES = FIXTURES / "faces/truth.jsonl", FIXTURES / "faces/viola_jones_scored.jsonl"
BARCODES = FIXTURES / "barcodes/truth.jsonl", FIXTURES / "barcodes/zxing.jsonl"


def local_cluster(workers):
    return distributed.LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", silence_logs=50
    )


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def in_parts(write):
    """Writes the items over so many files of a new folder, each as ``document`` makes it of its share."""
    folders = count()

    def in_parts(items, parts=3, suffix="jsonl", document=list):
        folder = f"side{next(folders)}"
        parts = max(min(parts, len(items)), 1)
        files = [write(f"{folder}/{k}.{suffix}", document(items[k::parts])) for k in range(parts)]
        return files[0].parent

    return in_parts


def assert_as_in_one_process(client, *sides, **options):
    result = de.evaluate(*sides, scheduler=client, **options)
    alone = de.evaluate(*sides, **options)
    assert result.to_dict() == alone.to_dict()
    return result, alone


@settings(max_examples=5)
@given(files=lvis_files())
def test_lvis(files, client, write, in_parts):
    sides = write("gt.json", files[0]), in_parts(files[1], suffix="json")
    assert "lvis" in assert_as_in_one_process(client, *sides, max_dets=4, as_written=True)[0].to_dict()


@pytest.mark.parametrize(("shape", "geometry"), [("mask", "boundary"), ("rotated", "polygon")])
def test_the_figures_that_are_asked_for(shape, geometry, client, write):
    files = map(write, ("gt.json", "pred.json"), crowded(0, shape=shape))
    assert_as_in_one_process(client, *files, metrics="ultralytics,lrp,calibration", geometry=geometry, as_written=True)


@pytest.mark.parametrize(
    "options", [{"sigmas": [0.05] * 17, "intervals": True}, {"geometry": "box"}], ids=["poses", "boxes"]
)
def test_poses(options, client, write, in_parts):
    truth, found = hard_poses(1, classes=2)
    sides = write("gt.json", truth), in_parts(found, suffix="json")
    assert_as_in_one_process(client, *sides, as_written=True, **options)


def test_panoptic_quality(client):
    sides = FIXTURES / "panoptic/truth.json", FIXTURES / "panoptic/found.json"
    assert "panoptic" in assert_as_in_one_process(client, *sides)[0].to_dict()


@pytest.mark.parametrize("box_format", [None, "xyxy"])
def test_open_images(box_format, client):
    folder = FIXTURES / "open_images"
    files = {"hierarchy": folder / "hierarchy.json", "image_labels": folder / "labels.csv", "box_format": box_format}
    result, _ = assert_as_in_one_process(client, folder / "boxes.csv", folder / "found.csv", intervals=True, **files)
    assert "open_images.map" in result.intervals


@pytest.mark.parametrize("options", [{}, {"geometry": "text"}, {"class_agnostic": True, "by": "label"}], ids=str)
def test_reads_and_times(options, client, in_parts):
    """With codes that are misread, that are unread and have no class, and that are a UPC to the truth."""
    truth, found = map(lines_of, BARCODES)
    for number, line in enumerate(found):
        line["seconds"] = number / 100
        for code in line["objects"][: number % 2]:
            code["text"] = code["text"][:-1] + "#"
        for code in line["objects"][1:2]:
            code |= {"text": "", "label": None}
    truth[0]["objects"][0] |= {"text": "036000291452", "label": "upc_a"}
    found[0]["objects"][0] |= {"text": "0036000291452", "label": "EAN13"}
    result, _ = assert_as_in_one_process(client, in_parts(truth), in_parts(found, 2), intervals=True, **options)
    assert (result.reading.misread > 5, result.speed.median_ms) == (True, 155)
    assert (result.reading.unread > 5) == ("geometry" not in options)
    assert result.reading.classes["upc_a"].read == 1


def test_a_truth_of_texts(client):
    result, _ = assert_as_in_one_process(client, FIXTURES / "barcodes/texts.csv", BARCODES[1])
    assert result.reading.read == 52
    assert "without a scheduler" in refusal(de.evaluate, *BARCODES, only_classes="qr", scheduler=client)


@settings(max_examples=15)
@given(scene=scenes(polygons=True), parts=st.tuples(st.integers(1, 4), st.integers(1, 4)), options=OPTIONS)
def test_parts_need_not_line_up(scene, parts, options, client, in_parts):
    result, alone = assert_as_in_one_process(client, *map(in_parts, scene, parts), **options)
    for side in ("objects", "predictions"):
        np.testing.assert_equal(getattr(result.matches, side), getattr(alone.matches, side))


@settings(max_examples=12)
@given(data=st.data(), masks=st.booleans())
def test_coco_files_give_the_figures_of_pycocotools(data, masks, client, in_parts):
    truth, results = data.draw(coco_files(masks=masks))
    results = sorted(results, key=lambda record: str(record["image_id"]))

    def labels(images):
        ids = [image["id"] for image in images]
        return truth | {"images": images, "annotations": [r for r in truth["annotations"] if r["image_id"] in ids]}

    def found(images):
        return [record for image in images for record in results if record["image_id"] == image["id"]]

    sides = in_parts(truth["images"], 2, "json", labels), in_parts(truth["images"], 3, "json", found)
    result, _ = assert_as_in_one_process(client, *sides, geometry="mask" if masks else "box")
    assert_same_as(run_reference(truth, results, "segm" if masks else "bbox"), result.coco)


@pytest.mark.parametrize(
    ("sides", "options"),
    [
        (FACES, {"best": "recall", "limit": "precision>=0.9", "images": FIXTURES / "faces/images"}),
        (FACES, {"geometry": "mask", "jit": "on"}),
        (FACES, {"cut": 3, "min_score": 1, "by": "size", "costs": True}),
        (BARCODES, {"label_key": "text"}),
        ((BARCODES[0], FIXTURES / "barcodes/opencv.jsonl"), {"roc_label": "decoded"}),
    ],
)
def test_real_detectors(sides, options, client, in_parts, monkeypatch):
    monkeypatch.setattr("detect_eval.evaluation.cluster.shards.RECORDS_A_SHARD", 30)
    assert_as_in_one_process(client, *(in_parts(lines_of(side), 5) for side in sides), **options)


@pytest.mark.parametrize("to", ["csv", "voc", "yolo", "coco"])
def test_other_formats_and_relative_paths(to, client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    de.load(FACES[0]).save("labels", to)
    assert assert_as_in_one_process(client, "labels", FACES[1], images=FIXTURES / "faces/images")[0].tp


def test_an_image_in_two_parts_and_one_that_the_truth_lacks(client, in_parts):
    truth = in_parts(native(TRUTH))
    repeated = native(FOUND) + native({"a.jpg": FOUND["a.jpg"], "z.jpg": FOUND["c.jpg"]})
    for unknown_images, false_alarms in (("skip", 1), ("background", 2)):
        result, _ = assert_as_in_one_process(client, truth, in_parts(repeated, 2), unknown_images=unknown_images)
        assert counts(result) == (3, false_alarms, 1)


def test_mix_ups_are_noticed_there_too(client, in_parts):
    truth = {f"{k}.jpg": [box(50 + k, 50, 70 + k, 80), {"points": [[0, 0], [2, 2], [2, 0], [0, 2]]}] for k in range(20)}
    found = {name: [{"xywh": objects[0]["xyxy"]}] for name, objects in truth.items()}
    sides = in_parts(native(truth)), in_parts(native(found))
    assert refusal(de.evaluate, *sides, scheduler=client) == refusal(de.evaluate, *sides)
    assert "boxes read as xyxy" in refusal(de.evaluate, *sides)
    result, _ = assert_as_in_one_process(client, *sides, as_written=True)
    assert warned(result, "cross")


def test_the_options_that_settle_a_doubt_work_there_too(client, in_parts):
    size = {"width": 640, "height": 480}
    truth = [{"image": f"{k}.jpg", **size, "objects": [box(64, 48, 128, 96, label=1, crowd=True)]} for k in range(9)]
    found = {f"old{k}": [box(0.1, 0.1, 0.2, 0.2, class_id=0)] * (k > 0) for k in range(7)}
    sides = in_parts(truth), in_parts(native(found))
    options = {"image_map": {f"old{k}": f"{k}.jpg" for k in range(7)}, "crowd": "objects", "class_offset": 1}
    assert refusal(de.evaluate, *sides, scheduler=client, **options) == refusal(de.evaluate, *sides, **options)
    result, _ = assert_as_in_one_process(client, *sides, missing_images="skip", **options)
    assert counts(result) == (6, 0, 1)


def test_bad_input_is_worded_as_in_one_process(client, in_parts):
    truth = in_parts(native(TRUTH))
    for found in ({"a.jpg": [], "b.jpg": [box(5, 5, 0, 0)]}, {"z.jpg": [box()]}):
        sides, messages = (truth, in_parts(native(found))), []
        for scheduler in (None, client):
            with pytest.raises(de.InputError) as raised:
                de.evaluate(*sides, scheduler=scheduler)
            messages.append(str(raised.value))
        assert messages[0] == messages[1]


def test_only_the_coordinates_of_a_sample_reach_the_client(client, in_parts, monkeypatch):
    """Every coordinate is a number whose bytes could be nothing else."""
    from distributed.protocol.pickle import dumps

    from detect_eval.evaluation.cluster.connection import Cluster

    mark, received, value_of = 1234.5678, [], Cluster._value
    ring = {"points": [[0, 0], [mark, 0], [mark, mark]], "score": 1}
    side = in_parts(
        native({f"{k}.jpg": [box(0, 0, mark, 5000, score=1), ring, box(0, 0, 1, 1e4, score=1)] for k in range(3000)})
    )
    monkeypatch.setattr(Cluster, "_value", lambda *given: received.append(value_of(*given)) or received[-1])
    assert de.evaluate(side, side, scheduler=client).tp == 9000
    held, sent = (dumps(value).count(np.float64(mark).tobytes()) for value in (de.load(side), received))
    assert 0 < sent <= held / 5


def test_the_result_outlives_the_run_and_says_what_it_lacks(client, tmp_path):
    result = de.evaluate(*FACES, scheduler=client, metrics="counts,sweep")
    deadline = time.monotonic() + 30
    while any(client.has_what().values()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(client.has_what().values())
    assert counts(result.at(0.33)) == counts(de.evaluate(*FACES, iou=0.33))
    assert de.gate(result, require="recall>=0.5")
    assert len(result.to_pandas("matches")) == result.tp * 2 + result.fp + result.fn
    for ask, message in (
        (lambda: result.coco, "metrics="),
        (lambda: result.overlay("faces-01"), "need the shapes"),
        (lambda: de.gate(result, baseline=tmp_path / "b.json", update=True), "need the shapes"),
        (lambda: de.compare(*FACES, FACES[1], scheduler=client), "need the shapes"),
        (lambda: de.evaluate(de.load(FACES[0]), FACES[1], scheduler=client), "a file or a folder"),
    ):
        with pytest.raises(de.InputError, match=message):
            ask()


def test_the_commands_use_a_running_cluster(client, tmp_path):
    scheduler = "--scheduler", client.scheduler.address
    done = python("-m", "detect_eval", "eval", *FACES, *scheduler, "--out", tmp_path, "--json", tmp_path / "r.json")
    assert (done.returncode, "coco.ap" in done.stdout, "no overlays" in done.stdout) == (0, True, True), done.stderr
    assert json.loads((tmp_path / "r.json").read_text()) == de.evaluate(*FACES).to_dict()
    assert (tmp_path / "roc.png").exists()
    assert [run("gate", *FACES, *scheduler, "--require", f"f1>={f1}").exit_code for f1 in (0.1, 1)] == [0, 1]
    refused = run("gate", *FACES, *scheduler, "--baseline", tmp_path / "b.json", "--update")
    assert (refused.exit_code, "need the shapes" in refused.output) == (2, True)


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--cut none",
        "--cut 3 --match score --by size --costs --intervals",
        "--cut 1000",
        "--best recall --limit precision>=0.9",
        *(f"--metrics {names}" for names in ("cut", "roc", "coco,findings", "sweep", "confidence,voc")),
    ],
)
def test_the_command_drops_only_what_it_does_not_print(flags, client, tmp_path):
    def outputs(*more):
        done = run("eval", *FACES, *flags.split(), "--json", tmp_path / "r.json", *more)
        assert done.exit_code == 0, done.output
        return done.output, (tmp_path / "r.json").read_text()

    assert outputs("--scheduler", client.scheduler.address) == outputs()


def test_a_shard_finds_its_overlaps_once_and_is_moved_without_them():
    from detect_eval.evaluation.cluster.held import Held

    alone = behind(de.evaluate(*FACES))
    held, kept = Held(alone.paired, alone.similarity), alone.paired.predictions.score > 3

    def overlaps(shard):
        return shard.map(lambda matcher: matcher.intersections[0], PAIRS, [])

    size = len(pickle.dumps(held))
    assert overlaps(held) is overlaps(held)
    assert len(pickle.dumps(held)) < 1.1 * size
    np.testing.assert_equal(overlaps(pickle.loads(pickle.dumps(held.above(kept)))), overlaps(held.above(kept)))


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it is about glibc's allocator")
def test_a_worker_reuses_its_memory_only_during_our_tasks():
    program = """if True:
        import resource
        from detect_eval.evaluation.cluster import allocator

        def faults():
            before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
            for _ in range(50):
                bytearray(1_000_000)
            return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

        allocator._SECONDS_OF_REST, before = 0, faults()
        with allocator.reusing_memory():
            during = faults()
        allocator._timers[0].join()
        print(before, during, faults())"""
    environment = os.environ | {"MALLOC_TRIM_THRESHOLD_": "65536"}
    printed = subprocess.run([sys.executable, "-c", program], env=environment, stdout=PIPE, check=True).stdout
    before, during, after = map(int, printed.split())
    assert 5 * during < min(before, after)


@pytest.mark.parametrize("stage", ["Reading", "Matching", "Matching against other images (3)"])
def test_a_worker_may_be_lost(stage, client, in_parts):
    client.wait_for_workers(2, timeout=60)
    sides, killed = [in_parts(lines_of(side), 6) for side in FACES], []

    def kill_one(current, done, total):
        if current.startswith(stage) and done and not killed:
            address, keys = max(client.has_what().items(), key=lambda item: len(item[1]))
            killed.append(keys)
            os.kill(client.run(os.getpid, workers=[address])[address], 9)

    with progress.reporting_to(kill_one):
        result = de.evaluate(*sides, scheduler=client)
    assert killed[0]
    assert result.to_dict() == de.evaluate(*sides).to_dict()


def test_no_scheduler_is_an_error():
    with dask.config.set({"distributed.comm.timeouts.connect": "1s"}), socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{unanswered.getsockname()[1]}", "nonsense://x", " "):
            done = run("eval", *FACES, "--scheduler", address)
            assert (done.exit_code, "address" in done.stderr) == (2, True)
    # A client that never connected closes when it is collected, which must not be on the next cluster's thread.
    del done
    gc.collect()


@contextmanager
def waiting_command(address, *flags):
    """The command, once it has said that it waits."""
    command = [sys.executable, "-m", "detect_eval", "eval", *FACES, "--scheduler", address, *flags]
    # A shell ignores Ctrl-C in what it starts in the background, and children inherit that.
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stdout=PIPE, stderr=PIPE, text=True, preexec_fn=hear_ctrl_c) as process:
        try:
            assert process.stderr.readline() == f"The cluster at {address} has no worker. Waiting for one.\n"
            yield process
        finally:
            process.kill()


def test_the_command_waits_for_a_first_worker_and_says_so_once():
    with local_cluster(0) as cluster, waiting_command(cluster.scheduler_address, "--json", "-") as process:
        cluster.scale(1)
        printed, said = process.communicate()
    assert (process.returncode, json.loads(printed)) == (0, de.evaluate(*FACES).to_dict())
    assert "Waiting" not in said


def test_python_waits_beyond_dasks_timeout_and_logs_it_now_and_then(monkeypatch, caplog):
    def start_one_at_the_third(record):
        if len(caplog.records) == 2:
            cluster.scale(1)
        return True

    monkeypatch.setattr("detect_eval.evaluation.cluster.connection._SECONDS_BETWEEN_REMINDERS", 1)
    monkeypatch.setattr(logging.getLogger("detect_eval"), "filters", [start_one_at_the_third])
    caplog.handler.addFilter(logging.Filter("detect_eval"))
    with local_cluster(0) as cluster, dask.config.set({"distributed.comm.timeouts.connect": "2s"}):
        assert_as_in_one_process(cluster, *FACES, metrics="counts")
    assert ["min now" in message for message in caplog.messages[:3]] == [False, True, True]


def test_an_adaptive_cluster_gets_the_work_that_makes_it_start_a_worker():
    with local_cluster(0) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="100ms")
        assert assert_as_in_one_process(cluster, *FACES)[0].tp


def test_ctrl_c_ends_the_wait_and_takes_the_work_back():
    with local_cluster(0) as cluster, waiting_command(cluster.scheduler_address) as process:
        assert cluster.scheduler.tasks
        process.send_signal(signal.SIGINT)
        assert (process.communicate(), process.returncode) == (("", ""), 130)
        while cluster.scheduler.tasks:
            time.sleep(0.05)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["closed", "killed"])
def test_a_scheduler_that_goes_away_ends_the_wait_with_an_error(ending):
    program = """if True:
        import distributed, signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
            print(cluster.scheduler_address, flush=True)
            input()"""
    with subprocess.Popen([sys.executable, "-c", program], stdin=PIPE, stdout=PIPE, text=True) as scheduler:
        address = scheduler.stdout.readline().strip()
        with waiting_command(address) as process:
            scheduler.send_signal(ending)
            said = process.communicate()[1]
    expected = f"Error: The connection to the scheduler at {address} was lost. Start it, and run again."
    assert (process.returncode, " ".join(said.split())) == (2, expected)


def test_without_dask_the_error_names_the_extra():
    program = "import sys; sys.modules['distributed'] = None; from detect_eval.cli.main import main; main()"
    done = python("-c", program, "eval", *FACES, "--scheduler", "tcp://127.0.0.1:1")
    assert (done.returncode, "pip install" in done.stderr, "Traceback" in done.stderr) == (2, True, False)


def test_errors_are_explained_as_in_one_process(client, in_parts):
    truth, found = map(lines_of, BARCODES)
    truth = [line | {"shelf": row % 3} for row, line in enumerate(truth)]
    options = {"by": "size,aspect,rotation,folder,shelf,text", "match_attribute": "text", "costs": True}
    result, _ = assert_as_in_one_process(client, in_parts(truth), in_parts(found, 2), intervals=True, **options)
    assert all(words in result.to_html() for words in ("Errors by kind", "By shelf", "no sliders and no gallery"))
    assert_as_in_one_process(client, *FACES, min_score=3, costs=True, intervals=True)


def test_a_data_yaml_is_read_from_the_clients_working_folder(client, write, monkeypatch):
    data = write("data.yaml", "path: prints\ntest: images/val\nnames: [person, cat, cup, spoon, tie]")
    monkeypatch.chdir(FIXTURES)
    result, _ = assert_as_in_one_process(client, data, "prints/runs/detect/val/labels", split="test")
    assert result.inputs["images"] == 28
    assert "--split" in refusal(de.evaluate, *FACES, split="test", scheduler=client)


@pytest.mark.parametrize("options", [{"only_classes": "qr"}, {"class_map": {"ean": None}, "class_agnostic": True}])
def test_with_some_classes_left_out(client, in_parts, options):
    result, _ = assert_as_in_one_process(client, in_parts(native(TRUTH)), in_parts(native(FOUND)), **options)
    assert counts(result) == (2, 1, 0)


@pytest.mark.parametrize("count", [1, 5])
def test_tracks_are_split_by_sequence(count, client, tmp_path):
    rng = np.random.default_rng(4)
    sides = write_tree(tmp_path, {f"MOT17-{number:02}": random_sequence(rng) for number in range(count)})
    result, _ = assert_as_in_one_process(client, *sides, intervals=True)
    assert result.tracks.id_switches > 0


def test_tracks_that_are_read_in_parts(client, in_parts):
    def frames(follower):
        return [{"sequence": name, "frame": n, "objects": [box(track=follower(n))]} for name in "ab" for n in (1, 2, 3)]

    truth, found = in_parts(frames(lambda _: 1)), frames(lambda frame: "early" if frame < 3 else "late")
    result, _ = assert_as_in_one_process(client, truth, in_parts(found))
    assert [(own.sequence, own.frame, own.to_id) for own in result.tracks.switches] == [
        ("a", 3, "late"),
        ("b", 3, "late"),
    ]
    found[4]["objects"] *= 2
    assert "1.jsonl, line 2" in refusal(de.evaluate, truth, in_parts(found), scheduler=client)


def test_a_missing_sequence_is_refused_and_an_empty_one_scored(client, tmp_path):
    rows = [Row(1, 1, (0, 0, 9, 9))]
    truth, found = write_tree(tmp_path, {"a": (1, rows, []), "b": (1, rows, rows)})
    assert de.evaluate(truth / "a/gt/gt.txt", found / "a.txt", scheduler=client).tracks.fn == 1
    (found / "a.txt").unlink()
    assert "no file for 1 sequence" in refusal(de.evaluate, truth, found, scheduler=client)
