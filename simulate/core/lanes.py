"""`Lanes`: a few float64 values that Numba keeps in vector registers.

Left to itself, the compiler vectorises a sum only if it may reorder it, and then the order
depends on the code around the loop. Explicit lanes fix the order of every operation, so a cell's
numbers never depend on what was computed beside it, and no `fastmath` flag is needed.

The intrinsics here exist only inside compiled code. `+`, `-`, `*`, `/`, `fma`, `least`, `most` and
`where_less` work lane by lane, and repeat a plain number across the lanes.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import models, overload, register_jitable, register_model

*_, PROCESSOR, FEATURES = cpu_target.target_context.codegen().magic_tuple()

#: Two registers' worth, so that a running sum is two independent chains of additions.
WIDTH = 16 if "+avx512f" in FEATURES else 8

# An intrinsic's callers leave out its first parameter, which a type checker cannot know.
intrinsic: Callable[..., Any] = extending.intrinsic

_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(64), WIDTH)


@register_jitable
def padded(count: int) -> int:
    """Round `count` up to whole lanes."""
    return (count + WIDTH - 1) // WIDTH * WIDTH


def aligned(*shape: int) -> np.ndarray:
    """Return zeros that start on a cache line, so that no load straddles two."""
    size = math.prod(shape)
    buffer = np.zeros(size + 8)
    skip = -buffer.ctypes.data % 64 // 8
    return buffer[skip : skip + size].reshape(shape)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


_LANES = _LanesType()
Lanes = Any  # for annotations: the type has no Python counterpart


def _shuffle(builder: Any, value: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(
        value, value, ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), order)
    )


def _as_lanes(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _LANES:
        return value
    number = context.cast(builder, value, numba_type, types.float64)
    first = builder.insert_element(_FLOATS(ir.Undefined), number, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * WIDTH)


def _lanewise(emit: Callable[..., Any], *operands: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_lanes(context, builder, *pair) for pair in pairs))

    return _LANES(*operands), generate


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.bitcast(builder.gep(array.data, [values[1]]), _FLOATS.as_pointer())


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """Return `array.flat[at : at + WIDTH]` of a C-contiguous array, with no bounds check."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8)

    return _LANES(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, at: Any, value: Any) -> Any:
    """Set `array.flat[at : at + WIDTH]` of a C-contiguous array, with no bounds check."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=8)

    return types.void(array, types.intp, _LANES), generate


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """Return `number` in every lane."""
    return _lanewise(lambda builder, value: value, number)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c, rounded once where the processor can."""

    def emit(builder: Any, *values: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
        name = f"llvm.fmuladd.v{WIDTH}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)

    return _lanewise(emit, a, b, c)


def _choose(builder: Any, a: Any, b: Any, if_less: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), if_less, otherwise)


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    return _choose(builder, a, b, a, b)


@intrinsic
def where_less(_: Any, a: Any, b: Any, if_less: Any, otherwise: Any) -> Any:
    """Return `if_less` in the lanes where a < b, and `otherwise` in the rest."""
    return _lanewise(_choose, a, b, if_less, otherwise)


@intrinsic
def least(_: Any, a: Any, b: Any) -> Any:
    """Return the lesser of a and b."""
    return _lanewise(_lesser, a, b)


@intrinsic
def most(_: Any, a: Any, b: Any) -> Any:
    """Return the greater of a and b."""
    return _lanewise(lambda builder, x, y: _choose(builder, y, x, x, y), a, b)


def _shifted(instruction: str) -> Callable[..., Any]:
    def emit(builder: Any, value: Any) -> Any:
        bits = getattr(builder, instruction)(builder.bitcast(value, _BITS), _BITS([52] * WIDTH))
        return builder.bitcast(bits, _FLOATS)

    return emit


@intrinsic
def into_exponent(_: Any, value: Any) -> Any:
    """Return the floats whose exponent fields are the lowest bits of `value`."""
    return _lanewise(_shifted("shl"), value)


@intrinsic
def exponent_field(_: Any, value: Any) -> Any:
    """Return the biased binary exponents of positive numbers."""

    def emit(builder: Any, value: Any) -> Any:
        # Under the exponent of 2^52, a float's lowest bits count in ones.
        field = builder.bitcast(_shifted("lshr")(builder, value), _BITS)
        offset = _FLOATS([2.0**52] * WIDTH)
        counted = builder.or_(field, builder.bitcast(offset, _BITS))
        return builder.fsub(builder.bitcast(counted, _FLOATS), offset)

    return _lanewise(emit, value)


def _folded(combine: Callable[..., Any]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        folded, half = values[0], WIDTH // 2
        while half:
            upper = _shuffle(builder, folded, [(lane + half) % WIDTH for lane in range(WIDTH)])
            folded, half = combine(builder, folded, upper), half // 2
        return builder.extract_element(folded, ir.IntType(32)(0))

    return types.float64(_LANES), generate


@intrinsic
def total(_: Any, value: Any) -> Any:
    """Return the sum of the lanes, added pairwise in a fixed order."""
    return _folded(lambda builder, a, b: builder.fadd(a, b))


@intrinsic
def smallest(_: Any, value: Any) -> Any:
    """Return the least of the lanes."""
    return _folded(_lesser)


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _lanewise(lambda builder, x, y: getattr(builder, instruction)(x, y), a, b)

    @overload(symbol, strict=False)
    def _(a: Any, b: Any) -> Any:
        return (lambda a, b: apply(a, b)) if _LANES in (a, b) else None


for _symbol, _instruction in [
    (operator.add, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
    (operator.truediv, "fdiv"),
]:
    _define_operator(_symbol, _instruction)
