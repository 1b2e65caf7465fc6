"""The built-in detectors give what their libraries give when called by hand."""

import sys

import numpy as np
import pytest
from PIL import Image

import detect_eval as de

from helpers import FIXTURES, lines_of, refusal, run, says

cv2, zxingcpp = pytest.importorskip("cv2"), pytest.importorskip("zxingcpp")

CODES, FACES = (sorted((FIXTURES / name / "images").iterdir()) for name in ("barcodes", "faces"))
CASCADE = "haarcascade_frontalface_default.xml"


def grey(path):
    return np.array(Image.open(path).convert("L"))


def zbar():
    return pytest.importorskip("pyzbar.pyzbar", exc_type=ImportError)


def by_zxing(pixels, **settings):
    return [(code.format.name, code.text * code.valid) for code in zxingcpp.read_barcodes(pixels, **settings)]


def by_opencv_barcode(pixels):
    _, texts, types, _ = cv2.barcode.BarcodeDetector().detectAndDecodeWithType(pixels)
    return [(name or None, text) for name, text in zip(types, texts, strict=True)]


BY_HAND = {
    "zxing": by_zxing,
    "zbar": lambda pixels: [(code.type, code.data.decode()) for code in zbar().decode(pixels)],
    "opencv-qr": lambda pixels: [("QRCode", text) for text in cv2.QRCodeDetector().detectAndDecodeMulti(pixels)[1]],
    "opencv-barcode": by_opencv_barcode,
}


def codes_in(path):
    return [[(code.get("label"), code["text"]) for code in line["objects"]] for line in lines_of(path)]


@pytest.mark.parametrize("name", BY_HAND)
def test_a_reader_writes_the_symbology_and_the_text(name, tmp_path):
    expected = [BY_HAND[name](grey(path)) for path in CODES]
    assert run("detect", name, CODES[0].parent, tmp_path / "found.jsonl").exit_code == 0
    assert codes_in(tmp_path / "found.jsonl") == expected
    assert any(not text for codes in expected for _, text in codes) == name.startswith("opencv")
    found = de.load(tmp_path / "found.jsonl")
    assert np.isnan(found.score).all()
    assert de.evaluate(FIXTURES / "barcodes/truth.jsonl", found, class_agnostic=True).tp > 7


def test_a_code_that_fails_its_checksum_has_no_text(tmp_path):
    de.detect("zxing", CODES, tmp_path / "found.jsonl", return_errors="yes")
    garbled = [code for path in CODES for code in zxingcpp.read_barcodes(grey(path), return_errors=True) if code.error]
    assert any(code.text for code in garbled)
    assert codes_in(tmp_path / "found.jsonl") == [by_zxing(grey(path), return_errors=True) for path in CODES]


@pytest.mark.parametrize("name", ["zxing", "zbar", "opencv-qr"])
@pytest.mark.parametrize(
    ("content", "text"), [(b"\xff\xfe\x00\x01ab", "ÿþ\0\1ab"), ("a\x1db\n", "a\x1db\n"), ("Grüße 日本", "Grüße 日本")]
)
def test_every_reader_gives_the_same_text_for_any_content(name, content, text, tmp_path):
    if name == "zbar":
        zbar()
    if name == "opencv-qr" and not hasattr(cv2.QRCodeDetector, "detectAndDecodeBytesMulti"):
        pytest.skip("this OpenCV gives no bytes")
    code = zxingcpp.create_barcode(content, zxingcpp.BarcodeFormat.QRCode).to_image(scale=5)
    Image.fromarray(np.pad(np.array(code), 40, constant_values=255)).save(tmp_path / "a.png")
    de.detect(name, tmp_path / "a.png", tmp_path / "found.jsonl")
    assert de.load(tmp_path / "found.jsonl").attributes["text"].tolist() == [text]


@pytest.mark.parametrize("name", [CASCADE, CASCADE.removesuffix(".xml"), cv2.data.haarcascades + CASCADE])
def test_a_cascade_gives_the_boxes_of_detect_multi_scale_with_scores(name, tmp_path):
    de.detect(name, FACES[:2], tmp_path / "found.jsonl", set={"scaleFactor": 1.3, "min_neighbors": 1, "minSize": 50})
    cascade = cv2.CascadeClassifier(cv2.data.haarcascades + CASCADE)
    for path, line in zip(FACES[:2], lines_of(tmp_path / "found.jsonl"), strict=True):
        expected = cascade.detectMultiScale(grey(path), 1.3, 1, minSize=(50, 50))
        assert [face["xywh"] for face in line["objects"]] == sorted(box.tolist() for box in expected)
        assert all("score" in face for face in line["objects"])
        assert (line["detector"], line["settings"]["minSize"]) == (CASCADE, [50, 50])


