"""What ``make fuzz`` has found, and its targets on their seeds, which need no atheris."""

import random
import sys

import pytest
from pycocotools import mask as coco_mask

import detect_eval as de
from detect_eval.integrations.pycocotools import mask as our_mask

from helpers import ROOT, TRUTH, run

sys.path.append(str(ROOT / "fuzz"))

from mutation import OPTION_BYTES, mutated
from targets import TARGETS, parsed

# Python refuses to read a whole number of more than 4,300 digits.
LONG_NUMBER = "9" * 5000


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_accepts_its_seeds_and_refuses_rubbish(name):
    target = TARGETS[name]
    seeds = target.seeds()
    assert [seed for seed in seeds if not target.run(seed)] == []
    assert not target.run(seeds[0][:OPTION_BYTES] + b"\xff\0[")


def test_mutations_differ_and_many_are_still_json():
    rng, seed = random.Random(0), TARGETS["scanner"].seeds()[0]
    texts = {mutated(seed, rng, lambda *_: b"")[OPTION_BYTES:] for _ in range(200)}
    assert len(texts) > 100
    assert sum(parsed(text) is not None for text in texts) > len(texts) / 4


@pytest.mark.parametrize("grades", ["1e30 0 0 0 0 0", "0 0 0 0.5 0 0", "0 0 0 0 0 -1e19"])
def test_an_attribute_of_wider_face_is_not_cut_to_fit(write, grades):
    path = write("a.txt", f"x/a.jpg\n2\n1 2 3 4 0 0 0 0 0 0\n1 2 3 4 {grades}\n")
    with pytest.raises(de.InputError, match=r"a\.txt, line 4: .* no small whole number"):
        de.load(path)


def test_a_count_of_keypoints_that_fits_no_row_is_passed_over_however_long(write):
    write("side/data.yaml", f"names: [cat]\nkpt_shape: [{LONG_NUMBER}, 3]\n")
    path = write("side/a.txt", "0 0.5 0.5 0.5 0.25\n")
    assert de.load(path.parent).xyxy.tolist() == [[0.25, 0.375, 0.75, 0.625]]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        pytest.param(f"iou = {LONG_NUMBER}", "a number that is too long", id="long number"),
        pytest.param(f'baseline = "{"a" * 5000}"', "no file can be called", id="long baseline"),
        pytest.param(f'class-map = "{"a" * 5000}"', "no file can be called", id="long class map"),
        (r'baseline = "\u0000"', "no file can be called"),
        (r'images = "a\u0000"', "no file can be called"),
    ],
)
def test_a_named_gate_with_an_impossible_value_is_refused(write, line, cause):
    path = write("pyproject.toml", f'[tool.detect-eval.gates.a]\ngt = "a"\npred = "b"\nrequire = "f1>0"\n{line}\n')
    done = run("gate", "--config", path)
    assert done.exit_code == 2
    assert "pyproject.toml" in done.stderr and cause in done.stderr


@pytest.mark.parametrize("option", ["iou", "min_score", "beta", "fppi"])
def test_a_whole_number_beyond_the_floats_is_refused(evaluate, option):
    with pytest.raises(de.InputError, match=f"{option}="):
        evaluate(TRUTH, TRUTH, **{option: 10**400})


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(r'names: ["\U00110000"]', id="no character"),
        pytest.param(r'names: ["\UFFFFFFFF"]', id="no C int"),
        pytest.param(f"%YAML 1.{LONG_NUMBER}\n---\nnames: [cat]", id="long version"),
        pytest.param(f"names:\n  0: cat\n  ? {LONG_NUMBER}\n  : dog", id="long id"),
    ],
)
def test_class_names_with_an_impossible_number_are_refused(write, text):
    write("side/data.yaml", text)
    with pytest.raises(de.InputError, match=r"data\.yaml"):
        de.load(write("side/a.txt", "0 0.5 0.5 0.5 0.25\n").parent)


def test_xml_in_an_encoding_that_gives_half_a_character_is_refused(write):
    path = write("a.xml", b'<?xml version="1.0" encoding="unicode_escape"?><annotation>\xff\\ud800</annotation>')
    with pytest.raises(de.InputError, match=r"a\.xml"):
        de.load(path)


@pytest.mark.parametrize("runs", [{"COUNTS": [1, 3]}, {"counts": ["1.0", 3]}])
def test_the_stand_in_packs_every_mask_that_it_reads(runs):
    expected = coco_mask.frPyObjects({"size": [2, 2], "counts": [1, 3]}, 2, 2)
    assert our_mask.frPyObjects({"size": [2, 2], **runs}, 2, 2) == expected
