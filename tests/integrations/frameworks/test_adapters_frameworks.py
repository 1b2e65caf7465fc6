"""What the large libraries really return. Only DETR and dlib have trained weights; the others' are random."""

import gc
import weakref
from types import SimpleNamespace

import cv2
import dlib
import numpy as np
import onnx
import pytest
import shapely
import skimage
import supervision as sv
import torch
import torchvision
import transformers
from PIL import Image
from pyzbar import pyzbar
from torchmetrics.detection import MeanAveragePrecision
from torchvision import tv_tensors
from torchvision.transforms import v2

import detect_eval as de
from detect_eval import Detections, InputError

from helpers import FIXTURES, added, counts, ious, python, taken

BOXES = [[10, 20, 40, 60], [50, 60, 70, 100]]
BLANK = np.zeros((200, 200), np.uint8)
ASTRONAUT = skimage.data.astronaut()
FLOATS = [torch.float64, torch.float32, torch.float16, torch.bfloat16]
INTEGERS = [torch.int8, torch.int16, torch.int32, torch.int64, torch.uint8, torch.uint16, torch.uint32, torch.uint64]


def columns(found):
    return found.xyxy.tolist(), found.score.tolist(), found.label.tolist()


def columns_of(output):
    return output["boxes"].tolist(), output["scores"].tolist(), list(map(str, output["labels"].tolist()))


def area_of(found, row):
    """Of a mask, whose rings never cross: a point is in it if an odd number of them enclose it."""
    area = shapely.Polygon()
    for ring in found.outline(row):
        area ^= shapely.make_valid(shapely.Polygon(ring))
    return area.area


# Tensors


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS)
def test_every_number_type(dtype):
    boxes, numbers = torch.tensor(BOXES).to(dtype), torch.tensor([3, 1]).to(dtype)
    assert taken(boxes, "xywh").xyxy.tolist() == [[10, 20, 50, 80], [50, 60, 120, 160]]
    assert columns(taken({"boxes": boxes, "scores": numbers, "labels": numbers})) == (BOXES, [3, 1], ["3", "1"])
    assert Detections.from_masks(torch.eye(3).to(dtype)[None]).xyxy.tolist() == [[0, 0, 3, 3]]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float8_e4m3fn])
def test_small_floats_do_not_overflow(dtype):
    truth, found = torch.tensor([[[0, 0, 384, 384]], [[0, 0, 384, 128]]]).to(dtype)
    assert ious(truth, found, box_format="xyxy") == [1 / 3]


@pytest.mark.parametrize("dtype", FLOATS)
def test_gradients_views_and_lists(dtype):
    leaf = torch.tensor([[*box, 0.5, 3] for box in BOXES], dtype=dtype, requires_grad=True)
    rows = (leaf * 1).T.contiguous().T
    boxes, scores, labels = rows[:, :4], rows[:, 4], rows[:, 5]
    assert not boxes.is_contiguous()
    for value in (
        {"boxes": boxes, "scores": scores, "labels": labels},
        {"boxes": list(boxes), "scores": list(scores), "labels": list(labels)},
        {"boxes": [list(box) for box in boxes], "scores": scores[:, None], "labels": labels.detach().to_sparse()},
        [{"xyxy": row[:4], "score": row[4], "label": row[5]} for row in rows],
        Detections.from_boxes(boxes, "xyxy", scores=scores, labels=labels[0]),
    ):
        assert columns(taken(value)) == (BOXES, [0.5, 0.5], ["3", "3"])
    assert taken(list(boxes), "xyxy").xyxy.tolist() == BOXES
    rows.sum().backward()
    assert leaf.grad.eq(1).all()


