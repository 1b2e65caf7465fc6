"""YOLO's folders as Ultralytics saves them for each task, and first rows that are broken."""

import numpy as np
import pytest

import detect_eval as de

from helpers import box, counts, read_as

BOX, OTHER = "0 0.25 0.5 0.25 0.5", "0 0.7 0.3 0.2 0.2"
OUTLINE = "0 0.1 0.2 0.3 0.2 0.3 0.6 0.2 0.7 0.1 0.6"
QUAD = "0 0 10 0 10 10 0 10"


def shape_for(task, rng):
    """The numbers of a row, and the corners of the box that they stand for."""
    size = rng.uniform(0.05, 0.5, 2)
    centre = rng.uniform(size / 2, 1 - size / 2)
    corners = [*centre - size / 2, *centre + size / 2]
    if task == "detect":
        return [*centre, *size], corners
    if task in ("segment", "obb"):
        count = 4 if task == "obb" else rng.integers(5, 40)
        angles = (np.arange(count) + rng.random()) * 2 * np.pi / count
        ring = centre + size / 2 * np.column_stack([np.cos(angles), np.sin(angles)])
        return ring.ravel().tolist(), [*ring.min(axis=0), *ring.max(axis=0)]
    points, is_hidden = centre + size * rng.uniform(-0.5, 0.5, (17, 2)), rng.random(17) < 0.3
    points[is_hidden] = rng.random((is_hidden.sum(), 2)) if task == "pose" else 0
    confidences = np.where(is_hidden, rng.uniform(0, 0.4, 17), rng.uniform(0.6, 1, 17))
    keypoints = points if task == "pose of two numbers" else np.column_stack([points, confidences])
    return [*centre, *size, *keypoints.ravel()], corners


@pytest.mark.parametrize("task", ["detect", "segment", "obb", "pose", "pose with zeros", "pose of two numbers"])
@pytest.mark.parametrize("scored", [False, True])
@pytest.mark.parametrize("tracked_frames", [0, 3, 6])
def test_each_task_with_and_without_scores_and_tracks(task, scored, tracked_frames, write, tmp_path):
    rng, boxes, scores, ids = np.random.default_rng(tracked_frames), [], [], []
    for frame in range(6):
        lines = []
        for track in (1, 2):
            numbers, corners = shape_for(task, rng)
            boxes.append(corners)
            scores.append((1 if frame == 5 else round(rng.uniform(0.3, 1), 3)) if scored else np.nan)
            ids.append(track if frame < tracked_frames else None)
            cells = [0, *numbers, *scores[-1:] * scored, *filter(None, ids[-1:])]
            lines.append(" ".join(f"{cell:g}" for cell in cells))
        write(f"labels/{frame}.txt", "\n".join(lines) + "\n")
    found = de.load(tmp_path / "labels", side="pred")
    np.testing.assert_allclose(found.xyxy, boxes, atol=1e-5)
    np.testing.assert_equal(found.score, scores)
    assert list(found.attributes.get("track_id", [None] * 12)) == ids
    assert found.warnings == []


# The keypoints lie outside the box, so only a stated shape can tell.
STRAY_POSE = f"{BOX} 0.6 0.1 0.9 0.1 0.9 0.4 0.8"


def test_the_shape_of_keypoints_may_be_stated_on_the_other_side(write, tmp_path):
    write("set/labels/val/a.txt", f"{BOX} 0.2 0.4 0.3 0.4 0.2 0.6")
    write("set/data.yaml", "names: [cat]\nkpt_shape:\n- 3\n- 2\n")
    result = de.evaluate(tmp_path / "set/labels/val", write("run/a.txt", STRAY_POSE).parent)
    assert (counts(result), result.sweep.f1_auc) == ((1, 0, 0), pytest.approx(1))


