"""What all kernels share: how they are compiled, their array types, and a few machine operations.

Kernels never allocate, so they are compiled without reference counting. One that runs out of room returns
how far it got; its caller makes room and calls it again.
"""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import numpy.typing as npt
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from milepost.columns.compiling import fill_cache

Longs = npt.NDArray[np.int64]
Grid = np.ndarray[tuple[int, int], np.dtype[np.int64]]
Ints = npt.NDArray[np.int32]
Addresses = npt.NDArray[np.uint32]
Bytes = npt.NDArray[np.uint8]
Floats = npt.NDArray[np.float64]
Mask = npt.NDArray[np.bool_]
ArrowLongs = np.ndarray[tuple[int], np.dtype[np.int64]]  # may be read-only

LOW_32 = 0xFFFFFFFF
NO_IDS: Longs = np.empty(0, np.int64)

_NUMBA_TYPES = {
    Longs: types.int64[::1],
    Grid: types.int64[:, ::1],
    Ints: types.int32[::1],
    Addresses: types.uint32[::1],
    Bytes: types.uint8[::1],
    Floats: types.float64[::1],
    ArrowLongs: types.Array(types.int64, 1, "C", readonly=True),
    int: types.int64,
    bool: types.boolean,
}

Function = TypeVar("Function", bound=Callable[..., Any])
Scalar = TypeVar("Scalar", bound=np.generic)


def kernel(function: Function) -> Function:
    """Compiles for the annotated types at import, or loads that from the cache."""
    signature = tuple(_NUMBA_TYPES[p.annotation] for p in inspect.signature(function).parameters.values())
    compiled = numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)(function)
    if not any(Path(compiled.stats.cache_path).glob(f"*.{function.__name__}-*.nbi")):
        fill_cache()
    compiled.compile(signature)
    compiled.disable_compile()
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A piece of a kernel. Python cannot call it."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True, "_nrt": False}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


def pasted(function: Function) -> Function:
    """A piece of a kernel that gives an array, which a function without reference counting cannot return."""
    return cast(Function, numba.njit(inline="always")(function))


def grown(array: npt.NDArray[Scalar], size: int) -> npt.NDArray[Scalar]:
    """The array itself if it has `size` rows, or else a copy with room to spare, padded with zeros."""
    if size <= len(array):
        return array
    larger = np.zeros((max(size, 2 * len(array)), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


_I8, _I32, _I64, _I128 = (ir.IntType(bits) for bits in (8, 32, 64, 128))


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, size: Any = None) -> Any:
    """The address of a byte in an array. Given a size, the span is checked under NUMBA_BOUNDSCHECK."""
    fields = context.make_array(array_type)(context, builder, array)
    if size is not None and context.enable_boundscheck:
        room = builder.sub(builder.mul(fields.nitems, fields.itemsize), size)
        cgutils.do_boundscheck(context, builder, offset, builder.add(room, _I64(1)))
    return builder.gep(builder.bitcast(fields.data, _I8.as_pointer()), [offset])


def _loader(width: Any) -> Callable[[Any, int], int]:
    def load(typing: Any, array: Any, offset: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            at = _pointer(context, builder, array, values[0], values[1], _I64(width.width // 8))
            return builder.sext(builder.load(builder.bitcast(at, width.as_pointer()), align=1), _I64)

        return types.int64(array, types.int64), generate

    return cast(Callable[[Any, int], int], intrinsic(load))


def _storer(width: Any) -> Callable[[Any, int, int], None]:
    def store(typing: Any, array: Any, offset: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            at = _pointer(context, builder, array, values[0], values[1], _I64(width.width // 8))
            builder.store(builder.trunc(values[2], width), builder.bitcast(at, width.as_pointer()), align=1)

        return types.void(array, types.int64, types.int64), generate

    return cast(Callable[[Any, int, int], None], intrinsic(store))


# Signed integers at any byte offset of any array.
load8, load32, load64 = _loader(_I8), _loader(_I32), _loader(_I64)
store8, store32, store64 = _storer(_I8), _storer(_I32), _storer(_I64)


def _copy_bytes(typing: Any, target: Any, target_at: Any, source: Any, source_at: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        to = _pointer(context, builder, target, values[0], values[1], values[4])
        origin = _pointer(context, builder, source, values[2], values[3], values[4])
        cgutils.raw_memcpy(builder, to, origin, values[4], 1)

    return types.void(target, types.int64, source, types.int64, types.int64), generate


def _prefetch(typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        at = _pointer(context, builder, array, values[0], builder.mul(values[1], _I64(array.dtype.bitwidth // 8)))
        shape = ir.FunctionType(ir.VoidType(), [at.type, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [at, _I32(0), _I32(3), _I32(1)])

    return types.void(array, types.int64), generate


def _folded_product(typing: Any, left: Any, right: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        product = builder.mul(builder.zext(values[0], _I128), builder.zext(values[1], _I128))
        return builder.xor(builder.trunc(product, _I64), builder.trunc(builder.lshr(product, _I128(64)), _I64))

    return types.int64(types.int64, types.int64), generate


def _bytes_at(typing: Any, address: Any, size: Any) -> Any:
    result = types.uint8[::1]

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(result)(context, builder)
        data = builder.inttoptr(values[0], _I8.as_pointer())
        context.populate_array(array, data=data, shape=[values[1]], strides=[_I64(1)], itemsize=_I64(1), meminfo=None)
        return array._getvalue()

    return result(types.int64, types.int64), generate


copy_bytes: Callable[[Any, int, Any, int, int], None] = intrinsic(_copy_bytes)
prefetch: Callable[[Any, int], None] = intrinsic(_prefetch)
folded_product: Callable[[int, int], int] = intrinsic(_folded_product)  # the halves of a 128-bit product, XORed
bytes_at: Callable[[int, int], Bytes] = intrinsic(_bytes_at)  # an Arrow buffer, given its address and size
