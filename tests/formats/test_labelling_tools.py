"""LabelMe, CVAT, Label Studio, GeoJSON and mask images: every shape against Shapely's or NumPy's own."""

import base64
import io

import numpy as np
import pytest
import shapely
from drawings import RECTANGLE, cvat, ellipse, geojson, labelme, studio
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from scene import HEIGHT, WIDTH, png, studio_result
from shapely import affinity

import detect_eval as de
from detect_eval.data.geometry.components import regions_of
from detect_eval.kernels.runtime import Runtime

from helpers import box, warned

PATCH = np.array([[0, 1, 1], [1, 1, 0]])  # placed at x = 30, y = 20
PATCH_PIXELS = shapely.union(shapely.box(31, 20, 33, 21), shapely.box(30, 21, 32, 22))


def brush():
    """PATCH in Label Studio's packing, with both kinds of stretch."""
    pixels = np.zeros((HEIGHT, WIDTH, 4), int)
    pixels[20:22, 30:33] = 255 * PATCH[:, :, None]
    values = pixels.ravel()
    start, stop = np.flatnonzero(values)[[0, -1]] + [0, 1]
    bits = f"{len(values):032b}{7:05b}" + "".join(f"{size - 1:04b}" for size in (3, 4, 8, 16))
    bits += f"111{start - 1:016b}{0:08b}011{stop - start - 1:016b}" + "".join(f"{v:08b}" for v in values[start:stop])
    bits += f"111{len(values) - stop - 1:016b}{0:08b}"
    return [int(bits[place : place + 8].ljust(8, "0"), 2) for place in range(0, len(bits), 8)]


TRIANGLE = [[20, 10], [80, 10], [20, 50]]
MASK = {"mask": base64.b64encode(png(PATCH)).decode()}
FRAME = RECTANGLE.difference(shapely.box(25, 15, 40, 30))
TWO = shapely.MultiPolygon([FRAME, shapely.box(0, 0, 10, 10)])
SHAPES = {
    "labelme rectangle": (labelme(("rectangle", [[80, 10], [20, 50]], {})), RECTANGLE),
    "labelme circle": (labelme(("circle", [[40, 30], [43, 34]], {})), ellipse(40, 30, 5, 5)),
    "labelme polygon": (labelme((None, TRIANGLE, {})), shapely.Polygon(TRIANGLE)),
    "labelme oriented": (
        labelme(("oriented_rectangle", [[30, 10], [50, 30], [40, 40], [20, 20]], {})),
        shapely.Polygon([[30, 10], [50, 30], [40, 40], [20, 20]]),
    ),
    "labelme mask": (labelme(("mask", [[30, 20], [32, 21]], MASK)), PATCH_PIXELS),
    "labelme group": (
        labelme(("polygon", TRIANGLE, {"group_id": 0}), ("rectangle", [[0, 0], [30, 30]], {"group_id": 0})),
        shapely.union(shapely.Polygon(TRIANGLE), shapely.box(0, 0, 30, 30)),
    ),
    "labelme group with a mask": (
        labelme(
            ("mask", [[30, 20], [32, 21]], MASK | {"group_id": 1}), ("rectangle", [[0, 0], [31, 22]], {"group_id": 1})
        ),
        shapely.union(PATCH_PIXELS, shapely.box(0, 0, 31, 22)),
    ),
    "cvat turned box": (
        cvat('<box label="cat" xtl="20" ytl="10" xbr="80" ybr="50" rotation="30"/>'),
        affinity.rotate(RECTANGLE, 30),
    ),
    "cvat ellipse": (
        cvat('<ellipse label="cat" cx="40" cy="30" rx="20" ry="5" rotation="30"/>'),
        ellipse(40, 30, 20, 5, 30),
    ),
    "cvat polygon": (
        cvat('<tag label="day"/><polygon label="cat" points="20,10;80.0,10;20,50"/>'),
        shapely.Polygon(TRIANGLE),
    ),
    "cvat mask": (cvat('<mask label="cat" rle="1, 4, 1" left="30" top="20" width="3" height="2"/>'), PATCH_PIXELS),
    "studio turned box": (
        studio(studio_result({"x": 10, "y": 10, "width": 30, "height": 40, "rotation": 30})),
        affinity.rotate(RECTANGLE, 30, origin=(20, 10)),
    ),
    "studio ellipse": (
        studio(studio_result({"x": 20, "y": 30, "radiusX": 10, "radiusY": 5, "rotation": 30}, "ellipselabels")),
        ellipse(40, 30, 20, 5, 30),
    ),
    "studio polygon": (
        studio(studio_result({"points": [[10, 10], [40, 10], [10, 50]]}, "polygonlabels")),
        shapely.Polygon(TRIANGLE),
    ),
    "studio brush": (studio(studio_result({"format": "rle", "rle": brush()}, "brushlabels")), PATCH_PIXELS),
    "geojson hole": (geojson(shapely.geometry.mapping(shapely.force_3d(FRAME))), FRAME),
    "geojson parts": (geojson(shapely.geometry.mapping(TWO)), TWO),
}


