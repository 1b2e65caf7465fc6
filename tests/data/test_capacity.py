"""Files that are made to hurt are refused by name, and large honest ones are evaluated, in 3 GB of address space."""

import gzip
import json
import math
import os
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import detect_eval as de
from detect_eval.data import capacity

from helpers import box, coco_record, coco_truth, counts, native, python, run

DEEP = 200_000
ONE_BOX = native({"a.jpg": [box()]})


def png(width, height):
    """Whose header says so, with no pixels behind it."""
    chunks = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0), b"IDAT", b"IEND"
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def one_polygon(points):
    return native({"a.jpg": [box(), {"points": np.asarray(points).tolist()}]})


def circle(vertices, radius=400.0, shift=0):
    turns = np.linspace(0, 2 * math.pi, vertices, endpoint=False)
    return np.stack([shift + radius * np.cos(turns), radius * np.sin(turns)], axis=1)


def spikes(vertices):
    return circle(vertices, np.tile([400, 10], vertices // 2))


def spiral(vertices, turns):
    return circle(vertices // turns)[np.arange(vertices) % (vertices // turns)] * np.linspace(1, 9, vertices)[:, None]


def nested(depth):
    return '{"image": "a.jpg", "objects": [], "note": ' + "[" * depth + "0" + "]" * depth + "}"


def capped(*arguments):
    resource = pytest.importorskip("resource")
    # Each thread reserves address space, so without these the cap would measure the machine's cores.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    return python(
        *("-m", "detect_eval", "eval", *arguments, "--threads", 2),
        env=environment,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9,) * 2),
    )


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 30)) + "names: *a29"
ZIGZAG = [number for step in range(20_000) for number in (40_000 * (step % 2), step)]
SCRIBBLES = np.random.default_rng(0).uniform(0, 999, (50, 60, 2)).tolist()
HOSTILE = {
    "lists.json": (lambda: "[" * DEEP + "]" * DEEP, "MAX_NESTING"),
    "objects.json": (lambda: '{"a":' * DEEP + "1" + "}" * DEEP, "MAX_NESTING"),
    "attribute.jsonl": (lambda: nested(500), "MAX_NESTING"),
    "deep.xml": (lambda: "<annotation>" + "<a>" * DEEP + "</a>" * DEEP + "</annotation>", "MAX_NESTING"),
    "laughs.xml": (lambda: '<!DOCTYPE a [<!ENTITY a "ha"><!ENTITY b "&a;&a;">]><a>&b;</a>', "entities"),
    "defaults.xml": (lambda: '<!DOCTYPE a [<!ATTLIST a x CDATA "long">]><annotation><a/></annotation>', "DOCTYPE"),
    "outside.xml": (lambda: '<!DOCTYPE a [<!ENTITY a SYSTEM "other.txt">]><annotation>&a;</annotation>', "entities"),
    "blanks.json.gz": (lambda: gzip.compress(b" " * (1 << 20)) * 10_000, "MAX_EXPANSION"),
    "cut.json.gz": (lambda: gzip.compress(json.dumps(ONE_BOX).encode())[:-12], "damaged"),
    "model.json": (lambda: bytes(range(256)) * 99, "binary"),
    "latin.csv": (lambda: "image,x1,y1,x2,y2\né.jpg,0,0,1,1\n".encode("latin-1"), "UTF-8"),
    "empty.json": (lambda: "", "empty"),
    "short.csv": (lambda: "image,x1,y1,x2,y2\na.jpg,0,0,1,1\na.jpg,0,0,1\n", "line 3"),
    "infinite.jsonl": (lambda: native({"a.jpg": [box(x2=math.inf)]}), "finite"),
    "huge.png": (lambda: png(60_000, 60_000), "MAX_PIXELS"),
    "large.png": (lambda: png(13_000, 13_000), "MAX_PIXELS"),
    "program.png": (lambda: "%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n%%EndComments\n", "no image"),
    "brush.xml": (
        lambda: (
            '<annotations><image name="a.jpg" width="46000" height="46000"><mask rle="0, 2116000000" left="0" top="0" '
            'width="46000" height="46000"/></image></annotations>'
        ),
        "MAX_PIXELS",
    ),
    "runs.json": (lambda: coco_truth([coco_record(segmentation={"size": [100, 100], "counts": [5, 9]})]), "cover 14"),
    "rows.csv.gz": (lambda: gzip.compress(b"image,x1,y1,x2,y2\n" + b"a,0,0,1,1\n" * 600_000), "MAX_EXPANSION"),
    "records.json.gz": (lambda: gzip.compress(b"[" + b"{}," * 600_000), "MAX_EXPANSION"),
    "elements.xml.gz": (lambda: gzip.compress(b"<annotation>" + b"<a></a>" * 600_000), "MAX_EXPANSION"),
    "spikes.jsonl": (lambda: one_polygon(spikes(30_000)), "lie close together. The limit"),
    "more spikes.jsonl": (lambda: native({"a": [{"points": spikes(8_000).tolist()}] * 4}), "with those before it"),
    "spiral.jsonl": (lambda: one_polygon(spiral(6_000, 100)), "winds around itself"),
    "scribbles.jsonl": (lambda: native({"a": [{"points": own} for own in SCRIBBLES]}), "with those before it"),
    "scribble.jsonl": (lambda: one_polygon(np.random.default_rng(0).uniform(0, 999, (2000, 2))), "MAX_CROSSINGS"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_file_is_refused_by_name(name, write):
    make, words = HOSTILE[name]
    done = run("eval", write(name, make()), write("pred.jsonl", ONE_BOX))
    assert (done.exit_code, done.stdout) == (2, "")
    assert name in done.stderr
    assert words in done.stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("names: " + "[" * DEEP, "MAX_NESTING"),
        (ALIASES, "no list"),
        (f"a: &a {'x' * 9999}\nnames: [{'*a, ' * 999}]", "aliases"),
        ("names: !!python/object/apply:os.abort []", "no class"),
    ],
    ids=["deep", "aliases", "long aliases", "code"],
)
def test_hostile_yaml_is_refused_by_name(text, words, write):
    sides = [write("gt.jsonl", ONE_BOX)] * 2
    done = run("eval", *sides, "--gt-classes", write("data.yaml", text))
    assert (done.exit_code, "data.yaml" in done.stderr, words in done.stderr) == (2, True, True)


