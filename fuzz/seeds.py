"""Sound inputs for each target to start from."""

import base64
import json
import zlib
from functools import cache

import numpy as np
from formats.test_labelling_tools import PATCH, TRIANGLE, brush
from formats.test_plain_xml import PLAIN
from formats.test_scanner import a_file
from naive_panoptic import colours, filtered, patches, saved
from PIL import Image
from pycocotools import mask as coco_mask
from scene import HEIGHT, LAYOUTS, NAMES, THINGS, WIDTH, Rows, pairs, png, studio_result
from test_stored import STORED, evaluated

from helpers import ROOT

_SIZE = {"width": WIDTH, "height": HEIGHT}
_RING = [number for point in TRIANGLE for number in point]
_SEGMENT = {"id": 300, "category_id": 1, "iscrowd": 0, "area": 4}
_SAMPLES = [STORED / "1" / "masks", STORED / "1" / "shapes"]


def _bytes(content):
    if isinstance(content, bytes):
        return content
    return (
        content.text() if isinstance(content, Rows) else content if type(content) is str else json.dumps(content)
    ).encode()


def _numbered(texts):
    """The first byte of options says which it is."""
    return [bytes([place, 0]) + _bytes(text) for place, text in enumerate(texts)]


def _packed(bitmap):
    return {
        "size": list(bitmap.shape),
        "counts": coco_mask.encode(np.asfortranarray(bitmap, np.uint8))["counts"].decode(),
    }


_LABELME = [
    {"label": "cat", "shape_type": "polygon", "points": TRIANGLE, "group_id": 1, "flags": {"seen": True}},
    {"label": "cat", "shape_type": "circle", "points": [[90, 50], [95, 50]], "group_id": 1},
    {"label": "dog", "shape_type": "rectangle", "points": [[1, 2], [9, 8]], "group_id": 2, "difficult": False},
    {"label": "dog", "shape_type": "line", "points": [[1, 2], [3, 4]]},
]
_LABELME_MASK = {"label": "dog", "shape_type": "mask", "points": [[30, 20], [32, 21]], "group_id": 2}
_VIA = [
    {"name": "polygon", "all_points_x": _RING[::2], "all_points_y": _RING[1::2]},
    {"name": "ellipse", "cx": 50, "cy": 40, "rx": 20, "ry": 10, "theta": 0.5},
    {"name": "circle", "cx": 9, "cy": 9, "r": 4},
    {"name": "point", "cx": 9, "cy": 9},
]
_CVAT = (
    '<box label="cat" xtl="10" ytl="20" xbr="50" ybr="60" rotation="30"><attribute name="score">0.5</attribute></box>'
    '<ellipse label="dog" cx="50" cy="40" rx="20" ry="10" score="0.4"/><tag label="day"/><points points="1,2"/>'
    '<polygon label="dog" points="20,10;80,10;20,50" score="0.3"/>'
)
_CVAT_MASK = '<mask label="cat" left="30" top="20" width="3" height="2" rle="1, 3, 2" score="0.2"/>'
_CVAT_VIDEO = (
    "<annotations><meta><project><tasks><task><id>1</id><name>b</name><size>4</size><start_frame>2</start_frame>"
    f"<frame_filter>step=2</frame_filter><original_size><width>{WIDTH}</width><height>{HEIGHT}</height></original_size>"
    "</task><task><id>2</id><size>2</size><stop_frame>1</stop_frame></task></tasks></project></meta>"
    '<track id="0" label="cat" task_id="1"><box frame="2" xtl="10" ytl="20" xbr="50" ybr="60" rotation="30"/>'
    '<box frame="6" keyframe="0" xtl="10" ytl="20" xbr="50" ybr="60"><attribute name="text">a</attribute></box>'
    '<box frame="8" outside="1" xtl="10" ytl="20" xbr="50" ybr="60"/></track>'
    '<track id="1" label="dog" task_id="2"><polygon frame="10" points="20,10;80,10;20,50"/></track></annotations>'
)
_FRAMES = [
    {"sequence": "b", "frame": 1, "uncounted": [[1, 2, 3, 4, 1]], "objects": [{"xywh": [1, 2, 9, 9], "track": 7}]},
    {"sequence": "b", "frame": "2", "image": "b.jpg", "objects": [{"xywh": [1, 2, 9, 9], "track": "x"}]},
    {"sequence": "c", "objects": []},
]
_STUDIO = [
    studio_result({"x": 5, "y": 20, "width": 20, "height": 40, "rotation": 30}, id="a"),
    studio_result({"choices": ["big"]}, "choices", id="a", from_name="size"),
    studio_result({"x": 25, "y": 40, "radiusX": 10, "radiusY": 10}, "ellipselabels"),
    studio_result({"points": TRIANGLE}, "polygonlabels"),
]
_GEOMETRIES = [
    {"type": "MultiPolygon", "coordinates": [[TRIANGLE, [[22, 12], [30, 12], [22, 20]]], [pairs(THINGS[1].quad)]]},
    {"type": "GeometryCollection", "geometries": [{"type": "Polygon", "coordinates": [TRIANGLE]}, {"type": "Point"}]},
]
_BITMAP = np.pad(PATCH, ((20, HEIGHT - 22), (30, WIDTH - 33)))


