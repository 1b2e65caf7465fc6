"""Each private part of Numba and llvmlite is broken in turn, and the figures stay those of plain Python."""

import json
import os

import pytest

import detect_eval as de

from helpers import FIXTURES, QUICK_START, UNSHIPPED, python

FACES = FIXTURES / "faces" / "truth.jsonl", FIXTURES / "faces" / "viola_jones_scored.jsonl"
BARCODES = FIXTURES / "barcodes" / "truth.jsonl", FIXTURES / "barcodes" / "zxing.jsonl"
BY_NJIT, AS_PYTHON = "the kernels use njit", "run as plain Python"

# A new Numba would go on working with its own parts, so most change only for callers in detect_eval.
TOOLS = f"""
{UNSHIPPED}
import sys, numba, numba.core.ccallback, numba.extending, llvmlite.binding as llvm
from numba.core.base import BaseContext
CFunc = numba.core.ccallback.CFunc

def is_ours():
    return sys._getframe(2).f_globals.get("__name__", "").startswith("detect_eval")

def change(owner, name, new):
    old = getattr(owner, name)
    setattr(owner, name, lambda *given, **named: new(old, *given, **named) if is_ours() else old(*given, **named))

def fail(*_, **__):
    raise RuntimeError("changed")

def edit_assembly(pattern, new):
    import re
    change(CFunc, "inspect_llvm", lambda old, self: re.sub(pattern, new, old(self)))
"""
BY_LLVM = "import detect_eval.kernels.compiled.loading as loading; loading.this_platform = str"
CHANGES = {
    "a module is gone": "import builtins; change(builtins, '__import__',"
    "lambda old, name, *rest: old(name.replace('numba.extending', 'numba.gone'), *rest))",
    "intrinsic is gone": "del numba.extending.intrinsic",
    "cfunc is gone": "del numba.cfunc",
    "an option is gone": "change(numba, 'cfunc', lambda old, kind, **options: old(kind, unknown=1, **options))",
    "an option is ignored": "change(numba, 'cfunc', lambda old, kind, _nrt, error_model: old(kind));"
    "change(numba.extending, 'register_jitable', lambda old, **options: old())",
    "overload has another signature": "change(numba.extending, 'overload', lambda old, function: old(function))",
    "register_jitable fails": "change(numba.extending, 'register_jitable', fail)",
    "from_types fails": "change(numba.types.BaseTuple, 'from_types', fail)",
    "make_array fails": "change(BaseContext, 'make_array', fail)",
    "make_tuple fails": "change(BaseContext, 'make_tuple', fail)",
    "populate_array has another signature": "change(BaseContext, 'populate_array', lambda old, self, array: None)",
    "an array is laid out otherwise": "change(BaseContext, 'populate_array',"
    "lambda old, *given, shape, **named: old(*given, shape=shape[::-1], **named))",
    "_getvalue fails": "change(numba.core.cgutils._StructProxy, '_getvalue', fail)",
    "cttz counts from the other end": "import llvmlite.ir as ir;"
    "change(ir.IRBuilder, 'cttz', lambda old, self, *given: self.ctlz(*given))",
    "inspect_llvm is gone": "del CFunc.inspect_llvm",
    "native_name is gone": "del CFunc.native_name",
    "native_name is the inner function": "CFunc.native_name = property(lambda self: self._wrapper_name[6:])",
    "the calling convention is another": "edit_assembly(r'define (i64 @.?cfunc)', r'define fastcc \\1')",
    "the code needs a symbol": "edit_assembly(r'$', '\\n@far = external global i8\\n@near = global i8* @far\\n')",
    "parse_assembly fails": "change(llvm, 'parse_assembly', fail)",
    "the target machine fails": "change(llvm.Target, 'create_target_machine', fail)",
    "the processor is not told": "change(llvm, 'get_process_triple', fail)",
    "emit_object fails": "change(llvm.TargetMachine, 'emit_object', fail)",
    "the code is not for the large model": "change(llvm.Target, 'create_target_machine',"
    "lambda old, *given, **named: old(*given, **named | {'codemodel': 'small'}))",
    "the engine fails": f"{BY_LLVM}; change(llvm, 'create_mcjit_compiler', fail)",
    "the object file is refused": f"{BY_LLVM}; change(llvm.ExecutionEngine, 'add_object_file', fail)",
    "the symbol has another name": f"{BY_LLVM}; change(llvm.ExecutionEngine, 'get_function_address', lambda *_: 0)",
}
NO_NUMBA = {
    "numba is gone": "sys.modules['numba'] = None",
    "llvmlite is gone": "sys.modules['llvmlite'] = sys.modules['llvmlite.binding'] = None; del numba.njit",
    "nothing compiles": "numba.core.compiler.compile_extra = fail",
}
ONE_THIRD = "import detect_eval as de; print(de.iou([[0, 0, 2, 1]], [[1, 0, 3, 1]], jit='on').item() == 1 / 3)"
COMMAND = "from detect_eval.cli.main import main; main()"