@pytest.mark.parametrize("name", SHAPES)
def test_each_shape(name, write):
    content, exact = SHAPES[name]
    truth = de.load(write("a.json", content))
    assert len(truth) == 1
    for other in ([0, 0, 32, 21], [31, 21, 60, 60], [28, 0, 100, 28]):
        result = de.evaluate(truth, write("pred.jsonl", [{"image": "a.jpg", "objects": [box(*other)]}]))
        probe = shapely.box(*other)
        assert result.sweep.f1_auc == pytest.approx(exact.intersection(probe).area / exact.union(probe).area, abs=1e-4)


@pytest.mark.parametrize(
    "content",
    [
        labelme(("point", [[1, 1]], {}), ("linestrip", TRIANGLE, {})),
        cvat('<points label="a" points="1,1"/><polyline label="a" points="1,1;5,5;1,5"/>'),
        studio(*[studio_result({"x": 1, "y": 1}, "keypointlabels")] * 2),
        geojson({"type": "Point", "coordinates": [1, 1]}, {"type": "LineString", "coordinates": TRIANGLE}),
    ],
)
def test_points_and_lines_are_counted_in_one_warning(content, write):
    loaded = de.load(write("gt/a.json", content).parent if not isinstance(content, str) else write("a.xml", content))
    assert (len(loaded), len(loaded.images), len(loaded.warnings)) == (0, 1, 1)
    assert warned(loaded, "skipped 2 points or lines")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (labelme(("blob", TRIANGLE, {})), "shape 1: .*'blob'"),
        (labelme(("circle", TRIANGLE, {})), "shape 1: the circle has 3 points"),
        (labelme(("mask", TRIANGLE[:2], {"mask": "AAAA"})), "shape 1: the mask is no image"),
        (labelme(("mask", TRIANGLE[:2], MASK), imageWidth=None), "shape 1: .*width and height"),
        (cvat('<box label="a" xtl="9" ytl="0" xbr="1" ybr="5"/>'), "image 1, shape 1: .*negative width"),
        (cvat('<mask label="a" rle="1, 4" left="0" top="0" width="3" height="2"/>'), "runs cover 5 pixels"),
        (studio(studio_result({"rle": brush()[:-9]}, "brushlabels")), "region 1: .*damaged"),
        (
            studio({"type": "rectangle", "value": {"x": 1, "y": 1, "width": 1, "height": 1, "rotation": 5}}),
            "original_width",
        ),
        (geojson({"type": "Polygon", "coordinates": [[1, 2, 3, 4, 5, 6]]}), "feature 1: .*points are needed"),
        (studio(studio_result({"sequence": []}, "videorectangle")), "videorectangle cannot be read"),
        (studio(studio_result({"x": 1, "y": 1}, "starlabels")), "star cannot be read"),
        (geojson({"type": "Circle", "coordinates": [1, 2]}), "feature 1: .*Give a Polygon"),
    ],
)
def test_a_bad_shape_is_named(content, words, write):
    with pytest.raises(de.InputError, match=rf"bad\.dat.*{words}"):
        de.load(write("bad.dat", content))


