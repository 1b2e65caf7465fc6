"""Track ids in overlays, and the plot of HOTA."""

import pytest

import detect_eval as de
from detect_eval.render.gallery import gallery_of

from helpers import FIXTURES, refusal, run, says

TRACKS = FIXTURES / "tracks"


@pytest.fixture
def result(write):
    """In frame 1 the id 7 lies on track 1 with an IoU of 0.62, and the id 8 on nothing."""
    truth = write("gt.txt", "1,1,0,0,100,100,1,-1,-1,-1\n1,2,200,0,100,100,1,-1,-1,-1\n")
    return de.evaluate(truth, write("found.txt", "1,7,0,0,100,62,1,-1,-1,-1\n1,8,400,0,50,50,1,-1,-1,-1\n"))


def test_each_shape_has_its_id_in_full_and_in_a_crowd(result):
    marks = [mark for side in gallery_of(result._evaluation).marks(0) for mark in side.values()]
    assert [mark.tag for mark in marks] == ["#1", "missed: #2", "#7, IoU 0.62", "false alarm: #8"]
    assert [mark.short_tag for mark in marks] == ["#1", "#2", "#7", "#8"]


def test_the_plot_has_hota_and_its_parts(result):
    lines = {line.get_label().split()[0]: list(line.get_ydata()) for line in result.plot("hota").lines}
    assert lines["tracks.det_a"] == pytest.approx([1 / 3] * 12 + [0] * 7)
    assert lines["tracks.hota"] == pytest.approx([3**-0.5] * 12 + [0] * 7)
    assert says(refusal(result.plot, "hota", cut=0.5), "every prediction")


def test_out_has_the_plot_and_overlays_that_name_their_sequence(tmp_path):
    options = "--metrics", "tracks", "--images", TRACKS / "gt", "--overlays", 1, "--out", tmp_path
    assert run("eval", TRACKS / "gt", TRACKS / "pred", *options).exit_code == 0
    assert {path.name for path in tmp_path.iterdir()} == {"report.html", "hota.png", "overlays"}
    assert [path.name.split("-")[1] for path in (tmp_path / "overlays").iterdir()] in (
        ["belt"],
        ["crossing"],
        ["shelf"],
    )
