"""The labelling tools' files as their makers mean them, against Shapely's shapes and plain arithmetic."""

import numpy as np
import pytest
import shapely
from drawings import RECTANGLE, cvat, ellipse, geojson, labelme, studio
from scene import HEIGHT, WIDTH, studio_result
from shapely import affinity

import detect_eval as de
from detect_eval.formats.options import Reading
from detect_eval.formats.reading import read_sides

from helpers import box, counts, native


def corners(shape):
    return [list(point) for point in shape.exterior.coords[:-1]]


def overlap(ours, theirs):
    return ours.intersection(theirs).area / ours.union(theirs).area


@pytest.fixture
def scored(write):
    def scored(content, *objects, **options):
        return de.evaluate(write("a.json", content), write("pred.jsonl", native({"a.jpg": objects})), **options)

    return scored


TURNED = affinity.rotate(RECTANGLE, 30)
CUBOID = corners(RECTANGLE) + corners(affinity.translate(RECTANGLE, 12, -7))
HOLE = shapely.box(30, 20, 50, 40)
BACKGROUND, OUTLINE = ("polygon", corners(HOLE), {"label": "_background_"}), ("polygon", corners(RECTANGLE), {})
SHAPES = {
    "quadrilateral": (labelme(("quadrilateral", corners(TURNED), {})), TURNED),
    "rotation": (labelme(("rotation", corners(TURNED), {"direction": 0.52})), TURNED),
    "four corners": (labelme(("rectangle", corners(RECTANGLE), {})), RECTANGLE),
    "ellipse": (labelme(("ellipse", corners(TURNED), {"direction": 0.52})), ellipse(50, 30, 30, 20, 30)),
    "cuboid": (labelme(("cuboid", CUBOID, {})), shapely.MultiPoint(CUBOID).convex_hull),
    "background over an outline": (labelme(OUTLINE, BACKGROUND), RECTANGLE.difference(HOLE)),
    "background under an outline": (labelme(BACKGROUND, OUTLINE), RECTANGLE),
    "background over a rectangle": (labelme(("rectangle", corners(RECTANGLE), {}), BACKGROUND), RECTANGLE),
    "dragged backwards": (studio(studio_result({"x": 40, "y": 50, "width": -30, "height": -40})), RECTANGLE),
    "dragged backwards and turned": (
        studio(studio_result({"x": 10, "y": 50, "width": 30, "height": -40, "rotation": 30})),
        affinity.rotate(RECTANGLE, 30, origin=(20, 50)),
    ),
}


@pytest.mark.parametrize("name", SHAPES)
def test_each_shape(name, scored):
    content, exact = SHAPES[name]
    for probe in ([0, 0, 42, 31], [31, 21, 60, 60], [28, 0, 100, 28]):
        result = scored(content, box(*probe))
        assert result.sweep.f1_auc == pytest.approx(overlap(exact, shapely.box(*probe)), abs=1e-4)


def test_via_writes_no_negative_side(write):
    region = {"shape_attributes": {"name": "rect", "x": 9, "y": 9, "width": -5, "height": 5}}
    with pytest.raises(de.InputError, match=r"region 1: .*negative width"):
        de.load(write("a.json", {"a": {"filename": "a.jpg", "regions": [region]}}))


def test_labelmes_void_excuses_predictions_of_any_class_and_is_no_prediction(scored, write):
    content = labelme(("rectangle", [[0, 0], [10, 10]], {}), ("polygon", corners(RECTANGLE), {"label": "__ignore__"}))
    on_void, elsewhere = box(30, 20, 35, 25, label="cat"), box(90, 0, 99, 9, label="cat")
    result = scored(content, box(label="cat"), on_void, elsewhere)
    assert (counts(result), list(result.classes), result.warnings) == ((1, 1, 0), ["cat"], [])
    assert len(de.load(write("a.json", content), side="pred")) == 1


def polygon(shape, group, label="cat"):
    points = ";".join(f"{x},{y}" for x, y in corners(shape))
    return f'<polygon label="{label}" points="{points}" group_id="{group}"/>'


def cvat_box(left, top, right, bottom):
    return f'<box label="cat" xtl="{left}" ytl="{top}" xbr="{right}" ybr="{bottom}" group_id="1"/>'


