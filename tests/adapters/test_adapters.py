"""What detectors return, from the real libraries. Those that need gigabytes are in integrations/."""

import copy
from pathlib import Path

import cv2
import numpy as np
import pytest
import shapely
import skimage
import zxingcpp
from pycocotools import mask as coco_mask

import detect_eval as de
from detect_eval import Detections, InputError

from helpers import FIXTURES, added, counts, ious, python, rotated, taken

BOXES = [[10, 20, 40, 60], [50, 60, 70, 100]]
SQUARE = [[0, 0], [10, 0], [10, 10], [0, 10]]
TRIANGLE = [[20, 0], [30, 0], [20, 10]]
BLANK = np.zeros((200, 200), np.uint8)
NUMBER_TYPES = [*np.typecodes["AllInteger"], *np.typecodes["Float"], ">f4", ">i2", "O"]


def iou_of(a, b):
    return a.intersection(b).area / a.union(b).area


def corners(xywh):
    return [[x, y, x + width, y + height] for x, y, width, height in np.asarray(xywh).tolist()]


def attributes(found):
    return {key: column.tolist() for key, column in found.attributes.items()}


def outlines(found):
    return [found.outline(row)[0].tolist() for row in range(len(found))]


def scene(kind, number):
    return cv2.imread(str(FIXTURES / kind / "images" / f"{kind}-{number:02}.jpg"), cv2.IMREAD_GRAYSCALE)


def masks_of(boxes, shape=(120, 80)):
    masks = np.zeros((len(boxes), *shape), bool)
    for mask, (left, top, right, bottom) in zip(masks, boxes, strict=True):
        mask[top:bottom, left:right] = True
    return masks


# Arrays and lists


@pytest.mark.parametrize("dtype", NUMBER_TYPES)
def test_every_number_type(dtype):
    boxes, numbers = np.array(BOXES, dtype), np.array([3, 1], dtype)
    assert taken(boxes, "xyxy").xyxy.tolist() == BOXES
    assert taken(boxes, "xywh").xyxy.tolist() == [[10, 20, 50, 80], [50, 60, 120, 160]]  # beyond int8
    assert taken(boxes, "cxcywh").xyxy.tolist() == [[-10, -10, 30, 50], [15, 10, 85, 110]]  # below unsigned
    assert outlines(taken(np.array([SQUARE], dtype))) == [SQUARE]
    found = taken({"boxes": boxes, "scores": numbers, "labels": numbers})
    assert (found.xyxy.tolist(), found.score.tolist(), found.label.tolist()) == (BOXES, [3, 1], ["3", "1"])


@pytest.mark.parametrize("form", [lambda boxes: boxes, lambda boxes: {"boxes": boxes}, lambda box: [{"xyxy": box[0]}]])
def test_areas_do_not_overflow(form):
    half = np.array([[0, 0, 300, 300]], np.float16)
    assert ious(form(half), form(half), box_format="xyxy") == [1]
    wide = np.array([[[0, 0, 60000, 60000]], [[30000, 0, 90000, 60000]]], np.int32)
    assert ious(*map(form, wide), box_format="xyxy") == [1 / 3]


@pytest.mark.parametrize(
    "boxes",
    [
        BOXES,
        tuple(map(tuple, BOXES)),
        list(np.array(BOXES, np.int32)),
        tuple(np.array(BOXES, np.int32)),
        [list(row) for row in np.array(BOXES, np.float32)],
        np.asfortranarray(BOXES, float),
        np.repeat(np.array(BOXES, float), 2, axis=1)[:, ::2],
        np.array(BOXES[::-1], float)[::-1],
    ],
)
def test_lists_and_views(boxes):
    assert taken(boxes, "xyxy").xyxy.tolist() == taken({"boxes": boxes}).xyxy.tolist() == BOXES
    assert taken(iter(boxes), "xyxy").xyxy.tolist() == BOXES
    assert taken(boxes[0], "xyxy").xyxy.tolist() == BOXES[:1]
    assert taken(boxes, "cxcywh").xyxy.tolist() == [[-10, -10, 30, 50], [15, 10, 85, 110]]


@pytest.mark.parametrize("ring", [TRIANGLE, np.array(TRIANGLE), np.array(TRIANGLE, np.int32)[:, None]])
def test_one_ring_is_one_shape(ring):
    for value in (ring, [ring], [{"points": ring}], Detections.from_polygons(ring), Detections.from_polygons([ring])):
        assert outlines(taken(value)) == [TRIANGLE]


