"""Which file shows each frame of a video."""

import numpy as np
import pytest

import detect_eval as de
from detect_eval.data.refs import AMBIGUOUS, UNKNOWN, Ref, Refs, objects_of
from detect_eval.data.table import Images
from detect_eval.formats.frame_files import MAY_BE_OFF
from detect_eval.formats.image_folder import ImageFolder

from helpers import FIXTURES, warned


def numbered(pattern, *numbers):
    return [pattern.format(number) for number in numbers]


@pytest.fixture
def found(write, tmp_path):
    def found(files, frames, folder="", labels=None, names=None):
        """``frames`` are pairs of a sequence and a number."""
        for file in files:
            write(file, "[Sequence]\nimDir = rgb\n" if file.endswith(".ini") else "")
        names = names or [f"{sequence}/{frame:06d}".lstrip("/") for sequence, frame in frames]
        sequences, numbers = (objects_of(list(column)) for column in zip(*frames, strict=True))
        images = Images(Refs.of(map(Ref, names)), np.full((len(names), 2), np.nan), {}, None, sequences, numbers)
        listed, places = ImageFolder(tmp_path / folder, labels and tmp_path / labels).find(images)
        return [f"{folder}/{listed[place]}".lstrip("/") if place >= 0 else place for place in places]

    return found


TREE = [*numbered("gt/a/img1/{:06d}.jpg", 1, 2), *numbered("gt/b/img1/{:08d}.jpg", 1, 2)]
BOTH = [("a", 1), ("a", 2), ("b", 1), ("b", 2)]


@pytest.mark.parametrize("names", [None, ["a/000001.jpg", "a/000002.jpg", "b/00000001.jpg", "b/00000002.jpg"]])
@pytest.mark.parametrize("folder", ["", "gt", "gt/b", "gt/b/img1"])
def test_each_sequence_gets_its_own_frames_or_none(folder, names, found):
    assert found(TREE, BOTH, folder, names=names) == [file if file.startswith(folder) else UNKNOWN for file in TREE]


@pytest.mark.parametrize("folder", ["gt", "gt/b", "gt/b/img1"])
def test_a_lone_file_gets_the_frames_beside_it(folder, found):
    assert found(TREE, [("", 1), ("", 2)], folder, "gt/b/gt/gt.txt") == TREE[2:]


def test_a_lone_file_gets_no_frames_of_another_sequence(found):
    files, frames = [*TREE, "gt/a/seqinfo.ini", "gt/b/seqinfo.ini"], [("", 1), ("", 2)]
    assert found(files, frames, "gt/a/img1", "gt/b/gt/gt.txt") == [UNKNOWN] * 2
    assert found(files, frames, "gt", "copy.txt") == [AMBIGUOUS] * 2
    assert found(files, frames, "gt/a", "copy.txt") == TREE[:2]
    assert found(files, [("c", 1), ("c", 2)], "gt/a", "gt") == [UNKNOWN] * 2


def test_sequences_are_told_apart_by_all_their_folders(found):
    files = ["a/val/0/1.jpg", "a/b/img1/1.jpg"]
    assert found(files, [("train/0", 1), ("val/0", 1), ("a", 1), ("b", 1)], "a") == [
        UNKNOWN,
        files[0],
        UNKNOWN,
        files[1],
    ]


def test_seqinfo_says_which_folder_has_the_photos(found):
    assert found(["a/seqinfo.ini", "a/img1/1.png", "a/rgb/1.png"], [("a", 1)]) == ["a/rgb/1.png"]


@pytest.mark.parametrize(
    ("pattern", "numbers", "frames", "expected"),
    [
        ("images/frame_{:06d}.PNG", (0, 1, 2), (0, 1, 2), (0, 1, 2)),
        ("images/frame_{:06d}.PNG", (0, 1, 2), (1, 2, 3), (0, 1, 2)),
        ("images/frame_{:06d}.PNG", (0, 1, 2), (1, 2), (0, 1)),
        ("images/frame_{:06d}.PNG", (5, 6), (5, 6), (5, 6)),
        ("images/frame_{:06d}.PNG", (5, 6), (6, 7), (5, 6)),
        ("images/frame_{:06d}.PNG", (0, 1, 2), (1, 3), (0, 2)),
        ("images/frame_{:06d}.PNG", (1, 2), (1, 2, 3), None),
        ("images/frame_{:06d}.PNG", (0, 1, 2, 3), (2, 3), None),
        ("{:06d}.jpg", (0, 1, 2), (1, 2, 3), (0, 1, 2)),
        ("{:06d}.jpg", (0, 1, 2), (1, 2), None),
        ("{:06d}.jpg", (1, 2, 3), (0, 1, 2), (1, 2, 3)),
        ("{:06d}.jpg", (1, 2), (0, 1, 2), None),
        ("task_{}.jpg", (1, 2, 3), (2, 3), (2, 3)),
    ],
)
def test_no_frame_is_one_off(pattern, numbers, frames, expected, found):
    files = found(numbered(pattern, *numbers), [("task", frame) for frame in frames])
    assert files == (numbered(pattern, *expected) if expected else [MAY_BE_OFF] * len(frames))


def test_a_narrower_folder_is_warned_of():
    tracks = FIXTURES / "tracks"
    assert de.evaluate(tracks / "gt", tracks / "pred", images=tracks / "gt").warnings == []
    assert warned(de.evaluate(tracks / "gt", tracks / "pred", images=tracks / "gt/belt/img1"), "No file", "48 images")
