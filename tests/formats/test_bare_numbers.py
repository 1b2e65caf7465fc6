"""MOTChallenge, VisDrone and ICDAR, whose rows may be nothing but numbers."""

import numpy as np
import pytest

import detect_eval as de

from helpers import box, counts, public_data

PERSON, SECOND = "100,80,40,90", "300,90,50,100"
INFO = "[Sequence]\nname=x\nseqLength=4\nimWidth=640\nimHeight=480\n"
QUAD = "10,10,60,10,60,30,10,30"


def formats(result):
    return result.inputs["gt"]["format"], result.inputs["pred"]["format"]


@pytest.fixture
def tree(write, tmp_path):
    """Two sequences, with a person in another place in each."""
    for name, place in (("north", PERSON), ("south", SECOND)):
        write(f"train/{name}/gt/gt.txt", f"1,7,{place},1,1,0.5\n2,7,{place},1,1,1\n")
        write(f"train/{name}/gt/gt_val_half.txt", f"1,7,{place},1,1,1\n")
        write(f"train/{name}/det/det.txt", f"1,-1,{place},37.5,-1,-1,-1\n")
        write(f"train/{name}/seqinfo.ini", INFO)
        write(f"train/{name}/img1/000001.jpg", b"")
        write(f"run/data/{name}.txt", f"2,1,{PERSON},0.9,-1,-1,-1\n4,1,{PERSON},0.8,-1,-1,-1\n")
    write("train/seqmaps/train.txt", "name\nnorth\nsouth\n")
    return tmp_path / "train"


def test_a_tree_of_sequences(tree, tmp_path):
    result = de.evaluate(tree, tmp_path / "run")
    assert (counts(result), result.inputs["images"], formats(result)) == ((1, 3, 3), 8, ("mot", "mot"))
    truth = de.load(tree)
    assert truth.images[3:5] == ["north/000004", "south/000001"]
    assert (truth.classes, truth.attributes["track_id"].tolist()) == (["pedestrian"], [7] * 4)
    assert de.load(tmp_path / "run").images == [f"{name}/00000{n}" for name in ("north", "south") for n in (2, 4)]


def test_a_tree_holds_its_own_detections(tree):
    assert counts(de.evaluate(tree, tree)) == (2, 0, 2)
    assert counts(de.evaluate(tree / "south", tree / "south")) == (1, 0, 1)


@pytest.mark.parametrize("truth", ["north", "north/gt", "north/gt/gt.txt"])
def test_one_sequence_pairs_with_a_file_of_any_name(truth, tree, write):
    assert counts(de.evaluate(tree / truth, write("mine.txt", f"2 1 {PERSON.replace(',', ' ')} 1"))) == (1, 0, 1)


def test_seqinfo_gives_the_sizes_for_normalised_predictions(tree, write):
    found = write("labels/000001.txt", f"0 {120 / 640} {125 / 480} {40 / 640} {90 / 480} 0.9").parent
    result = de.evaluate(tree / "north", found)
    assert (counts(result), list(result.classes)) == ((1, 0, 1), ["pedestrian"])


def test_different_sequences_never_pair(tree, tmp_path):
    (tmp_path / "run/data/south.txt").unlink()
    for truth, found in ((tree, "run"), (tree, "run/data/north.txt"), (tree / "south", "run")):
        with pytest.raises(de.InputError, match=r"no file for 1 sequence .*'south'"):
            de.evaluate(truth, tmp_path / found)
    assert counts(de.evaluate(tree, tmp_path / "run/data/north.txt", as_written=True)) == (1, 1, 3)
    (tmp_path / "run/data/south.txt").touch()
    assert counts(de.evaluate(tree, tmp_path / "run")) == (1, 1, 3)


def test_frames_without_rows(write):
    truth = write("a.txt", f"1,1,{PERSON},1,1,1\n3,1,{PERSON},1,1,1")
    found = write("b.txt", "\n".join(f"{frame},1,{PERSON},1,-1,-1,-1" for frame in (2, 3, 4)))
    result = de.evaluate(truth, found)
    assert (counts(result), result.inputs["images"]) == ((1, 2, 1), 4)