def test_a_list_mixes_boxes_rings_and_geometries():
    mixed = [[50, 0, 5, 10], TRIANGLE, np.array(SQUARE), shapely.box(70, 0, 80, 2)]
    truth = [shapely.box(left, 0, left + 10, 10) for left in (0, 20, 50, 70)]
    assert ious(truth, mixed, box_format="xywh") == pytest.approx([0.5, 0.5, 1, 0.2])


# Dicts


def test_native_objects_with_numpy_values():
    objects = [
        {
            "xywh": np.array([10, 20, 30, 40], np.int32),
            "label": np.str_("qr"),
            "score": np.float32(0.5),
            "n": np.int8(2),
        },
        {"points": np.array([SQUARE], np.float32), "label": "ean", "score": 3, "decoded": np.True_},
        {"xyxy": tuple(np.array(BOXES[1], np.float16)), "label": "qr", "score": np.array(-1.0)},
    ]
    for value in (objects, {"image": "a.jpg", "objects": objects}):
        found = taken(value, "cxcywh")
        assert found.xyxy.tolist() == [BOXES[0], [0, 0, 10, 10], BOXES[1]]
        assert (found.label.tolist(), found.score.tolist()) == (["qr", "ean", "qr"], [0.5, 3, -1])
        assert attributes(found) == {"n": [2, None, None], "decoded": [None, True, None]}
    assert taken(objects[0]).xyxy.tolist() == BOXES[:1]


@pytest.mark.parametrize("flag", ["ignore", "crowd"])
def test_flags_of_the_truth(flag):
    for truth in (
        [{"xyxy": BOXES[0], flag: np.True_}, {"xyxy": BOXES[1]}],
        {"boxes": BOXES, flag: [True, False]},
        {"boxes": BOXES, flag: np.array([1.0, 0])},
        {"boxes": BOXES, flag: ["yes", None]},
        Detections.from_boxes(BOXES, "xyxy", **{flag: np.array([1, 0], np.uint8)}),
    ):
        assert counts(added(truth, {"boxes": BOXES[:1]}).result()) == (0, 0, 1)
    assert counts(added(Detections.from_boxes(BOXES, "xyxy", **{flag: True}), None).result()) == (0, 0, 0)


@pytest.mark.parametrize(("label", "name"), [("face", "face"), (7, "7"), (np.int64(7), "7"), (np.str_("a"), "a")])
def test_one_label_serves_all(label, name):
    found = Detections.from_boxes(BOXES, "xyxy", labels=label, attributes={"camera": 2, "text": ["a", "b"]})
    assert found.label.tolist() == [name, name]
    assert attributes(found) == {"camera": [2, 2], "text": ["a", "b"]}


def test_labels_of_every_form_across_images():
    run = de.Evaluator()
    for name, labels in enumerate([[5, -1], np.array([5.0, 0]), ["a", "b"], None, ["b", 5], ["a", None]]):
        run.add(name, None, {"boxes": BOXES, "labels": labels})
    assert run.predictions.label.tolist() == ["5", "-1", "5", "0", "a", "b", None, None, "b", "5", "a", None]


@pytest.mark.parametrize("shapes", [{"boxes": BOXES}, {"masks": masks_of(BOXES)}])
def test_other_columns_are_attributes(shapes):
    found = taken({**shapes, "text": ("a", "b"), "track": np.array([4, 5]), "orig_size": [120, 80], "path": "a.jpg"})
    assert attributes(found) == {"text": ["a", "b"], "track": [4, 5]}


def test_a_stated_area_sorts_by_size_and_zero_means_none():
    truth = {"boxes": BOXES, "area": np.array([100_000, 0])}
    coco = added(truth, {"boxes": BOXES[:1], "scores": [1]}).result().coco
    assert (coco.ar_large, coco.ar_small) == (1, 0)


def annotations():
    run_lengths = coco_mask.encode(np.asfortranarray(masks_of(BOXES)[1]))
    return [
        {
            "id": 1,
            "image_id": 7,
            "category_id": 3,
            "bbox": [10, 20, 30, 40],
            "segmentation": [[10, 20, 40, 20, 40, 60]],
        },
        {"id": 2, "image_id": 7, "category_id": 3, "bbox": [50, 60, 20, 40], "segmentation": run_lengths, "iscrowd": 1},
    ]