def test_rows_that_fit_an_outline_and_a_pose_are_refused(write):
    folder = write("run/a.txt", "0 0.5 0.5 0.8 0.6 0.8 0.7 0.5 0.8 0.2 0.7\n" * 5).parent
    with pytest.raises(de.InputError, match=r"a\.txt, line 1: .*an outline, and a box with keypoints.*kpt_shape"):
        de.load(folder)
    assert de.load(folder, as_written=True).xyxy.tolist() == [[0.2, 0.5, 0.8, 0.8]] * 5
    write("run/pose.yaml", "kpt_shape: [3, 2]")
    np.testing.assert_allclose(de.load(folder).xyxy, [[0.1, 0.2, 0.9, 0.8]] * 5)


def test_a_pose_that_was_cut_short_is_an_error(write):
    pose = f"{BOX} 0.2 0.4 2 0.3 0.4 2 0.2 0.6 1 0.3 0.6 2"
    with pytest.raises(de.InputError, match=r"line 2: .*unlike the other rows"):
        de.load(write("gt/a.txt", f"{pose}\n{pose[:-14]}").parent)


@pytest.mark.parametrize(
    ("rows", "side", "scores", "ids"),
    [
        ([f"{BOX} 1", f"{OTHER} 0.5"], "pred", [1, 0.5], None),
        ([f"{BOX} 1", f"{OTHER} 1"], "pred", [1, 1], None),
        ([f"{BOX} 87", f"{OTHER} 87"], "pred", [87, 87], None),
        ([f"{BOX} 0.5 1", f"{OTHER} 1"], "pred", [0.5, 1], [1, None]),
        ([f"{BOX} 0", f"{OTHER} 1"], "gt", [np.nan] * 2, [0, 1]),
        ([f"{BOX} 0", OTHER], "gt", [np.nan] * 2, [0, None]),
        ([f"{OUTLINE} 0.5 1"], "pred", [0.5], [1]),
        (["0 0.1 0.5 0.3 0.5 0.3 1 0.1 1"], "pred", [np.nan], None),
    ],
)
def test_whole_numbers_at_the_end(rows, side, scores, ids, write):
    found = de.load(write("labels/a.txt", "\n".join(rows)).parent, side=side)
    np.testing.assert_equal(found.score, scores)
    assert (found.attributes["track_id"].tolist() if found.attributes else None) == ids


@pytest.mark.parametrize("ending", ["", " 0.27", " 0.27 3"])
@pytest.mark.parametrize("points", ["", " 0.5 0.5", " 0.5 0.5 0.5 0.52"])
@pytest.mark.parametrize("place", ["first", "last", "alone", "twice"])
def test_a_mask_without_an_outline_is_left_out_and_counted(ending, points, place, write, tmp_path):
    empty, whole = f"0{points}{ending}\n", f"{OUTLINE}{ending}\n"
    files = {"first": [empty + whole], "last": [whole + empty], "alone": [whole, empty], "twice": [whole, empty * 2]}
    for name, text in zip("ab", files[place], strict=False):
        write(f"pred/{name}.txt", text)
        write(f"gt/{name}.txt", OUTLINE * (name == "a"))
    result = de.evaluate(tmp_path / "gt", tmp_path / "pred")
    assert (counts(result), result.sweep.f1_auc) == ((1, 0, 0), pytest.approx(1))
    assert f"left out {'2 rows' if place == 'twice' else '1 row'} without an outline" in read_as(result, "pred")


@pytest.mark.parametrize(
    ("whole", "cut"),
    [(BOX, "0"), (f"{BOX} 0.9", "0 0.25"), (OUTLINE, "0 0.1"), (f"{OUTLINE} 0.9", "0"), (OUTLINE, f"{OUTLINE} 0")],
)
def test_a_row_that_was_cut_short_is_still_an_error(whole, cut, write):
    with pytest.raises(de.InputError, match=r"a\.txt, line 2"):
        de.load(write("pred/a.txt", f"{whole}\n{cut}").parent)