@pytest.mark.parametrize(
    "form",
    [
        lambda rows: rows[:, :4],
        lambda rows: {"boxes": rows[:, :4], "scores": rows[:, 4], "labels": rows[:, 5], "track": rows[:, 5]},
        lambda rows: {"masks": rows[None]},
        lambda rows: [{"xyxy": row[:4], "score": row[4], "vector": row, "nested": {"whole": [rows]}} for row in rows],
        lambda rows: Detections.from_boxes(rows[:, :4], "xyxy", scores=rows[:, 4], attributes={"rows": rows}),
    ],
)
def test_no_tensor_or_its_memory_is_kept(form):
    memory = np.array([[*box, 0.5, 3] for box in BOXES])
    rows = torch.from_numpy(memory)
    run = added(form(rows), form(rows), box_format="xyxy")
    before = run.predictions.xyxy.tolist()
    rows.zero_()
    watched = weakref.ref(rows), weakref.ref(memory)
    gc.disable()  # so that a cycle would show
    try:
        del rows, memory
        assert [ref() is None for ref in watched] == [True, True]
    finally:
        gc.enable()
    assert run.predictions.xyxy.tolist() == before


def test_the_libraries_are_not_imported_though_installed():
    code = "import sys, detect_eval as de; de.Evaluator().add(1, None, {'boxes': [[0, 0, 1, 1]]}); print(*sys.modules)"
    loaded = python("-c", code).stdout.split()
    assert "detect_eval" in loaded
    assert {"torch", "torchvision", "transformers", "ultralytics", "supervision", "dlib", "pyzbar"}.isdisjoint(loaded)


# torchvision and torchmetrics


def r_cnn(build, **options):
    torch.manual_seed(0)
    sizes = {"min_size": 96, "max_size": 128, "rpn_post_nms_top_n_test": 20, "box_detections_per_img": 6}
    model = build(weights=None, weights_backbone=None, num_classes=4, **sizes, **options).eval()
    return model([torch.rand(3, 96, 128)])  # with gradients


def test_faster_r_cnn():
    (output,) = returned = r_cnn(torchvision.models.detection.fasterrcnn_resnet50_fpn, box_score_thresh=0)
    assert output["boxes"].requires_grad
    assert len(output["boxes"]) == 6
    assert columns(taken(output)) == columns(taken(returned)) == columns_of(output)
    truth = {"boxes": output["boxes"][:1] + 1, "labels": output["labels"][:1], "image_id": torch.tensor([7])}
    overlaps = torchvision.ops.box_iou(truth["boxes"].double(), output["boxes"].double())[0]
    assert max(ious(truth, output)) == pytest.approx(overlaps[output["labels"] == truth["labels"]].max().item())


def test_mask_r_cnn():
    build = torchvision.models.detection.maskrcnn_resnet50_fpn
    (output,) = r_cnn(build, box_score_thresh=0)
    found = taken(output)
    assert columns(found) == columns_of(output)
    pixels = (output["masks"] > 0.5).sum(dim=(1, 2, 3))
    assert pixels.max() > 0
    everything = {"masks": tv_tensors.Mask(torch.ones(1, 96, 128, dtype=torch.uint8))}
    assert max(ious(everything, output, geometry="mask")) == pixels.max().item() / (96 * 128)
    assert all(area_of(found, row) == count for row, count in enumerate(pixels.tolist()) if count)
    assert counts(added(output, r_cnn(build, box_score_thresh=2)).result()) == (0, 0, 6)


@pytest.mark.parametrize("box_format", [None, "xyxy", "xywh"])
@pytest.mark.parametrize("own", ["XYXY", "XYWH", "CXCYWH"])
def test_bounding_boxes_know_their_format(own, box_format):
    boxes = v2.ConvertBoundingBoxFormat(own)(tv_tensors.BoundingBoxes(BOXES, format="XYXY", canvas_size=(120, 80)))
    for value in (boxes, {"boxes": boxes}, [{"boxes": boxes}], Detections.from_boxes(boxes)):
        assert taken(value, box_format).xyxy.tolist() == BOXES
    assert ious({"boxes": boxes}, [[10, 20, 30, 20]], box_format="xywh") == [0.5]
    with pytest.raises(InputError, match=f"the boxes say {own.lower()}"):
        Detections.from_boxes(boxes, "xywh" if own == "XYXY" else "xyxy")


