"""The byte scanner against the plain reader, which parses with the standard library."""

import gzip
import json
import math
import pickle
import random
import struct
from dataclasses import fields, is_dataclass
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools import mask as coco_mask

import detect_eval as de
from detect_eval.data.masks import Masks
from detect_eval.formats import scanned_reading
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.recognition import read_with, recognise
from detect_eval.formats.scanning import parallel
from detect_eval.kernels.runtime import Runtime
from detect_eval.kernels.scanner.numbers import FAILED, number_at
from detect_eval.kernels.scanner.syntax import PADDING, past_value

STRINGS = ["", "a", "cat", 'q"}, {"image_id": 1', "back\\slash", "é", "e\u0301", "猫", "😀", " x ", "\n", "7", "a" * 40]


class Raw(str):
    """A number as it is to be written."""


def number(rng, least=0):
    value = rng.uniform(least, 500)
    forms = ["{:.0f}", "{:.2f}", "{!r}", "{:.17g}", "{:.18e}", "{:.3E}", "{:.25f}"]
    return Raw(rng.choice(forms).format(rng.choice([value, float(np.float32(value)), value / 1e7 + least])))


def anything(rng, depth=0):
    if depth < 3 and rng.random() < 0.4:
        items = [anything(rng, depth + 1) for _ in range(rng.randrange(3))]
        return items if rng.random() < 0.5 else {rng.choice([*STRINGS, "bbox", "image_id"]): item for item in items}
    return rng.choice([None, True, False, rng.choice(STRINGS), number(rng, -500), 2**70])


def extras(rng):
    keys = ["note", "é", "attributes", "image_id_", "bbo", 'a"b']
    return {rng.choice(keys): anything(rng) for _ in range(rng.choice([0, 0, 0, 1, 3]))}


def ring(rng, as_points):
    points = [[number(rng), number(rng)] for _ in range(rng.randint(3, 5))]
    return points if as_points else [value for point in points for value in point]


def segmentation(rng):
    bitmap = np.asfortranarray(np.random.default_rng(rng.getrandbits(32)).random((30, 9)) < rng.random(), np.uint8)
    packed = {"size": [30, 9], "counts": coco_mask.encode(bitmap)["counts"].decode()}
    listed = {"counts": [3, 44, 223], "size": [30, 9], **extras(rng)}
    rings = [ring(rng, False) for _ in range(rng.randint(1, 3))]
    return rng.choice([packed, listed, rings, [[], *rings], rings[0], ring(rng, True), [], [[]], None])


def sometimes(rng, **members):
    return {key: rng.choice([value, value, None]) for key, value in members.items() if rng.random() < 0.7}


def distinct_ids(rng, count):
    forms = [lambda n: n, lambda n: -n - 1, lambda n: f"im{n}é", lambda n: 2**62 + n, lambda n: Raw(f"{n}.0")]
    chosen = rng.sample(forms, rng.choice([1, 1, 3]))
    return [rng.choice(chosen)(n) for n in rng.sample(range(1000), count)]


def coco_records(rng, images, classes):
    with_segments = rng.random() < 0.5
    return [
        {
            "image_id": rng.choice(images),
            "bbox": [number(rng, -50), number(rng, -50), number(rng), number(rng)],
            **sometimes(rng, category_id=rng.choice(classes), score=number(rng, -9), area=number(rng)),
            **sometimes(rng, iscrowd=rng.choice([0, 1, True, "no"]), id=rng.choice([row, f"u{row}"]), ignore=0),
            **({"segmentation": segmentation(rng)} if with_segments else {}),
            **extras(rng),
        }
        for row in range(rng.randint(1, 12))
    ]


def native_object(rng):
    shapes = {"xywh": [number(rng) for _ in range(4)], "xyxy": [0, 1, 2, 3], "points": ring(rng, rng.random() < 0.5)}
    key = rng.choice(list(shapes))
    marks = sometimes(rng, label=rng.choice([*STRINGS, 3]), score=number(rng), crowd=rng.choice([True, 0]), ignore=1)
    return {key: shapes[key], **marks, **extras(rng)}