def test_labelme_groups_need_one_label_and_paths_are_relative_to_the_file(write, tmp_path):
    shapes = [
        ("polygon", TRIANGLE, {"group_id": group, "label": label}) for group, label in ((1, "a"), (1, "b"), (None, "a"))
    ]
    write("gt/x/a.json", labelme(*shapes, shapes[-1]))
    write("gt/y/notes/a.json", labelme(imagePath="..\\a.jpg"))
    loaded = de.load(tmp_path / "gt")
    assert (loaded.images, loaded.label.tolist()) == (["x/a.jpg", "y/a.jpg"], ["a", "b", "a", "a"])


def test_cvat_keeps_attributes_and_occluded_is_not_ignored(write):
    children = '<attribute name="score">0.5</attribute><attribute name="colour">red</attribute>'
    path = write("a.xml", cvat(f'<box label="cat" occluded="1" xtl="0" ytl="0" xbr="5" ybr="5">{children}</box>'))
    loaded = de.load(path)
    assert (loaded.score.tolist(), loaded.attributes["colour"].tolist(), de.evaluate(path, path).tp) == (
        [0.5],
        ["red"],
        1,
    )


def test_label_studio_holds_both_sides(write):
    def version(x, **fields):
        return {"result": [studio_result({"x": x, "y": 0, "width": 10, "height": 10})], **fields}

    annotations = [version(70, was_cancelled=True), version(0), version(50)]
    path = write("a.json", studio(annotations=annotations, predictions=[version(5, score=0.25)]))
    result = de.evaluate(path, path)
    assert (result.sweep.f1_auc, result.matches.predictions["score"].tolist()) == (pytest.approx(1 / 3), [0.25])
    assert result.inputs["gt"]["read_as"] == ["its annotations", "the first of several annotations for 1 task"]
    assert [de.load(path, side=side).xyxy[0, 0] for side in (None, "gt", "pred")] == [0, 0, 10]


def test_label_studio_joins_the_results_of_a_region(write):
    place = {"x": 0, "y": 0, "width": 10, "height": 10}
    results = [
        studio_result(place, "labels", "dog", id="r"),
        studio_result(place, "rectangle", id="r"),
        studio_result(place | {"text": ["Rex"]}, "textarea", id="r", from_name="name"),
        {"type": "choices", "id": "whole", "value": {"choices": ["day"]}},
    ]
    loaded = de.load(write("a.json", studio(*results)))
    assert (loaded.label.tolist(), loaded.attributes["name"].tolist()) == (["dog"], ["Rex"])


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("/data/upload/3/1a2b3c4d-a.jpg", "a.jpg"),
        ("/data/local-files/?d=set/a%20b+c.jpg", "set/a b+c.jpg"),
        ("https://example.org/set/a%20b.jpg?sign=1", "/set/a b.jpg"),
        ("1a2b3c4d-50%25.jpg", "1a2b3c4d-50%25.jpg"),
    ],
)
def test_label_studio_addresses(address, name, write):
    assert de.load(write("a.json", studio(image=address))).images == [name]


def test_an_upload_pairs_with_its_prefix_or_without(write):
    truth = write(
        "a.json",
        studio(studio_result({"x": 0, "y": 0, "width": 5, "height": 10}), image="/data/upload/3/1a2b3c4d-a.jpg"),
    )
    for name in ("a.jpg", "1a2b3c4d-a.jpg"):
        assert de.evaluate(truth, write("pred.jsonl", [{"image": name, "objects": [box()]}])).tp == 1


def test_geojson_finds_its_class_and_two_files_are_one_image(write):
    square = shapely.geometry.mapping(RECTANGLE)
    truth = write("gt.geojson", geojson(square, classification={"name": "Tumour", "color": [1, 2, 3]}, name="x"))
    result = de.evaluate(truth, write("pred.geojson", geojson(square, tissue="Tumour", confidence=0.5)))
    assert (result.classes["Tumour"].tp, result.inputs["pred"]["read_as"][0]) == (1, "class from 'tissue'")
    assert "neither file names any" in result.inputs["pred"]["read_as"][1]


