"""Compiles a kernel into an object file that needs nothing of Numba's to run.

All use of Numba's private parts is here. Whatever this file raises, even on import, sends the kernels to ``jitting``.
"""

import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate, count
from typing import Any

import numba
from llvmlite import binding as llvm
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload, register_jitable

from detect_eval.kernels import bits
from detect_eval.kernels.compiled.arguments import ArgumentType, ArrayType, TupleType, callees, signature_of
from detect_eval.kernels.compiled.loading import ENTRY
from detect_eval.kernels.compiled.targets import Target

# No reference counts, and no exception on dividing by 0: either would call into Numba.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_INLINED = {**_OPTIONS, "forceinline": True}
# No calling convention is named before the type, and the only parameter is an address.
_C_FUNCTION = r'^define (?!.*cc\b.*@).*\bi64 @"?{}"?\((?:ptr|i64\*)(?:[^,()]|\([^()]*\))*\)'

# These are overloaded below.
_registered: set[Callable[..., Any]] = {
    bits.lowest_bit,
    bits.word_at,
    bits.put_word,
    bits.zero_bytes,
    bits.equal_bytes,
    bits.low_product,
    bits.as_int,
}


def machine_code(function: Callable[..., Any], targets: list[Target]) -> list[bytes]:
    """For each target, a C function of the address of the words."""
    _register(function)
    compiled = numba.cfunc(types.int64(types.CPointer(types.int64)), **_OPTIONS)(
        _entry(function, signature_of(function))
    )
    assembly = compiled.inspect_llvm()
    module = llvm.parse_assembly(assembly)
    # LLVM ends the process over a symbol that it cannot find, and so may a call of the wrong kind.
    for symbol in (*module.functions, *module.global_variables):
        if symbol.is_declaration and _is_used(symbol.name, assembly):
            raise LookupError(f"the code needs {symbol.name}")
    entry = module.get_function(compiled.native_name)
    if not re.search(_C_FUNCTION.format(re.escape(entry.name)), assembly, re.MULTILINE):
        raise TypeError("the code is no C function of one address")
    entry.name = ENTRY
    return [_emitted(module.clone(), target.machine()) for target in targets]


def _emitted(module: Any, machine: Any) -> bytes:
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    code: bytes = machine.emit_object(module)
    return code


def _register(function: Callable[..., Any]) -> None:
    if function not in _registered:
        register_jitable(**_INLINED)(function)
        _registered.add(function)
        for callee in callees(function).values():
            _register(callee)


def _is_used(symbol: str, assembly: str) -> bool:
    return not symbol.startswith("llvm.") and len(re.findall(rf'@"?{re.escape(symbol)}(?![\w.$])', assembly)) > 1


def _entry(function: Callable[..., Any], signature: ArgumentType) -> Any:
    """A function that builds the kernel's arguments from their words, and calls it."""

    def typed(_: Any, words: Any) -> Any:
        def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            places = (context.get_constant(types.intp, place) for place in count())
            loads = (builder.load(builder.gep(arguments[0], [place]), align=1) for place in places)
            return _rebuilt(signature, loads, context, builder)

        return _numba_type(signature)(words), build

    unpack = intrinsic(typed)

    def call(words: Any) -> Any:
        return function(*unpack(words))

    def call_for_its_effect(words: Any) -> int:
        function(*unpack(words))
        return 0

    return call_for_its_effect if function.__annotations__["return"] is None else call


def _numba_type(argument: ArgumentType) -> Any:
    if isinstance(argument, ArrayType):
        return types.Array(numba.from_dtype(argument.dtype), argument.dimensions, "C")
    if isinstance(argument, TupleType):
        return types.BaseTuple.from_types(list(map(_numba_type, argument.items)), argument.name)
    return types.float64 if argument is float else types.int64


