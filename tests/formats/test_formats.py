import inspect
import json
import math

import pytest
import shapely
from shapely import affinity

import detect_eval as de
from detect_eval.formats import registry

import naive
from helpers import box, coco_record, coco_truth, counts, read_as, refusal, says, warned


def via(*regions, name="a.jpg"):
    listed = [{"shape_attributes": shape, "region_attributes": attributes} for shape, attributes in regions]
    return {f"{name}123": {"filename": name, "size": 123, "regions": listed, "file_attributes": {}}}


def dlib(boxes, name="a.jpg"):
    head = "<?xml version='1.0' encoding='ISO-8859-1'?>\n"
    return f"{head}<dataset>\n<images>\n<image file='{name}'>\n{boxes}\n</image>\n</images>\n</dataset>\n"


RECT = {"name": "rect", "x": 1, "y": 2, "width": 30, "height": 40}
BOX = "<box top='2' left='1' width='30' height='40'{}"
# The same object in each format.
SAMPLES = {
    "native": json.dumps({"image": "é.jpg", "objects": [{"xywh": [1, 2, 30, 40], "label": "ü"}]}, ensure_ascii=False),
    "coco": json.dumps(
        coco_truth([coco_record(bbox=[1, 2, 30, 40])], [{"id": 1, "file_name": "é.jpg"}], [{"id": 1, "name": "ü"}]),
        ensure_ascii=False,
        indent=1,
    ),
    "via": json.dumps(via((RECT, {"kind": "ü"}), name="é.jpg"), ensure_ascii=False, indent=1),
    "dlib": dlib(BOX.format("><label>ü</label></box>"), "é.jpg"),
}
SAVINGS = {
    "clean": lambda text: text.encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "CRLF": lambda text: (text + "\n").replace("\n", "\r\n").encode(),
    "blank lines": lambda text: f"\n \n{text}\n\n".encode(),
    "a comment above": lambda text: f"# exported labels\n{text}".encode(),
    "decomposed accents": lambda text: text.replace("ü", "u\u0308").encode(),
    "keys in another case": lambda text: (
        text.replace('"label"', '"Label"').replace('"bbox"', '"BBox"').replace("width", "Width").encode()
    ),
    "numbers as text": lambda text: text.replace(" 30,", ' "3e1",').encode(),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_is_recognised_however_it_was_saved(name, saving, write):
    loaded = de.load(write("labels.dat", SAVINGS[saving](SAMPLES[name])))
    assert (loaded.image.tolist(), loaded.label.tolist(), loaded.xyxy.tolist()) == (["é.jpg"], ["ü"], [[1, 2, 31, 42]])
    assert f"({name})" in repr(loaded)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_cut_short_anywhere_is_an_error_that_names_it(name, write):
    data = SAMPLES[name].strip().encode()
    for length in range(0, len(data), 3):
        with pytest.raises(de.InputError, match=r"cut\.dat"):
            de.load(write("cut.dat", data[:length]))


@pytest.mark.parametrize(("name", "forced"), [(a, b) for a in SAMPLES for b in SAMPLES if a != b])
def test_insisting_on_the_wrong_format_names_the_right_one(name, forced, write):
    with pytest.raises(de.InputError, match=f"looks like {name}"):
        de.load(write("labels.dat", SAMPLES[name]), format=forced)


@pytest.mark.parametrize("name", ["native", "coco", "via"])
def test_a_value_of_the_wrong_type_anywhere_never_crashes(name, write):
    def mutations(value):
        yield from (None, True, -1.5, "", "x", [], [[]], [None], {}, {"a": {}})
        keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
        for key in keys:
            for changed in mutations(value[key]):
                copy = value.copy()
                copy[key] = changed
                yield copy

    clean, refused = write("clean.dat", SAMPLES[name]), 0
    for document in mutations(json.loads(SAMPLES[name])):
        path = write("mutant.dat", json.dumps(document))
        for sides in ((clean, path), (path, clean)):
            try:
                de.evaluate(*sides).to_dict()
            except de.InputError as error:
                assert "mutant.dat" in str(error)
                refused += 1
    assert refused > 50


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        ('{"image": "é"}'.encode("latin-1"), "line 1.*not UTF-8"),
        ("[" * 200_000, "nested too deeply"),
        ('{"a": 1}', "none of the formats.*'a'"),
        ("<svg/>", "none of the formats.*<svg>"),
        ("name,x,y\n", "neither JSON nor XML"),
        ('<!DOCTYPE d [<!ENTITY a "b">]><dataset>&a;</dataset>', "entities"),
        ('{"image": "a"}\n\n{"image": "b",}\n', "line 3.*not valid JSON"),
        ('{"image": "a", "boxes": [[0, 0, 1, 1]]}', "no 'objects'.*'boxes'"),
    ],
)
def test_unreadable_files_name_the_cause(content, words, write):
    with pytest.raises(de.InputError, match=rf"bad\.dat.*{words}"):
        de.load(write("bad.dat", content))


