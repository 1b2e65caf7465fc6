"""Times one matrix of IoU in this process, prints the median as JSON, and saves the matrix.

Usage: python benchmarks/time_iou.py detect-eval|powerboxes|shapely boxes|quads FILE.npy
"""

import json
import statistics
import sys
import time

import numpy as np

_SECONDS, _FEWEST_RUNS = 0.5, 3


def boxes(rng):
    corner = rng.uniform(0, 600, (2000, 2))
    return np.hstack([corner, corner + rng.uniform(6, 300, (2000, 2))])


def quads(rng):
    """Turned rectangles around one place, so that every pair overlaps."""
    turn, half = rng.uniform(0, np.pi, (300, 1)), rng.uniform(30, 100, (300, 1, 2))
    x, y = np.moveaxis(half * [[-1, -1], [1, -1], [1, 1], [-1, 1]], 2, 0)
    turned = np.stack([x * np.cos(turn) - y * np.sin(turn), x * np.sin(turn) + y * np.cos(turn)], axis=2)
    return turned + rng.uniform(280, 320, (300, 1, 2))


def function_of(name):
    if name == "detect-eval":
        from detect_eval import iou

        return iou
    if name == "powerboxes":
        from powerboxes import parallel_iou_distance

        return parallel_iou_distance
    import shapely

    def by_shapely(a, b):
        a, b = shapely.polygons(a)[:, None], shapely.polygons(b)
        shared = shapely.area(shapely.intersection(a, b))
        return shared / (shapely.area(a) + shapely.area(b) - shared)

    return by_shapely


def main(name, shapes, path):
    rng, make, function = np.random.default_rng(0), {"boxes": boxes, "quads": quads}[shapes], function_of(name)
    a, b, times = make(rng), make(rng), []
    while len(times) < _FEWEST_RUNS or sum(times) < _SECONDS:
        matrix = None
        start = time.perf_counter()
        matrix = function(a, b)
        times.append(time.perf_counter() - start)
    # Its distance is turned into IoU off the clock.
    np.save(path, 1 - matrix if name == "powerboxes" else matrix)
    print(json.dumps({"total": statistics.median(times)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
