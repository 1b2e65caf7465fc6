"""A folder is replaced whole or not at all, and only its labels are."""

import errno
import itertools
import os
import shutil
import signal
import stat
import sys
from pathlib import Path

import pytest
from scene import png

import detect_eval as de
from detect_eval.formats import folder_writing

from helpers import box, python, run

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs links, modes and signals")

ROW = "0 0.5 0.5 0.5 0.5\n"
OLD = {"labels/a.txt": "0 .1 .1 .1 .1", "labels/gone.txt": "0 .2 .2 .1 .1", "data.yaml": "names: [cat]"}
MINE = {"images/a.jpg": "photo", "README.md": "mine", "notes.txt": "Shot in 2024.", ".git/HEAD": "0 .5 .5 .1 .1"}
NEW = {"labels/a.txt": ROW, "labels/b.txt": ROW, "data.yaml": "train: images\nval: images\nnc: 1\nnames:\n  0: cat\n"}
VOC = "<annotation><filename>z.jpg</filename><object><name>cat</name><bndbox>{}</bndbox></object></annotation>".format(
    "<xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax>"
)
WAYS = ("swapped", "renamed", "in place")
# Python 3.10's Path keeps its own references to the functions of os.
OF_PATHS = getattr(Path, "_accessor", os)
STEPS = ("mkdir", "link", "symlink", "unlink", "rmdir", "rename", "chmod", "utime")


def contents(folder):
    """Each file's text, and where each link leads."""
    paths = (Path(parent, name) for parent, folders, names in os.walk(folder) for name in folders + names)
    return {
        path.relative_to(folder).as_posix(): path.readlink() if path.is_symlink() else path.read_text()
        for path in paths
        if path.is_symlink() or path.is_file()
    }


@pytest.fixture
def source(write):
    objects = [box(20, 20, 60, 60, label="cat")]
    return write("in.jsonl", [{"image": f"{name}.jpg", "width": 80, "height": 80, "objects": objects} for name in "ab"])


@pytest.fixture
def out(tmp_path):
    (tmp_path / "sets/out").mkdir(parents=True)
    return tmp_path / "sets/out"


@pytest.fixture
def fill(write, out):
    def fill(files):
        for path in out.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        for name, text in files.items():
            write(f"sets/out/{name}", text)

    return fill


@pytest.fixture(params=WAYS)
def way(request, out, monkeypatch):
    if request.param == "renamed":
        monkeypatch.setattr(folder_writing, "_exchanged", lambda *_: False)
    if request.param == "in place":
        monkeypatch.chdir(out)
    return request.param


def convert(source, out, to="yolo", *flags):
    return run("convert", source, out, "--to", to, "--force", *flags)


def test_the_old_labels_go_and_all_else_stays(way, source, out, fill):
    others = {"z.xml": VOC, "labels/blank.txt": "", "labels.cache": "x"}
    lookalikes = {"todo.txt": "", "package.json": '{"a": 1}', "pom.xml": "<project/>", "log.csv": "epoch,loss\n1,2\n"}
    fill(OLD | others | MINE | lookalikes)
    (out / "photos").symlink_to("images")
    (out / "empty").mkdir()
    out.chmod(0o2750)
    (out / "images").chmod(0o555)
    photo = (out / "images/a.jpg").stat().st_ino
    done = convert(source, out)
    assert (done.exit_code, "Removed 3 older label files" in done.output) == (0, True)
    assert contents(out.parent) == {
        f"out/{name}": text for name, text in (NEW | MINE | lookalikes | {"photos": Path("images")}).items()
    }
    assert [stat.S_IMODE(path.stat().st_mode) for path in (out, out / "images")] == [0o2750, 0o555]
    assert ((out / "images/a.jpg").stat().st_ino, (out / "empty").is_dir()) == (photo, True)
    assert way != "in place" or out.samefile(".")


@pytest.mark.parametrize(("first", "second"), list(itertools.permutations(("yolo", "voc", "dota"), 2)))
def test_an_output_gives_way_to_one_of_another_format(first, second, source, out):
    de.load(source).save(out, first)
    de.load(source).save(out, second, force=True)
    assert set(contents(out)) == {"yolo": set(NEW), "voc": {"a.xml", "b.xml"}, "dota": {"a.txt", "b.txt"}}[second]