@pytest.mark.parametrize("truth", [annotations(), {"image_id": 7, "annotations": annotations()}])
def test_coco_annotations(truth):
    found = {"boxes": [[10, 20, 40, 40], [50, 60, 55, 65]], "labels": [3, 3]}
    assert counts(added(truth, found).result()) == (1, 0, 0)
    assert ious(truth, found)[0] == 0.5
    assert counts(added(truth, found | {"labels": [4, 4]}).result()) == (0, 2, 1)


def test_coco_results_with_run_lengths():
    results = [{"image_id": 7, "category_id": 3, "score": 0.5, "segmentation": annotations()[1]["segmentation"]}]
    assert ious(masks_of([[50, 60, 70, 80]]), results) == [0.5]


def test_the_boxes_of_dicts_follow_the_box_format():
    assert ious({"boxes": [[5, 5, 10, 10]]}, {"boxes": [[5, 5, 10, 5]]}, box_format="xywh") == [0.5]
    assert ious([[5, 5, 10, 10]], [{"boxes": [[5, 5, 10, 7.5]]}], box_format="xyxy") == [0.5]


@pytest.mark.parametrize("wrap", [lambda columns: columns, lambda columns: [columns]])
@pytest.mark.parametrize(
    "other",
    [BOXES, np.array(BOXES), {"objects": BOXES}, annotations(), (np.array(BOXES, np.int32), np.array([1.5, 2.5]))],
)
def test_a_box_format_that_may_be_meant_for_the_other_side_is_refused(other, wrap):
    for sides in ((other, wrap({"boxes": BOXES})), (wrap({"boxes": BOXES}), other)):
        with pytest.raises(InputError, match=r"Detections\.from_boxes"):
            added(*sides, box_format="xywh")
    assert added(other, Detections.from_boxes(BOXES, "xyxy"), box_format="xywh").predictions.xyxy.tolist() == BOXES


# Shapely and masks

FRAME = shapely.box(0, 0, 10, 10).difference(shapely.box(2, 2, 8, 8))
PARTS = shapely.MultiPolygon([shapely.box(20, 0, 23, 10), shapely.box(27, 0, 30, 10)])
DISC = shapely.force_3d(shapely.Point(45, 5).buffer(5))


@pytest.mark.parametrize("holder", [list, tuple, np.array, shapely.GeometryCollection, Detections.from_polygons])
def test_shapely_geometries(holder):
    geometries = [FRAME, PARTS, DISC]
    boxes = [shapely.box(left, 0, left + 9, 9) for left in (0, 20, 40)]
    expected = pytest.approx(list(map(iou_of, geometries, boxes)))
    assert ious(shapely.bounds(boxes), holder(geometries), box_format="xyxy") == expected
    assert ious(holder(geometries), boxes) == expected


@pytest.mark.parametrize("geometry", [FRAME, PARTS])
def test_one_geometry_is_one_object(geometry):
    for value in (geometry, Detections.from_polygons(geometry)):
        assert ious(geometry.envelope, value) == pytest.approx([geometry.area / 100])


@pytest.mark.parametrize("form", [np.array, list, np.ndarray.tolist, np.asfortranarray, lambda masks: masks[:, None]])
def test_boolean_masks(form):
    truth, found = np.random.default_rng(0).random((2, 2, 12, 9)) < 0.6
    truth[0, 6:] = found[0, 6:] = truth[1, :6] = found[1, :6] = False
    expected = (truth & found).sum(axis=(1, 2)) / (truth | found).sum(axis=(1, 2))
    assert ious(form(truth), form(found)) == ious({"masks": form(truth)}, {"masks": form(found)}) == expected.tolist()


def test_one_mask_is_one_object_and_an_empty_one_in_a_stack_is_counted():
    masks = masks_of([BOXES[0], [0, 0, 0, 0]])
    assert taken(masks[0]).xyxy.tolist() == BOXES[:1]
    assert counts(added(masks[0], masks).result()) == (1, 1, 0)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_soft_masks_are_cut_at_a_threshold(dtype):
    levels = np.array([[[0.1, 0.3, 0.5, 0.9]] * 3], dtype)
    assert taken({"masks": levels}).xyxy.tolist() == [[3, 0, 4, 3]]
    assert Detections.from_masks(levels, threshold=0.4999).xyxy.tolist() == [[2, 0, 4, 3]]


# OpenCV


