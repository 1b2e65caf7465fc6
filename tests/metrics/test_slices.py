"""Figures by size, aspect, rotation, folder and attribute."""

import math

import pytest
from hypothesis import given

import detect_eval as de

import naive
from helpers import OPTIONS, box, counts, native, rotated, run, scenes, strip


def sliced(result, key):
    return {name: counts(part) for name, part in result.slices[key].items()}


def test_a_pair_is_in_its_objects_slice_and_a_stray_prediction_in_its_own(evaluate):
    truth = {"a": [box(0, 0, 31, 32), box(100, 0, 132, 32), box(200, 0, 296, 96)]}
    found = {"a": [box(0, 0, 33, 33), box(200, 0, 210, 10), box(400, 0, 405, 5)]}
    result = evaluate(truth, found, by="size")
    assert sliced(result, "size") == {"small": (1, 1, 0), "medium": (0, 0, 1), "large": (0, 1, 1)}
    small = result.slices["size"]["small"]
    assert (small.objects, small.precision, small.sweep.f1_auc) == pytest.approx((1, 0.5, 2 * (31 * 32 / 33**2) / 3))


@pytest.mark.parametrize(
    ("key", "shape", "name"),
    [
        ("aspect", box(0, 0, 10, 40), "very_tall"),
        ("aspect", box(0, 0, 10, 20), "tall"),
        ("aspect", box(0, 0, 10, 10), "square"),
        ("aspect", box(0, 0, 15, 10), "wide"),
        ("aspect", box(0, 0, 30, 10), "very_wide"),
        ("aspect", box(0, 0, 0, 0), "(none)"),
        ("rotation", box(), "0-5"),
        *(
            ("rotation", {"points": rotated(50, 50, 60, 10, math.radians(degrees)).tolist()}, name)
            for degrees, name in ((90, "0-5"), (-10, "5-15"), (15, "15-30"), (110, "15-30"), (45, "30-45"))
        ),
    ],
)
def test_bins_of_shapes(key, shape, name, evaluate):
    assert sliced(evaluate({"a": [shape]}, {"a": []}, by=key), key) == {name: (0, 0, 1)}


def test_attributes_of_objects_and_of_images(evaluate):
    objects = [strip(0, 1, worn=True, size="XL"), strip(2, 3, worn=False), strip(4, 5)]
    truth = [
        {"image": "day/a.jpg", "lux": 900, "objects": objects},
        {"image": "night/b.jpg", "lux": 20.0, "objects": objects[:1]},
    ]
    found = {"day/a.jpg": [strip(0, 1)], "night/b.jpg": [strip(8, 9)]}
    result = evaluate(truth, found, by=["folder,lux", "worn", "attributes.size"])
    assert sliced(result, "folder") == {"day": (1, 0, 2), "night": (0, 1, 1)}
    assert list(sliced(result, "lux").items()) == [("20", (0, 1, 1)), ("900", (1, 0, 2))]
    assert sliced(result, "worn") == {"true": (1, 0, 1), "false": (0, 0, 1), "(none)": (0, 1, 1)}
    assert sliced(result, "attributes.size")["XL"] == (1, 0, 1)


def test_a_ratio_is_undefined_where_errors_cannot_be_given_to_a_slice(evaluate):
    marked, bare = {"a": [strip(0, 1, worn=True)]}, {"a": [strip(0, 1), strip(5, 6)]}
    part = evaluate(marked, bare, by="worn").to_dict()["slices"]["worn"]["true"]
    assert (part["recall"], part["precision"], part["f1"], part["sweep"]["f1_auc"]) == (1, None, None, None)
    part = evaluate(bare, marked, by="worn").to_dict()["slices"]["worn"]["true"]
    assert (part["recall"], part["precision"]) == (None, 1)
    assert evaluate(marked, {"a": bare["a"][:1]}, by="worn").slices["worn"]["true"].f1 == 1


@pytest.mark.parametrize("key", ["size", "aspect", "rotation"])
def test_shapes_are_sliced_only_in_pixels(key, write):
    folder = write("labels/a.txt", "0 0.5 0.5 0.2 0.2\n").parent
    with pytest.raises(de.InputError, match="needs pixels"):
        de.evaluate(folder, folder, by=key)


