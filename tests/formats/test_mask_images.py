"""What the values of mask images mean, against the rectangles that were painted and SciPy's regions."""

import io

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from scipy import ndimage

import detect_eval as de
from detect_eval.data.geometry.components import regions_of
from detect_eval.kernels.runtime import Runtime

from helpers import box, counts

APART = [[8, 8, 32, 32], [48, 8, 72, 32], [88, 8, 112, 32], [8, 48, 32, 72], [48, 48, 72, 72], [88, 48, 112, 72]]
TOUCHING = [[8, 8, 32, 32], [32, 8, 56, 32], [56, 8, 80, 32]]
COLOURS = [(128, 0, 0), (0, 128, 0), (128, 128, 0)]
VOC = [0, 0, 0, *np.ravel(COLOURS).tolist(), *[64, 0, 128] * 251, 224, 224, 192]
PHOTO = np.random.default_rng(0).integers(0, 256, (80, 120, 3), np.uint8)


def painted(boxes, values, dtype=np.uint8, size=(80, 120)):
    pixels = np.zeros((*size, *np.shape(values)[1:]), dtype)
    for (left, top, right, bottom), value in zip(boxes, values, strict=False):
        pixels[top:bottom, left:right] = value
    return pixels


def saved(pixels, suffix="png", palette=None, **options):
    picture, data = Image.fromarray(pixels), io.BytesIO()
    if palette:
        picture.putpalette(palette)
    picture.save(data, suffix, **options)
    return data.getvalue()


def boxes_of(loaded):
    return sorted(loaded.xyxy.tolist())


@pytest.fixture
def load(write, tmp_path):
    def load(*images, **options):
        for name, image in zip("abcdefgh", images, strict=False):
            write(f"masks/{name}.png", image if isinstance(image, bytes) else saved(image))
        return de.load(tmp_path / "masks", **options)

    return load


@given(image=arrays(np.uint8, st.tuples(*[st.integers(1, 9)] * 2), elements=st.integers(0, 3), fill=st.nothing()))
def test_regions_and_their_unions_are_scipys(image, jit):
    def found(regions):
        stretches = map(regions.masks.stretches, range(len(regions.values)))
        pixels = [[pixel for stretch in region for pixel in range(*stretch)] for region in stretches]
        return sorted(zip(regions.values.tolist(), pixels, strict=True))

    with Runtime(jit).in_use():
        regions = regions_of(image)
    labelled = {value: ndimage.label(value == image.T, np.ones((3, 3))) for value in (1, 2, 3) if value in image}
    assert found(regions) == sorted(
        (value, np.flatnonzero(labels == label + 1).tolist())
        for value, (labels, count) in labelled.items()
        for label in range(count)
    )
    assert found(regions.by_value()) == [(value, np.flatnonzero(value == image.T).tolist()) for value in labelled]


FLAT = {
    "8 bits": saved(painted(TOUCHING, [1, 2, 3])),
    "16 bits": saved(painted(TOUCHING, [1, 255, 40_000], np.uint16)),
    "big-endian": saved(painted(TOUCHING, [1, 256, 257], ">u2"), "tiff"),
    "32 bits": saved(painted([*TOUCHING, APART[4]], [1, 70_000, 70_001, -1], np.int32), "tiff"),
    "whole floats": saved(painted(TOUCHING, [1, 2, 3], np.float32), "tiff"),
    "palette": saved(painted(TOUCHING, [1, 2, 3]), palette=VOC),
    "palette of one colour": saved(painted(TOUCHING, [4, 5, 6]), palette=VOC),
    "palette on white": saved(painted(TOUCHING, [1, 2, 3]), palette=[255] * 3 + VOC[3:]),
    "palette with black last": saved(3 - painted(TOUCHING, [1, 2, 3]), palette=VOC[3:12] + [0] * 3),
    "shades": saved(painted(TOUCHING, [85, 170, 255])),
    "colours": saved(painted(TOUCHING, COLOURS)),
    "colours and white": saved(painted(TOUCHING, [(255, 0, 0), (255, 255, 255), (0, 0, 255)])),
    "colours on glass": saved(painted(TOUCHING, [(*colour, 255) for colour in COLOURS])),
}