@pytest.mark.parametrize("own", ["XYWHR", "CXCYWHR", "XYXYXYXY"])
def test_rotated_bounding_boxes(own):
    rows = torch.tensor([[50, 40, 60, 20, 30], [150, 140, 20, 50, -100]], dtype=torch.float64)
    centred = tv_tensors.BoundingBoxes(rows, format="CXCYWHR", canvas_size=(200, 200))
    quads = v2.ConvertBoundingBoxFormat("XYXYXYXY")(centred).numpy().reshape(2, 4, 2)
    boxes = v2.ConvertBoundingBoxFormat(own)(centred)
    for value in (boxes, {"boxes": boxes}, Detections.from_boxes(boxes), Detections.from_rotated(boxes)):
        assert ious(quads, value) == pytest.approx([1, 1])
    empty = tv_tensors.wrap(boxes[:0], like=boxes)
    assert not len(taken({"boxes": empty, "labels": torch.zeros(0)}))


def random_image(rng, box_format, count):
    corner, sides = rng.integers(0, 100, (count, 2)), rng.integers(8, 130, (count, 2))
    boxes = torch.tensor(np.hstack([corner, corner + sides]), dtype=torch.float32)
    moved = boxes + torch.tensor(rng.integers(-3, 4, (count, 4)))
    labels = torch.tensor(rng.integers(0, 3, count))
    crowd, area = torch.tensor(rng.random(count) < 0.2).long(), torch.tensor(sides.prod(axis=1) * rng.integers(0, 2))

    def side(xyxy):
        masks = torch.zeros(count, 240, 240, dtype=torch.bool)
        for mask, (left, top, right, bottom) in zip(masks, xyxy.clamp(min=0).long().tolist(), strict=True):
            mask[top:bottom, left:right] = torch.ones(bottom - top, right - left).tril(5).bool()
        given = torchvision.ops.box_convert(xyxy, "xyxy", box_format) if count else torch.tensor([])
        return {"boxes": given, "masks": masks, "labels": labels}

    return side(boxes) | {"iscrowd": crowd, "area": area // 2}, side(moved) | {
        "scores": torch.tensor(rng.random(count))
    }


@pytest.mark.parametrize(
    ("box_format", "kind"), [*((name, "bbox") for name in ("xyxy", "xywh", "cxcywh")), ("xyxy", "segm")]
)
def test_the_dicts_of_torchmetrics_give_its_figures(box_format, kind):
    rng = np.random.default_rng(0)
    truths, found = zip(*(random_image(rng, box_format, count) for count in [5, 0, 8, 1, 12, 7]), strict=True)
    unused = "masks" if kind == "bbox" else "boxes"
    truths, found = ([{k: v for k, v in image.items() if k != unused} for image in side] for side in (truths, found))
    run = de.Evaluator(box_format=box_format)
    run.add_batch(torch.arange(6), truths, found)
    # Its own thresholds are float32, and so not quite those of the COCO API.
    grids = {"iou_thresholds": np.linspace(0.5, 0.95, 10).tolist(), "rec_thresholds": np.linspace(0, 1, 101).tolist()}
    theirs = MeanAveragePrecision(box_format=box_format, iou_type=kind, **grids)(found, truths)
    sizes = ("small", "medium", "large")
    names = ["map", "map_50", "map_75", *(f"map_{n}" for n in sizes), *(f"mar_{n}" for n in (1, 10, 100, *sizes))]
    assert run.result().coco.stats == pytest.approx([theirs[name].item() for name in names], abs=1e-6)


# Hugging Face


@pytest.fixture(scope="module")
def detr():
    return transformers.pipeline("object-detection", "facebook/detr-resnet-50", device="cpu")


def test_hugging_face_post_processing(detr):
    processor, size = detr.image_processor, {"shortest_edge": 320, "longest_edge": 320}
    raw = detr.model(**processor(images=Image.fromarray(ASTRONAUT), size=size, return_tensors="pt"))
    (output,) = returned = processor.post_process_object_detection(raw, target_sizes=[(512, 512)])
    assert columns(taken(output)) == columns(taken(returned)) == columns_of(output)
    person = [{"image_id": 1, "category_id": detr.model.config.label2id["person"], "bbox": [20, 15, 345, 495]}]
    assert added(person, output).result().recall == 1
    assert not len(taken(processor.post_process_object_detection(raw, threshold=1, target_sizes=[(512, 512)])))
    with pytest.raises(InputError, match="post-processing"):
        taken(raw)

    normalised = processor.post_process_object_detection(raw)
    with pytest.raises(InputError, match=r"normalised.*width and height"):
        added(person, normalised).result()
    sized = de.Evaluator()
    sized.add("a.jpg", person, normalised, width=512, height=512)
    assert sized.result().recall == 1

    coco = {"image_id": 1, "annotations": [person[0] | {"area": 1}]}
    (target,) = processor(images=Image.fromarray(ASTRONAUT), annotations=coco, return_tensors="pt")["labels"]
    with pytest.raises(InputError, match=r"Detections\.from_boxes"):
        taken(target)
    settled = Detections.from_boxes(target["boxes"] * 512, "cxcywh", labels=target["class_labels"])
    assert ious(coco, settled) == pytest.approx([1], abs=1e-5)