@pytest.mark.parametrize("text", ["a." * DEEP + "a = 1", f"[{'a.' * DEEP}a]", "a = " + "[" * DEEP], ids=len)
def test_deep_toml_is_refused_by_name(text, write):
    done = run("gate", "--config", write("gates.toml", text))
    assert (done.exit_code, "gates.toml is nested too deeply" in done.stderr) == (2, True)


def test_the_scanner_and_the_parser_have_one_limit_on_nesting(write, jit):
    path = write("gt.json", coco_truth() | {"info": json.loads(nested(200))})
    with pytest.raises(de.InputError, match="MAX_NESTING"):
        de.evaluate(path, path, jit=jit)


@pytest.mark.parametrize(
    ("whole", "cut"),
    [
        ("0 .5 .5 .2 .2", "1"),
        ("0 .5 .5 .2 .2", "1 .5"),
        ("Car 0 0 -1 10 15 26 25 1 1 4 -5 1 20 -1", "Car 0"),
        ("b\n1\n0 0 9 9 0.5", "a\n2\n10"),
    ],
)
def test_a_file_of_a_folder_that_is_cut_short_in_its_first_row_is_not_passed_over(whole, cut, write):
    folder = write("labels/b.txt", whole).parent
    write("labels/README.txt", "Taken in 2020")
    assert len(de.load(folder)) == 1
    write("labels/a.txt", cut)
    with pytest.raises(de.InputError, match=r"a\.txt"):
        de.load(folder)


