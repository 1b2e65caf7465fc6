"""Lines against Shapely's distances, tags against arithmetic, and our PNG against Pillow's reader."""

import numpy as np
import pytest
import shapely
from PIL import Image

from detect_eval.formats.overwriting import OutputFile
from detect_eval.formats.own_outputs import Kind, kind_of
from detect_eval.kernels.drawing import choose_places, draw_paths
from detect_eval.kernels.runtime import Runtime
from detect_eval.render.png import write_pictures


def drawn(segments, radius, dashes, jit):
    canvas, pens = np.full((24, 32), 255 << 16, np.int32), np.array([[200 + (100 << 8), 1, radius, *dashes]], float)
    with Runtime(jit).in_use():
        draw_paths(canvas, np.array(segments, float), np.array([0]), np.array([len(segments)]), pens)
    return (canvas[..., None] >> [0, 8, 16, 24]) & 255


@pytest.mark.parametrize("seed", range(12))
def test_a_line_covers_each_pixel_by_its_distance(seed, jit):
    rng = np.random.default_rng(seed)
    start, radius = rng.uniform(-4, 30, 2), rng.uniform(0.5, 4)
    end = start + rng.uniform(-25, 25, 2) * [(1, 1), (0, 1), (1, 0), (1, 0.03), (0, 0), (1, 1)][seed % 6]
    centres = shapely.points(*np.meshgrid(np.arange(32) + 0.5, np.arange(24) + 0.5))
    line = shapely.LineString([start, end]) if (start != end).any() else shapely.Point(start)
    cover = np.clip(radius + 0.5 - shapely.distance(centres, line), 0, 1)
    assert drawn([[*start, *end]], radius, [np.inf] * 4, jit) == pytest.approx(
        cover[..., None] * [200, 100, -255, 0] + [0, 0, 255, 0], abs=1.5
    )


def test_dashes_run_on_round_a_corner(jit):
    red = drawn([[0.5, 0.5, 8.5, 0.5], [8.5, 0.5, 8.5, 12.5]], 0.5, [3, 3, 4, 2], jit)[..., 0]
    assert np.flatnonzero(red[0]).tolist() == [0, 1, 2, 3, 6, 7, 8]
    assert np.flatnonzero(red[:, 8]).tolist() == [0, 1, 2, 4, 5, 6, 7, 10, 11, 12]


def test_a_tag_spares_shapes_and_never_covers_another(jit):
    places, chosen = np.array([[0, 0, 10, 10], [20, 0, 30, 10]] * 3, float), np.empty(3, np.int64)
    with Runtime(jit).in_use():
        choose_places(places, np.array([0.0, 1.0]), np.array([[2.0, 2, 4, 4]]), np.array([4.0]), chosen)
    assert chosen.tolist() == [1, 2, -1]


@pytest.mark.parametrize("shape", [(1, 1, 3), (7, 5, 3)])
def test_a_picture_comes_back_as_it_was_and_is_known_as_ours(shape, tmp_path):
    pixels, path = np.random.default_rng(0).integers(0, 256, shape, np.uint8), tmp_path / "a.png"
    write_pictures([(OutputFile(path, Kind.PICTURE, False), Image.fromarray(pixels))])
    with Image.open(path) as picture:
        picture.verify()
    with Image.open(path) as picture:
        assert (np.asarray(picture).tolist(), kind_of(path)) == (pixels.tolist(), Kind.PICTURE)