def test_a_cvat_group_is_of_one_image_and_label_and_0_is_none(write):
    apart = shapely.box(0, 0, 9, 9)
    shapes = polygon(HOLE, 1) + polygon(HOLE, 1, "dog") + polygon(HOLE, 0) + polygon(apart, 0) + polygon(apart, 1)
    images = "".join(f'<image name="{name}" width="{WIDTH}" height="{HEIGHT}">{shapes}</image>' for name in "ab")
    loaded = de.load(write("a.xml", f"<annotations>{images}</annotations>"))
    assert loaded.xyxy.tolist() == [[0, 0, 50, 40], [*HOLE.bounds], [*HOLE.bounds], [*apart.bounds]] * 2


@pytest.mark.parametrize(
    "part", [polygon(HOLE, 1), '<mask label="cat" rle="0,400" left="30" top="20" width="20" height="20" group_id="1"/>']
)
def test_a_box_in_a_cvat_group_is_the_box_of_its_parts(part, scored):
    content = cvat(cvat_box(*RECTANGLE.bounds) + part)
    assert counts(scored(content, box(*RECTANGLE.bounds), iou=1)) == (1, 0, 0)
    assert counts(scored(content, {"points": corners(HOLE)}, iou=1)) == (1, 0, 0)


def test_the_boxes_of_a_cvat_group_give_the_box_around_them(scored):
    result = scored(cvat(cvat_box(0, 0, 5, 5) + cvat_box(20, 20, 30, 30)), box(0, 0, 30, 30), iou=1)
    assert counts(result) == (1, 0, 0)
    assert result.inputs["gt"]["read_as"] == ["joined 1 shape to others of the same group"]


def feature(shape=RECTANGLE, **properties):
    return geojson(shapely.geometry.mapping(shape), **properties)["features"][0]


@pytest.mark.parametrize(
    ("classification", "name"),
    [
        ({"name": "Tumor", "colorRGB": -3670016}, "Tumor"),
        ({"names": ["Tumor", "Ki67", "1+"], "color": [1, 2, 3]}, "Tumor: Ki67: 1+"),
        ({"name": "1+", "parentClass": {"name": "Ki67", "parentClass": {"name": "Tumor"}}}, "Tumor: Ki67: 1+"),
        ("Tumor: Positive", "Tumor: Positive"),
        ({}, None),
    ],
)
def test_qupaths_classifications(classification, name, write):
    cell = feature(objectType="cell", classification=classification)
    loaded = de.load(write("a.geojson", [cell | {"nucleusGeometry": shapely.geometry.mapping(HOLE)}]))
    assert (loaded.label.tolist(), loaded.xyxy.tolist()) == ([name], [[*RECTANGLE.bounds]])


@pytest.mark.parametrize(
    "marked",
    [
        feature(objectType="annotation", name="first", color=[1, 2, 3], measurements={"Area": 1}),
        feature(object_type="detection", isLocked=False, name="first"),
        feature(name="first", measurements=[]) | {"id": "PathAnnotationObject"},
    ],
)
def test_qupaths_own_properties_are_no_class(marked, write):
    path = write("slides/a.geojson", [marked])
    assert (de.load(path).label.tolist(), de.load(path, label_key="name").label.tolist()) == ([None], ["first"])
    write("slides/b.geojson", [marked, feature(objectType="annotation", classification={"name": "Tumor"})])
    assert de.load(path.parent).label.tolist() == [None, None, "Tumor"]


def test_an_object_type_of_another_maker_may_be_the_class(write):
    assert de.load(write("a.geojson", [feature(object_type="roof")])).label.tolist() == ["roof"]


def test_qupaths_starred_classes_are_no_objects(write):
    def classified(shape, name):
        return feature(shape, objectType="annotation", classification={"name": name})

    cell, whole = shapely.box(0, 0, 9, 9), shapely.box(0, 0, 99, 99)
    truth = [classified(whole, "Region*"), classified(cell, "Tumor"), classified(RECTANGLE, "Ignore*")]
    found = [*truth, classified(HOLE, "Tumor"), classified(shapely.box(90, 90, 95, 95), "Tumor")]
    result = de.evaluate(write("gt/a.geojson", truth), write("pred/a.geojson", found))
    assert (counts(result), list(result.classes)) == ((1, 1, 0), ["Tumor"])