@pytest.fixture(scope="module")
def cascade():
    return cv2.CascadeClassifier(str(Path(cv2.data.haarcascades, "haarcascade_frontalface_default.xml")))


def test_cascade(cascade):
    boxes = cascade.detectMultiScale(scene("faces", 1), 1.2, 3)
    assert len(boxes) > 1
    assert taken(boxes, "xywh").xyxy.tolist() == Detections.from_opencv(boxes).xyxy.tolist() == corners(boxes)
    assert not len(taken(cascade.detectMultiScale(BLANK)))


@pytest.mark.parametrize(("call", "options"), [("2", {}), ("3", {"outputRejectLevels": True})])
def test_cascade_with_scores(cascade, call, options):
    detect = getattr(cascade, f"detectMultiScale{call}")
    returned = detect(scene("faces", 1), 1.2, 3, **options)
    assert len(returned[0]) > 1
    for found in (*(taken(returned, form) for form in (None, "xywh")), Detections.from_opencv(returned)):
        assert (found.xyxy.tolist(), found.score.tolist()) == (corners(returned[0]), returned[-1].tolist())
    assert not len(taken(detect(BLANK, **options)))


def test_hog():
    hog = cv2.HOGDescriptor()
    hog.setSVMDetector(hog.getDefaultPeopleDetector())
    boxes, weights = returned = hog.detectMultiScale(scene("faces", 1), hitThreshold=-2, scale=1.5, groupThreshold=0)
    assert len(boxes) > 4
    for count in (1, 2, 4, len(boxes)):  # as many weights as a box has numbers, too
        found = taken((boxes[:count], weights[:count]))
        assert (found.xyxy.tolist(), found.score.tolist()) == (corners(boxes[:count]), weights[:count].tolist())
    assert len(Detections.from_opencv(returned)) == len(boxes)
    assert not len(taken(hog.detectMultiScale(BLANK)))


# Where each call has its texts and its quads.
CODE_CALLS = {
    "detect": (None, 1),
    "detectMulti": (None, 1),
    "detectAndDecode": (0, 1),
    "detectAndDecodeBytes": (0, 1),
    "detectAndDecodeCurved": (0, 1),
    "detectAndDecodeMulti": (1, 2),
    "detectAndDecodeBytesMulti": (1, 2),
    "detectAndDecodeWithType": (1, 3),
}
CODE_READERS = [(cv2.barcode.BarcodeDetector, 3), (cv2.QRCodeDetector, 2), (cv2.QRCodeDetectorAruco, 2)]


@pytest.mark.parametrize(
    ("reader", "number", "call"),
    [(*pair, call) for pair in CODE_READERS for call in CODE_CALLS if hasattr(pair[0], call)],
)
def test_barcodes_and_qr_codes(reader, number, call):
    detect, (texts_at, quads_at) = getattr(reader(), call), CODE_CALLS[call]
    returned = detect(scene("barcodes", number))
    for found in (taken(returned), Detections.from_opencv(returned)):
        assert outlines(found) == returned[quads_at].tolist()
        assert found.classes == []
        if texts_at is None:
            assert attributes(found) == {}
            continue
        texts = [returned[0]] if texts_at == 0 else returned[1]
        texts = [text.decode() if isinstance(text, bytes) else text for text in texts]
        assert (attributes(found)["text"], attributes(found)["decoded"]) == (texts, [text != "" for text in texts])
    assert not len(taken(detect(BLANK)))


def test_a_barcode_that_is_found_and_not_read_counts():
    reader = cv2.barcode.BarcodeDetector()
    for returned in (
        call(scene("barcodes", 2)) for call in (reader.detectAndDecodeMulti, reader.detectAndDecodeWithType)
    ):
        assert returned[0] is False
        assert attributes(taken(returned))["decoded"] == [False]
    found = attributes(taken(reader.detectAndDecodeWithType(scene("barcodes", 3))))
    assert set(zip(found["decoded"], found["format"], strict=True)) == {(True, "EAN_13"), (False, None)}


def test_a_quad_of_zeros_is_a_false_alarm():
    assert counts(added([SQUARE], (True, np.array([SQUARE, np.zeros((4, 2))], np.float32))).result()) == (1, 1, 0)