@pytest.mark.parametrize(
    ("name", "flag", "kind", "false_alarms"),
    [
        *(("a", 0, kind, 0) for kind in (1, 2, 7, 8, 12)),
        ("a", 1, 8, 0),
        ("a", 0, 3, 1),
        ("MOT17-02", 0, 6, 1),
        ("MOT20-01", 0, 6, 0),
    ],
)
def test_what_the_benchmark_does_not_score_is_no_miss(name, flag, kind, false_alarms, write):
    truth = write(f"{name}/gt/gt.txt", f"1,1,{PERSON},1,1,1\n1,2,{SECOND},{flag},{kind},1")
    found = write("b.txt", f"1,1,{PERSON},1,-1,-1,-1\n1,2,{SECOND},1,-1,-1,-1")
    assert counts(de.evaluate(truth, found)) == (1, false_alarms, 0)
    assert counts(de.evaluate(truth, truth)) == (1, 0, 0)


def test_files_with_classes_of_their_own_lose_no_rows(write, tmp_path):
    truth = write("task/gt/gt.txt", f"1,1,{PERSON},1,1,1.0\n1,2,{SECOND},1,2,1.0\n2,-1,{SECOND},0,2,1.0")
    found = write("b.txt", f"1,1,{PERSON},0.9,2,-1,-1\n1,2,{SECOND},0.8,2,-1,-1\n2,2,{SECOND},0.8,2,-1,-1")
    assert counts(de.evaluate(truth, found)) == (1, 1, 1)
    write("task/gt/labels.txt", "cat\ndog\n")
    result = de.evaluate(tmp_path / "task", found)
    assert (result.classes["cat"].fn, result.classes["dog"].tp, result.classes["dog"].fp) == (1, 1, 1)


@pytest.mark.parametrize(
    ("row", "words"),
    [
        (f"0,1,{PERSON},1,1,1", "counts frames from 1"),
        (f"5,1,{PERSON},1,1,1", "seqLength of 4"),
        (f"2.5,1,{PERSON},1,1,1", "a frame and an id"),
        (f"2,1,{PERSON},1", "has 7 cells"),
        ("2,1,100,80,-40,90,1,1,1", "negative width"),
    ],
)
def test_a_bad_row_of_a_sequence_is_named(row, words, tree, write):
    write("train/north/gt/gt.txt", f"1,1,{PERSON},1,1,1\n{row}")
    with pytest.raises(de.InputError, match=rf"gt\.txt, line 2: .*{words}"):
        de.load(tree)


def test_results_that_count_frames_from_0_are_refused(tree, write):
    with pytest.raises(de.InputError, match=r"b\.txt, line 1: the frame is 0"):
        de.evaluate(tree / "north", write("b.txt", f"0,1,{PERSON},1,-1,-1,-1\n1,1,{PERSON},1,-1,-1,-1"))


def test_mot15_has_the_counts_that_motmetrics_publishes():
    folder = public_data("mot15-tud")
    assert counts(de.evaluate(folder / "gt", folder / "pred"))[1:] == (13 + 45, 150 + 452)


# A car, two regions, a van that is half on them, a bus flagged 0, and one of the others.
DRONE = ["400,100,40,60,1,4,0,0", "0,0,30,50,0,0,0,0", "30,0,30,50,0,0,0,0", "10,30,40,40,1,5,0,1"]
DRONE += ["200,200,50,50,0,9,0,0", "300,300,20,20,1,11,0,0"]
DRONE_FINDS = ["400,100,40,60,0.9,4", "5,5,10,10,0.8,1", "200,200,50,50,0.7,9", "500,9,9,9,0.6,2", "9,400,9,9,0.5,11"]


@pytest.mark.parametrize("start", ["", "1,{},"])
def test_visdrone_images_and_videos(start, write):
    def saved(side, rows, ending):
        return write(f"{side}/a.txt", "\n".join(start.format(n) + row + ending for n, row in enumerate(rows))).parent

    truth, found = saved("gt", DRONE, ","), saved("pred", DRONE_FINDS, ",-1,-1")
    result = de.evaluate(truth, found)
    assert (counts(result), result.inputs["gt"]["format"]) == ((1, 1 + bool(start), 0), "visdrone")
    assert (result.classes["car"].tp, result.classes["people"].fp, result.inputs["gt"]["ignored"]) == (1, 1, 5)
    assert counts(de.evaluate(truth, found, pred_format="visdrone")) == (1, 1, 0)
    assert counts(de.evaluate(truth, truth)) == (1, 0, 0)