def written(rng, value, blanks):
    """As JSON, with the keys in any order, and blanks wherever they may be."""

    def padded(item):
        return rng.choice(blanks) + written(rng, item, blanks) + rng.choice(blanks)

    if isinstance(value, dict):
        members = [f"{padded(key)}:{padded(item)}" for key, item in rng.sample(list(value.items()), len(value))]
        return "{" + (",".join(members) or rng.choice(blanks)) + "}"
    if isinstance(value, list):
        return "[" + (",".join(map(padded, value)) or rng.choice(blanks)) + "]"
    if isinstance(value, Raw):
        return value
    text = json.dumps(value, ensure_ascii=rng.random() < 0.5)
    return text.replace("<", rng.choice(["<", "\\u003c", "\\u003C"])).replace(">", rng.choice([">", "\\u003e"]))


def a_file(seed):
    rng = random.Random(seed)
    images, classes = distinct_ids(rng, 5), distinct_ids(rng, 3)
    blanks = rng.choice([[""], ["", " "], ["", " ", "\r\n", "\t", "\n   "]])
    layout = rng.choice(["truth", "results", "named results", "native"])
    if layout == "native":
        records = [
            {"image": f"{image}.jpg", "objects": [native_object(rng) for _ in range(rng.randrange(4))]}
            | sometimes(rng, width=640, height=number(rng))
            | extras(rng)
            for image in images
        ]
        records.append({"image": "empty.jpg", "note": rng.choice([*STRINGS, [], None])})
    else:
        records = coco_records(rng, images, classes)
    if layout == "named results":
        records = [row | sometimes(rng, file_name=rng.choice(STRINGS), category_name="é") for row in records]
    if layout == "truth":
        listed = [
            {"id": image, **sometimes(rng, file_name=rng.choice(STRINGS), width=9, height=30), **extras(rng)}
            for image in images
        ]
        categories = [{"id": label, "name": f"class {label}"} for label in classes]
        values = [{"info": anything(rng), "images": listed, "annotations": records, "categories": categories}]
    else:
        values = rng.choice([records, [records]])
    text = rng.choice(["", "\ufeff", " \n"]) + "\n".join(written(rng, value, blanks) for value in values)
    return (text + rng.choice(blanks)).encode()


def contents(value):
    """All that a table holds, in a form that ``==`` compares to the last bit."""
    if isinstance(value, Masks):
        runs = [value.stretches(row).tolist() for row in range(len(value.sizes))]
        return [runs, *map(contents, (value.sizes, value.envelope, value.area, value.fingerprint))]
    if is_dataclass(value):
        return {field.name: contents(getattr(value, field.name)) for field in fields(value)}
    if hasattr(value, "items"):
        return [(key, contents(column)) for key, column in value.items()]
    return (str(value.dtype), value.shape, repr(value.tolist())) if isinstance(value, np.ndarray) else repr(value)


def plain(data):
    source = Source(Path("file.json"), piped=data)
    with Runtime("off").in_use():
        return read_with(recognise(source), [source], Reading())


@pytest.fixture
def scan(monkeypatch):
    """Uncompiled, NumPy checks the bounds of every index, and warns of any overflow."""
    monkeypatch.setattr(scanned_reading, "is_worth_scanning", lambda _: True)

    def scan(data, jit="on", piece=1 << 16, threads=2):
        monkeypatch.setattr(parallel, "PIECE_BYTES", piece)
        with Runtime(jit, threads).in_use():
            found = scanned_reading.scanned(Source(Path("file.json"), piped=data), Reading())
        return found and found[1]

    return scan