def test_a_cell_of_csv_may_hold_a_large_polygon(write):
    x, y = circle(20_000).T.tolist()
    shape = json.dumps({"name": "polygon", "all_points_x": x, "all_points_y": y}).replace('"', '""')
    path = write("via.csv", f'filename,region_shape_attributes,region_attributes\na.jpg,"{shape}",{{}}\n')
    assert len(de.load(path).outline(0)[0]) == 20_000


def test_a_class_file_with_a_long_row_is_read(write):
    name = "a" + " " * 300_000 + "b"
    labels = write("labels/a.txt", "0 0.5 0.5 0.1 0.1\n")
    assert de.load(labels, classes=write("names.csv", name)).label.tolist() == [name]


def test_a_polygon_of_too_many_runs_is_not_drawn(write):
    images = [{"id": 1, "file_name": "a.jpg", "width": 40_000, "height": 40_000}]
    path = write("zigzag.json", coco_truth([coco_record(), coco_record(segmentation=[ZIGZAG])], images))
    with pytest.raises(de.InputError, match=r"zigzag\.json, image 'a\.jpg', object 2: .*MAX_RUNS"):
        counts(de.evaluate(path, path, geometry="mask"))


def wide_shapes(write, count, width):
    images = [{"id": 1, "file_name": "a.jpg", "width": width, "height": 9}]
    return write(
        "wide.json", coco_truth([coco_record(segmentation=[[0, 0, width, 0, width, 5, 0, 5]])] * count, images)
    )


def test_many_wide_shapes_are_not_drawn(write):
    path = wide_shapes(write, 300, 1_000_000)
    done = run("eval", path, path, "--geometry", "mask")
    assert (done.exit_code, "all together have too many" in done.stderr) == (2, True)


def test_only_unusual_runs_add_up(write, monkeypatch):
    monkeypatch.setenv("DETECT_EVAL_MAX_RUNS", "400")
    path = wide_shapes(write, 30, 400)
    assert de.evaluate(path, path, geometry="mask").tp == 30


def test_wide_masks_are_not_all_compared_with_each_other(write, monkeypatch):
    monkeypatch.setenv("DETECT_EVAL_MAX_RUNS", "12000")
    path = wide_shapes(write, 12, 12_000)
    with pytest.raises(de.InputError, match=r"wide\.json.*comparing their runs"):
        counts(de.evaluate(path, path, geometry="mask"))


def test_many_polygons_with_a_few_loops_each_are_repaired(write, monkeypatch):
    monkeypatch.setenv("DETECT_EVAL_MAX_CROSSINGS", "1")
    star = circle(41)[np.arange(41) * 2 % 41] + circle(41, 1)
    path = write("a.jsonl", native({str(image): [{"points": star.tolist()}] for image in range(20)}))
    assert de.evaluate(path, path).tp == 20


def test_two_combs_that_cross_everywhere_are_not_compared(write):
    comb = np.array([*((step, 999 * (step % 2)) for step in range(999)), (500, -9)])
    sides = [write(name, one_polygon(ring)) for name, ring in (("a.jsonl", comb), ("b.jsonl", comb[:, ::-1]))]
    done = run("eval", *sides)
    assert (done.exit_code, "crosses another too often" in done.stderr) == (2, True)


def test_many_piles_add_up(write):
    rows = "".join(f"{image},0,0,1,1\n" * 2000 for image in range(20))
    path = write("piles.csv.gz", gzip.compress(f"image,x1,y1,x2,y2\n{rows}".encode()))
    done = run("eval", path, path)
    assert (done.exit_code, "piles.csv.gz: in 20 images" in done.stderr) == (2, True)


def test_the_copies_of_a_hierarchy_are_limited(write):
    steps = [{"LabelName": f"c{n}", "Subcategory": [{"LabelName": f"c{n + 1}"}]} for n in range(300)]
    path = write("a.csv", "image,label,x1,y1,x2,y2\n" + "a,c300,0,0,9,9\n" * 20_000)
    done = run("eval", path, write("b.jsonl", ONE_BOX), "--hierarchy", write("tree.json", {"Subcategory": steps}))
    assert (done.exit_code, "--hierarchy would make 6,020,000 copies" in done.stderr) == (2, True)