@pytest.mark.parametrize("unclassified", ["a", "c"])
def test_a_geojson_file_without_classes_leaves_those_of_its_folder(unclassified, write):
    square = shapely.geometry.mapping(RECTANGLE)
    write(f"labels/{unclassified}.geojson", geojson(square, note="blurry"))
    folder = write("labels/b.geojson", geojson(square, **{"class": "cat"})).parent
    assert set(de.load(folder).label) == {"cat", None}


def test_a_label_studio_region_of_no_type_is_not_dropped(write):
    region = studio_result({"x": 0, "y": 0, "width": 9, "height": 9}, kind="")
    with pytest.raises(de.InputError, match="region 1: a region of no type cannot be read"):
        de.load(write("tasks.json", [{"data": {"image": "a.jpg"}, "annotations": [{"result": [region]}]}]))


def flooded(bitmap):
    """The regions as sets of (x, y), one pixel at a time."""
    left, regions = {(x, y) for y, x in np.argwhere(bitmap).tolist()}, []
    while left:
        region, todo = set(), [left.pop()]
        while todo:
            x, y = todo.pop()
            region.add((x, y))
            near = {(x + dx, y + dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1)} & left
            left -= near
            todo += near
        regions.append(sorted(region))
    return sorted(regions)


@given(bitmap=arrays(bool, st.tuples(st.integers(1, 9), st.integers(1, 9)), fill=st.nothing()))
def test_regions_are_those_of_a_flood_fill(bitmap, jit):
    with Runtime(jit).in_use():
        regions = regions_of(bitmap).masks
    regions = map(regions.stretches, range(len(regions.sizes)))
    found = [[divmod(pixel, len(bitmap)) for stretch in region for pixel in range(*stretch)] for region in regions]
    assert sorted(found) == flooded(bitmap)


def as_saved(mode, on=255):
    pixels = np.zeros((20, 30), np.uint8)
    pixels[2:6, 3:9] = pixels[10:20, 20:30] = 1
    if mode == "P":
        picture = Image.fromarray(1 - pixels).convert("P")
        picture.putpalette([255, 255, 255, 0, 0, 0])
    elif mode == "alpha":
        picture = Image.fromarray(np.dstack([0 * pixels] * 3 + [255 * pixels]))
    else:
        picture = (
            Image.fromarray(pixels.astype(np.uint16) * on)
            if mode == "I;16"
            else Image.fromarray(pixels * on).convert(mode)
        )
    data = io.BytesIO()
    picture.save(data, "PNG")
    return data.getvalue()


@pytest.mark.parametrize(
    "mode", [("1",), ("L",), ("L", 1), ("RGB",), ("RGBA",), ("LA",), ("P",), ("alpha",), ("I;16", 65535)], ids=str
)
def test_a_folder_of_masks(mode, write, tmp_path):
    write("gt/a.PNG", as_saved(*mode))
    write("gt/b.png", png(np.zeros((5, 5))))
    write("gt/notes.txt", "")
    found = write("pred.jsonl", [{"image": "a.jpg", "objects": [box(3, 2, 9, 6), box(20, 10, 30, 15)]}])
    result = de.evaluate(tmp_path / "gt", found)
    assert (result.sweep.f1_auc, result.inputs["images"], result.warnings) == (0.75, 2, [])


def test_photos_are_not_taken_for_masks(write, tmp_path):
    write("gt/b.png", png(np.random.default_rng(0).integers(0, 256, (64, 64))))
    with pytest.raises(de.InputError, match="look like photos"):
        de.load(tmp_path / "gt")
    write("gt/a.png", png(np.repeat([[0, 100, 200]], 9, axis=0).repeat(4, axis=1)))
    with pytest.raises(de.InputError, match=r"b\.png looks like a photo"):
        de.load(tmp_path / "gt")
    assert de.load(tmp_path / "gt", format="masks", as_written=True).images == ["a", "b"]