def test_the_layout_of_yunet():
    faces = np.array([[-5, 20, 30, 40, *range(10), 0.75], [50, 60, 20, 40, *range(10), 0.5]], np.float32)
    for found in (taken((1, faces)), Detections.from_opencv((1, faces)), Detections.from_opencv(faces)):
        assert (found.xyxy.tolist(), found.score.tolist()) == ([[-5, 20, 25, 60], BOXES[1]], [0.75, 0.5])


def blobs():
    """A frame with an island in its hole, a block, a line and a dot."""
    image = BLANK.copy()
    image[10:90, 10:90], image[30:70, 30:70], image[40:50, 40:60] = 255, 0, 255
    image[100:110, 100:130] = image[150, 10:50] = image[180, 180] = 255
    return image


@pytest.mark.parametrize("method", [cv2.CHAIN_APPROX_SIMPLE, cv2.CHAIN_APPROX_NONE])
@pytest.mark.parametrize(("mode", "objects"), [(cv2.RETR_TREE, 5), (cv2.RETR_CCOMP, 5), (cv2.RETR_EXTERNAL, 4)])
def test_contours_with_their_hierarchy(mode, objects, method):
    contours, hierarchy = returned = cv2.findContours(blobs(), mode, method)
    areas = sorted(map(cv2.contourArea, contours))
    hole = 0 if mode == cv2.RETR_EXTERNAL else areas[-2]
    found = sorted(ious([shapely.box(10, 10, 89, 89), shapely.box(100, 100, 130, 110)], returned))
    assert found == pytest.approx([0] * (objects - 2) + sorted([1 - hole / 79**2, 29 * 9 / 300]))
    assert len(taken((list(contours), hierarchy))) == objects
    assert not len(taken(cv2.findContours(BLANK, mode, method)))


