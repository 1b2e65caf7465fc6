"""Plots by name, overlays on arrays, and the frames of images, confusion and suspects."""

import io
from dataclasses import fields

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import detect_eval as de
from detect_eval.metrics.suspects import Suspect

from helpers import FOUND, TRUTH, added, box, ean, python, qr, refusal, run, says

# By falling score: a qr and an ean are found, a qr lies on an ean, and a weak qr on nothing.
SCORED = {
    "a.jpg": [qr(0, 100, score=0.9), ean(200, 280, score=0.8)],
    "b.jpg": [qr(200, 300, score=0.7)],
    "c.jpg": [qr(0, 100, score=0.1)],
}


@pytest.fixture
def result(evaluate):
    return evaluate(TRUTH, SCORED, cut=0.5)


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def test_every_plot_of_the_command_has_a_name(result, tmp_path):
    run("eval", tmp_path / "gt.jsonl", tmp_path / "pred.jsonl", "--out", tmp_path / "out", "--threads", 1)
    kinds, figure = [*(path.stem for path in (tmp_path / "out").glob("*.png")), "confusion"], Figure()
    assert len(kinds) >= 8
    for kind in kinds:
        for label in (None, "qr"):
            axes = figure.add_subplot()
            assert result.plot(kind, axes, label=label) is axes
            assert axes.has_data()
    assert (figure.legends, figure.texts) == ([], [])


def test_the_curves_of_one_class(result):
    axes = result.plot(label="qr")
    assert axes.lines[0].get_xydata()[-1].tolist() == [0.5, 1 / 3]
    result.plot("pr", axes, label="ean")
    assert [text for text in legend(axes) if "ap" in text] == [
        f"{own}: confidence.pr.ap 0.500" for own in ("qr", "ean")
    ]
    assert axes.lines[0].get_color() != axes.lines[2].get_color()
    assert "ean: recall, area 0.400" in legend(result.plot("sweep", label="ean"))


def test_the_confusion_is_at_the_cut(result):
    def cells(**options):
        return [int(text.get_text()) for text in result.plot("confusion", **options).texts]

    assert (cells(), cells(cut=None)[-2], cells(cut=0.75)[:3]) == ([1, 1, 0, 0, 1, 1, 0, 0, 0], 1, [1, 0, 1])
    assert cells(label="qr") == [1, 0, 1, 1, 1, 0, 0, 0, 0]
    assert result.to_pandas("cut.confusion").loc["ean"].to_dict() == {"ean": 1, "qr": 1, "background": 0}
    assert result.to_pandas("confusion").loc["background", "qr"] == 1


def test_it_shows_itself_in_the_users_style(result):
    with mpl.rc_context({"figure.figsize": (3, 2), "figure.dpi": 50, "text.color": "white", "axes.grid": False}):
        before, axes = dict(mpl.rcParams), result.plot("pr", label="qr")
        assert Image.open(io.BytesIO(axes._repr_png_())).size == (150, 100)
        assert (axes.lines[0].get_color(), dict(mpl.rcParams) == before) == ("#ffffff", True)


def test_pyplot_is_left_alone(result, tmp_path):
    script = "import sys, detect_eval as de; de.evaluate('gt.jsonl', 'pred.jsonl').plot(); print(*sys.modules)"
    assert {"matplotlib", "matplotlib.pyplot"} & set(python("-c", script, cwd=tmp_path).stdout.split()) == {
        "matplotlib"
    }


def test_plots_that_cannot_be_had(result, evaluate):
    axes = Figure().add_subplot()
    assert says(refusal(result.plot, "swep", axes), "no plot 'swep'", "Did you mean 'sweep'?")
    assert "Did you mean 'ean'?" in refusal(result.plot, "pr", axes, label="eann")
    assert "no effect" in refusal(result.plot, "pr", axes, cut=0.3)
    assert "--label" in refusal(result.plot, "pr", "qr")
    assert says(refusal(evaluate(TRUTH, FOUND).plot, "pr", axes), "needs scores", "sweep")
    assert "ignored" in refusal(evaluate(TRUTH, FOUND, class_agnostic=True).plot, "sweep", axes, label="qr")
    assert (axes.has_data(), axes.get_title()) == (False, "")


def test_the_frames_of_images_and_suspects(result, evaluate):
    images = result.to_pandas("images")
    assert images[["tp", "fp", "fn", "cut.fp"]].T.to_dict("list") == {
        "b.jpg": [0, 1, 2, 1],
        "a.jpg": [2, 0, 0, 0],
        "c.jpg": [0, 1, 0, 0],
    }
    assert (images.index[0], images.loc["a.jpg", "f1"]) == ("b.jpg", 1)
    assert result.to_pandas("suspects")["image"].tolist() == [suspect.image for suspect in result.suspects]
    assert list(evaluate(TRUTH, TRUTH).to_pandas("suspects")) == [own.name for own in fields(Suspect)]


def test_the_plot_of_speed_needs_seconds(result):
    assert "have seconds" in refusal(de.compare(result, result, resamples=100).plot, "speed")
    runs = de.Evaluator(), de.Evaluator()
    for own, seconds in zip(runs, (0.1, 0.2), strict=True):
        own.add("a.jpg", [box()], [box()], seconds=seconds)
    comparison = de.compare([own.result() for own in runs], resamples=100)
    assert comparison.plot("speed").tobytes() != comparison.plot().tobytes()


PIXELS = np.full((30, 40, 3), (255, 0, 51), np.uint8)


@pytest.mark.parametrize(
    ("image", "colour"),
    [
        (PIXELS, (255, 0, 51)),
        (PIXELS[..., ::-1], (51, 0, 255)),
        (PIXELS.transpose(2, 0, 1)[None] / 255, (255, 0, 51)),
        (PIXELS.astype(np.float32), (255, 0, 51)),
        (PIXELS[..., 2], (51, 51, 51)),
        (Image.fromarray(PIXELS).resize((80, 60)), (255, 0, 51)),
    ],
)
def test_an_overlay_on_pixels(image, colour):
    run, before = de.Evaluator(), np.array(image)
    run.add("a.jpg", [box(10, 10, 30, 20)], [], width=40, height=30)
    drawn = run.result().overlay("a", image)
    assert (drawn.getpixel((620, 460)), drawn.getpixel((165, 160))) == (colour, (240, 228, 66))
    assert np.array_equal(image, before)


def test_an_overlay_of_normalised_shapes_and_of_the_wrong_pixels():
    result = added([box(0.25, 1 / 3, 0.75, 2 / 3)], [box(0.1, 0.8, 0.2, 0.9)]).result()
    assert result.overlay("a", PIXELS).getpixel((165, 160)) == (240, 228, 66)
    assert "(H, W, 3)" in refusal(result.overlay, "a", np.zeros((5, 5, 5)))
    assert "name first" in refusal(result.overlay, PIXELS)
    run = de.Evaluator()
    run.add("a.jpg", [box()], [], width=30, height=40)
    assert says(refusal(run.result().overlay, "a", PIXELS), "40x30", "30x40")
