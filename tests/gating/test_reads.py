"""A gate loses an object that was read right and no longer is."""

import json
import re
from pathlib import Path

import pytest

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
def test_a_read_on_a_scan_line_is_guarded_too(shape, gate):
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
