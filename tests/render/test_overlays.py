import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, PngImagePlugin

import detect_eval as de
from detect_eval.api.result import behind
from detect_eval.cli.pictures import write_result
from detect_eval.data.settings import Settings
from detect_eval.render.marks import FALSE_ALARM, FOUND, MISSED
from detect_eval.render.plots import plot_roc, plot_sweep

from helpers import box, strip, warned


def encoded(picture, format="PNG", **options):
    data = io.BytesIO()
    picture.save(data, format, **options)
    return data.getvalue()


def inked(picture, style):
    return np.abs(np.asarray(picture, int) - style.colour).max(axis=2) < 30


@pytest.fixture
def draw(write, evaluate, tmp_path):
    def draw(data, truth=(), found=(), **size):
        write("images/a.png", data)
        lines = [{"image": "a.png", **size, "objects": list(truth)}]
        result = evaluate(lines, {"a.png": list(found)}, images=tmp_path / "images")
        return result, result.overlay("a")

    return draw


@pytest.mark.parametrize("side", [100, 640, 4000])
def test_outcomes_differ_in_colour_and_in_line_style_at_any_size(side, draw):
    def at(left):
        return box(*(side * share for share in (left, 0.3, left + 0.2, 0.6)))

    _, picture = draw(encoded(Image.new("L", (side, side * 3 // 4))), [at(0.1), at(0.4)], [at(0.1), at(0.7)])
    assert 640 <= picture.width <= 2000
    runs = {}
    for style, left in ((FOUND, 0.1), (MISSED, 0.4), (FALSE_ALARM, 0.7)):
        x, top, bottom = (round(picture.width * share) for share in (left, 0.35, 0.55))
        edge = inked(picture, style)[top:bottom, x - 8 : x + 8]
        assert edge.sum(axis=1).max() >= picture.width / 400
        runs[style] = np.count_nonzero(np.diff(edge.any(axis=1), prepend=False) & edge.any(axis=1))
    assert 1 == runs[FOUND] < runs[MISSED] < runs[FALSE_ALARM]


@pytest.fixture
def texts(monkeypatch):
    """The texts that are drawn, each with its place."""
    drawn, original = [], ImageDraw.ImageDraw.text

    def record(self, place, text, *args, **kwargs):
        drawn.append((text, place))
        original(self, place, text, *args, **kwargs)

    monkeypatch.setattr(ImageDraw.ImageDraw, "text", record)
    return drawn


def test_each_pair_shows_its_iou_above_a_legend(draw, texts):
    truth = [box(100, 100, 200, 200, label="qr"), box(400, 100, 500, 200, label="ean")]
    found = [box(100, 100, 200, 184, label="qr"), box(400, 100, 500, 149.9, label="ean"), box(-99, -99, 999, 999)]
    draw(encoded(Image.new("L", (640, 480))), truth, found)
    places = dict(texts)
    assert {text for text, (_, y) in texts if y < 480} == {
        "qr, IoU 0.84",
        "missed: ean",
        "false alarm: ean, IoU only 0.49",
        "false alarm: (no class)",
    }
    assert {"found 1", "missed 1", "false alarm 2", "a.png   IoU >= 0.5, 1 shape out of view"} <= places.keys()
    assert places["qr, IoU 0.84"] == pytest.approx((100, 90), abs=10)


def test_a_crowded_image_is_enlarged_and_keeps_every_iou(draw, texts):
    corners = [(20 + 40 * column, 20 + 45 * row) for column in range(15) for row in range(10)]
    truth, found = ([box(x, y, x + 20, y + height) for x, y in corners] for height in (20, 15))
    _, picture = draw(encoded(Image.new("L", (640, 480))), truth, found)
    assert [text for text, _ in texts].count("0.75") == 150
    assert picture.width > 1500
    assert inked(picture, FOUND).mean() < 0.1


def test_the_plots_show_the_curves_on_the_right_axes(evaluate):
    result = evaluate({"a": [strip(0, 10)], "b": [strip(0, 2)]}, {"a": [strip(0, 8)]})
    sweep = {
        line.get_label(): line.get_xydata().tolist() for line in plot_sweep(result.sweep, Settings()).axes[0].lines
    }
    assert sweep["precision, area 0.800"] == [[0, 1], [0.8, 1], [1, 0]]
    assert sweep["recall, area 0.400"] == [[0, 0.5], [0.8, 0.5], [1, 0]]
    # Positives 0.8, 0.8 and 0; negatives 0.25, 0.25 and 0.
    roc = {
        line.get_label(): line.get_xydata().tolist()
        for line in plot_roc(result.roc, result.sweep, Settings()).axes[0].lines
    }
    assert roc["roc.auc 0.722"] == [[0, 0], [0, 2 / 3], [2 / 3, 2 / 3], [1, 1]]


def test_an_image_that_could_be_several_files_says_so(write, evaluate, tmp_path):
    for folder in ("train", "val"):
        write(f"images/{folder}/a.png", encoded(Image.new("L", (9, 9))))
    assert warned(evaluate({"a.png": []}, {"a.png": []}, images=tmp_path / "images"), "Several files")


def test_a_polygon_is_drawn_as_itself_and_not_as_its_box(draw):
    diamond = {"points": [[320, 100], [520, 250], [320, 400], [120, 250]]}
    _, picture = draw(encoded(Image.new("L", (640, 480))), found=[diamond])
    assert inked(picture, FALSE_ALARM)[315:335, 410:430].any()
    assert not inked(picture, FALSE_ALARM)[380:420, 490:540].any()


def halves(dark, light, dtype):
    return Image.fromarray(np.repeat(np.array([[dark, light]], dtype), 40, axis=1).repeat(60, axis=0))


@pytest.mark.parametrize(
    "data",
    [
        encoded(halves(0, 255, np.uint8)),
        encoded(halves(0, 255, np.uint8).convert("1")),
        encoded(halves(0, 255, np.uint8).convert("RGB").quantize(2)),
        encoded(Image.merge("LA", [halves(0, 0, np.uint8), halves(255, 0, np.uint8)])),
        encoded(halves(300, 4000, np.uint16)),
        encoded(halves(0, 1, np.float32), "TIFF"),
        encoded(halves(0, 255, np.uint8).convert("CMYK"), "JPEG"),
    ],
    ids=["grey", "one bit", "palette", "alpha", "16 bits", "float", "CMYK"],
)
def test_every_kind_of_image_keeps_its_contrast(data, draw):
    result, picture = draw(data, [box(1, 1, 5, 5)], [box(1, 1, 5, 5)])
    assert (picture.mode, result.warnings) == ("RGB", [])
    assert max(picture.getpixel((160, 300))) < 10
    assert min(picture.getpixel((480, 300))) > 245


@pytest.mark.parametrize(
    ("size", "dark", "light", "words"),
    [
        ({}, (100, 100), (100, 500), "upright"),
        ({"width": 60, "height": 80}, (100, 100), (100, 500), "upright"),
        ({"width": 80, "height": 60}, (100, 400), (500, 100), "as stored"),
    ],
)
def test_exif_rotation_applies_unless_the_labels_state_the_stored_size(size, dark, light, words, draw):
    exif = Image.Exif()
    exif[0x0112] = 6
    result, picture = draw(encoded(halves(0, 255, np.uint8), "JPEG", exif=exif), **size)
    assert picture.getpixel(dark)[0] < 10
    assert picture.getpixel(light)[0] > 245
    assert warned(result, "EXIF", words)


def test_a_missing_or_damaged_image_gives_a_warning_and_a_blank_canvas(write, evaluate, tmp_path):
    write("images/damaged.jpg", b"no image")
    noise = np.random.default_rng(0).integers(0, 255, (99, 99), np.uint8)
    write("images/cut.png", encoded(Image.fromarray(noise))[:500])
    truth = {name: [box(10, 10, 50, 50)] for name in ("missing.jpg", "damaged.jpg", "cut.png")}
    result = evaluate(truth, {name: [] for name in truth}, images=tmp_path / "images")
    assert warned(result, "No file", "missing.jpg")
    assert warned(result, "Cannot open", "damaged.jpg")
    assert all(inked(result.overlay(name), MISSED)[200:500].any() for name in truth)
    assert "cut.png" in write_result(behind(result), tmp_path / "out", 5, with_report=False).warnings[0]


def test_images_never_change_a_figure(write, evaluate, tmp_path):
    for name, side in (("a", 20), ("b", 90)):
        write(f"images/{name}.png", encoded(Image.new("L", (side, side))))
    side = {"a": [box()], "b": [box(5, 5, 20, 20)]}
    assert evaluate(side, side, images=tmp_path / "images").to_dict() == evaluate(side, side).to_dict()


def test_wild_shapes_and_names_can_be_drawn(draw):
    wild = [box(-1e12, 5, 1e12, 9, label="a\nb\x1b" * 50), box(1e40, 1e40, 1e45, 1e45), {"points": [[30, 30]]}]
    _, picture = draw(encoded(Image.new("L", (64, 48))), found=wild)
    assert inked(picture, FALSE_ALARM)[290:310, 290:310].any()


def test_an_unknown_name_suggests_the_nearest(evaluate):
    with pytest.raises(de.InputError, match=r"Did you mean 'shelf\.jpg'"):
        evaluate({"shelf.jpg": []}, {"shelf.jpg": []}).overlay("shelve.jpg")


def test_files_are_ranked_named_safely_and_replace_only_our_own(write, evaluate, tmp_path):
    write("images/none.txt", "")
    keep = write("out/overlays/009-mine.png", encoded(Image.new("L", (1, 1))))
    truth = {"good.jpg": [], "../../up/a:b?.jpg": [box()], "x/worst.jpg": [box(), box()]}
    result = evaluate(truth, {name: [] for name in truth}, images=tmp_path / "images")

    def names(overlays):
        write_result(behind(result), tmp_path / "out", overlays, with_report=False)
        return sorted(path.name for path in keep.parent.iterdir())

    assert names(50) == ["001-worst.png", "002-a_b_.png", "003-good.png", keep.name]
    assert names(1) == ["001-worst.png", keep.name]


def test_whatever_a_decoder_raises_is_a_damaged_photo(evaluate, tmp_path, monkeypatch):
    def fail(_):
        raise RuntimeError("as the decoder of AVIF does")

    Image.new("RGB", (20, 20)).save(tmp_path / "a.png")
    result = evaluate({"a.png": [box()]}, {"a.png": []}, images=tmp_path)
    monkeypatch.setattr(PngImagePlugin.PngImageFile, "load", fail)
    assert "Cannot open 1 image" in write_result(behind(result), tmp_path / "out", 1).warnings[0]