@pytest.mark.parametrize(("jit", "files"), [("on", 500), ("off", 25)])
def test_a_valid_file_is_scanned_and_gives_the_plain_table(scan, jit, files):
    for seed in range(files):
        data = a_file(seed)
        table = scan(data, jit, piece=[64, 300, 1000, 1 << 16][seed % 4], threads=1 + seed % 3)
        assert table is not None, data
        assert contents(table) == contents(plain(data)), data


def damaged(seed):
    rng, data = random.Random(seed), bytearray(a_file(seed))
    place, how = rng.randrange(len(data)), rng.randrange(5)
    scraps = [
        *(bytes([byte]) for byte in b'{}[],:"\\-+.eE019 \n\0\xff\x80x'),
        b"null",
        b"NaN",
        b"1e99",
        b'"a":1,',
        b"[]",
    ]
    if how == 0:
        return bytes(data[:place])
    other = rng.randrange(len(data))
    scrap = data[other : other + rng.randrange(40)] if how == 1 else b"" if how == 2 else rng.choice(scraps)
    data[place : place + rng.choice([0, 1, 1, 2, 9])] = scrap
    return bytes(data)


@pytest.mark.parametrize(("jit", "files"), [("on", 3000), ("off", 60)])
def test_a_damaged_file_is_left_to_the_plain_reader_or_gives_its_table(scan, jit, files):
    accepted = 0
    for seed in range(files):
        data = damaged(seed)
        if (table := scan(data, jit, piece=[300, 1 << 16][seed % 2])) is not None:
            assert contents(table) == contents(plain(data)), data
            accepted += 1
    assert files // 20 < accepted < files // 2


def test_a_file_cut_short_at_any_byte_is_not_taken_for_whole(scan):
    record = {"image_id": "é", "bbox": [1, 2.5, 3e1, 4], "segmentation": [[1, 2, 3, 4, 5, 6]], "x": [{"y": None}]}
    for document in ([record] * 3, {"images": [{"id": "é"}], "annotations": [record] * 2, "version": 12}):
        data = json.dumps(document, ensure_ascii=False).encode()
        assert [length for length in range(len(data) + 1) if scan(data[:length], piece=64)] == [len(data)]


@pytest.mark.parametrize(
    "members",
    [
        '"score": 1, "score": 2',
        '"score": 1, "Score": 2',
        '"score": null, "sc\\u006fre": 2',
        '"SCORE": 2, "IsCrowd": 1',
        '"confidence": 0.5',
        '"score": "0.5"',
        '"score": true',
        '"score": -0, "area": -0.0',
        '"score": 1e-320',
        '"score": 9007199254740993',
        '"score": 1e50',
        '"score": 2e50',
        '"x": 1, "x": 2',
        '"x": "\\ud800"',
        f'"x": {"[" * 70}{"]" * 70}',
        f'"x": {"1" * 5000}',
        '"poly": [1, 2, 3, 4, 5, 6], "rbox": [1, 2, 3, 4, 5]',
        '"poly": [1, 2, 3, 4, 5, 6], "segmentation": []',
        '"segmentation": [[[1, 2], [3, 4], [5, 7]]]',
        '"segmentation": [[1, 2], [3, 4]]',
        '"segmentation": [[1, 2, 3]]',
        '"segmentation": [1, [2, 3]]',
        '"segmentation": [{"size": [1, 1], "counts": [1]}]',
        '"segmentation": {}',
        '"segmentation": ""',
        '"segmentation": "abc"',
        '"segmentation": 5',
        '"segmentation": {"size": [3, 4], "counts": "\\u003c"}',
        '"segmentation": {"size": [3, 4], "counts": "\\u003d"}',
        '"segmentation": {"size": [3, 4], "counts": "\\u003"}',
        '"segmentation": {"size": [3, 4], "counts": ""}',
        '"segmentation": {"size": [3, 4], "counts": [[12]]}',
        '"segmentation": {"size": [3, 4], "counts": {"a": 1}}',
        '"segmentation": {"Size": [3, 4], "counts": [12]}',
        '"segmentation": {"size": [3, 4.5], "counts": [12]}',
        '"category_id": 1.5',
        '"category_id": true',
        '"category_id": [1]',
        '"category_id": "1"',
        '"category_id": 01',
    ],
)
def test_an_odd_record_gives_what_the_plain_reader_gives(members, tmp_path):
    path, usual = tmp_path / "found.json", '{"image_id": 1, "bbox": [1, 2, 3, 4]'
    path.write_text(f'[{usual}, "category_id": 1}}, {usual}, {members}}}]')

    def outcome(jit):
        try:
            with Runtime(jit).in_use():
                return contents(de.load(path)._table)
        except de.InputError as error:
            return str(error)

    assert outcome("on") == outcome("off")