def test_contours_alone_are_each_an_object():
    contours, _ = cv2.findContours(blobs(), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    for first in range(len(contours)):
        for some in (contours[first:], contours[first : first + 1], contours[first : first + 1] * 2):
            rings = [contour[:, 0].tolist() for contour in some]
            assert outlines(taken(some)) == outlines(Detections.from_polygons(some)) == rings


@pytest.mark.parametrize("angle", [0, 0.3, 1.2, np.pi / 2, 2.5])
def test_rotated_rectangles(angle):
    ring = rotated(50, 40, 60, 20, angle)
    rectangle = cv2.minAreaRect(ring.astype(np.float32))
    centre, size, degrees = rectangle
    for value in (
        rectangle,
        [rectangle],
        cv2.RotatedRect(*rectangle),
        [cv2.RotatedRect(*rectangle)],
        Detections.from_opencv(rectangle),
        Detections.from_rotated(rectangle),
        Detections.from_rotated([rectangle], scores=[0.5]),
        Detections.from_rotated([[*centre, *size, degrees]]),
        Detections.from_rotated(np.array([[50, 40, 60, 20, angle]]), radians=True),
    ):
        assert ious([ring], value) == pytest.approx([1], abs=1e-5)
    assert len(taken((rectangle,) * 3)) == 3


# zxing-cpp and scikit-image


def test_zxing():
    codes = zxingcpp.read_barcodes(scene("barcodes", 3), return_errors=True)
    assert {code.valid for code in codes} == {True, False}
    found = taken(codes)
    printed = [str(code.position).strip("\0").split() for code in codes]
    assert outlines(found) == [[list(map(int, point.split("x"))) for point in quad] for quad in printed]
    assert attributes(found) == {
        "text": [code.text * code.valid for code in codes],
        "decoded": [code.valid for code in codes],
        "format": [code.format.name for code in codes],
    }
    assert found.classes == []
    assert len(taken(zxingcpp.read_barcode(scene("barcodes", 3)))) == 1
    assert len(taken(zxingcpp.read_barcodes(BLANK))) == len(taken(zxingcpp.read_barcode(BLANK))) == 0


def test_zxing_gives_the_figures_of_its_fixture():
    truth, run = FIXTURES / "barcodes" / "truth.jsonl", de.Evaluator(FIXTURES / "barcodes" / "truth.jsonl")
    for number in range(1, 33):
        run.add(f"barcodes-{number:02}.jpg", zxingcpp.read_barcodes(scene("barcodes", number)))
    stored = de.evaluate(truth, truth.with_name("zxing.jsonl"), class_agnostic=True)
    assert run.result().sweep.f1_auc == pytest.approx(stored.sweep.f1_auc, abs=0.02)


def test_scikit_image():
    cascade = skimage.feature.Cascade(skimage.data.lbp_frontal_face_cascade_filename())
    options = {"scale_factor": 1.2, "step_ratio": 1, "min_size": (60, 60), "max_size": (123, 123)}
    (face,) = returned = cascade.detect_multi_scale(skimage.data.astronaut()[:256], **options)
    assert face["c"] > 150 > face["r"]
    assert taken(returned).xyxy.tolist() == corners([[face["c"], face["r"], face["width"], face["height"]]])
    assert not len(taken(cascade.detect_multi_scale(BLANK, **options)))


# Nothing, doubt and faults

NOTHINGS = [
    *(None, [], (), {}, [[]], ((), ()), ((), (), ()), ((), None), (None, None), (False, None), (1, None)),
    *(("", None, None), (False, (), None, ()), (False, (), (), None), {"objects": []}, {"objects": None}),
    *(np.empty(shape) for shape in [(0,), (0, 4), (0, 6), (1, 0), (0, 4, 2), (0, 9, 9)]),
    *(
        np.empty(0, object),
        np.zeros((0, 9, 9), bool),
        np.zeros((9, 9), bool),
        (np.empty((0, 4), np.int32), np.empty(0)),
    ),
    *(shapely.Polygon(), shapely.MultiPolygon(), shapely.GeometryCollection(), {"image_id": 1, "annotations": []}),
    *({"boxes": empty, "scores": empty, "labels": empty} for empty in ([], None, np.empty(0))),
    {"boxes": np.empty((0, 4)), "masks": np.empty((0, 1, 9, 9)), "labels": np.empty(0, int), "iscrowd": [], "area": []},
    *(
        make(empty, scores=[], labels=[])
        for make in (Detections.from_polygons, Detections.from_rotated, Detections.from_masks)
        for empty in (None, [], np.empty(0))
    ),
    *(Detections.from_boxes(empty, "xywh", scores=(), labels="a") for empty in (None, (), np.empty((0, 4)))),
    Detections.from_opencv(()),
]


@pytest.mark.parametrize("nothing", NOTHINGS)
def test_nothing_found(nothing):
    something = {"boxes": BOXES, "labels": [1, 2], "scores": [0.5, 0.6]}
    missed = added(something, nothing).result()
    assert (*counts(missed), missed.recall, missed.f1, missed.coco.ap) == (0, 0, 2, 0, 0, 0)
    assert counts(added(nothing, something).result()) == (0, 2, 0)


ROWS, SCORES = np.array(BOXES, float), np.array([0.5, 0.25])
CENTRED = np.array([[25, 40, 30, 40, 0], [60, 80, 20, 40, 0]])
FLAT_RINGS = ROWS[:, [0, 1, 2, 1, 2, 3, 0, 3]]
FACES = np.hstack([[[10, 20, 30, 40], [50, 60, 20, 40]], np.ones((2, 11))]).astype(np.float32)


def from_xyxy(boxes):
    return Detections.from_boxes(boxes, "xyxy")


@pytest.mark.parametrize(
    ("value", "constructor", "settle"),
    [
        (ROWS, "from_boxes", from_xyxy),
        (BOXES, "from_boxes", from_xyxy),
        (np.c_[ROWS, SCORES], "from_boxes", lambda rows: Detections.from_boxes(rows[:, :4], "xyxy", scores=rows[:, 4])),
        ((ROWS, SCORES), "from_boxes", lambda pair: Detections.from_boxes(pair[0], "xyxy", scores=pair[1])),
        (list(zip(BOXES, SCORES, strict=True)), "from_boxes", lambda pairs: from_xyxy([box for box, _ in pairs])),
        (ROWS.reshape(2, 2, 2), "from_boxes", lambda pairs: from_xyxy(pairs.reshape(-1, 4))),
        ([{"bbox": box, "label": 1} for box in BOXES], "from_boxes", lambda rows: from_xyxy([r["bbox"] for r in rows])),
        (
            [{"bbox": box, "category_id": 1, "bbox_mode": 0} for box in BOXES],
            "from_boxes",
            lambda rows: from_xyxy([row["bbox"] for row in rows]),
        ),
        ({"boxes": ROWS, "conf": SCORES}, "from_boxes", lambda columns: from_xyxy(columns["boxes"])),
        ({"boxes": ROWS, "class_ids": [1, 2]}, "from_boxes", lambda columns: from_xyxy(columns["boxes"])),
        ({"boxes": ROWS, "Labels": [1, 2]}, "from_boxes", lambda columns: from_xyxy(columns["boxes"])),
        ({"bboxes": ROWS}, "from_boxes", lambda columns: from_xyxy(columns["bboxes"])),
        (CENTRED, "from_rotated", Detections.from_rotated),
        ({"boxes": CENTRED}, "from_rotated", lambda columns: Detections.from_rotated(columns["boxes"])),
        (FLAT_RINGS, "from_polygons", Detections.from_polygons),
        (FLAT_RINGS.tolist(), "from_polygons", Detections.from_polygons),
        (FACES, "from_opencv", Detections.from_opencv),
        (masks_of(BOXES).astype(np.uint8) * 255, "from_masks", Detections.from_masks),
        (masks_of(BOXES)[:, None] * 0.9, "from_masks", Detections.from_masks),
        (
            {"masks": masks_of(BOXES) * 5.25 - 5},
            "from_masks",
            lambda columns: Detections.from_masks(columns["masks"], threshold=0),
        ),
    ],
)
def test_an_ambiguous_value_names_the_constructor_that_settles_it(value, constructor, settle):
    with pytest.raises(InputError, match=rf"'a\.jpg'.*Detections\..*{constructor}"):
        taken(value)
    assert taken(settle(value)).xyxy.tolist() == BOXES


def test_a_map_of_objects_is_not_taken_for_one_mask():
    numbered = (masks_of(BOXES) * np.array([1, 2])[:, None, None]).sum(axis=0)
    with pytest.raises(InputError, match="several values"):
        Detections.from_masks(numbered)
    assert Detections.from_masks([numbered == value for value in (1, 2)]).xyxy.tolist() == BOXES
    assert Detections.from_masks(numbered, threshold=1).xyxy.tolist() == BOXES[1:]


@pytest.mark.parametrize("boxes", [ROWS, ROWS[0], ROWS.reshape(2, 2, 2)])
def test_boxes_are_not_taken_for_polygons_of_two_points(boxes):
    with pytest.raises(InputError, match=r"Detections\.from_boxes"):
        Detections.from_polygons(boxes)


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ([{"boxes": BOXES}] * 2, "2 images.*add_batch"),
        (np.array([BOXES] * 3), "add_batch"),
        ([*annotations(), annotations()[0] | {"image_id": 8}], "2 images"),
        ({"images": [], "annotations": annotations()}, "keys"),
        *(
            (value, "Detections.from_")
            for value in ("a.jpg", b"", 3, True, object(), np.float32(1), np.array(["a"] * 4))
        ),
    ],
)
def test_what_is_no_result_of_one_image(value, words):
    with pytest.raises(InputError, match=words):
        taken(value, "xyxy")