@pytest.mark.parametrize(
    ("record", "words"),
    [
        (box(5, 0, 1, 1), "negative width"),
        ({"xywh": [0, 0, 1, -1]}, "negative height"),
        (box(0, 0, math.nan, 1), "finite"),
        (box(0, 0, 1e300, 1), "finite"),
        (box(0, 0, True, 1), "finite"),
        (box(score=math.inf), "score.*finite"),
        ({"xywh": [0, 0, 1]}, "4 numbers"),
        ({"points": [[0, 0], [1, 1, 1], [2]]}, "one x and one y"),
        ({"points": [[0, 0], [1, None], [2, 0]]}, "finite"),
        ({"bbox": [0, 0, 1, 1]}, "no shape.*'bbox'"),
        (box(xywh=[0, 0, 1, 1]), "both"),
        (box(ignore="perhaps"), "true or false"),
        (box(label=["a"]), "label"),
    ],
)
def test_a_bad_native_record_is_located(record, words, write):
    text = f'{{"image": "a"}}\n\n{json.dumps({"image": "b", "objects": [box(), record]})}\n'
    with pytest.raises(de.InputError, match=rf"bad\.jsonl, line 3, object 2: .*{words}"):
        de.load(write("bad.jsonl", text))


def test_native_keeps_attributes_and_gives_copies(write):
    triangle = [[0, 0], [4, 0], [0, 3]]
    loaded = de.load(
        write("a.json", {"image": "a", "image_id": 3, "objects": [box(text="1", score=2), {"points": triangle}]})
    )
    loaded.score[0] = loaded.xyxy[0, 0] = 99
    assert loaded.attributes["text"].tolist() == ["1", None]
    assert (loaded.score[0], loaded.xyxy.tolist()) == (2, [[0, 0, 10, 10], [0, 0, 4, 3]])
    assert loaded.outline(1)[0].tolist() == triangle


def test_native_lines_may_be_saved_as_one_array(write):
    assert de.load(write("a.json", [{"image": "a", "objects": [box()]}, {"image": "b"}])).images == ["a", "b"]


def test_an_identical_repeat_counts_once_and_a_different_one_is_an_error(write):
    line = {"image": "a.jpg", "objects": [box(), box(1, 1, 5, 5)]}
    repeat = {"image": "./a.jpg", "objects": line["objects"][::-1]}
    loaded = de.load(write("a.jsonl", [line, repeat, {"image": "b.jpg", "objects": [box()]}]))
    assert loaded.image.tolist() == ["a.jpg", "a.jpg", "b.jpg"]
    with pytest.raises(de.InputError, match=r"'a\.jpg' is there twice"):
        de.load(write("a.jsonl", [line, {"image": "a.jpg", "objects": [box()]}]))


def test_a_folder_is_merged_and_its_stray_files_passed_over(write, tmp_path):
    write("gt/one.json", via((RECT, {"kind": "x"})))
    write("gt/all.JSON", via((RECT, {"kind": "x"})) | via((RECT, {"kind": "y"}), name="b.jpg"))
    write("gt/more/c.json", via(name="c.jpg"))
    for stray in ("gt/.DS_Store", "gt/._one.json", "gt/a.jpg", "gt/notes.txt"):
        write(stray, b"\0\xff")
    write("gt/settings.json", {"theme": "dark"})
    assert says(refusal(de.load, tmp_path / "gt"), "settings.json", "--gt-format via")
    loaded = de.load(tmp_path / "gt", format="via")
    assert (sorted(loaded.images), sorted(loaded.label)) == (["a.jpg", "b.jpg", "c.jpg"], ["x", "y"])
    assert says(read_as(de.evaluate(loaded, loaded), "gt"), "settings.json", "1 identical repeat")

    write("gt/d.xml", dlib(""))
    with pytest.raises(de.InputError, match=r"mixes formats.*gt_format="):
        de.evaluate(tmp_path / "gt", loaded)
    assert de.load(tmp_path / "gt", format="dlib").images == ["a.jpg"]