@pytest.mark.parametrize("name", FLAT)
def test_touching_areas_of_different_values_are_different_objects(name, load):
    loaded = load(FLAT[name])
    assert (boxes_of(loaded), loaded.warnings) == (TOUCHING, [])


@pytest.mark.parametrize(("count", "dtype"), [(200, np.uint8), (255, np.uint8), (5000, np.uint16)])
def test_a_dense_label_image_is_no_photo(count, dtype, load):
    ids = np.arange(1, count + 1, dtype=dtype).reshape(5, -1)
    cells = [[4 * x, 4 * y, 4 * x + 4, 4 * y + 4] for x in range(count // 5) for y in range(5)]
    assert boxes_of(load(ids.repeat(4, axis=0).repeat(4, axis=1))) == cells


def test_single_pixels_with_ids_are_objects(load):
    points = [[2 * x, 3, 2 * x + 1, 4] for x in range(50)]
    assert boxes_of(load(painted(points, range(150, 200)))) == points


WHITE = painted(APART, [255] * 6)
BINARY = {
    "jpeg": saved(WHITE, "jpeg", quality=30),
    "grey jpeg": saved(painted(APART, [100] * 6), "jpeg"),
    "red jpeg": saved(painted(APART, [(128, 0, 0)] * 6), "jpeg"),
    "once a jpeg": saved(np.asarray(Image.open(io.BytesIO(saved(np.roll(WHITE, 3, (0, 1)), "jpeg"))))[3:, 3:]),
    "smoothed": saved(cv2.GaussianBlur(WHITE, (0, 0), 1)),
    "smoothed in 16 bits": saved(cv2.GaussianBlur(WHITE.astype(np.uint16) * 257, (0, 0), 1)),
    "smoothed alpha": saved(np.dstack([0 * WHITE] * 3 + [cv2.GaussianBlur(WHITE, (0, 0), 1)])),
    "one grey rim": saved(np.maximum(WHITE, cv2.dilate(WHITE, np.ones((3, 3))) // 4)),
    "probabilities": saved((0.1 + WHITE / 400).astype(np.float32) ** 2 + np.float32(0.01), "tiff"),
    "black on glass": saved(np.dstack([255 - WHITE] * 3 + [WHITE])),
    "black and white palette": saved(1 - WHITE // 255, palette=[255] * 3 + [0] * 3),
    "palette of one index": saved(WHITE // 255, palette=VOC),
    "ones in 16 bits": saved((WHITE // 255).astype(np.uint16)),
}


@pytest.mark.parametrize("name", BINARY)
def test_a_binary_mask_has_an_object_for_each_region(name, load):
    assert boxes_of(load(BINARY[name])) == sorted(APART)


def test_a_smooth_probability_map_is_cut_at_half(load):
    y, x = np.mgrid[:900, :900]
    heat = (255 * np.exp(-((x - 450) ** 2 + (y - 450) ** 2) / 5e4)).astype(np.uint8)
    rows, columns = ndimage.find_objects((heat > 127).astype(int))[0]
    specks = np.random.default_rng(0).integers(0, 4, (50, 50), np.uint8)
    assert boxes_of(load(heat, specks, format="masks")) == [[columns.start, rows.start, columns.stop, rows.stop]]


@pytest.mark.parametrize("options", [{}, {"palette": VOC}])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_an_id_in_two_pieces_is_one_object(dtype, options, load):
    image = saved(painted(APART, [1, 1, 2, 3], dtype), **options if dtype is np.uint8 else {})
    assert boxes_of(load(image)) == [[8, 8, 72, 32], APART[3], APART[2]]


@pytest.mark.parametrize("values", [[1, 2] * 3, [100, 100, 200, 200], COLOURS[:2] * 3])
def test_a_class_map_has_an_object_for_each_region(values, load):
    assert boxes_of(load(painted(APART, values))) == sorted(APART[: len(values)])


@pytest.mark.parametrize("kind", ["grey", "palette", "colours", "16 bits"])
def test_white_beside_small_ids_is_void_in_the_whole_folder(kind, write, tmp_path):
    bordered = painted([[5, 5, 59, 35], *TOUCHING[:2]], [255, 1, 2])
    for name, pixels in (
        ("a", bordered),
        ("b", painted(APART, [255])),
        ("c", 255 - WHITE),
    ):
        data = {
            "grey": saved(pixels),
            "palette": saved(pixels, palette=VOC),
            "colours": saved(np.array(VOC, np.uint8).reshape(-1, 3)[pixels]),
            "16 bits": saved(np.where(pixels == 255, 65535, pixels.astype(np.uint16))),
        }
        write(f"gt/{name}.png", data[kind])
    found = write("pred.jsonl", [{"image": "a.jpg", "objects": [box(*corners) for corners in TOUCHING[:2]]}])
    result = de.evaluate(tmp_path / "gt", found, iou=1)
    assert counts(result) == (2, 0, 0)
    assert result.inputs["gt"]["read_as"][1].endswith("as void")


def two_pages():
    return saved(WHITE, "tiff", save_all=True, append_images=[Image.fromarray(WHITE)])


@pytest.mark.parametrize(
    ("images", "words", "count"),
    [
        ([255 - WHITE], "a.png is white.* all around its border", 1),
        ([painted([[0, 0, 120, 80], APART[0]], [(255,) * 3, COLOURS[0]])], "all around its border", 2),
        ([painted(APART, [1, 1, 2, 2])], "a.png: one value covers 2 separate regions", 2),
        ([painted(APART, [7, 15, 15])], "one value covers 2 separate regions", 3),
        ([painted(APART, [100, 100, 200])], "one value covers 2 separate regions", 3),
        ([WHITE // 255, WHITE], "b.png: its only value is 255", 12),
        ([painted(APART, [3, 77, 120, 255])], "255 stands far above", 4),
        ([saved(painted(TOUCHING, [250, 160, 250]), "jpeg")], "several shades or colours", 1),
        ([saved(painted(TOUCHING, COLOURS), "jpeg")], "several shades or colours", 1),
        ([saved(WHITE // 255, "jpeg", quality=100)], "only dim", 0),
        ([BINARY["smoothed"], painted(APART, [1, 2])], "b.png has flat shades or ids", 8),
        ([two_pages()], "several pages", 6),
        ([cv2.imencode(".png", painted(APART, [(1, 1, 1)], np.uint16))[1].tobytes()], "16 bits", 0),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_doubtful_mask_is_refused_unless_taken_as_written(images, words, count, load):
    with pytest.raises(de.InputError, match=f"{words}.*as.written"):
        load(*images)
    assert len(load(as_written=True)) == count


def test_a_detector_may_flood_an_image_or_find_nothing(load):
    assert len(load(cv2.GaussianBlur(WHITE, (0, 0), 12) // 6, side="pred")) == 0
    assert len(load(WHITE, WHITE, 255 - WHITE, side="pred")) == 13


def test_cellposes_files_pair_with_their_photos(write, tmp_path):
    for name in ("a.png", "a_flows.png", "empty.png"):
        write(f"cells/{name}", saved(PHOTO))
    write("cells/a_masks.tif", saved(painted(TOUCHING, [1, 2, 3], np.uint16), "tiff"))
    write("cells/a_cp_masks.png", saved(painted(TOUCHING[:2], [2, 1], np.uint16)))
    cells, listed = tmp_path / "cells", write("a.jsonl", [{"image": "a.png", "objects": [box(*TOUCHING[0])]}])
    result = de.evaluate(cells, cells)
    assert (counts(result), result.warnings) == ((2, 0, 1), [])
    assert "left out 4 images beside the masks" in result.inputs["gt"]["read_as"][-1]
    assert (counts(de.evaluate(cells, listed)), counts(de.evaluate(listed, cells))) == ((1, 0, 2), (1, 1, 0))
    assert counts(de.evaluate(cells / "a_masks.tif", listed)) == (1, 0, 2)
    assert counts(de.evaluate(listed, cells / "a_cp_masks.png")) == (1, 1, 0)
    assert counts(de.evaluate(cells / "a_masks.tif", cells / "a_cp_masks.png")) == (2, 0, 1)


def test_an_ending_of_some_masks_is_part_of_their_names(write):
    write("gt/crowd.png", saved(WHITE))
    assert de.load(write("gt/face_mask.png", saved(WHITE)).parent).images == ["crowd", "face_mask"]
