"""The kernels that come with the package."""

import os
import shutil
import sys

import pytest

from detect_eval.kernels.compiled import cache
from detect_eval.kernels.compiled.targets import TRIPLES, Target, this_platform

from helpers import FIXTURES, QUICK_START, ROOT, python

FACES = FIXTURES / "faces" / "truth.jsonl", FIXTURES / "faces" / "viola_jones_scored.jsonl"


@pytest.mark.parametrize("geometry", ["box", "polygon", "mask"])
def test_a_first_run_needs_no_compiler_and_writes_nothing(geometry, tmp_path):
    program = """if True:
        import sys, detect_eval as de
        de.evaluate(*sys.argv[2:], geometry=sys.argv[1], jit="on").to_dict()
        print(sorted({"numba", "llvmlite"} & set(sys.modules)))"""
    done = python("-c", program, geometry, *FACES, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)})
    assert done.stdout == ("[]\n" if this_platform() == "linux-x86_64" else "['llvmlite']\n"), done.stderr
    assert not list(tmp_path.iterdir())


@pytest.fixture
def copied(tmp_path):
    """A copy of the package, and a function that gives a third, as it computes that, and whether it compiled."""
    shutil.copytree(ROOT / "detect_eval", tmp_path / "detect_eval", ignore=shutil.ignore_patterns("__pycache__"))
    program = f"""{QUICK_START}; sys.path.insert(0, {str(tmp_path)!r}); import detect_eval as de
print(de.iou([[0, 0, 2, 1]], [[1, 0, 3, 1]]).item(), "numba" in sys.modules)"""

    def third():
        return python("-c", program, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}).stdout

    return tmp_path / "detect_eval" / "kernels", third


def test_an_edited_kernel_takes_effect(copied):
    kernels, third = copied
    assert third() == f"{1 / 3} False\n"
    source = (kernels / "boxes.py").read_text(encoding="utf-8")
    (kernels / "boxes.py").write_text(source.replace("own_area + area[j] - shared", "4.0"), encoding="utf-8")
    assert [third(), third()] == ["0.25 True\n", "0.25 False\n"]


def test_damaged_code_is_never_run(copied):
    kernels, third = copied
    for path in (kernels / cache.SHIPPED.name).iterdir():
        path.write_bytes(path.read_bytes()[:100] + bytes(200) + path.read_bytes()[300:])
    assert third() == f"{1 / 3} True\n"


@pytest.mark.skipif(sys.platform == "win32", reason="LLVM makes only ELF there")
def test_the_code_for_each_platform_is_in_its_format():
    from detect_eval.kernels.boxes import measure_boxes
    from detect_eval.kernels.compiled.compiling import machine_code

    codes = dict(zip(TRIPLES, machine_code(measure_boxes.plain, list(map(Target, TRIPLES.values()))), strict=True))
    machines = {name: int.from_bytes(code[18:20], "little") for name, code in codes.items() if code[:4] == b"\x7fELF"}
    # The numbers are those of elf.h and of mach-o/loader.h.
    assert machines == {"linux-x86_64": 62, "linux-aarch64": 183, "win-amd64": 62}
    assert codes["darwin-arm64"][:8] == bytes.fromhex("cffaedfe0c000001")