@pytest.mark.parametrize(
    "formats", ["QRCode+EAN13", "qr_code|ean-13", "(QRCode,EAN13)", "[BarcodeFormat.QRCode, EAN13]"]
)
def test_enums_and_formats_are_given_by_name(formats, tmp_path):
    flags = "--set", f"formats={formats}", "--set", "binarizer=FixedThreshold", "--set", "try_rotate=false"
    assert run("detect", "zxing", CODES[1], f"{tmp_path}/runs/", *flags).exit_code == 0
    settings = {"binarizer": zxingcpp.Binarizer.FixedThreshold, "try_rotate": False}
    expected = by_zxing(grey(CODES[1]), formats=(zxingcpp.QRCode, zxingcpp.EAN13), **settings)
    assert codes_in(tmp_path / "runs/binarizer=FixedThreshold,formats=QRCode+EAN13,try_rotate=False.jsonl") == [
        expected
    ]
    assert expected != by_zxing(grey(CODES[1]))


def test_a_list_in_brackets_is_a_run_for_each_value(tmp_path):
    assert run("detect", "zxing", CODES[0], tmp_path / "runs", "--set", "try_rotate=[true, false]").exit_code == 0
    assert sorted(path.stem for path in (tmp_path / "runs").iterdir()) == ["try_rotate=False", "try_rotate=True"]


def test_a_setter_of_opencv_is_a_setting():
    runs = de.detect("opencv-barcode", CODES[0], gradientThreshold=[64, 9000], detectorScales=(0.01, 0.03, 0.06))
    assert [bool(len(found)) for found in runs.values()] == [True, False]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["zxnig"], ["'zxing'?", "opencv-barcode", "MODULE:FUNCTION"]),
        (["zxing", "--set", "try_harder=true"], ["'try_harder' is no setting", "try_rotate", "binarizer"]),
        (["zxing", "--set", "try_rotate=true,maybe"], ["'maybe'", "true or false"]),
        (["zxing", "--set", "formats=QRCode+Nope"], ["DataMatrix"]),
        (["zxing", "--image-as", "bgr"], ["--image-as", "built in"]),
        (["opencv-barcode", "--set", "downsamplingThreshold=3"], ["from 64 up"]),
        ([CASCADE, "--set", "scaleFactor=1.1,1"], ["scaleFactor", "above 1"]),
        ([CASCADE, "--set", "scaleFactor=nan"], ["above 1"]),
        ([CASCADE, "--set", "minNeighbors=2.5"], ["whole number"]),
        ([CASCADE, "--set", "minSize=30x"], ["30x30"]),
        ([CASCADE, "--set", "minSize=30,30"], ["twice", "brackets"]),
        (["haarcascade_frontalface.xml"], ["haarcascade_eye.xml"]),
        ([f"absent/{CASCADE}"], ["not a file"]),
        (["labels.xml"], ["no cascade"]),
    ],
)
def test_a_bad_detector_or_setting_makes_no_file(arguments, words, tmp_path, monkeypatch, write):
    monkeypatch.chdir(tmp_path)
    write("labels.xml", "<annotation/>")
    done = run("detect", arguments[0], CODES[0], "out", *arguments[1:])
    assert (done.exit_code, says(done.output, *words), (tmp_path / "out").exists()) == (2, True, False), done.output


@pytest.mark.parametrize(
    ("name", "module", "command"),
    [
        ("zxing", "zxingcpp", "pip install zxing-cpp"),
        ("zbar", "pyzbar", "pip install pyzbar"),
        ("zbar", "pyzbar.pyzbar", "apt install libzbar0"),
        ("opencv-qr", "cv2", "pip install opencv-python-headless"),
        (CASCADE, "cv2", "pip install 'opencv-python-headless<5'"),
    ],
)
def test_a_missing_package_is_named_with_its_command(name, module, command, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, module, None)
    assert command in refusal(de.detect, name, CODES, tmp_path / "out/found.jsonl")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("part", ["CascadeClassifier", "data"])
def test_an_opencv_without_cascades_is_named(part, monkeypatch):
    monkeypatch.delattr(cv2, part)
    assert "'opencv-python-headless<5'" in refusal(de.detect, CASCADE, FACES)