@pytest.mark.parametrize("name", ["labels/train/a.txt", "labels/train/blank.txt", "annotations/z.xml"])
def test_labels_in_other_folders_are_neither_lost_nor_mixed_in(name, source, out, fill):
    before = OLD | {name: {"a.txt": ROW, "blank.txt": "", "z.xml": VOC}[Path(name).name]}
    fill(before)
    done = convert(source, out)
    assert (done.exit_code, name in done.output, contents(out)) == (2, True, before)


def test_the_input_and_the_labels_beside_it_stay(source, out, fill):
    inputs = {"train.jsonl": source.read_text(), "val.jsonl": source.read_text(), "classes.txt": "cat"}
    fill(OLD | inputs)
    done = convert(out / "train.jsonl", out, "yolo", "--classes", out / "classes.txt")
    assert (done.exit_code, "val.jsonl" in done.output, contents(out)) == (0, True, NEW | inputs)
    assert convert(source, out / "labels/..", "yolo", "--classes", out / "data.yaml").exit_code == 0


def test_new_labels_may_join_an_input_of_another_format_in_its_folder(out, fill):
    fill({"z.xml": VOC})
    assert (convert(out, out, "dota").exit_code, set(contents(out))) == (0, {"z.xml", "z.txt"})


def test_an_input_is_not_removed_even_if_it_is_read_through_a_link(out, fill, tmp_path):
    fill(OLD)
    (tmp_path / "picked").mkdir()
    (tmp_path / "picked/other.txt").symlink_to(out / "labels/gone.txt")
    for source in (tmp_path / "picked", out / "labels/gone.txt"):
        done = convert(source, out)
        assert (done.exit_code, "inputs" in done.output, contents(out)) == (2, True, OLD)


def test_a_lone_table_of_numbers_stays_but_a_set_of_plain_labels_goes(source, out, fill):
    camera = {"camera.txt": "P0: 700 0 600 180\nP1: 700 0 600 170\n"}
    fill(camera)
    assert ("camera.txt" in convert(source, out).output, contents(out)) == (True, NEW | camera)
    fill({"y.txt": "cat 1 1 9 9", "z.txt": "cat 2 2 9 9"})
    assert (convert(source, out).exit_code, contents(out)) == (0, NEW)


def test_a_list_of_other_classes_stays_and_is_named(source, out, fill):
    fill({"classes.txt": "dog"})
    assert "classes.txt would be read" in convert(source, out).output
    assert contents(out) == NEW | {"classes.txt": "dog"}


@pytest.mark.parametrize(
    ("link", "to"), [("labels", ""), ("labels/a.txt", "a.txt"), ("data.yaml", "a.txt"), ("labels/b.txt", "new.txt")]
)
def test_a_link_in_the_way_is_replaced_and_not_followed(link, to, way, source, out, write):
    master = write("master/a.txt", "1 .1 .1 .1 .1").parent
    write("master/z.txt", "1 .2 .2 .1 .1")
    before = contents(master)
    (out / link).parent.mkdir(exist_ok=True)
    (out / link).symlink_to(master / to)
    assert (convert(source, out).exit_code, contents(out), contents(master)) == (0, NEW, before)


@pytest.mark.parametrize(("link", "to"), [("more", ""), ("labels/z.txt", "z.txt")])
def test_labels_behind_other_links_are_refused(link, to, source, out, fill, write):
    fill(OLD)
    master = write("master/z.txt", ROW).parent
    (out / link).symlink_to(master / to)
    done = convert(source, out)
    assert (done.exit_code, "behind links" in done.output) == (2, True)
    assert (contents(out), contents(master)) == (OLD | {link: master / to}, {"z.txt": ROW})


def test_out_itself_may_be_a_link(source, out, fill, tmp_path):
    fill(OLD)
    (tmp_path / "latest").symlink_to(out)
    assert convert(source, tmp_path / "latest").exit_code == 0
    assert ((tmp_path / "latest").readlink(), contents(out)) == (out, NEW)


