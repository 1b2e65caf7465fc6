"""Every figure of tracks against TrackEval itself."""

import os

import numpy as np
import pytest
from naive_tracks import random_sequence, write_tree

import detect_eval as de

trackeval = pytest.importorskip("trackeval")

THEIRS = {
    "HOTA": "hota=HOTA det_a=DetA ass_a=AssA loc_a=LocA det_re=DetRe det_pr=DetPr ass_re=AssRe ass_pr=AssPr",
    "CLEAR": "mota=MOTA motp=MOTP tp=CLR_TP fp=CLR_FP fn=CLR_FN id_switches=IDSW fragmentations=Frag "
    "mostly_tracked=MT partly_tracked=PT mostly_lost=ML",
    "Identity": "idf1=IDF1 idp=IDP idr=IDR idtp=IDTP idfp=IDFP idfn=IDFN",
    "Count": "true_tracks=GT_IDs predicted_tracks=IDs",
}


def by_trackeval(folder, names, benchmark):
    quiet = "PRINT_RESULTS", "PRINT_CONFIG", "TIME_PROGRESS", "OUTPUT_SUMMARY", "OUTPUT_DETAILED", "PLOT_CURVES"
    places = {"GT_FOLDER": str(folder / "gt"), "TRACKERS_FOLDER": str(folder), "TRACKERS_TO_EVAL": ["pred"]}
    layout = {"TRACKER_SUB_FOLDER": "", "SKIP_SPLIT_FOL": True, "SEQ_INFO": dict.fromkeys(names)}
    dataset = trackeval.datasets.MotChallenge2DBox(places | layout | {"BENCHMARK": benchmark})
    metrics = [trackeval.metrics.HOTA(), trackeval.metrics.CLEAR(), trackeval.metrics.Identity()]
    results, _ = trackeval.Evaluator(dict.fromkeys(quiet, False) | {"LOG_ON_ERROR": None}).evaluate([dataset], metrics)
    return {name: own["pedestrian"] for name, own in results["MotChallenge2DBox"]["pred"].items()}


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "40"))))
def test_random_sequences_equal_trackeval(tmp_path, seed):
    rng, benchmark = np.random.default_rng(seed), ("MOT17", "MOT20")[seed % 2]
    sequences = {f"{benchmark}-{number:02}": random_sequence(rng) for number in range(6)}
    ours = de.evaluate(*write_tree(tmp_path, sequences), metrics="tracks").tracks
    for name, expected in by_trackeval(tmp_path, sequences, benchmark).items():
        found = ours if name == "COMBINED_SEQ" else ours.sequences[name]
        for family, pairs in THEIRS.items():
            for figure, theirs in (pair.split("=") for pair in pairs.split()):
                assert getattr(found, figure) == pytest.approx(np.mean(expected[family][theirs]), abs=1e-12), figure
        assert found.curve.hota == pytest.approx(expected["HOTA"]["HOTA"], abs=1e-12)