def _labelme(shapes):
    return {"shapes": shapes, "imagePath": "b.jpg", "imageWidth": WIDTH, "imageHeight": HEIGHT}


def _cvat(shapes):
    return f'<annotations><image name="b.jpg" width="{WIDTH}" height="{HEIGHT}">{shapes}</image></annotations>'


def _studio(results):
    return [{"data": {"image": "/data/upload/1/0123abcd-b.jpg"}, "predictions": [{"score": 0.5, "result": results}]}]


def _coco(*segmentations):
    records = [{"image_id": 1, "category_id": 0, "score": 0.5, "segmentation": shape} for shape in segmentations]
    images = [{"id": 1, "file_name": "b.jpg", **_SIZE}]
    return {"images": images, "categories": [{"id": 0, "name": "dog"}], "annotations": records}


# What the scene's boxes leave out.
_OTHER_SHAPES = {
    "labelme shapes": {"b.json": _labelme(_LABELME)},
    "labelme mask": {"b.json": _labelme([*_LABELME, _LABELME_MASK | {"mask": base64.b64encode(png(PATCH)).decode()}])},
    "via shapes": {"a.json": {"b": {"filename": "b.jpg", "regions": [{"shape_attributes": shape} for shape in _VIA]}}},
    "cvat shapes": {"a.xml": _cvat(_CVAT)},
    "cvat mask": {"a.xml": _cvat(_CVAT + _CVAT_MASK)},
    "cvat video": {"a.xml": _CVAT_VIDEO},
    "native frames": {"a.jsonl": "".join(f"{json.dumps(line)}\n" for line in _FRAMES)},
    "csv frames": {"a.csv": "video,frame,tracker_id,x,y,w,h\nb.mp4,0,1,20,10,100,50\nb.mp4,1,1.0,22,10,100,50\n"},
    "csv texts": {"a.csv": "image,text\nb.jpg,4006381333931\nb.jpg,A-1\nc.jpg,\n"},
    "bare texts": {"a.txt": "b.jpg,4006381333931\nc.jpg,A-1\n"},
    "native texts": {"a.jsonl": '{"image": "b.jpg", "objects": [{"text": "A-1"}, {"text": "0036000291452"}]}\n'},
    "yolo tracks": {"b_1.txt": "0 0.5 0.5 0.2 0.2 0.9 2\n", "b_2.txt": "0 0.5 0.5 0.2 0.2 0.8 2\n"},
    "label studio shapes": {"a.json": _studio(_STUDIO)},
    "label studio brush": {"a.json": _studio([studio_result({"rle": brush()}, "brushlabels")])},
    "geojson shapes": {"b.geojson": [{"type": "Feature", "geometry": geometry} for geometry in _GEOMETRIES]},
    "coco outlines": {"a.json": _coco([_RING], [_RING, THINGS[1].quad])},
    "coco masks": {"a.json": _coco([_RING], _packed(_BITMAP), {"size": [HEIGHT, WIDTH], "counts": [70, 30, 19_900]})},
    "native shapes": {"a.jsonl": (_SAMPLES[1] / "gt.jsonl").read_bytes()},
    "native scored": {"a.jsonl": (_SAMPLES[1] / "pred.jsonl").read_bytes()},
    "csv scored": {"a.csv": "image_id,x,y,w,h,score,class_id,iscrowd\nb,20,10,100,50,0.5,1,0\nc,,,,,,,\n"},
    "fddb ellipses": {"a.txt": "x/b\n2\n20 10 0.5 50 40 1\n9 8 1.5 90 40 1\n"},
    "yolo poses": {
        "b.txt": "0 0.5 0.5 0.2 0.2 0.45 0.45 2 0.55 0.55 1\n",
        "data.yaml": "kpt_shape: [2, 3]\nnames:\n  0: cat\n",
        "train.txt": "b.jpg\nc.jpg\n",
    },
    "mot": {
        "gt/gt.txt": "1,1,20,10,100,50,1,1,0.5\n2,2,5,5,20,40,0,7,1\n",
        "gt/labels.txt": "cat\ndog\nc\nd\ne\nf\ng\n",
        "seqinfo.ini": f"[Sequence]\nseqLength=3\nimWidth={WIDTH}\nimHeight={HEIGHT}\n",
    },
    "mot results": {"a.txt": "1,1,20,10,100,50,0.5,-1,-1,-1\n2,1,22,10,100,50,0.4,-1,-1,-1\n"},
    "visdrone": {"b.txt": "20,10,100,50,1,4,0,1\n0,0,30,30,0,0,0,0\n"},
    "visdrone video": {"a.txt": "1,1,20,10,100,50,1,4,0,1\n1,2,0,0,30,30,0,0,0,0\n"},
    "masks": {"b.png": png(255 * _BITMAP)},
    "panoptic": {
        "a.json": {
            "categories": [{"id": 1, "name": "cat", "isthing": 1}],
            "annotations": [{"image_id": 1, "file_name": "1.png", "segments_info": [_SEGMENT]}],
        },
        "a/1.png": saved(colours(300 * np.eye(4, 5, dtype=int))),
    },
    "masks as text": {"b.pgm": "P2\n4 2\n255\n0 255 255 0\n0 0 255 0\n"},
}
SIDES = {
    layout: {name: _bytes(content) for name, content in files.items()}
    for layout, files in ({layout: files for layout, (_, files) in LAYOUTS.items()} | _OTHER_SHAPES).items()
}
FILES = [(layout, name) for layout, files in SIDES.items() for name in files]


