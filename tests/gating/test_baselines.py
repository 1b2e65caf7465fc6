"""The baseline as a file: its bytes, its diffs, its settings, and what damage does."""

import difflib
import json
import os
import random
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import detect_eval as de

from helpers import FIXTURES, FOUND, TRUTH, ean, native, python, qr, scenes, strip
from reference import coco_files, evaluate_coco

BASELINE = Path("baseline.json")


def updated(result, path):
    path.unlink(missing_ok=True)
    de.gate(result, baseline=path, update=True)
    return path.read_bytes()


def assert_holds(result, path):
    judged = de.gate(result, baseline=path, tolerance={"sweep.f1_auc": 0})
    assert (judged.status, judged.advice) == ("passed", "")
    assert judged.lost + judged.gained + judged.new_false_alarms + judged.gone_false_alarms == ()


def shuffled(items, rng):
    return rng.sample(items, len(items))


@given(st.one_of(scenes(), scenes(polygons=True)), st.sampled_from(["iou", "score", "optimal"]), st.randoms())
def test_the_order_of_native_records_changes_nothing(evaluate, tmp_path, scene, match, rng):
    path = tmp_path / "baseline.json"
    mixed = [[line | {"objects": shuffled(line["objects"], rng)} for line in shuffled(side, rng)] for side in scene]
    first, second = (evaluate(*sides, match=match, as_written=True) for sides in (scene, mixed))
    assert updated(first, path) == updated(second, path)
    assert_holds(first, path)


@given(st.one_of(coco_files(), coco_files(masks=True)), st.randoms())
def test_the_order_of_coco_records_changes_nothing(write, tmp_path, files, rng):
    path, (truth, results) = tmp_path / "baseline.json", files
    first = evaluate_coco(write, truth, results, as_written=True)
    mixed = {key: shuffled(items, rng) for key, items in truth.items()}
    second = evaluate_coco(write, mixed, shuffled(results, rng), as_written=True)
    assert updated(first, path) == updated(second, path)
    assert_holds(first, path)


def test_the_folder_line_ends_the_hash_seed_and_the_compiler_change_nothing(write, tmp_path):
    texts = set()
    for folder, end, jit in [("1", b"\n", "off"), ("2", b"\r\n", "on")]:
        inputs = [
            write(f"{folder}/{name}", (FIXTURES / "barcodes" / name).read_bytes().replace(b"\n", end))
            for name in ("truth.jsonl", "zxing.jsonl")
        ]
        path, environment = tmp_path / folder / "baseline.json", os.environ | {"PYTHONHASHSEED": folder}
        python("-m", "detect_eval", "gate", *inputs, "--baseline", path, "--update", "--jit", jit, env=environment)
        texts.add(path.read_text())
    assert len(texts) == 1
    assert tmp_path.name not in texts.pop()


@pytest.mark.parametrize("there", ["/srv/ci/", "C:\\data\\", ""])
def test_absolute_image_paths_do_not_tie_a_baseline_to_a_machine(there, gate):
    def under(folder, side):
        return {folder + name.replace("b.jpg", "sub/a.jpg"): objects for name, objects in side.items()}

    gate(under("/home/me/", FOUND), "--update", truth=under("/home/me/", TRUTH))
    assert "me/" not in BASELINE.read_text()
    assert gate(under(there, FOUND), truth=under(there, TRUTH)).exit_code == 0


@pytest.mark.parametrize(
    ("change", "signs"),
    [
        ({"a.jpg": [qr(0, 100)]}, "-+"),
        ({"a.jpg": [qr(0, 100), ean(200, 290)]}, "-+"),
        ({"a.jpg": [qr(0, 100), ean(200, 210)]}, "-+"),
        ({"b.jpg": [qr(0, 60), ean(200, 300)]}, "-+"),
        ({"c.jpg": [qr(0, 100), qr(900, 990)]}, "+"),
        ({"c.jpg": []}, "-"),
    ],
)
def test_one_changed_object_is_one_changed_record(change, signs, evaluate, tmp_path):
    before, after = (updated(evaluate(TRUTH, run), tmp_path / "b.json").decode() for run in (FOUND, FOUND | change))
    lines = [line for line in difflib.ndiff(before.splitlines(), after.splitlines()) if line[0] in "-+"]
    assert "".join(line[0] for line in lines if '"image"' in line) == signs
    assert len(lines) <= len(signs) + 4