@pytest.mark.parametrize(
    "first",
    ["7", "7 cat", "3 None None None None", "3 tensor(0.5) tensor(0.5)", "0.50.50.20.2", "[3, 0.5, 0.5, 0.2, 0.2]"],
)
@pytest.mark.parametrize("row", [BOX, f"{QUAD} ship", "1,1,100,80,40,90,1,1,1", "400,100,40,60,1,4,0,0"])
def test_a_bad_first_row_is_no_title(first, row, write):
    with pytest.raises(de.InputError, match=r"a\.txt, line [12]"):
        de.load(write("a.txt", f"{first}\n{row}\n{row}"))


@pytest.mark.parametrize(
    "content",
    [
        "dog 0.9\ncat 0.9 1 2 3 4",
        "dog 10 20 3O 4O\ncat 1 2 3 4",
        "dog N/A N/A N/A N/A\ncat 1 2 3 4",
        "x/a.jpg\nx/b.jpg\n1\n1 2 3 4 5",
        "x/a\none\n1 2 3 4 5\nx/b\n1\n1 2 3 4 5",
        "a\n2\nb\n1\n1 2 3 4 5",
        "img/a 1 2\nb.png 1 1 2 3 4",
    ],
)
def test_nor_is_one_that_starts_with_a_name(content, write):
    with pytest.raises(de.InputError, match=r"a\.txt, line 1"):
        de.load(write("a.txt", content), box_format="xywh")


@pytest.mark.parametrize("title", ["2024 results", "Exported 2024-05-01 12:30", "threshold 0.25", "class x1 y1 x2 y2"])
def test_a_title_is_still_passed_over(title, write):
    assert de.load(write("gt/a.txt", f"{title}\n{BOX}").parent).xyxy.tolist() == [[0.125, 0.25, 0.375, 0.75]]


@pytest.mark.parametrize("order", ["abab", "ababab", "aa", "ababc", "abcab"])
def test_a_second_run_in_the_same_file_is_refused(order, write, tmp_path):
    rows = {"a": f"{BOX} 0.9", "b": f"{OTHER} 0.8", "c": "0 0.8 0.8 0.1 0.1 0.1"}
    for name, own in (("once", "ab"), ("shelf", order)):
        write(f"pred/{name}.txt", "\n".join(map(rows.get, own)))
        write(f"gt/{name}.txt", BOX)
    with pytest.raises(de.InputError, match=r"shelf\.txt repeats its rows.*as_written=True"):
        de.evaluate(tmp_path / "gt", tmp_path / "pred")
    assert counts(de.evaluate(tmp_path / "gt", tmp_path / "pred", as_written=True)) == (2, len(order), 0)


def test_one_find_too_many_is_the_detectors_own(write):
    found = write("pred/a.txt", f"{BOX} 0.9\n{BOX} 0.8\n{OTHER} 0.7\n{BOX} 0.9").parent
    assert counts(de.evaluate(write("gt/a.txt", BOX).parent, found)) == (1, 3, 0)


def test_rows_that_fit_only_with_the_score_elsewhere_are_refused(write):
    rows = [(f"0.9{n}", f"0.{n + 40} 0.5 0.2 0.2") for n in range(10)]
    second = write("second/a.txt", "\n".join(f"0 {score} {shape}" for score, shape in rows)).parent
    with pytest.raises(de.InputError, match=r'score last, but only 0% .*box_format="cxcywh"'):
        de.load(second)
    assert de.load(second, box_format="cxcywh").score[1] == 0.91
    assert de.load(second, format="yolo").score[1] == 0.2
    last = write("last/a.txt", "\n".join(f"0 {shape} {score}" for score, shape in rows)).parent
    assert (de.load(last).score[1], de.load(last).warnings) == (0.91, [])


def test_a_negative_side_in_wider_face_is_ignored_and_counted(write):
    truth = write("gt.txt", "e/a.jpg\n2\n0 0 10 10 0 0 0 0 0 0\n50 50 -3 30 2 0 0 0 1 0\n")
    result = de.evaluate(truth, write("pred.jsonl", [{"image": "e/a.jpg", "objects": [box()]}]))
    assert (counts(result), read_as(result, "gt")) == ((1, 0, 0), "ignored 1 face with a negative side")
