"""What is given in Python is read as it was meant, or refused with the constructor that settles it."""

from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import detect_eval as de
from detect_eval import Detections, InputError

from helpers import FIXTURES, added, counts, ious, taken

CONSTRUCTORS = r"Detections\.from_"
CORNERS = {
    "unlike": [[10, 20, 40, 60], [50, 60, 170, 100]],
    "square": [[10, 10, 50, 50], [100, 100, 150, 150]],
    "one": [[30, 30, 90, 90]],
    "four": [[0, 0, 9, 9], [10, 10, 30, 30], [40, 40, 80, 80], [5, 5, 99, 99]],
}


def in_format(corners, box_format):
    boxes = np.array(corners, float)
    if box_format in ("xywh", "cxcywh"):
        boxes[:, 2:] -= boxes[:, :2]
        boxes[:, :2] += boxes[:, 2:] // 2 * (box_format == "cxcywh")
    return boxes


def corners_of(xywh):
    return np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]]).tolist()


# Tuples


@pytest.mark.parametrize("box_format", [None, "xyxy", "xywh", "cxcywh"])
@pytest.mark.parametrize("label_type", [np.int32, np.int64, np.float32, np.float64])
@pytest.mark.parametrize("box_type", [np.int32, np.int64, np.float32])
@pytest.mark.parametrize("name", CORNERS)
def test_a_users_tuple_with_labels_is_refused(name, box_type, label_type, box_format):
    boxes = in_format(CORNERS[name], box_format).astype(box_type)
    scores = np.array([0.9, 0.8, 0.7, 0.6])[: len(boxes)]
    for ids in ([0, 0, 0, 0], [1, 1, 1, 1], [1, 2, 17, 3]):
        labels = np.array(ids[: len(boxes)], label_type)
        for value in ((boxes, scores, labels), (boxes, labels, scores), (boxes, labels)):
            with pytest.raises(InputError, match=f"{CONSTRUCTORS}boxes"):
                taken(value, box_format)


@pytest.mark.parametrize("name", CORNERS)
def test_whole_pixels_and_scores_are_read_only_as_xywh(name):
    scores = np.array([0.9, 0.8, 0.7, 0.6])[: len(CORNERS[name])]
    found = taken((in_format(CORNERS[name], "xywh").astype(np.int32), scores), "xywh")
    assert (found.xyxy.tolist(), found.score.tolist()) == (CORNERS[name], scores.tolist())
    for box_format in (None, "xyxy", "cxcywh"):
        with pytest.raises(InputError, match=rf"box_format.*{CONSTRUCTORS}opencv.*{CONSTRUCTORS}boxes"):
            taken((in_format(CORNERS[name], box_format).astype(np.int32), scores), box_format)


@pytest.mark.parametrize(
    ("boxes", "numbers", "box_format"),
    [
        (CORNERS["square"], [2, 3], None),
        (CORNERS["unlike"], [7, 9], "xywh"),
        ([[10, 20, 50, 80]], [7], None),
        ([[10, 20, 50, 80]], [2], "xywh"),
        ([[90, 20, 0, 0]], [7], "xywh"),
    ],
)
def test_from_opencv_settles_a_column_that_could_be_labels(boxes, numbers, box_format):
    value = np.array(boxes, np.int32), np.array(numbers, np.int32)
    with pytest.raises(InputError, match=f"{CONSTRUCTORS}opencv"):
        taken(value, box_format)
    found = Detections.from_opencv(value)
    assert (found.xyxy.tolist(), found.score.tolist()) == (corners_of(value[0]), numbers)


def test_numbers_among_the_truths_class_ids_are_not_taken_for_neighbours():
    boxes = np.array([[90, 20, 40, 40], [200, 20, 60, 60]], np.int32)
    truth = Detections.from_boxes(boxes, "xywh", labels=[7, 12])
    with pytest.raises(InputError, match=f"ids up to 12.*{CONSTRUCTORS}boxes"):
        added(truth, (boxes, np.array([12, 7], np.int32)), box_format="xywh")
    assert added(truth, (boxes, np.array([30, 21], np.int32))).predictions.score.tolist() == [30, 21]


def cascade(name):
    return cv2.CascadeClassifier(str(Path(cv2.data.haarcascades, f"haarcascade_{name}.xml")))


def people(grey):
    hog = cv2.HOGDescriptor()
    hog.setSVMDetector(hog.getDefaultPeopleDetector())
    return hog.detectMultiScale(grey, hitThreshold=-1.5, padding=(16, 16), scale=1.4, groupThreshold=0)


