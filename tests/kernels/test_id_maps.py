"""The PNG kernel against zlib and Pillow."""

import zlib

import cv2
import numpy as np
import pytest
from naive_panoptic import bitmaps_of, check_stream, colours, filtered, patches, png_of, saved

from detect_eval.formats.parsing.id_maps import Tracer, stream_of
from detect_eval.kernels.id_maps import TRACED
from detect_eval.kernels.runtime import Runtime

STRATEGIES = [zlib.Z_DEFAULT_STRATEGY, zlib.Z_FILTERED, zlib.Z_HUFFMAN_ONLY, zlib.Z_RLE, zlib.Z_FIXED]


def a_stream(rng, most):
    width, height, channels = *rng.integers(1, most, 2).tolist(), int(rng.integers(3, 5))
    ids = patches(rng, width, height, [0, 1, 256, *rng.integers(2**24, size=4)])
    pixels = np.dstack([colours(ids), patches(rng, width, height, [0, 9, 255]).astype(np.uint8)])[..., :channels]
    rows = filtered(pixels, rng.integers(0, 5, height) if rng.random() < 0.5 else [rng.integers(5)] * height)
    packer = zlib.compressobj(
        rng.choice([0, 1, 6, 9]), wbits=-15, memLevel=rng.choice([1, 8]), strategy=rng.choice(STRATEGIES)
    )
    cut = rng.integers(len(rows))
    first = packer.compress(rows[:cut]) + packer.flush(rng.choice([zlib.Z_NO_FLUSH, zlib.Z_SYNC_FLUSH, zlib.Z_BLOCK]))
    return first + packer.compress(rows[cut:]) + packer.flush(), width, height, channels


def test_every_filter_and_kind_of_block(jit):
    rng = np.random.default_rng(0)
    with Runtime(jit).in_use():
        assert all(check_stream(*a_stream(rng, 200 if jit == "on" else 30)) for _ in range(150 if jit == "on" else 25))


def test_damaged_streams_are_refused_as_zlib_refuses_them(jit):
    """Uncompiled, an index out of bounds would raise."""
    rng, taken = np.random.default_rng(1), []
    for _ in range(600 if jit == "on" else 100):
        data, *shape = a_stream(rng, 14)
        damaged = bytearray(data[: rng.integers(1, len(data) + 1)] if rng.random() < 0.2 else data)
        damaged[rng.integers(len(damaged))] ^= 1 << rng.integers(8)
        with Runtime(jit).in_use():
            taken.append(check_stream(bytes(damaged), *shape))
    assert 0.05 < np.mean(taken) < 0.8


def test_words_of_every_length(jit):
    """Bytes whose counts grow as Fibonacci's numbers get the longest words that deflate has."""
    counts = [1, 1]
    while len(counts) < 18:
        counts.append(sum(counts[-2:]))
    pixels = np.random.default_rng(2).permutation(np.arange(1, 19, dtype=np.uint8).repeat(counts))[:6762]
    packer = zlib.compressobj(wbits=-15, strategy=zlib.Z_HUFFMAN_ONLY)
    with Runtime(jit).in_use():
        assert check_stream(packer.compress(b"\0" + pixels.tobytes()) + packer.flush(), 2254, 1, 3)


@pytest.mark.parametrize(
    "encode",
    [
        saved,
        lambda pixels: saved(pixels, optimize=True),
        lambda pixels: cv2.imencode(".png", pixels[..., ::-1])[1].tobytes(),
        lambda pixels: png_of(zlib.compress(filtered(pixels, [4] * len(pixels))), *pixels.shape[1::-1], piece=7),
    ],
    ids=["pillow", "optimised", "opencv", "small chunks"],
)
def test_the_files_of_each_writer(encode):
    rng, tracer = np.random.default_rng(3), Tracer()
    for width, height in ((640, 427), (1, 300), (300, 1), (90, 70)):
        ids = patches(rng, width, height, rng.integers(2**24, size=12))
        listed = np.unique(ids)
        masks, outcomes = tracer.trace(
            [stream_of(encode(colours(ids)), "a.png", listed, 10**6)], listed, np.array([0, len(listed)])
        )
        assert outcomes.tolist() == [TRACED]
        assert np.array_equal(bitmaps_of(masks), ids == listed[:, None, None])
        assert masks.area.tolist() == np.unique(ids, return_counts=True)[1].tolist()