def test_hugging_face_pipeline(detr):
    returned = detr(Image.fromarray(ASTRONAUT), threshold=0.5)
    boxes = [[item["box"][key] for key in ("xmin", "ymin", "xmax", "ymax")] for item in returned]
    assert columns(taken(returned)) == (boxes, *([item[key] for item in returned] for key in ("score", "label")))
    assert added([{"xywh": [20, 15, 345, 495], "label": "person"}], returned).result().recall == 1
    assert not len(taken(detr(Image.fromarray(ASTRONAUT), threshold=1)))


# Ultralytics and supervision


@pytest.fixture(scope="module")
def yolo(tmp_path_factory):
    """Runs an untrained model on a picture that has to be padded."""
    folder = tmp_path_factory.mktemp("ultralytics")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("YOLO_OFFLINE", "1")
        patch.setenv("YOLO_CONFIG_DIR", str(folder))
        patch.chdir(folder)
        import ultralytics

        def yolo(suffix="", **options):
            torch.manual_seed(0)
            model = ultralytics.YOLO(f"yolo11n{suffix}.yaml")
            if suffix == "-seg":  # or else every mask is empty, and every box is the whole picture
                head = model.model.model[-1]
                for layer in (head.proto.cv3.bn, *(branch[-1] for branch in head.cv4)):
                    layer.bias.data.fill_(1)
                for branch in head.cv2:
                    branch[-1].bias.data = torch.arange(16).repeat(4) * -0.4
            options = {"conf": 1e-9, "max_det": 5, "imgsz": 128, "verbose": False} | options
            return model.predict(ASTRONAUT[:300], **options)

        yield yolo


def columns_of_boxes(result):
    boxes = result.boxes
    return boxes.xyxy.tolist(), boxes.conf.tolist(), [result.names[int(number)] for number in boxes.cls]


@pytest.mark.parametrize("suffix", ["", "-pose"])
def test_ultralytics_boxes(yolo, suffix):
    (result,) = returned = yolo(suffix)
    result.names = {number: f"class {number}" for number in result.names}
    assert len(result) == 5
    for value in (result, returned, iter(returned), result.numpy(), sv.Detections.from_ultralytics(result)):
        assert columns(taken(value, "xywh")) == columns_of_boxes(result)
    ids = {"boxes": result.boxes.xyxy, "labels": result.boxes.cls.long(), "scores": result.boxes.conf}
    assert columns(taken(result.boxes, "xywh")) == columns_of(ids)
    assert added(ids, result).result().f1 == added(result.boxes, result).result().f1 > 0


@pytest.mark.parametrize("suffix", ["", "-seg", "-obb"])
def test_ultralytics_finds_nothing(yolo, suffix):
    (result,) = yolo(suffix, conf=1.0)
    for value in (result, result.obb if suffix == "-obb" else result.boxes, sv.Detections.from_ultralytics(result)):
        assert counts(added({"boxes": BOXES}, value).result()) == (0, 0, 2)


def test_ultralytics_masks(yolo):
    (result,) = yolo("-seg", retina_masks=True)
    pixels = result.masks.data.sum(dim=(1, 2)).tolist()
    assert 100 < min(pixels) <= max(pixels) < 512 * 300
    for found in (taken(result), taken(sv.Detections.from_ultralytics(result))):
        assert columns(found) == columns_of_boxes(result)
        assert [area_of(found, row) for row in range(len(found))] == pixels
    with pytest.raises(InputError, match="whole result"):
        taken(result.masks)