def test_what_a_baseline_holds(gate):
    gate(FOUND | {"a.jpg": [qr(0, 100), ean(200, 280.004)]}, "--update", "--iou=0.7")
    document = json.loads(BASELINE.read_text())
    assert (document["format_version"], document["settings"]["iou"]) == (2, 0.7)
    assert [document["figures"][name] for name in ("tp", "fp", "fn", "classes.qr.precision")] == [2, 2, 2, 0.333333]
    assert [(record["image"], record.get("object"), record.get("xyxy")) for record in document["records"]] == [
        ("a.jpg", "found", [0, 0, 100, 1]),
        ("a.jpg", "found", [200, 0, 280, 1]),
        ("a.jpg", None, None),
        ("b.jpg", "missed", [0, 0, 60, 1]),
        ("b.jpg", "missed", None),
        ("b.jpg", None, None),
        ("c.jpg", None, [0, 0, 100, 1]),
        ("c.jpg", None, None),
    ]


@pytest.mark.parametrize("name", ['a "b"\\', "größe 猫", "two\nlines", "\u2028", "\ud800", "\u202e", "7"])
def test_any_name_keeps_to_its_line_and_comes_back(name, evaluate, tmp_path):
    truth, path = {f"x{name}x.jpg": [strip(0, 1, label=f"x{name}x")]}, tmp_path / "b.json"
    plain = {"a.jpg": [qr(0, 1)]}
    lines = len(updated(evaluate(plain, plain), path).decode().splitlines())
    assert len(updated(evaluate(truth, truth), path).decode().splitlines()) == lines
    assert_holds(evaluate(truth, truth), path)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: json.dumps(json.loads(text), indent=4, sort_keys=True).encode(),
    ],
)
def test_a_baseline_that_an_editor_or_a_formatter_saved_still_judges(save, gate):
    gate(FOUND, "--update")
    BASELINE.write_bytes(save(BASELINE.read_text()))
    assert (gate(FOUND).exit_code, gate(FOUND | {"b.jpg": []}).exit_code) == (0, 1)


def test_an_update_that_changes_nothing_leaves_the_file_alone(gate):
    gate(FOUND, "--update")
    checked_out = BASELINE.read_bytes().replace(b"\n", b"\r\n")
    BASELINE.write_bytes(checked_out)
    assert "up to date" in gate(FOUND, "--update").stdout
    assert BASELINE.read_bytes() == checked_out


def test_an_update_that_is_cut_short_keeps_the_earlier_baseline(gate, monkeypatch):
    gate(FOUND, "--update")
    before, write_bytes = BASELINE.read_bytes(), Path.write_bytes

    def fill_the_disk(path, data):
        if b"detect-eval baseline" not in data:
            return write_bytes(path, data)
        write_bytes(path, data[:100])
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    done = gate(FOUND | {"c.jpg": []}, "--update")
    assert (done.exit_code, "No space left" in done.output, BASELINE.read_bytes()) == (2, True, before)
    assert not list(Path().glob(".*"))


def test_a_missing_baseline_says_how_to_go_on(gate, evaluate):
    done = gate(FOUND)
    assert (done.exit_code, "--update" in done.output, BASELINE.exists()) == (2, True, False)
    with pytest.raises(de.InputError, match="update=True"):
        de.gate(evaluate(TRUTH, FOUND), baseline=BASELINE)


@pytest.mark.parametrize(
    "flag", ["--iou=0.6", "--strict", "--match=optimal", "--class-agnostic", "--class-map=map.json"]
)
def test_other_settings_are_named_and_not_judged(flag, gate, write):
    write("map.json", {"ean": "qr"})
    gate(FOUND, "--update")
    done = gate(FOUND, flag)
    assert (done.exit_code, f"{flag.partition('=')[0]} was" in done.output, "--update" in done.output) == (
        2,
        True,
        True,
    )
    assert "The settings changed" in gate(FOUND, flag, "--update").stdout
    assert (gate(FOUND, flag).exit_code, gate(FOUND).exit_code) == (0, 2)


@pytest.mark.parametrize(
    "flag", ["--iou=0.50", "--jit=on", "--metrics=counts", "--images=.", "--gt-format=native", "--unknown-images=error"]
)
def test_a_flag_that_moves_no_figure_is_no_setting(flag, gate):
    gate(FOUND, "--update")
    assert gate(FOUND, flag).exit_code == 0