def _fixture(name):
    folder = ROOT / "fixtures" / name
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in sorted(folder.rglob("*.*"))}


def _against_itself(flags, layout):
    return f"side side {flags}", {f"side/{name}": data for name, data in SIDES[layout].items()}


# For each protocol, some runs: the arguments of the command, and its files.
PROTOCOLS = {
    "keypoints": [
        ("truth.json found.json --metrics keypoints", _fixture("poses")),
        (
            "side side --geometry keypoints --sigmas 0.05,0.1",
            {"side/b.png": png(_BITMAP)}
            | {f"side/{name}": SIDES["yolo poses"][name] for name in ("b.txt", "data.yaml")},
        ),
    ],
    "tracks": [
        ("a a.txt --metrics tracks", {f"a/{name}": data for name, data in SIDES["mot"].items()} | SIDES["mot results"]),
        *(
            _against_itself("--metrics tracks", name)
            for name in ("visdrone video", "cvat video", "native frames", "csv frames", "yolo tracks")
        ),
    ],
    "lvis": [("truth.json found.json --metrics lvis", _fixture("lvis"))],
    "open-images": [
        (
            "boxes.csv found.csv --metrics open_images --image-labels labels.csv --hierarchy hierarchy.json",
            _fixture("open_images"),
        )
    ],
    "panoptic": [_against_itself("--metrics panoptic", "panoptic")],
}


def protocol_files(name):
    """PNGs have a target of their own."""
    return [(line, files, file) for line, files in PROTOCOLS[name] for file in files if not file.endswith(".png")]


BARE_IDS = _bytes([{"file_name": f"{t.image}.jpg", "category_id": t.index, "bbox": t.xywh} for t in THINGS])
CLASS_FILES = {
    "classes.txt": "cat\ndog\n",
    "classes.csv": "name,id\ncat,0\ndog,1\n",
    "list.json": ["cat", "dog"],
    "named.json": {"0": "cat", "1": "dog", "7": "bird"},
    "list.yaml": "nc: 2\nnames: [cat, 'dog']\n",
    "ids.yaml": 'base: &a cat\nnames:\n  0: *a\n  1: "dog"\n',
    "map.json": {"cat": "pet", "dog": "pet"},
}

_CLASSIFIERS = {
    "--score score": "truth,score\n1,0.9\n0,0.2\n1,0.4\n0,0.4\n",
    "--score score --positive dog --best f1 --threshold 0.5": '# a title\ntruth;score\n"dog";0,9\ncat;0,2\ndog;-3\n',
    "--pred pred": "truth\tpred\nyes\tno\nno\tno\nYes\tyes\n",
    "--pred pred --positive 2": "truth,pred\n1,2\n2,2\n3.0,1\n",
    "--score p_a,p_b,p_c": "truth,p_a,p_b,p_c\na,0.7,0.2,0.1\nb,0.3,0.3,0.4\nc,0,0,1\n",
}
CLASSIFIER_FLAGS = list(_CLASSIFIERS)