def test_a_slice_full_of_false_alarms_is_a_finding(evaluate):
    objects = [box(200 * k, 0, 200 * k + 100, 100) for k in range(5)]
    specks = [box(200 * k, 500, 200 * k + 9, 509) for k in range(6)]
    assert (
        f"Precision is 0.00 where size is 'small' (6 predictions), and 1.00 elsewhere. That costs {6 / 16:.3f} of F1."
        in evaluate({"a": objects}, {"a": objects + specks}, by="size").findings
    )


def test_a_measurement_is_cut_into_quarters(evaluate):
    truth = {"a": [strip(2 * k, 2 * k + 1, blur=k + 0.5) for k in range(21)]}
    slices = evaluate(truth, {"a": []}, by="blur").slices["blur"]
    assert {name: part.objects for name, part in slices.items()} == {
        "under 5.5": 5, "5.5 to 10.5": 5, "10.5 to 15.5": 5, "from 15.5": 6,
    }  # fmt: skip


@given(scenes(), OPTIONS)
def test_slices_add_up_to_the_counts(evaluate, scene, options):
    result = evaluate(*scene, by="size,aspect,rotation,folder", **options)
    for key in result.slices:
        assert tuple(map(sum, zip((0, 0, 0), *sliced(result, key).values(), strict=True))) == counts(result)


@given(scenes())
def test_a_slice_of_images_is_an_evaluation_of_those_alone(evaluate, scene):
    truth, found = scene
    truth = [line | {"half": row % 2} for row, line in enumerate(truth)]
    if any(line["objects"] for line in truth):
        for name, part in evaluate(truth, found, by="half").slices["half"].items():
            own = truth[int(name) :: 2], found[int(name) :: 2]
            assert counts(part) == naive.counts(*own, 0.5)
            assert part.sweep.f1_auc == pytest.approx(naive.areas(*own)[2])


def test_an_unknown_key_names_the_known_ones(evaluate):
    with pytest.raises(de.InputError, match=r"'whether'.*size, aspect.*'weather'"):
        evaluate([{"image": "a", "weather": "rain", "objects": [box()]}], {"a": []}, by="whether")


TRUTH = {
    "day/a.jpg": [strip(2 * k, 2 * k + 1) for k in range(6)],
    "v1.2/b.jpg": [strip(2 * k, 2 * k + 1) for k in range(5)],
}
FOUND = TRUTH | {"v1.2/b.jpg": TRUTH["v1.2/b.jpg"][:1]}


@pytest.mark.parametrize(
    ("rule", "status", "words"),
    [
        ("slices.folder.day.recall>=1", 0, "PASSED"),
        ("slices.folder.v1.2.recall>=0.5", 1, "0.2"),
        ("slices.folder.*.recall>=0.5", 1, "slices.folder.v1.2.recall"),
        ("slices.folder.*.sweep.f1_auc>=0.3", 0, "in 2 slices"),
        ("slices.size.large.fp<=0", 0, "PASSED"),
        ("slices.folder.dya.recall>=1", 2, "slices.folder.day.recall"),
        ("slices.colour.red.recall>=1", 2, "'folder'"),
    ],
)
def test_a_rule_can_name_a_slice(rule, status, words, gate):
    done = gate(FOUND, "--require", rule, truth=TRUTH, baseline=None)
    assert (done.exit_code, words in done.output) == (status, True)


def test_a_tolerance_can_name_a_slice(gate):
    flags = "--tolerance", "lost=off", "--tolerance", "sweep.f1_auc=off", "--tolerance"
    assert gate(TRUTH, *flags, "slices.folder.*.recall=0.1", "--update", truth=TRUTH).exit_code == 0
    assert gate(FOUND, *flags, "slices.folder.day.recall=0.1", truth=TRUTH).exit_code == 0
    assert gate(FOUND, *flags, "slices.folder.*.recall=0.1", truth=TRUTH).exit_code == 1


def test_the_summary_shows_each_slice_and_finds_the_weak_one(write):
    shown = run("eval", write("gt.jsonl", native(TRUTH)), write("p.jsonl", native(FOUND)), "--by", "folder").stdout
    assert "v1.2 5 1 0 4 1.000 0.200 0.333" in " ".join(shown.split())
    assert "Recall is 0.20 where folder is 'v1.2' (5 objects), and 1.00 elsewhere" in " ".join(shown.split())