def test_a_box_format_counts_only_against_another(gate):
    gate(FOUND, "--update")
    assert gate(FOUND, "--box-format=xyxy").exit_code == 0
    gate(FOUND, "--box-format=xyxy", "--update")
    other = gate(FOUND, "--box-format=xywh", "--as-written")
    assert (gate(FOUND).exit_code, other.exit_code, "other settings" in other.output) == (0, 2, True)


def test_a_class_map_counts_by_its_contents(gate, write):
    gate(FOUND, "--update", "--class-map", write("map.json", {"ean": "bar", "qr": "square"}))
    assert gate(FOUND, "--class-map", write("moved/other.json", {"qr": "square", "ean": "bar"})).exit_code == 0
    assert gate(FOUND, "--class-map", write("map.json", {"ean": "bar", "qr": "bar"})).exit_code == 2


def test_a_setting_that_the_baseline_lacks_has_its_default(gate):
    gate(FOUND, "--update")
    BASELINE.write_text(json.dumps(json.loads(BASELINE.read_text()) | {"settings": {}}))
    assert (gate(FOUND).exit_code, gate(FOUND, "--strict").exit_code) == (0, 2)


def test_no_record_can_go_or_double_unseen(gate):
    gate(FOUND, "--update")
    document = json.loads(BASELINE.read_text())
    records = document["records"]
    for row in range(len(records)):
        for damaged in (records[:row] + records[row + 1 :], records + records[row : row + 1]):
            BASELINE.write_text(json.dumps(document | {"records": damaged}))
            done = gate(FOUND)
            assert (done.exit_code, "damaged" in done.output) == (2, True), row


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: "", "is empty"),
        (lambda text: text[:-30], "damaged"),
        (
            lambda text: text.replace(' "records"', '<<<<<<< HEAD\n "records"'),
            "line 11: the baseline has a merge conflict",
        ),
        (lambda text: text.replace('"found"', '"missed"', 1), "tp is 3, but its records give 2"),
    ],
)
def test_a_damaged_baseline_is_not_judged_and_an_update_mends_it(damage, words, gate):
    gate(FOUND, "--update")
    whole = BASELINE.read_text()
    BASELINE.write_text(damage(whole))
    done = gate(FOUND)
    assert (done.exit_code, words in done.output, "--update" in done.output) == (2, True, True)
    assert (gate(FOUND, "--update").exit_code, BASELINE.read_text()) == (0, whole)


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (lambda text: text.replace('"format_version": 2', '"format_version": 99'), "a later detect-eval"),
        (lambda text: text.replace('"iou": 0.5', '"iou": 0.5, "novelty": 3'), "'novelty'"),
        (lambda text: json.dumps(native(TRUTH)[0]), "is no baseline"),
        (lambda text: Path("report.json").read_text(), "is no baseline"),
    ],
)
def test_a_file_that_is_not_ours_to_replace_is_left_alone(other, words, gate):
    gate(FOUND, "--update")
    text = other(BASELINE.read_text())
    BASELINE.write_text(text)
    for flags in ([], ["--update"]):
        done = gate(FOUND, *flags)
        assert (done.exit_code, words in done.output, BASELINE.read_text()) == (2, True, text)


def test_any_value_in_any_place_gives_a_verdict_or_a_message(evaluate, tmp_path):
    path, outline = tmp_path / "b.json", {"points": [[0, 0], [9, 0], [5, 5]], "label": "qr"}
    result = evaluate(TRUTH, FOUND | {"c.jpg": [outline]})
    text, rng = updated(result, path).decode(), random.Random(0)
    values = list(re.finditer(r'(?<=: )(?:"[^"]*"|\[[^\]]*\]+|[\w.]+)', text))
    refused = 0
    for value in values:
        for other in rng.sample(["null", "true", "-1", "1e999", '"x"', "[]", "[[1]]", "{}", "[1, 2, 0, 0]"], 3):
            path.write_text(text[: value.start()] + other + text[value.end() :])
            try:
                assert str(de.gate(result, baseline=path))
            except de.InputError as error:
                refused += 1
                assert "b.json" in str(error)
    assert refused > len(values)