_GATES = """[tool.detect-eval]
gt = "gt.jsonl"
pred = "pred.jsonl"
match = "score"
[tool.detect-eval.gates.a]
"""
_DEMANDS = [
    'require = ["recall>=0.5", "classes.*.fp<=2", "coco.ap50>0.1", "sweep.f1_auc<1"]\niou = 0.5\nmin-score = 0.2\n',
    'baseline = "baseline.json"\ntolerance = { fp = 2, "coco.ap" = 0.01, classes.qr.recall = "off" }\n',
    'baseline = "baseline.json"\ntolerance = ["lost=1", "f1=0.01"]\nrequire = "roc.auc>=0.5"\nmax-dets = 100\n',
    'require = "confidence.best.f1>0"\nlimit = ["precision>=0.5"]\nbest = "recall"\nbeta = 2\nfppi = 0.5\n',
    'require = "tp==3"\nclass-map = { qr = "code" }\nby = ["camera"]\nmetrics = "coco,roc"\n',
]


@cache
def gated_runs():
    return list(map(evaluated, _SAMPLES))


@cache
def gated_files():
    return {path.name: path.read_bytes() for path in _SAMPLES[1].iterdir()}


def scanner():
    record = {"image_id": 1, "bbox": [1, 2.5, 3e1, 4], "score": 0.5}
    short = [[record] * 3, [record | {"segmentation": _packed(PATCH)}] * 2, {"image": NAMES[0], "objects": []}]
    return _numbered([*short, *(text for text in map(a_file, range(200)) if len(text) < 1200)])


def values():
    return _numbered(["-12.5e-3", "0.1234567890123456789012", "9007199254740993.5", [{"é": [None, True, "\n"]}, {}]])


def cells():
    return _numbered(
        [
            'image,"box",note\r\na.jpg,"[1, 2.5, 3e1, -4]"," say ""\u3000hi""\n"\n',
            "\ufeff# by hand\n0;0,5;0,25;1,5e-1;+,5\x1a\n",
            "0 0.5 0.0123456 0.1234567890123456789012 9007199254740993\rtraffic\xa0light\t−1|nan\n",
        ]
    )


def readers():
    return _numbered(SIDES[layout][name] for layout, name in FILES)


def masks():
    stripes = np.arange(600).reshape(20, 30) % 47 < 9
    runs = [_packed(stripes), _packed(~stripes.T.reshape(20, 30)), {"size": [20, 30], "counts": [0, 45, 500, 55]}]
    rings = [[2, 1, 18.5, 3, 9, 17.25], [-5, -5, 40, 2, 3, 30, 25, 25]]
    return [bytes([20, 30]) + _bytes(given) for given in (runs, runs[:1], rings, rings[:1])]


def deflate():
    """Of an image 23 wide and 10 high, in each kind of block."""
    ids = patches(np.random.default_rng(0), 23, 10, [0, 7, 70_000, 9_000_000])
    rows = filtered(colours(ids), [0, 1, 2, 3, 4] * 2)
    ways = [(0, 0), (6, 0), (6, zlib.Z_FIXED), (6, zlib.Z_RLE), (6, zlib.Z_HUFFMAN_ONLY)]
    packers = [zlib.compressobj(level, wbits=-15, strategy=strategy) for level, strategy in ways]
    return [bytes([22, 9]) + packer.compress(rows) + packer.flush() for packer in packers]


def pngs():
    """In each way that a tool stores ids."""
    ids = patches(np.random.default_rng(0), 9, 7, [0, 7, 200])
    images = [Image.fromarray(colours(ids)).convert(mode) for mode in ("RGB", "RGBA")]
    images.append(images[0].quantize())
    return _numbered(map(saved, [*images, ids.astype(np.uint8), ids.astype(np.uint16), ids > 0]))


def markup():
    return _numbered([*PLAIN, "\0".join(PLAIN), *SIDES["voc"].values()])


def edits():
    return [b"\x09\0" + text.encode() for text in ("kitten sitting", "4006381333931 400638133931", "é😀 ")]


def protocol(name):
    return _numbered(files[file] for _, files, file in protocol_files(name))


def classes():
    return _numbered(CLASS_FILES.values())


def classifier():
    return _numbered(_CLASSIFIERS.values())


def baselines():
    return _numbered((sample / "baseline.json").read_bytes() for sample in _SAMPLES)


def gates():
    return _numbered(_GATES + demands for demands in _DEMANDS)