@pytest.mark.parametrize("name", ["labels", "labels/a.txt/photo.jpg"])
def test_a_file_in_the_way_of_a_folder_or_the_reverse(name, source, out, fill):
    fill({name: "mine"})
    done = convert(source, out)
    assert (done.exit_code, "in the way" in done.output, contents(out)) == (2, True, {name: "mine"})


@pytest.mark.parametrize(
    ("call", "code"), [("link", errno.EPERM), ("link", errno.EXDEV), ("mkdir", errno.EACCES), ("rename", errno.EBUSY)]
)
def test_a_folder_that_cannot_be_rebuilt_beside_itself_is_still_written(call, code, source, out, fill, monkeypatch):
    fill(OLD | MINE)
    real = getattr(os, call)

    def only_within(*arguments, **options):
        paths = [Path(path) for path in arguments[:2] if isinstance(path, str | Path)]
        if any(path.is_relative_to(out.parent) and out not in path.parents for path in paths):
            raise OSError(code, os.strerror(code))
        return real(*arguments, **options)

    monkeypatch.setattr(folder_writing, "_exchanged", lambda *_: False)
    monkeypatch.setattr(os, call, only_within)
    assert (convert(source, out).exit_code, contents(out), list(out.parent.iterdir())) == (0, NEW | MINE, [out])


def test_a_file_that_another_program_adds_meanwhile_stays(source, out, fill, monkeypatch):
    fill(OLD | MINE)
    os.utime(out / "images", (0, 0))
    write_bytes = Path.write_bytes

    def beside_a_camera(path, data):
        (out / "images/late.jpg").write_text("late")
        return write_bytes(path, data)

    monkeypatch.setattr(Path, "write_bytes", beside_a_camera)
    assert (convert(source, out).exit_code, contents(out)) == (0, NEW | MINE | {"images/late.jpg": "late"})


def stop_at(patch, step, stop, *, after):
    """Calls ``stop`` before or after that one of the calls which change the disk. Returns a count of them."""
    count = itertools.count()

    def stopping(real):
        def call(*arguments, **options):
            is_due = next(count) == step
            if is_due and not after:
                stop()
            result = real(*arguments, **options)
            if is_due and after:
                stop()
            return result

        return call

    calls = {(owner, name) for owner in (os, OF_PATHS) for name in STEPS if hasattr(owner, name)}
    for owner, name in (*calls, (Path, "write_bytes"), (folder_writing, "_exchanged")):
        patch.setattr(owner, name, stopping(getattr(owner, name)))
    return count


@pytest.mark.parametrize(
    ("error", "after"),
    [(KeyboardInterrupt(), False), (KeyboardInterrupt(), True), (OSError(errno.EIO, "Input/output error"), False)],
    ids=repr,
)
def test_an_exception_at_any_step_leaves_all_old_or_all_new(error, after, way, source, out, fill):
    loaded, ends = de.load(source), []

    def stop():
        raise error

    for step in itertools.count():
        fill(OLD | MINE)
        with pytest.MonkeyPatch.context() as patch:
            count = stop_at(patch, step, stop, after=after)
            try:
                loaded.save(out, "yolo", force=True)
                allowed = [NEW | MINE]
            except de.DetectEvalError:
                allowed = [OLD | MINE]
            except KeyboardInterrupt:
                allowed = [OLD | MINE, NEW | MINE]
        ends.append(contents(out))
        assert (ends[-1] in allowed, list(out.parent.iterdir())) == (True, [out]), step
        if next(count) <= step:
            break
    assert (OLD | MINE in ends, ends[-1]) == (True, NEW | MINE)


def test_old_files_that_cannot_be_put_back_are_kept_and_named(source, out, fill, monkeypatch):
    fill(OLD)
    rename = os.rename

    def only_away(one, other):
        if Path(other) == out:
            raise OSError(errno.EIO, "Input/output error")
        rename(one, other)

    monkeypatch.setattr(folder_writing, "_exchanged", lambda *_: False)
    monkeypatch.setattr(OF_PATHS, "rename", only_away)
    done = convert(source, out)
    (kept,) = out.parent.iterdir()
    assert (done.exit_code, kept.name in done.output, contents(kept)) == (2, True, OLD)