def second(box):
    return [BOXES[0], box]


@pytest.mark.parametrize("side", ["truth", "output"])
@pytest.mark.parametrize(
    ("value", "words"),
    [
        *((np.array(second([0, 0, bad, 1])), "object 2.*finite") for bad in (np.nan, np.inf, -np.inf, 1e200)),
        (np.array(second([0, 0, np.inf, 1]), np.float16), "object 2.*finite"),
        (second([0, 0, None, 1]), "object 2.*finite"),
        (second([5, 0, 4, 1]), "object 2.*negative width"),
        (np.array(second([0, 5, 1, 4]), np.uint8), "object 2.*negative height"),
        (second([0, 0, 1]), "object 2"),
        (second(None), "object 2"),
        ([SQUARE, [5, 0, 4, 1]], "object 2.*negative width"),
        ([SQUARE, [[0, 0], [1, np.nan], [1, 1]]], "object 2.*finite"),
        ([SQUARE, [[0, 0], [1], [1, 1]]], "object 2"),
        (np.array([SQUARE, np.full((4, 2), np.nan)]), "object 2.*finite"),
        ([FRAME, shapely.Point(1, 1)], "object 2.*polygons"),
        ([{"xyxy": BOXES[0]}, {"xywh": np.array([0, 0, -1, 1])}], "object 2.*negative width"),
        ([{"xyxy": BOXES[0]}, {"xyxy": BOXES[0], "score": np.float32("nan")}], "object 2.*score"),
        ([{"xyxy": BOXES[0]}, {"xyxy": [1, 2, 3]}], "object 2.*4 numbers"),
        ([{"xyxy": BOXES[0]}, {"label": "a"}], "object 2.*no shape"),
        ([{"xyxy": BOXES[0]}, BOXES[1]], "object 2.*one form"),
        ([((5, 5), (2, 2), 0), ((5, 5), (2, -2), 0)], "object 2.*negative"),
        ({"boxes": BOXES, "scores": [0.5, np.nan]}, "object 2.*scores"),
        ({"boxes": BOXES, "scores": ["high", "low"]}, "scores.*numbers"),
        ({"boxes": BOXES, "labels": [1, 2.5]}, "object 2.*label"),
        ({"boxes": BOXES, "labels": [1, np.nan]}, "object 2.*label"),
        ({"boxes": BOXES, "iscrowd": [0, 2]}, "object 2.*crowd"),
        *(({"boxes": BOXES, key: [1]}, "one for each") for key in ("scores", "labels", "iscrowd", "area")),
        ({"boxes": BOXES, "labels": ["a"]}, "one for each"),
        *(({"boxes": empty, "scores": [0.5]}, "one for each") for empty in ([], None)),
        ({"boxes": second([0, 0, 1])}, "boxes"),
        ({"boxes": BOXES, "masks": masks_of(BOXES[:1])}, "2 boxes and 1 masks"),
        ({"masks": masks_of(BOXES) * np.array([1, np.nan])[:, None, None]}, "object 2.*NaN"),
        ([np.ones((3, 3), bool), np.ones((3, 5), bool)], "differ in size"),
        ({"masks": [np.ones((3, 3), bool), np.ones((3, 5), bool)]}, "image's size"),
    ],
)
def test_a_bad_value_names_the_image_and_the_object(value, words, side):
    run = de.Evaluator(box_format="xyxy")
    with pytest.raises(InputError, match=rf"'a\.jpg', the .*{side}: .*{words}"):
        run.add("a.jpg", *((value, None) if side == "truth" else (None, value)))
    assert not len(run)