def changed(change, program, cache, *arguments):
    whole = "\n".join([QUICK_START, TOOLS, change, program])
    done = python("-c", whole, *arguments, env=os.environ | {"NUMBA_CACHE_DIR": str(cache)})
    assert done.returncode == 0, done.stderr
    return done.stdout, [done.stderr.count(way) for way in (BY_NJIT, AS_PYTHON)]


@pytest.mark.parametrize("loader", ["", BY_LLVM], ids=["ours", "LLVM's"])
def test_unchanged_there_is_nothing_to_say(loader, tmp_path):
    assert changed(loader, ONE_THIRD, tmp_path) == ("True\n", [0, 0])


@pytest.mark.parametrize("name", CHANGES)
def test_a_changed_part_sends_the_kernels_to_njit(name, tmp_path):
    assert changed(CHANGES[name], ONE_THIRD, tmp_path) == ("True\n", [1, 0])
    assert list(tmp_path.rglob("*.kernel")) == []


@pytest.mark.parametrize("name", NO_NUMBA)
def test_without_njit_they_run_as_python(name, tmp_path):
    printed, said = changed(NO_NUMBA[name], COMMAND, tmp_path, "eval", *BARCODES, "--jit", "on", "--json", "-")
    assert (json.loads(printed), said) == (de.evaluate(*BARCODES, jit="off").to_dict(), [1, 1])


def test_cached_code_that_no_longer_loads_and_a_damaged_cache_of_numbas(tmp_path):
    changed("", ONE_THIRD, tmp_path)
    assert changed(CHANGES["the engine fails"], ONE_THIRD, tmp_path) == ("True\n", [1, 0])
    assert [path.write_bytes(b"damaged") for path in tmp_path.rglob("*.nb[ci]")]
    assert changed(CHANGES["the engine fails"], ONE_THIRD, tmp_path) == ("True\n", [1, 0])


@pytest.fixture(scope="module")
def warmed(tmp_path_factory):
    """The change, and the cache that ``warm`` has filled under it."""
    change, cache = CHANGES["make_array fails"], tmp_path_factory.mktemp("cache")
    printed, said = changed(change, COMMAND, cache, "warm")
    assert (printed.startswith(f"{len(list(cache.rglob('*.nbi')))} kernels ready in {cache}"), said) == (True, [1, 0])
    return change, cache


@pytest.mark.parametrize("options", [{}, {"geometry": "mask"}, {"match": "optimal"}], ids=str)
@pytest.mark.parametrize("files", [FACES, BARCODES], ids=["faces", "barcodes"])
def test_after_warm_the_command_has_the_same_figures(warmed, files, options):
    flags = [f"--{name}={value}" for name, value in options.items()]
    printed, said = changed(warmed[0], COMMAND, warmed[1], "eval", *files, *flags, "--jit", "on", "--json", "-")
    assert (json.loads(printed), said) == (de.evaluate(*files, jit="off", **options).to_dict(), [1, 0])


def test_threads_that_meet_the_change_together(tmp_path):
    program = """if True:
        import numpy as np, detect_eval as de
        from concurrent.futures import ThreadPoolExecutor
        boxes = np.arange(3000)[:, None] + np.array([0, 0, 2, 2])
        expected = np.eye(3000) + (np.eye(3000, k=1) + np.eye(3000, k=-1)) / 7
        with ThreadPoolExecutor(4) as pool:
            answers = pool.map(lambda _: de.iou(boxes, boxes, jit="on", threads=3), range(4))
            print([np.array_equal(answer, expected) for answer in answers])"""
    assert changed(CHANGES["emit_object fails"], program, tmp_path) == (f"{[True] * 4}\n", [1, 0])


def test_a_worker_with_a_changed_numba(warmed):
    pytest.importorskip("distributed")
    program = f"""if True:
        import json, distributed, detect_eval as de
        local = {{"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}}
        with distributed.Client(n_workers=1, threads_per_worker=2, **local) as client:
            client.run(exec, {TOOLS + warmed[0]!r}, {{}})
            print(json.dumps(de.evaluate(*sys.argv[1:], scheduler=client, jit="on").to_dict()))"""
    printed, said = changed(warmed[0], program, warmed[1], *FACES)
    assert (json.loads(printed), said) == (de.evaluate(*FACES, jit="off").to_dict(), [2, 0])