def test_ultralytics_masks_of_the_padded_input(yolo):
    (result,) = yolo("-seg")
    assert result.masks.data.shape[1:] != result.orig_shape
    result.update(masks=result.masks.data * (torch.arange(len(result)) > 0)[:, None, None])  # one is empty
    found = taken(result)
    assert columns(found) == columns_of_boxes(result)
    overlaps = ious(sv.Detections.from_ultralytics(result), result, geometry="mask")
    assert overlaps == pytest.approx([0] + [1] * (len(result) - 1), abs=1e-3)
    assert found.warnings == []


def test_ultralytics_rotated_boxes(yolo):
    (result,) = yolo("-obb")
    quads = result.obb.xyxyxyxy.tolist()
    assert len(quads) > 1
    for value in (result, result.obb, sv.Detections.from_ultralytics(result)):
        found = taken(value)
        assert [found.outline(row)[0].tolist() for row in range(len(found))] == quads
        assert found.score.tolist() == result.obb.conf.tolist()
    assert ious(Detections.from_rotated(result.obb.xywhr, radians=True), result) == pytest.approx(
        [1] * len(quads), 1e-4
    )


@pytest.mark.parametrize(("suffix", "part"), [("", "boxes"), ("-obb", "obb")])
def test_ultralytics_track_ids(yolo, suffix, part):
    (result,) = yolo(suffix)
    data = getattr(result, part).data
    tracks = torch.arange(len(data)) + 11
    # As its trackers do, which would need a package more.
    result.update(**{part: torch.cat([data[:, :-2], tracks[:, None], data[:, -2:]], dim=1)})
    for found in (taken(result), taken(sv.Detections.from_ultralytics(result))):
        assert found.attributes["track_id"].tolist() == tracks.tolist()
        assert found.score.tolist() == data[:, -2].tolist()


def test_ultralytics_classifiers_are_refused(yolo):
    with pytest.raises(InputError, match="classify"):
        taken(yolo("-cls"))


def test_supervision_facts():
    boxes, ids, names = np.array(BOXES, np.float32), np.array([3, 0]), {"class_name": np.array(["cat", "dog"])}
    assert taken(sv.Detections(boxes), "xywh").xyxy.tolist() == BOXES
    assert taken(sv.Detections(boxes, class_id=ids)).label.tolist() == ["3", "0"]
    assert taken(sv.Detections(boxes, data=names)).label.tolist() == ["cat", "dog"]
    whole = sv.Detections(boxes, confidence=np.array([0.5, 0.25]), class_id=ids, data=names | {"text": ["a", "b"]})
    assert columns(taken(whole)) == (BOXES, [0.5, 0.25], ["cat", "dog"])
    assert taken(whole).attributes["text"].tolist() == ["a", "b"]
    for labels in (ids, ["cat", "dog"]):
        assert counts(added({"boxes": BOXES, "labels": labels}, whole).result()) == (2, 0, 0)
    for empty in (sv.Detections.empty(), whole[whole.confidence > 1]):
        assert counts(added(whole, empty).result()) == (0, 0, 2)


@pytest.mark.parametrize("is_compact", [False, True])
def test_supervision_masks(is_compact):
    masks = np.zeros((2, 2, 40, 60), bool)
    masks[:, 0, :15, 5:25], masks[:, 1, 20:, 30:] = True, True
    masks &= np.random.default_rng(0).random(masks.shape) < 0.8

    def detections(stack):
        boxes = sv.mask_to_xyxy(stack)
        return sv.Detections(boxes, sv.CompactMask.from_dense(stack, boxes, (40, 60)) if is_compact else stack)

    truth, found = map(detections, masks)
    expected = (masks.all(axis=0).sum(axis=(1, 2)) / masks.any(axis=0).sum(axis=(1, 2))).tolist()
    assert ious(truth, found, geometry="mask") == ious(truth.mask, found.mask) == expected
    assert not len(taken(found[np.zeros(2, bool)]))


# pyzbar, dlib and YuNet