def test_a_line_whose_shapes_may_be_under_another_key_is_left_to_the_plain_reader(scan):
    lines = '{"image": "a", "objects": []}\n{"image": "b", "boxes": %s}'
    assert len(scan((lines % "[]").encode()).images) == 2
    assert scan((lines % "[[1, 2, 3, 4]]").encode()) is None


def padded(text):
    return np.frombuffer(text.encode() + bytes(PADDING), np.uint8)


def decimals(rng):
    """Floats in their shortest form, and numbers at or next to the halfway point between two floats."""
    value = math.ldexp(1 + rng.random(), rng.randint(-200, 150))
    halfway = (Decimal(value) + Decimal(math.nextafter(value, math.inf))) / 2
    digits = "".join(rng.choices("0123456789", k=rng.randint(1, 30)))
    usual = [repr(value), f"{value:.16e}", f"{-value:.24E}", repr(float(np.float32(rng.random()))), str(int(value))]
    return usual, [f"{halfway:.{rng.randint(14, 26)}e}", f"0.{digits}", f"-{int(digits)}e{rng.randint(-40, 15):+03}"]


def test_numbers_are_rounded_as_float_rounds_them(scan):
    rng, refused = random.Random(0), 0
    usual, hard = (
        [text for texts in side for text in texts] for side in zip(*(decimals(rng) for _ in range(3000)), strict=True)
    )
    for text in hard:
        end, value = number_at(padded(text), 0)
        refused += end == FAILED
        assert end == FAILED or (end, struct.pack("d", value)) == (len(text), struct.pack("d", float(text))), text
    assert refused < len(hard) / 3

    sure = [text for text in usual + hard if number_at(padded(text), 0)[0] != FAILED]
    assert len(set(usual) - set(sure)) < len(usual) / 200  # whole numbers that lie halfway
    table = scan("\n".join(f'{{"image_id": 1, "bbox": [0, 0, 1, 1], "score": {text}}}' for text in sure).encode())
    assert table.score.tobytes() == np.array(list(map(float, sure))).tobytes()


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*'[]{},:" \\-.e01\n', '"a"', '"a":', "true", "null", "fals", "\\u00e9"]), max_size=9))
def test_a_value_is_valid_exactly_where_the_standard_library_says_so(scraps):
    text = "".join(scraps).strip()
    try:
        json.loads(text)
    except ValueError:
        assert past_value(padded(text), 0) != len(text)
    else:
        assert past_value(padded(text), 0) == len(text)


def test_a_large_file_is_scanned_unasked_wherever_it_comes_from(tmp_path, monkeypatch):
    records = [{"image_id": row // 9, "bbox": [row / 7, 1, 2, 3], "url": f"u{row}" * 20} for row in range(50_000)]
    data = json.dumps(records).encode()
    expected = contents(plain(data).shapes)
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "a.json").write_bytes(data)
    (tmp_path / "b.json.gz").write_bytes(gzip.compress(data, 1))
    monkeypatch.setattr(Source, "text", property(lambda _: pytest.fail("the file was parsed")))
    for name in ("folder/a.json", "folder", "b.json.gz"):
        found = pickle.loads(pickle.dumps(de.load(tmp_path / name)))
        assert contents(found._table.shapes) == expected
        assert found.attributes["url"].tolist() == [record["url"] for record in records]