def test_a_pair_of_long_poses_counts_as_many(write, monkeypatch):
    path = write("a.json", coco_truth([coco_record(keypoints=[5, 5, 2] * 18, score=1)]))
    monkeypatch.setenv("DETECT_EVAL_MAX_PAIRS", "39")
    done = run("eval", path, path, "--geometry", "keypoints", "--sigmas", ",".join(["0.05"] * 18))
    assert (done.exit_code, "counts as 40" in done.stderr) == (2, True)


def test_a_pair_of_tracked_boxes_counts_as_many(write, monkeypatch):
    path = write("gt.txt", "1,1,20,10,100,50,1,1,1\n")
    monkeypatch.setenv("DETECT_EVAL_MAX_PAIRS", "39")
    done = run("eval", path, path, "--metrics", "tracks")
    assert (done.exit_code, "tracked shapes counts as 40" in done.stderr) == (2, True)


def test_the_stated_frames_of_sequences_add_up(write, monkeypatch):
    for name in "abcdefgh":
        write(f"mot/{name}/gt/gt.txt", "1,1,20,10,100,50,1,1,1\n")
        folder = write(f"mot/{name}/seqinfo.ini", "[Sequence]\nseqLength=6\n").parent.parent
    monkeypatch.setenv("DETECT_EVAL_MAX_FRAMES", "9")
    with pytest.raises(de.InputError, match=r"gt\.txt has 6 frames, and the files before it have more"):
        de.load(folder)
    monkeypatch.setenv("DETECT_EVAL_MAX_FRAMES", "10")
    assert len(de.load(folder)) == 8


def test_a_scribble_is_not_converted(write, tmp_path):
    done = run("convert", write("scribble.jsonl", HOSTILE["scribble.jsonl"][0]()), tmp_path / "out.json")
    assert (done.exit_code, "object 2: the polygon crosses itself" in done.stderr) == (2, True)


def test_a_huge_photo_gives_its_size_but_is_not_drawn(write, tmp_path):
    photos, limit = write("photos/a.png", png(60_000, 30_000)).parent, Image.MAX_IMAGE_PIXELS
    sides = write("labels/a.txt", "0 0.5 0.5 1 1\n"), write("pred.jsonl", native({"a": [box(0, 0, 60_000, 15_000)]}))
    assert de.evaluate(*sides, images=photos).sweep.f1_auc == 0.5
    done = run("eval", *sides, "--images", photos, "--out", tmp_path / "out")
    assert (done.exit_code, "a.png: the image is 60000x30000" in done.stderr) == (2, True)
    assert (limit, (tmp_path / "out").exists()) == (Image.MAX_IMAGE_PIXELS, False)


def stripes(write):
    path = write("a.png", b"")
    Image.fromarray(np.tile(np.array([[255], [0]], np.uint8), (3, 5))).save(path)
    return path


def two_files(write):
    write("labels/a.jsonl", native({"a": [box(b=1)]}))
    return write("labels/c.jsonl", native({"c": [box(d=1)]})).parent


def pentagrams(points):
    """A star polygon {n/k} crosses itself n(k - 1) times."""
    return one_polygon(circle(points)[np.arange(points) * 7 % points])


