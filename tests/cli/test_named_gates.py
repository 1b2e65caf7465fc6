"""The gates of pyproject.toml."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from helpers import FOUND, TRUTH, failed, native, run

SHARED_KEYS = '[tool.detect-eval]\ngt = "data/gt.jsonl"\n'


@pytest.fixture
def configure(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, side in [("gt", TRUTH), ("good", FOUND), ("bad", FOUND | {"b.jpg": []})]:
        write(f"data/{name}.jsonl", native(side))
    return lambda *tables: write("pyproject.toml", "\n".join([SHARED_KEYS, *tables]))


def table(name, pred="good", *keys):
    return "\n".join([f'[tool.detect-eval.gates."{name}"]', f'pred = "data/{pred}.jsonl"', *keys, ""])


def statuses(*flags):
    done = run("gate", "--json=-", *flags)
    return done.exit_code, {name: one["status"] for name, one in json.loads(done.stdout)["gates"].items()}


def test_every_gate_runs_and_a_failure_outweighs_one_that_is_not_judged(configure):
    rule = 'require = "recall>=0.75"'
    configure(table("broken", "absent", rule), table("worse", "bad", rule), table("fine", "good", rule))
    assert statuses("--junit=gates.xml") == (1, {"broken": "not_judged", "worse": "failed", "fine": "passed"})
    suites = ElementTree.parse("gates.xml").getroot()
    assert [suite.get("name") for suite in suites] == ["detect-eval.broken", "detect-eval.worse", "detect-eval.fine"]
    assert statuses("--only=fine", "--only=broken") == (2, {"broken": "not_judged", "fine": "passed"})
    assert statuses("--only=fine") == (0, {"fine": "passed"})


def test_paths_start_from_the_nearest_file_that_names_gates(configure, write, monkeypatch):
    path = configure(table("one", "good", 'baseline = "baselines/one.json"'), table("two", "good", 'require = "tp>0"'))
    monkeypatch.chdir(write("package/pyproject.toml", '[project]\nname = "package"\n').parent)
    assert run("gate", "--update").exit_code == 0
    assert (path.parent / "baselines" / "one.json").is_file()
    path.rename(path.with_name("gates.toml"))
    assert statuses("--config=../gates.toml") == (0, {"one": "passed", "two": "passed"})


def test_a_flag_replaces_a_key_and_rules_add_up(configure):
    configure('iou = 0.9\nrequire = ["tp<0"]', table("one", "good", "iou = 0.7", 'require = "fp<0"'))
    for flags, tp in [([], 2), (["--iou=0.5"], 3)]:
        report = json.loads(run("gate", "--json=-", "--require=fn<0", *flags).stdout)["gates"]["one"]
        assert (report["tp"], failed(report)) == (tp, ["tp", "fp", "fn"])


@pytest.mark.parametrize(
    "tolerance",
    ['{ lost = 1, "sweep.f1_auc" = 0.1 }', "{ lost = 1, sweep.f1_auc = 0.1 }", '["lost=1", "sweep.f1_auc=off"]'],
)
def test_each_way_to_write_tolerances(tolerance, configure):
    configure(table("one", "good", 'baseline = "b.json"'))
    run("gate", "--update")
    configure(table("one", "bad", 'baseline = "b.json"', f"tolerance = {tolerance}"))
    assert (run("gate").exit_code, run("gate", "--tolerance=lost=0").exit_code) == (0, 1)


@pytest.mark.parametrize(
    ("tables", "flags", "words"),
    [
        (
            [table("one", "good", 'requires = "tp>0"')],
            [],
            "gate 'one': the key 'requires' is unknown. Did you mean 'require'",
        ),
        (["colour = 1", table("one")], [], "[tool.detect-eval]: the key 'colour' is unknown"),
        ([table("one", "good", 'require = "tp>0"'), table("two", "good", "update = true")], ["--only=one"], "'update'"),
        ([table("one", "good", 'strict = "false"')], [], "Give true or false"),
        ([table("one", "good", "iou = true")], [], "Give a number"),
        ([table("one", "good", "min-score = 1", "min_score = 2")], [], "twice"),
        (['[tool.detect-eval.one]\npred = "p"'], [], "write [tool.detect-eval.gates.one]"),
        (["[tool.detect-eval.gates.one]"], [], "pred is missing"),
        (["[tool.detect_eval]"], [], "with a hyphen"),
        (['out = "report"'], [], "Give --out on the command line"),
        (["iou = = 1"], [], "not valid TOML"),
        ([], [], "names no gate"),
        ([table("one")], [], "nothing to check"),
        ([table("one")], ["--only=won"], "has no gate 'won'"),
        ([table("one")], ["data/gt.jsonl"], "PRED is missing"),
        (['baseline = "b.json"', table("one"), table("two", "bad")], ["--update"], "Several gates would write b.json"),
    ],
)
def test_a_mistake_is_named(tables, flags, words, configure):
    configure(*tables)
    done = run("gate", *flags)
    assert done.exit_code == 2
    assert words in " ".join(done.output.split())


def test_a_shared_tolerance_is_for_the_gates_that_have_a_baseline(configure):
    tables = table("held", "good", 'baseline = "b.json"'), table("ruled", "good", 'require = "tp>0"')
    configure('tolerance = "fp=1"', *tables)
    assert statuses("--update") == (0, {"held": "passed", "ruled": "passed"})
    configure(*tables, 'tolerance = "fp=1"')
    assert statuses() == (2, {"held": "passed", "ruled": "not_judged"})


@pytest.mark.usefixtures("few_resamples")
def test_each_gate_draws_into_a_folder_of_its_own_whatever_its_name(configure):
    names = ["..", "../../up", "v1.0", "v1.1", "a/b", "a_b", "A_B"]
    for pred, flags in [("good", ["--update"]), ("bad", ["--out=out"])]:
        configure(*(table(name, pred, f'baseline = "{place}.json"') for place, name in enumerate(names)))
        run("gate", *flags)
    folders = {str(path.parent).lower() for path in Path().rglob("*.png")}
    assert (len(folders), {Path(folder).parent for folder in folders}) == (len(names), {Path("out/changes")})


def test_a_renamed_gate_leaves_no_pictures_under_its_old_name(configure):
    configure(table("old", "good", 'baseline = "baseline.json"'))
    run("gate", "--update")
    for name in ("old", "new"):
        configure(table(name, "bad", 'baseline = "baseline.json"'))
        assert run("gate", "--out", "out").exit_code == 1
        assert [path.as_posix() for path in Path("out").rglob("*.png")] == [f"out/changes/{name}/001-b.png"]