def _rebuilt(argument: ArgumentType, words: Iterator[Any], context: Any, builder: Any) -> Any:
    kind = _numba_type(argument)
    if isinstance(argument, TupleType):
        return context.make_tuple(builder, kind, [_rebuilt(item, words, context, builder) for item in argument.items])
    if not isinstance(argument, ArrayType):
        return builder.bitcast(next(words), context.get_value_type(kind))
    array = context.make_array(kind)(context, builder)
    address, *shape = (next(words) for _ in range(1 + argument.dimensions))
    size = context.get_constant(types.intp, argument.dtype.itemsize)
    strides = list(accumulate(shape[:0:-1], builder.mul, initial=size))[::-1]
    data = builder.inttoptr(address, array.data.type)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
    return array._getvalue()


def _trailing_zeros(_: Any, number: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, False))

    return types.int64(types.int64), build


def _word_address(text: Any, context: Any, builder: Any, arguments: Any) -> Any:
    address = builder.gep(context.make_array(text)(context, builder, arguments[0]).data, [arguments[1]])
    return builder.bitcast(address, context.get_value_type(types.int64).as_pointer())


def _unaligned_word(_: Any, text: Any, place: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        word = builder.load(_word_address(text, context, builder, arguments), align=1)
        return word if sys.byteorder == "little" else builder.bswap(word)

    return types.int64(text, types.int64), build


def _unaligned_store(_: Any, text: Any, place: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        word = arguments[2] if sys.byteorder == "little" else builder.bswap(arguments[2])
        builder.store(word, _word_address(text, context, builder, arguments), align=1)
        return context.get_dummy_value()

    return types.none(text, types.int64, types.int64), build


def _compared(texts: list[Any], context: Any, builder: Any, _: Any, arguments: Any) -> Any:
    """Two blocks of bytes, or one and zeros."""
    vector = ir.VectorType(ir.IntType(8), bits.BLOCK)
    addresses = (_word_address(text, context, builder, arguments[2 * nth :]) for nth, text in enumerate(texts))
    first, second, *_ = (
        *(builder.load(builder.bitcast(own, vector.as_pointer()), align=1) for own in addresses),
        vector(None),
    )
    marks = builder.bitcast(builder.icmp_unsigned("==", first, second), ir.IntType(bits.BLOCK))
    return marks if sys.byteorder == "little" else builder.bitreverse(marks)


def _with_zeros(_: Any, text: Any, place: Any) -> Any:
    return types.int64(text, types.int64), partial(_compared, [text])


def _with_block(_: Any, a: Any, in_a: Any, b: Any, in_b: Any) -> Any:
    return types.int64(a, types.int64, b, types.int64), partial(_compared, [a, b])


# The functions of ``bits`` are instructions which Python has no way to ask for.
_count_zeros, _load_word, _store_word = map(intrinsic, (_trailing_zeros, _unaligned_word, _unaligned_store))
overload(bits.lowest_bit, strict=False, jit_options=_INLINED)(lambda mask: lambda mask: _count_zeros(mask))
overload(bits.word_at, strict=False, jit_options=_INLINED)(
    lambda text, place: lambda text, place: _load_word(text, place)
)
overload(bits.put_word, strict=False, jit_options=_INLINED)(
    lambda text, place, word: lambda text, place, word: _store_word(text, place, word)
)
_find_zeros, _compare_blocks = intrinsic(_with_zeros), intrinsic(_with_block)
overload(bits.zero_bytes, strict=False, jit_options=_INLINED)(
    lambda text, place: lambda text, place: _find_zeros(text, place)
)
overload(bits.equal_bytes, strict=False, jit_options=_INLINED)(
    lambda a, in_a, b, in_b: lambda a, in_a, b, in_b: _compare_blocks(a, in_a, b, in_b)
)
overload(bits.low_product, strict=False, jit_options=_INLINED)(
    lambda a, b: lambda a, b: numba.int64(numba.uint64(a) * numba.uint64(b))
)
overload(bits.as_int, strict=False, jit_options=_INLINED)(lambda number: lambda number: numba.int64(number))