def test_models_of_visdrone_count_their_classes_from_0(write):
    truth = write("gt/a.txt", "0,0,50,50,1,4,0,0\n50,50,50,50,1,1,0,0").parent
    sized = write("photos/a.pgm", "P2 100 100 1 " + "0 " * 10_000).parent
    result = de.evaluate(truth, write("yolo/a.txt", "3 0.25 0.25 0.5 0.5 0.9").parent, images=sized)
    assert result.classes["car"].tp == 1
    found = write("pred/a.txt", "0,0,50,50,0.9,3,-1,-1\n50,50,50,50,0.9,0,-1,-1").parent
    with pytest.raises(de.InputError, match="class_offset="):
        de.evaluate(truth, found)
    assert counts(de.evaluate(truth, found, class_offset=1)) == (2, 0, 0)


@pytest.mark.parametrize(
    ("row", "names"),
    [
        ("1,1,100,80,40,90,1,4,0,0", ("mot", "visdrone")),
        ("1,1,90,2,90,40,1,40,0.9", ("mot", "icdar")),
    ],
)
def test_rows_that_fit_two_formats_are_refused(row, names, write):
    path = write("a.txt", row)
    with pytest.raises(de.InputError, match=r'a\.txt: .*gt_format="{}" or gt_format="{}"'.format(*names)):
        de.evaluate(path, path)
    for name in names:
        assert formats(de.evaluate(path, path, gt_format=name, pred_format=name)) == (name, name)


def test_the_whole_folder_and_its_names_settle_it(write):
    at_the_edge = "1,1,90,2,90,40,1,40,0.9"
    assert de.load(write("res_img_1.txt", at_the_edge)).xyxy.tolist() == [[1, 1, 90, 40]]
    write("pred/b.txt", f"{QUAD},0.9\n{QUAD},0.8")
    assert de.load(write("pred/a.txt", at_the_edge).parent).images == ["a", "b"]


def test_numbers_of_no_known_format_are_no_quads(write):
    with pytest.raises(de.InputError, match=r"a\.txt: .*no likely quad.*format="):
        de.load(write("a.txt", "400.5,100,440,160,0.9,57,-1,-1"))


def test_random_quads_are_a_bad_detector(write):
    rows = np.random.default_rng(0).integers(0, 500, (30, 8)).tolist()
    assert len(de.load(write("a.txt", "\n".join(",".join(map(str, row)) for row in rows)))) == 30


@pytest.mark.parametrize(
    ("row", "text"),
    [
        ('10, 10, 60, 30, "OPEN"', "OPEN"),
        ('10 10 60 30 "1 2 3 4 and some more words"', "1 2 3 4 and some more words"),
        ('10 10 60 30 "2013"', "2013"),
        (r'10, 10, 60, 30, "5\" wide, or so"', '5" wide, or so'),
        ("10.0 10.0 60.0 30.0", None),
        (f'{QUAD},"OPEN"\n10 10 60 30 "LATE"', "LATE"),
        (f"{QUAD},Latin,a,b", "a,b"),
    ],
)
def test_icdar_boxes_and_scripts(row, text, write):
    truth = de.load(write("gt/gt_7.txt", row).parent)
    assert (truth.images, truth.xyxy.tolist()[-1]) == (["7"], [10, 10, 60, 30])
    assert truth.attributes.get("text", [None])[-1] == text


@pytest.mark.parametrize("found", ["10,10,60,30,0.9", f"{QUAD},0.9", f"{QUAD},0.9,Latin", f"{QUAD},0.9,OPEN"])
def test_mlt_keeps_its_unreadable_regions_and_results_their_scores(found, write):
    truth = write("gt/tr_img_1.txt", f"{QUAD},Latin,OPEN\n0,50,9,50,9,70,0,70,None,###").parent
    result = de.evaluate(truth, write("pred/res_tr_img_1.txt", found).parent)
    assert (counts(result), result.matches.predictions["score"].tolist()) == ((1, 0, 0), [0.9])


def test_dota_with_commas_is_not_taken_for_text(write):
    truth = write("gt/P1.txt", f"{QUAD},ship\n0,50,9,50,9,70,0,70,small-vehicle").parent
    found = write("pred.jsonl", [{"image": "P1", "objects": [box(10, 10, 60, 30, label="small-vehicle")]}])
    with pytest.raises(de.InputError, match=r'P1\.txt was read as icdar.*gt_format="dota"'):
        de.evaluate(truth, found)
    assert counts(de.evaluate(truth, found, gt_format="dota")) == (0, 1, 2)
    assert counts(de.evaluate(truth, found, gt_format="icdar")) == (1, 0, 1)
    assert de.load(write("P2.txt", f"{QUAD},ship,0.9")).score.tolist() == [0.9]