def test_qupaths_hierarchy_is_doubted(write):
    cells = [feature(shapely.box(x, 20, x + 5, 25), objectType="cell") for x in (30, 40)]
    path = write("a.geojson", [feature(objectType="annotation"), *cells])
    with pytest.raises(de.InputError, match="annotation of no class around 2 detections"):
        de.load(path)
    assert len(de.load(path, as_written=True)) == 3
    with pytest.raises(de.InputError, match="childObjects"):
        de.load(write("a.geojson", [feature(objectType="annotation", childObjects=cells)]))


def named(name):
    return {"type": "name", "properties": {"name": name}}


@pytest.mark.parametrize(
    ("crs", "name"),
    [
        (named("urn:ogc:def:crs:OGC:1.3:CRS84"), "EPSG:4326"),
        (named("urn:ogc:def:crs:EPSG::4326"), "EPSG:4326"),
        (named("urn:ogc:def:crs:EPSG:6.6:32633"), "EPSG:32633"),
        (named("http://www.opengis.net/def/crs/EPSG/0/32633"), "EPSG:32633"),
        ({"type": "EPSG", "properties": {"code": 4326}}, "EPSG:4326"),
        ({"type": "link", "properties": {"href": "http://example.org/ref/epsg/2056/proj4/"}}, "EPSG:2056"),
        ("epsg:4326", "EPSG:4326"),
        (named("site  grid"), "site grid"),
        (None, None),
    ],
)
def test_a_coordinate_system_has_one_name(crs, name, write):
    write("tiles/a.geojson", geojson() | {"crs": crs})
    folder = write("tiles/b.geojson", geojson() | {"crs": named("EPSG:3857")}).parent
    (table,) = read_sides([(folder, Reading())], None)
    assert table.images.attributes["crs"].tolist() == [name, "EPSG:3857"]


def version(*lefts, **fields):
    return {"result": [studio_result({"x": x, "y": 0, "width": 10, "height": 10}) for x in lefts], **fields}


@pytest.mark.parametrize("annotations", [[], [version(0, was_cancelled=True)]])
def test_a_task_that_nobody_labelled_is_no_image_of_the_truth(annotations, write):
    tasks = [
        *studio(annotations=[version(0)], predictions=[version(0)]),
        *studio(image="unseen.jpg", annotations=annotations, predictions=[version(0, 20)]),
        *studio(image="empty.jpg", annotations=[version()], predictions=[version(0)]),
    ]
    path = write("tasks.json", tasks)
    with pytest.raises(de.InputError, match=r"unseen\.jpg.*unknown.images"):
        de.evaluate(path, path)
    assert counts(de.evaluate(path, path, unknown_images="background")) == (1, 3, 0)
    result = de.evaluate(path, path, unknown_images="skip")
    assert counts(result) == (1, 1, 0)
    assert result.inputs["gt"]["read_as"] == ["its annotations", "left out 1 task without an annotation"]


@pytest.mark.parametrize("fields", [{}, {"predictions": []}])
def test_annotations_are_no_predictions_until_they_are_converted(fields, write, tmp_path):
    path = write("tasks.json", studio(annotations=[version(0)], **fields))
    with pytest.raises(de.InputError, match=r"has only annotations.*convert"):
        de.evaluate(path, path)
    de.load(path).save(tmp_path / "out.jsonl")
    assert counts(de.evaluate(path, tmp_path / "out.jsonl")) == (1, 0, 0)


def test_predictions_are_no_truth(write):
    path = write("tasks.json", studio(annotations=[], predictions=[version(0)]))
    with pytest.raises(de.InputError, match="no annotation for any task"):
        de.evaluate(path, path)


def test_the_annotation_marked_as_ground_truth_counts(write):
    path = write("tasks.json", studio(annotations=[version(0), version(50, ground_truth=True)]))
    assert de.load(path).xyxy[:, 0].tolist() == [WIDTH / 2]


def test_different_predictions_for_a_task_are_doubted(write):
    path = write("tasks.json", studio(predictions=[version(0, model_version="v1"), version(50, model_version="v2")]))
    with pytest.raises(de.InputError, match=r"record 1: .*2 different predictions.*'v1', 'v2'"):
        de.load(path, side="pred")
    assert np.array_equal(de.load(path, side="pred", as_written=True).xyxy[:, 0], [0])
    assert len(de.load(write("tasks.json", studio(predictions=[version(0)] * 2)), side="pred")) == 1
