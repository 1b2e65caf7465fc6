"""A gate loses an object that was read right and no longer is."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import detect_eval as de

from helpers import box, failed, says


def code(place, text, **fields):
    return box(100 * place, 0, 100 * place + 50, 50, text=text, **fields)


def image(*texts, **fields):
    return {"a.jpg": [code(place, text, **fields) for place, text in enumerate(texts) if text is not None]}


TRUTH = image("12345", "67890", "55555")
TEXTS_ALONE = {"a.jpg": [{"text": own["text"]} for own in TRUTH["a.jpg"]]}
BEFORE = "12345", "67890", "55556"
WAYS = [(TRUTH, {}), (TRUTH, {"score": 0.9}), (TEXTS_ALONE, {}), (TEXTS_ALONE, {"score": 0.9})]
ways = pytest.mark.parametrize(("truth", "fields"), WAYS, ids=["shapes", "scores", "texts", "scored texts"])


def losses(done):
    return [(own["reason"], own["text_before"], own["text_after"]) for own in done.report["lost"]]


@ways
def test_a_changed_digit_is_a_loss_with_both_texts(truth, fields, gate, few_resamples):
    gate(image(*BEFORE, **fields), "--update", truth=truth)
    assert gate(image(*BEFORE, **fields), truth=truth).exit_code == 0
    done = gate(image("12346", *BEFORE[1:], **fields), "--out", "out", "--markdown", "gate.md", truth=truth)
    assert (done.exit_code, losses(done)) == (1, [("misread", "12345", "12346")])
    assert "misread: '12345' is now '12346'" in done.stdout
    assert all("12346" in Path(name).read_text("utf-8") for name in ("out/report.html", "gate.md"))


@ways
def test_an_update_accepts_it(truth, fields, gate):
    gate(image(*BEFORE, **fields), "--update", truth=truth)
    worse = image("12346", *BEFORE[1:], **fields)
    gate(worse, "--update", truth=truth)
    assert gate(worse, truth=truth).exit_code == 0
    done = gate(image(*BEFORE, **fields), truth=truth)
    assert (done.exit_code, [own["text"] for own in done.report["gained"]]) == (0, ["12345"])


def test_no_read_is_a_loss_and_another_wrong_read_is_none(gate):
    gate(image(*BEFORE), "--update", truth=TRUTH)
    assert gate(image("12345", "67890", "55557"), truth=TRUTH).exit_code == 0
    done = gate(image("", "67890", "55556"), truth=TRUTH)
    assert (losses(done), "'12345' is now not read" in done.stdout) == ([("misread", "12345", "")], True)
    silent = {"a.jpg": [{"xyxy": own["xyxy"]} for own in TRUTH["a.jpg"]]}
    assert len(gate(silent, truth=TRUTH).report["lost"]) == 2


@ways
def test_a_code_that_is_gone_is_not_called_misread(truth, fields, gate):
    gate(image(*BEFORE, **fields), "--update", truth=truth)
    done = gate(image(None, *BEFORE[1:], "stranger", **fields), truth=truth)
    assert [(own["reason"], own["text"]) for own in done.report["lost"]] == [("gone", "12345")]
    assert [own["text"] for own in done.report["new_false_alarms"]] == ["stranger"]


@pytest.mark.parametrize("shape", [{"xyxy": [0, 20, 50, 22]}, {"points": [[5, 20], [45, 20]]}], ids=str)
@pytest.mark.parametrize("fields", [{}, {"score": 0.9}], ids=str)
def test_a_read_on_a_scan_line_is_guarded_too(shape, fields, gate):
    shape = shape | fields
    gate({"a.jpg": [shape | {"text": "12345"}]}, "--update", truth=TRUTH)
    assert losses(gate({"a.jpg": [shape | {"text": "12346"}]}, truth=TRUTH)) == [("misread", "12345", "12346")]
    assert [own["reason"] for own in gate({"a.jpg": []}, truth=TRUTH).report["lost"]] == ["gone"]


def test_a_baseline_without_texts_is_judged_by_its_shapes(gate):
    gate(image(*BEFORE), "--update", truth=TRUTH)
    stored = json.loads(re.sub(r',"text": "\d+","read": \w+', "", Path("baseline.json").read_text()))
    stored["figures"] = {name: own for name, own in stored["figures"].items() if not name.startswith("reading.")}
    Path("baseline.json").write_text(json.dumps(stored))
    assert gate(image("1", "2", "3"), truth=TRUTH).exit_code == 0
    assert "lost" in failed(gate(image(None, *BEFORE[1:]), truth=TRUTH).report)


def test_a_corrected_text_is_a_changed_truth(gate):
    gate(image(*BEFORE), "--update", truth=TRUTH)
    report = gate(image(*BEFORE), truth=image("12346", "67890", "55555")).report
    assert (report["status"], report["lost"], report["changed_truth"][0]["change"]) == ("not_judged", [], "edited")


def test_predictions_that_lose_their_shapes_do_not_pass(gate):
    gate(TRUTH, "--update", truth=TRUTH)
    report = gate(TEXTS_ALONE, truth=TRUTH).report
    assert (report["passed"], says(" ".join(report["not_judged"]), "texts alone")) == (False, True)


def test_a_text_that_flips_between_runs_is_noise(gate, write):
    other = write("other.jsonl", [{"image": "a.jpg", "objects": image("12346", *BEFORE[1:])["a.jpg"]}])
    assert gate(image(*BEFORE), other, "--update", truth=TRUTH).exit_code == 0
    assert gate(image("12346", *BEFORE[1:]), truth=TRUTH).exit_code == 0
    assert gate(image("12345", "67891", "55556"), truth=TRUTH).exit_code == 1


def test_a_borderline_object_that_is_misread_still_fails(gate):
    def found(text):
        return {"a.jpg": [box(0, 0, 50, 26, text=text, score=0.9), code(1, "67890", score=0.9)]}

    gate(found("12345"), "--update", truth=TRUTH)
    assert '"borderline": true' in Path("baseline.json").read_text()
    assert gate(found("12346"), truth=TRUTH).exit_code == 1


def test_a_scan_line_that_slips_under_the_cut_is_borderline(gate):
    def found(score):
        return {"a.jpg": [box(0, 20, 50, 22, text="12345", score=score), code(1, "67890", score=0.9)]}

    flags = "--cut", "0.5", "--tolerance", "sweep.f1_auc=off"
    gate(found(0.501), "--update", *flags, truth=TRUTH)
    done = gate(found(0.499), *flags, truth=TRUTH)
    assert (done.exit_code, [own["borderline"] for own in done.report["lost"]]) == (0, [True])
    assert gate(found(0.1), *flags, truth=TRUTH).exit_code == 1


def test_a_text_is_no_markdown(gate):
    gate(TEXTS_ALONE, "--update", truth=TEXTS_ALONE)
    worse = {"a.jpg": [*TEXTS_ALONE["a.jpg"], {"text": "@team [x](https://e.example) | <b>"}]}
    gate(worse, "--markdown", "gate.md", truth=TEXTS_ALONE)
    written = Path("gate.md").read_text("utf-8")
    assert ("team" in written, [mark for mark in ("@team", "](", "<b>") if mark in written]) == (True, [])


def codes():
    one = st.builds(code, st.integers(0, 1), st.sampled_from(["abcd", "abce", "zz"]))
    return st.lists(one, min_size=1, max_size=4)


@settings(max_examples=40)
@given(codes(), codes(), st.sampled_from(["auto", "text"]), st.randoms())
def test_the_order_of_the_rows_changes_nothing(evaluate, tmp_path, truth, found, geometry, random):
    """Also where codes share a place or a text."""
    baseline = tmp_path / "baseline.json"
    de.gate(evaluate({"a.jpg": truth}, {"a.jpg": found}, geometry=geometry), baseline=baseline, update=True)
    sides = ({"a.jpg": random.sample(side, len(side))} for side in (truth, found))
    judged = de.gate(evaluate(*sides, geometry=geometry), baseline=baseline)
    assert (judged.status, judged.lost, judged.gained) == ("passed", (), ())


def test_nor_does_it_where_two_symbologies_bear_one_text(gate):
    truth, found = [{"text": "1", "label": label} for label in ("qr", "code128")], {"a.jpg": [{"text": "1"}]}
    gate(found, "--update", truth={"a.jpg": truth})
    assert gate(found, truth={"a.jpg": truth[::-1]}).exit_code == 0


def test_the_baseline_of_a_detector_that_reads_nothing_holds_no_text(gate):
    gate({"a.jpg": [{"xyxy": own["xyxy"]} for own in TRUTH["a.jpg"]]}, "--update", truth=TRUTH)
    assert "12345" not in Path("baseline.json").read_text()