def test_the_registry_alone_adds_a_format_with_a_suffix_of_its_own(write, tmp_path, monkeypatch):
    write("gt/a.boxes", SAMPLES["native"])
    with pytest.raises(de.InputError, match="holds no file"):
        de.load(tmp_path / "gt")
    line = 'Reader("boxes", JSON, "native", (".boxes",)),'
    edited = {"__name__": registry.__name__, "__package__": registry.__package__}
    exec(inspect.getsource(registry).replace("READERS = [", f"READERS = [{line}"), edited)
    added = edited["READERS"][0]
    monkeypatch.setitem(registry.SUFFIXES, registry.JSON, edited["SUFFIXES"][registry.JSON])
    registry.READERS.insert(0, added)
    try:
        loaded = de.load(tmp_path / "gt")
    finally:
        registry.READERS.remove(added)
    assert (loaded.xyxy.tolist(), "(boxes)" in repr(loaded)) == ([[1, 2, 31, 42]], True)


def test_via_1_writes_a_hash_before_its_csv_header(write):
    def cell(value):
        return '"{}"'.format(json.dumps(value).replace('"', '""'))

    header = "#filename,file_size,file_attributes,region_count,region_id,region_shape_attributes,region_attributes"
    rows = f'a.jpg,9,"{{}}",1,0,{cell(RECT)},{cell({"kind": "x"})}\nb.jpg,9,"{{}}",0,0,"{{}}","{{}}"'
    loaded = de.load(write("a.csv", f"{header}\n{rows}"))
    assert (loaded.images, loaded.classes, loaded.xyxy.tolist()) == (["a.jpg", "b.jpg"], ["x"], [[1, 2, 31, 42]])


def test_a_broken_file_in_a_folder_is_not_passed_over(write, tmp_path):
    write("gt/a.json", via())
    write("gt/b.json", '{"b.jpg1": {"filena')
    with pytest.raises(de.InputError, match=r"b\.json"):
        de.load(tmp_path / "gt")


def test_coco_files_in_a_folder_keep_their_own_ids(write, tmp_path):
    write("gt/1.json", coco_truth())
    write("gt/2.json", coco_truth(None, [{"id": 1, "file_name": "b.jpg"}], [{"id": 1, "name": "nut"}]))
    loaded = de.load(tmp_path / "gt")
    assert list(zip(loaded.image, loaded.label, strict=True)) == [("a.jpg", "bolt"), ("b.jpg", "nut")]
    with pytest.raises(de.InputError, match="ambiguous"):
        de.evaluate(loaded, write("pred.json", [coco_record()]))


def test_coco_results_split_over_files_by_class_all_count(write, tmp_path):
    write("pred/1.json", [coco_record()])
    write("pred/2.json", [coco_record(category_id=2)])
    result = de.evaluate(write("gt.json", coco_truth()), tmp_path / "pred")
    assert counts(result) == (1, 1, 0)
    assert result.warnings == []


def test_coco_needs_no_iscrowd_and_no_annotation_ids_of_its_own(write):
    records = [coco_record(id=0), coco_record(id=0, bbox=[20, 0, 9, 9], iscrowd=0, segmentation=[])]
    truth = write("gt.json", coco_truth([*records, coco_record(iscrowd=1, bbox=[50, 50, 40, 40])]))
    assert counts(de.evaluate(truth, write("p.json", [*records, coco_record(bbox=[60, 60, 5, 5])]))) == (2, 0, 0)
    assert counts(de.evaluate(truth, write("p.json", []))) == (0, 0, 2)


def test_coco_rings_are_parts_that_may_overlap(write):
    rings = [[2, 2, 3, 3], [0, 0, 6, 0, 6, 10, 0, 10], [4, 0, 10, 0, 10, 10, 4, 10], [1, 1, 2, 1, 2, 2]]
    truth = write("gt.json", coco_truth([coco_record(segmentation=rings, bbox=[0, 0, 1, 1])]))
    for outline in ({"segmentation": [[0, 0, 10, 0, 10, 5, 0, 5]]}, {"poly": [0, 0, 10, 0, 10, 5, 0, 5]}):
        result = de.evaluate(truth, write("pred.json", [{"image_id": 1, "category_id": 1, **outline}]))
        assert (result.sweep.f1_auc, result.warnings) == (0.5, [])


@pytest.mark.parametrize(
    ("record", "words"),
    [
        (coco_record(image_id=9), "image_id is 9"),
        (coco_record(category_id=9), "category_id is 9"),
        (coco_record(bbox=[0, 0, -1, 1]), "negative width"),
        (coco_record(bbox=None), "neither a bbox nor a segmentation"),
        (coco_record(segmentation=[[0, 0, 1]]), "one x and one y"),
    ],
)
def test_a_bad_coco_record_is_located(record, words, write):
    with pytest.raises(de.InputError, match=rf"gt\.json, annotation 2: .*{words}"):
        de.load(write("gt.json", coco_truth([coco_record(), record])))