@pytest.mark.parametrize(
    "detector",
    [
        lambda grey: cascade("frontalface_default").detectMultiScale2(grey, 1.3, 1),
        lambda grey: cascade("smile").detectMultiScale2(grey, 1.3, 3),
        lambda grey: cascade("frontalface_alt2").detectMultiScale3(grey, 1.3, 0, outputRejectLevels=True),
        people,
    ],
)
def test_what_opencv_really_returns(detector):
    photo = FIXTURES / "faces" / "images" / "faces-01.jpg"
    returned = detector(cv2.imread(str(photo), cv2.IMREAD_GRAYSCALE))
    assert len(returned[0]) > 1
    for found in (taken(returned), taken(returned, "xywh"), de.detect(lambda _: returned, [photo])):
        assert (found.xyxy.tolist(), found.score.tolist()) == (corners_of(returned[0]), returned[-1].tolist())
    with pytest.raises(InputError, match=f"{CONSTRUCTORS}opencv"):
        taken(returned, "xyxy")
    assert taken(Detections.from_opencv(returned), "xyxy").xyxy.tolist() == corners_of(returned[0])


@pytest.mark.parametrize("triple", [((10.0, 10.0), (50.0, 30.0), 0.9), ((10, 10), (50, 30), 2)])
def test_two_corners_and_a_number_are_not_taken_for_a_rotated_rectangle(triple):
    for box_format in (None, "xyxy"):
        with pytest.raises(InputError, match=f"{CONSTRUCTORS}rotated.*{CONSTRUCTORS}boxes"):
            taken([triple], box_format)
    assert Detections.from_opencv([triple]).xyxy.reshape(2, 2).mean(axis=0) == pytest.approx([10, 10])


# COCO's records


@pytest.mark.parametrize("box_format", [None, "xywh", "xyxy", "cxcywh"])
def test_cocos_results_follow_the_box_format_and_its_annotations_do_not(box_format):
    def records(boxes, **more):
        return [{"bbox": box, "category_id": 1, **more} for box in boxes.tolist()]

    corners = CORNERS["unlike"]
    assert taken(records(in_format(corners, box_format or "xywh"), score=0.5), box_format).xyxy.tolist() == corners
    assert taken(records(in_format(corners, "xywh")), box_format).xyxy.tolist() == corners


def test_cocos_results_are_refused_where_the_box_format_may_be_for_the_other_side():
    results = [{"bbox": [10, 20, 30, 40], "category_id": 1, "score": 0.5}]
    with pytest.raises(InputError, match=f"{CONSTRUCTORS}boxes"):
        added([[10, 20, 40, 60]], results, box_format="xyxy")
    assert ious([[10, 20, 30, 40]], results, box_format="xywh") == [1]


# supervision and Ultralytics


def supervision(boxes, scores=None, **data):
    return SimpleNamespace(
        xyxy=np.array(boxes), confidence=scores, class_id=None, mask=None, tracker_id=None, data=data
    )


@pytest.mark.parametrize("flag", ["iscrowd", "ignore"])
def test_supervisions_regions_are_no_misses(flag):
    boxes = CORNERS["square"]
    run = added(supervision(boxes, **{flag: np.array([0, 1])}), supervision(boxes[:1], [0.9]))
    assert (counts(run.result()), run.truth.attributes) == ((1, 0, 0), {})


def test_supervisions_area_sorts_the_truth_by_size_and_not_the_predictions():
    boxes = CORNERS["square"]  # both of medium size
    truth = supervision(boxes, area=np.array([100, np.nan]))
    coco = added(truth, supervision([[300, 300, 340, 340], boxes[0]], [0.9, 0.8], area=[100, 100])).result().coco
    assert (coco.ap_small, coco.ar_medium) == pytest.approx((1, 0))


@pytest.mark.parametrize(
    ("image", "scaled", "top", "left"),
    [((300, 512), (75, 128), 10, 0), ((501, 203), (128, 52), 0, 6), ((40, 50), (102, 128), 13, 0)],
)
def test_ultralytics_masks_of_the_padded_input_come_to_the_images_size(image, scaled, top, left):
    content = np.zeros((3, *scaled), np.uint8)
    content[0, 5:40, 3:30], content[0, 15:25, 10:20] = 1, 0
    content[1, -20:, -9:] = np.random.default_rng(0).random((20, 9)) < 0.7
    padded = np.zeros((3, *(-(-side // 32) * 32 for side in scaled)), np.uint8)
    padded[2, :top] = padded[2, :, :left] = 1
    padded[:, top : top + scaled[0], left : left + scaled[1]] = content
    levels = np.array([cv2.resize(mask.astype(float), image[::-1], interpolation=cv2.INTER_LINEAR) for mask in content])

    boxes = SimpleNamespace(xyxy=np.ones((3, 4)), conf=np.ones(3), cls=np.zeros(3), id=None)
    result = SimpleNamespace(orig_shape=image, names={0: "a"}, boxes=boxes, masks=SimpleNamespace(data=padded))
    assert ious(levels[:2] > 0.5, result, geometry="mask") == pytest.approx([1, 1, 0], abs=1e-3)
    assert taken(result).warnings == []