def test_pyzbar():
    run, codes = de.Evaluator(FIXTURES / "barcodes" / "truth.jsonl"), []
    for path in sorted((FIXTURES / "barcodes" / "images").iterdir()):
        returned = pyzbar.decode(Image.open(path))
        run.add(path.name, returned)
        codes += returned
    found = run.predictions
    assert len({len(code.polygon) for code in codes}) > 2
    assert found.xyxy.tolist() == [[x, y, x + width, y + height] for x, y, width, height in (c.rect for c in codes)]
    assert found.attributes["text"].tolist() == [code.data.decode() for code in codes]
    assert found.attributes["format"].tolist() == [code.type for code in codes]
    assert all(found.attributes["decoded"])
    assert run.result().tp >= sum(code.type == "QRCODE" for code in codes) > 0
    for code in codes:
        area = shapely.MultiPoint(code.polygon).convex_hull.area
        assert ious(shapely.box(-100, -100, 900, 900), code) == pytest.approx([area / 1e6])
    assert not len(taken(pyzbar.decode(BLANK)))


def test_dlib():
    detector, picture = dlib.get_frontal_face_detector(), np.hstack([ASTRONAUT[:256]] * 2)
    faces, scores, _ = returned = detector.run(picture)
    boxes = [[face.left(), face.top(), face.right() + 1, face.bottom() + 1] for face in faces]
    assert len(boxes) >= 2
    for value in (detector(picture), list(faces), returned):
        assert taken(value).xyxy.tolist() == boxes
    assert taken(returned).score.tolist() == scores
    assert ious(shapely.box(0, 0, 1000, 1000), faces[0]) == pytest.approx([faces[0].area() / 1e6])
    assert len(taken(detector(BLANK))) == len(taken(detector.run(BLANK))) == 0


def test_dlib_cnn_rectangles():
    assert not len(taken(dlib.mmod_rectangles()))
    # Only the CNN detector can make one, and dlib comes without its weights.
    fields = {"rect": dlib.rectangle(10, 20, 39, 59), "confidence": 1.25}
    assert all(hasattr(dlib.mmod_rectangle, name) for name in fields)
    assert columns(taken([SimpleNamespace(**fields)])) == (BOXES[:1], [1.25], [None])


def yunet_of_bright_cells(path):
    """A network with YuNet's outputs, which sees a face of 32 by 32 in each bright cell of its coarsest grid."""
    make, nodes, weights, outputs = onnx.helper, [], [], []
    for name, width in (("cls", 1), ("obj", 1), ("bbox", 4), ("kps", 10)):
        for stride in (8, 16, 32):
            out = f"{name}_{stride}"
            gain = np.full((width, 3, stride, stride), (width == 1 and stride == 32) / (3 * 255 * 32**2), np.float32)
            bias = np.array([0.5, 0.5, 0, 0] if name == "bbox" else [0] * width, np.float32)
            for suffix, array in (("w", gain), ("b", bias), ("s", np.array([1, -1, width]))):
                weights.append(onnx.numpy_helper.from_array(array, out + suffix))
            window = {"kernel_shape": [stride] * 2, "strides": [stride] * 2}
            nodes += [
                make.make_node("Conv", ["input", out + "w", out + "b"], [out + "c"], **window),
                make.make_node("Transpose", [out + "c"], [out + "t"], perm=[0, 2, 3, 1]),
                make.make_node("Reshape", [out + "t", out + "s"], [out]),
            ]
            outputs.append(make.make_tensor_value_info(out, onnx.TensorProto.FLOAT, [1, (128 // stride) ** 2, width]))
    picture = make.make_tensor_value_info("input", onnx.TensorProto.FLOAT, [1, 3, 128, 128])
    graph = make.make_graph(nodes, "yunet", [picture], outputs, weights)
    onnx.save(make.make_model(graph, opset_imports=[make.make_opsetid("", 11)]), path)
    return cv2.FaceDetectorYN.create(str(path), "", (128, 128), score_threshold=0.5)


def test_yunet(tmp_path):
    detector, picture = yunet_of_bright_cells(tmp_path / "yunet.onnx"), np.zeros((128, 128, 3), np.uint8)
    assert not len(taken(detector.detect(picture)))
    picture[32:64, 64:96], picture[96:, :32] = 255, 204
    returned = detector.detect(picture)
    for found in (taken(returned), Detections.from_opencv(returned[1])):
        assert found.xyxy.tolist() == [[64, 32, 96, 64], [0, 96, 32, 128]]
        assert found.score.tolist() == pytest.approx([1, 0.8], abs=1e-3)