DART = {"points": [[0, 0], [9, 0], [3, 3], [0, 9]]}
# What makes the file, and how much it asks for.
EXACT = {
    "nesting": (capacity.NESTING, lambda write: write("a.jsonl", nested(7)), 8),
    "xml": (capacity.NESTING, lambda write: write("a.xml", "<annotation><a><b><c/></b></a></annotation>"), 3),
    "attributes": (capacity.ATTRIBUTES, lambda write: write("a.jsonl", native({"a": [box(b=1), box(c=1, d=1)]})), 3),
    "attributes of a folder": (capacity.ATTRIBUTES, two_files, 2),
    "vertices": (capacity.VERTICES, lambda write: write("a.jsonl", one_polygon(circle(50))), 50),
    "crossings": (capacity.CROSSINGS, lambda write: write("a.jsonl", pentagrams(19)), 19 * 6 - 19),
    "pixels": (capacity.PIXELS, stripes, 30),
    "runs": (capacity.RUNS, stripes, 15),
    "pairs": (capacity.PAIRS, lambda write: write("a.jsonl", native({"a": [box()] * 9, "b": [box()] * 8})), 81),
    "slow pairs": (capacity.PAIRS, lambda write: write("a.jsonl", native({"a": [DART, box()]})), 3 * 40 + 1),
}


@pytest.mark.parametrize("case", EXACT)
def test_each_limit_is_exact_and_can_be_raised(case, write, monkeypatch):
    limit, make, asked = EXACT[case]
    path = make(write)
    monkeypatch.setenv(limit.variable, str(asked - 1))
    refused = run("eval", path, path)
    assert (refused.exit_code, path.name in refused.stderr) == (2, True)
    assert f"raise the limit with the environment variable {limit.variable}" in refused.stderr
    monkeypatch.setenv(limit.variable, str(asked))
    assert run("eval", path, path).exit_code == 0


def test_a_gzip_file_of_a_scene_that_never_changes_is_read(write):
    rows = "".join(f"frame-{frame},10,20,30,40\n" * 200 for frame in range(2_000))
    assert len(de.load(write("still.csv.gz", gzip.compress(f"image,x1,y1,x2,y2\n{rows}".encode())))) == 400_000


def test_a_gzip_file_may_expand_further_if_the_limit_is_raised(write, monkeypatch):
    path = write("a.json.gz", gzip.compress(json.dumps(ONE_BOX).encode()) + gzip.compress(b" " * (1 << 20)) * 33)
    with pytest.raises(de.InputError, match="MAX_EXPANSION"):
        de.load(path)
    monkeypatch.setenv("DETECT_EVAL_MAX_EXPANSION", "2,000")
    assert len(de.load(path)) == 1


@pytest.mark.parametrize("value", ["0", "-1", "lots", "1.5"])
def test_a_limit_must_be_a_count(value, evaluate, monkeypatch):
    monkeypatch.setenv("DETECT_EVAL_MAX_NESTING", value)
    with pytest.raises(de.InputError, match="DETECT_EVAL_MAX_NESTING is"):
        evaluate(ONE_BOX, ONE_BOX)


def test_a_file_that_does_not_fit_in_memory_is_named(write):
    path = write("large.json", "[" + " " * 5000)
    os.truncate(path, 4 * 10**9)  # sparse
    done = capped(path, path)
    assert (done.returncode, done.stderr) == (
        2,
        f"Error: {path} does not fit in memory. Split it, or allow more memory.\n",
    )


def test_50_000_objects_in_one_image_are_evaluated(write):
    places = [(20 * (n % 224), 20 * (n // 224)) for n in range(50_000)]
    truth = native({"a.jpg": [{"xywh": [x, y, 16, 16]} for x, y in places]})
    found = native({"a.jpg": [{"xywh": [x, y, 16, 12], "score": x} for x, y in places]})
    report = json.loads(capped(write("gt.jsonl", truth), write("pred.jsonl", found), "--json", "-").stdout)
    assert (report["tp"], report["sweep"]["f1_auc"]) == (50_000, 0.75)


def test_a_polygon_of_100_000_vertices_is_evaluated(write):
    wavy = circle(100_000, 400 + 20 * np.sin(np.linspace(0, 100 * math.pi, 100_000, endpoint=False)))
    sides = [
        write(name, native({"a": [{"points": ring.tolist()}]}))
        for name, ring in (("a.jsonl", wavy), ("b.jsonl", wavy * 0.8))
    ]
    assert json.loads(capped(*sides, "--json", "-").stdout)["sweep"]["f1_auc"] == pytest.approx(0.64)