@pytest.mark.parametrize("box_format", ["xywh", "cxcywh"])
def test_only_the_sides_may_not_be_negative(box_format):
    assert len(taken([[-5, -5, 0, 0], [-9, -9, 1, 1]], box_format)) == 2
    for box, side in (([5, 5, -1, 1], "width"), ([5, 5, 1, -1], "height")):
        with pytest.raises(InputError, match=f"object 2.*negative {side}"):
            taken(second(box), box_format)


# The caller's values and libraries


def spoil(value):
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ():
        spoil(item)
    if isinstance(value, np.ndarray):
        value[...] = 0
    elif isinstance(value, list | dict):
        value.clear()


def contents(found):
    return found.xyxy, found.score, found.label.tolist(), attributes(found), outlines(found)


@pytest.mark.parametrize(
    ("value", "box_format"),
    [
        *((ROWS, box_format) for box_format in ("xyxy", "xywh", "cxcywh")),
        (np.array([SQUARE], float), None),
        (masks_of(BOXES), None),
        ({"boxes": ROWS, "scores": SCORES, "labels": np.arange(2), "area": SCORES * 0, "notes": [[1], [2]]}, "cxcywh"),
        ([{"points": np.array([SQUARE], float), "notes": {"seen": [1]}, "vector": np.ones(2)}], None),
        (annotations(), None),
        ((ROWS.astype(np.int32), SCORES), "xywh"),
    ],
)
def test_inputs_are_copied_and_not_changed(value, box_format):
    given = copy.deepcopy(value)
    run = added(None, given, box_format=box_format)
    run.result().to_dict()
    np.testing.assert_equal(given, value)
    spoil(given)
    np.testing.assert_equal(contents(run.predictions), contents(taken(value, box_format)))


def test_no_detectors_library_is_imported():
    code = """
import sys, numpy as np, detect_eval as de
run, boxes = de.Evaluator(box_format="xyxy"), np.array([[0, 0, 5, 5]], np.int32)
scored = de.Detections.from_opencv((boxes, np.ones(1)))
for name, value in enumerate([boxes, {"boxes": boxes}, scored, [{"xyxy": boxes[0]}], (False, None)]):
    run.add(name, boxes, value)
run.result().f1
print(*sys.modules)
"""
    done = python("-c", code)
    assert done.returncode == 0, done.stderr
    libraries = "cv2 zxingcpp pyzbar dlib skimage torch torchvision transformers ultralytics supervision shapely"
    assert set(libraries.split()).isdisjoint(done.stdout.split())