# Forks once a step, and keeps a copy of what each killed child left.
KILLING = """
import itertools, os, shutil, sys, warnings
import pytest
import detect_eval as de
from detect_eval.formats import folder_writing
from formats.test_convert_folders import stop_at

warnings.simplefilter("ignore")
source, start, way, number = sys.argv[1:]
loaded = de.load(source)
loaded.save(f"{start}-warm/out", "yolo")
for step in itertools.count():
    out = shutil.copytree(start, f"{start}-killed/{step}") + "/out"
    if not os.fork():
        if way == "in place":
            os.chdir(out)
        if way == "renamed":
            folder_writing._exchanged = lambda *_: False
        stop_at(pytest.MonkeyPatch(), step, lambda: os.kill(os.getpid(), int(number)), after=False)
        loaded.save(out, "yolo", force=True)
        os._exit(0)
    if not os.WIFSIGNALED(os.wait()[1]):
        break
"""


@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM"])
def test_a_kill_at_any_step_leaves_all_old_or_all_new_or_what_cannot_be_read(name, way, source, out, fill, tmp_path):
    fill(OLD | MINE)
    tests = Path(__file__).parent.parent
    settings = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (tests, tests.parent)))}
    done = python("-c", KILLING, source, out.parent, way, int(getattr(signal, name)), env=settings)
    assert done.returncode == 0, done.stderr
    ends = set()
    for left in (tmp_path / "sets-killed").iterdir():
        target = left / "out"
        found = {name: text for name, text in contents(target).items() if ".detect-eval-" not in name}
        if found in (OLD | MINE, NEW | MINE):
            ends.add("old" if found == OLD | MINE else "new")
        elif not target.exists():
            ends.add("aside")
            assert [contents(old) for old in left.glob(".detect-eval-*.old")] == [OLD | MINE]
            continue
        else:
            ends.add("refused")
            for folder in (left, target, target / "labels"):
                refused = run("eval", folder, source)
                assert (refused.exit_code, "Convert again" in refused.output) == (2, True)
        assert (convert(source, target).exit_code, de.load(target).xyxy.tolist()) == (0, [[0.25, 0.25, 0.75, 0.75]] * 2)
    between = {
        "swapped": set() if sys.platform == "linux" else {"aside"},
        "renamed": {"aside"},
        "in place": {"refused"},
    }
    assert ends == {"old", "new"} | between[way]


def test_an_empty_file_needs_no_force(source, write):
    target = write("tmp.x81", "")
    assert (run("convert", source, target, "--to", "coco").exit_code, len(de.load(target))) == (0, 2)
    assert run("convert", source, target, "--to", "coco").exit_code == 2


@pytest.mark.parametrize(
    ("name", "content", "target", "to"),
    [
        ("a.txt", ROW, "new", "yolo"),
        ("a.txt", "1 1 9 1 9 9 1 9 cat 0", "new", "yolo"),
        ("z.xml", VOC, "new", "voc"),
        ("a.csv", "filename,xmin,ymin,xmax,ymax\na.jpg,1,1,9,9", "deep/new.csv.gz", "csv"),
        ("a.png", png([[0, 255], [0, 255]]), "new.json", "coco"),
    ],
)
def test_an_output_that_would_pass_for_part_of_the_input_is_refused(name, content, target, to, write):
    folder = write(f"in/{name}", content).parent
    done = run("convert", folder, folder / target, "--to", to)
    assert (done.exit_code, "is inside" in done.output, list(folder.iterdir())) == (2, True, [folder / name])


def test_an_output_of_another_format_inside_the_input_is_never_read_with_it(write):
    folder = write("in/z.xml", VOC).parent
    done = run("convert", folder, folder / "all.json")
    assert (done.exit_code, "is inside" in done.output, len(de.load(folder, format="voc"))) == (0, True, 1)
    with pytest.raises(de.InputError, match="mixes formats"):
        de.load(folder)


def test_a_whole_data_set_or_run_in_one_file_is_never_removed(source, out, fill):
    mine = {"pred.jsonl": source.read_text(), "annotations/val.jsonl": source.read_text()}
    fill(OLD | mine)
    done = convert(source, out)
    assert (done.exit_code, "pred.jsonl" in done.output, contents(out)) == (0, True, NEW | mine)
    assert "mixes formats" in run("eval", out, source).stderr