def test_via_projects_and_version_1(write):
    entries = via((RECT, {}))
    assert len(de.load(write("project.json", {"_via_settings": {}, "_via_img_metadata": entries}))) == 1
    entries["a.jpg123"]["regions"] = dict(enumerate(entries["a.jpg123"]["regions"]))
    assert de.load(write("old.json", entries)).xyxy.tolist() == [[1, 2, 31, 42]]


@pytest.mark.parametrize("other", [[30, 30, 70, 70], [50, 50, 99, 99], [55, 20, 64, 52]])
def test_via_circles_and_ellipses_are_within_the_promised_error(other, write):
    disc = shapely.Point(50, 50).buffer(20, quad_segs=4096)
    ellipse = affinity.rotate(affinity.scale(disc, 1.5, 0.4), 0.6, use_radians=True)
    for shape, exact in (
        ({"name": "circle", "cx": 50, "cy": 50, "r": 20}, disc),
        ({"name": "ellipse", "cx": 50, "cy": 50, "rx": 30, "ry": 8, "theta": 0.6}, ellipse),
    ):
        found = write("pred.jsonl", [{"image": "a.jpg", "objects": [box(*other)]}])
        result = de.evaluate(write("gt.json", via((shape, {}))), found)
        assert result.sweep.f1_auc == pytest.approx(naive.iou(exact, shapely.box(*other)), abs=1e-4)


def test_via_closes_polylines_and_skips_points_and_lines(write):
    path = write(
        "gt.json",
        via(
            ({"name": "point", "cx": 1, "cy": 1}, {"kind": "dot"}),
            ({"name": "polyline", "all_points_x": [0, 9], "all_points_y": [0, 9]}, {"kind": "line"}),
            ({"name": "polyline", "all_points_x": [0, 9, 0], "all_points_y": [0, 0, 9]}, {"kind": "corner"}),
        ),
    )
    result = de.evaluate(path, path)
    assert (list(result.classes), result.tp) == (["corner"], 1)
    assert warned(result, "skipped 2 points or lines")


def test_via_finds_its_class_or_asks(write):
    plain = {"name": "not_defined", "note": "", "quality": {"good": True}, "type": "qr"}
    assert de.load(write("a.json", via((RECT, plain)))).classes == ["qr"]
    path = write("b.json", via((RECT, plain | {"note": "torn"})))
    with pytest.raises(de.InputError, match=r"'note', 'type'.*label_key="):
        de.evaluate(path, path)
    assert list(de.evaluate(path, path, label_key="type").classes) == ["qr"]
    assert de.load(path, label_key="quality").classes == ["good"]
    assert de.evaluate(path, path, class_agnostic=True).tp == 1
    with pytest.raises(de.InputError, match="Did you mean 'type'"):
        de.evaluate(path, path, label_key="typ")


def test_dlib_flags_scores_and_encoding(write):
    boxes = "".join(
        BOX.format(rest)
        for rest in (" ignore='1'/>", " difficult='1'/>", " detection_score='-0.5'><part name='0' x='1' y='1'/></box>")
    )
    path = write("a.xml", dlib(boxes, "é.jpg").encode("latin-1"))
    loaded = de.load(path)
    assert (loaded.images, loaded.score.tolist()) == (["é.jpg"], [0, 0, -0.5])
    assert de.evaluate(path, path).inputs["gt"] == {"format": "dlib", "read_as": [], "objects": 1, "ignored": 2}
    with pytest.raises(de.InputError, match=r"a\.xml, image 1, box 1: 'height' is missing"):
        de.load(write("a.xml", dlib("<box top='2' left='1' width='30'/>")))


def test_dlib_leaves_out_a_score_of_zero_in_any_file_of_a_folder(write, tmp_path):
    write("pred/a.xml", dlib(BOX.format("/>")))
    assert math.isnan(de.load(tmp_path / "pred").score[0])
    write("pred/b.xml", dlib(BOX.format(" detection_score='2'/>"), "b.jpg"))
    assert de.load(tmp_path / "pred").score.tolist() == [0, 2]


def test_the_outline_of_a_box_runs_clockwise_from_its_top_left(write):
    loaded = de.load(write("gt.jsonl", [{"image": "a", "objects": [box(1, 2, 3, 4)]}]))
    assert [ring.tolist() for ring in loaded.outline(0)] == [[[1, 2], [3, 2], [3, 4], [1, 4]]]
