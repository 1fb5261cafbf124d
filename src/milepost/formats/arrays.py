"""Arrow's buffers as NumPy arrays and bytes, and back: a tenth of the fixed cost of a compute call."""

from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from milepost.formats.faults import Mask

Integers = npt.NDArray[np.int64]

TEXT = pa.string()
_NOTHING = pa.py_buffer(b"")


def raw_values(array: pa.Array, dtype: npt.DTypeLike) -> npt.NDArray[Any]:
    """The values of a fixed-width array, uncopied. What stands in place of a null is arbitrary."""
    start = array.offset
    return np.frombuffer(array.buffers()[1] or _NOTHING, dtype, start + len(array))[start:]


def filled_values(array: pa.Array, dtype: npt.DTypeLike) -> npt.NDArray[Any]:
    """The values of a fixed-width array, with zero for a null."""
    values = raw_values(array, dtype)
    return np.where(present(array), values, 0) if array.null_count else values


def from_values(values: npt.NDArray[Any], arrow_type: pa.DataType, nulls_of: pa.Array) -> pa.Array:
    """An array over `values`, null where `nulls_of` is."""
    validity = from_mask(present(nulls_of)).buffers()[1] if nulls_of.null_count else None
    return pa.Array.from_buffers(arrow_type, len(values), [validity, pa.py_buffer(values)])


def present(array: pa.Array) -> Mask:
    return to_mask(array.is_valid()) if array.null_count else np.ones(len(array), bool)


def to_mask(booleans: pa.Array) -> Mask:
    """Null counts as false."""
    validity, values = booleans.buffers()
    bits = np.frombuffer(values or _NOTHING, np.uint8)
    span = slice(booleans.offset, booleans.offset + len(booleans))
    mask = np.unpackbits(bits, bitorder="little")[span]
    if booleans.null_count:
        mask &= np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[span]
    return mask.view(np.bool_)


def from_mask(mask: Mask) -> pa.Array:
    return pa.Array.from_buffers(pa.bool_(), len(mask), [None, pa.py_buffer(np.packbits(mask, bitorder="little"))])


def null_where(array: pa.Array, mask: Mask) -> pa.Array:
    return pc.if_else(from_mask(mask), pa.scalar(None, array.type), array) if mask.any() else array


def text_offsets(text: pa.Array) -> npt.NDArray[np.int32]:
    if not len(text):
        return np.zeros(1, np.int32)
    return np.frombuffer(text.buffers()[1], np.int32, len(text) + 1, 4 * text.offset)


def text_lengths(text: pa.Array) -> npt.NDArray[np.int32]:
    """In bytes."""
    offsets = text_offsets(text)
    return offsets[1:] - offsets[:-1]


def text_bytes(text: pa.Array) -> bytes:
    """All the values, run together."""
    offsets = text_offsets(text)
    return bytes(memoryview(text.buffers()[2] or _NOTHING)[offsets[0] : offsets[-1]])


def from_pieces(pieces: list[Any]) -> pa.Array:
    """A text array of bytes-like pieces, which the caller knows to be UTF-8."""
    offsets = np.zeros(len(pieces) + 1, np.int32)
    np.cumsum(np.fromiter(map(len, pieces), np.int32, len(pieces)), out=offsets[1:])
    return pa.Array.from_buffers(TEXT, len(pieces), [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(pieces))])


def literal(text: str) -> pa.Scalar:
    """Given no type, pyarrow looks for one by trying to import other libraries, on every call."""
    return pa.scalar(text, TEXT)


def matches(text: pa.Array, pattern: str) -> Mask:
    return to_mask(pc.match_substring_regex(text, pattern))


def joined(*parts: pa.Array | pa.Scalar) -> pa.Array:
    return pc.binary_join_element_wise(*parts, literal(""))


def whole_numbers(digits: pa.Array) -> Integers:
    """Short runs of digits as numbers. An empty run is zero."""
    return filled_values(pc.ascii_lpad(digits, 1, "0").cast(pa.int64()), np.int64)


def without_columns(rows: int) -> pa.RecordBatch:
    return pa.record_batch([pa.nulls(rows)], names=[""]).select([])


def in_one_piece(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
