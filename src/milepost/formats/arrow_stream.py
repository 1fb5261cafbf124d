"""Arrow's stream format, in and out. What comes in is measured before it is unpacked, and validated before use."""

import struct
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from milepost.errors import Invalid, Malformed
from milepost.formats.arrays import TEXT, from_mask, in_one_piece, raw_values, to_mask, without_columns
from milepost.formats.arrow_messages import outline
from milepost.formats.faults import printable, quoted
from milepost.formats.parsed import Parsed
from milepost.formats.records import Column, Records, check_cells, too_large_unpacked
from milepost.limits import Limits

_GIVEN = b"milepost.given"
"""In the metadata of a boolean column: it says which rows give the field that the value names."""

_OPTIONS = pa.ipc.IpcReadOptions(use_threads=False)
_VIEWS = (pa.string_view(), pa.binary_view())
_SMALL_SCHEMA_BYTES = 16_384
_MOST_DIGITS = 76


def read_stream(body: bytes, limits: Limits) -> tuple[pa.RecordBatch, bytes | None]:
    """All of the stream's rows, valid and with no encoding left; and maybe a key that stands for their schema."""
    try:
        return _read(body, limits)
    except (pa.ArrowException, OSError, struct.error, ValueError, OverflowError) as error:
        hint = " Write it with new_stream, not new_file." if body.startswith(b"ARROW1") else ""
        raise Malformed(f"The body is not a valid Arrow stream: {printable(str(error)[:200])}.{hint}") from None


def arrow_records(batch: pa.RecordBatch, first_row: int = 1) -> Records:
    columns, given = [], {}
    for field, values in zip(batch.schema, batch.columns, strict=True):
        if _marks_given(field):
            given[field.metadata[_GIVEN].decode(errors="replace")] = to_mask(values)
        else:
            columns.append(Column(field.name, values))
    for column in columns:
        column.given = given.get(column.name)
        if column.given is not None and to_mask(column.values.is_valid())[~column.given].any():
            raise Invalid(f"Column {quoted(column.name)} has a value in a row that is marked as not giving it.")
    return Records(columns, batch.num_rows, numbers=np.arange(first_row, first_row + batch.num_rows))


def with_given(parsed: Parsed) -> pa.RecordBatch:
    """The rows in a form that keeps an absent value apart from null."""
    batch = parsed.rows
    for name, rows in parsed.given.items():
        batch = batch.append_column(pa.field(f"{name} is given", pa.bool_(), metadata={_GIVEN: name}), from_mask(rows))
    return batch


def write_stream(batches: list[pa.RecordBatch]) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batches[0].schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
    return bytes(sink.getvalue())


def decoded(table: pa.Table, limits: Limits) -> pa.RecordBatch:
    """One valid batch, with dictionaries, views and run ends expanded if that fits the limit."""
    table.validate()
    room, columns = limits.max_decompressed_bytes, []
    for name, column in zip(table.schema.names, table.columns, strict=True):
        pieces = []
        for values, indices in _distinct_parts(column):
            values = values.storage if isinstance(values, pa.ExtensionArray) and values.type != pa.uuid() else values
            if values.type in _VIEWS:
                room -= int(raw_values(values, np.dtype((np.uint32, 4)))[:, 0].sum(dtype=np.int64))
            _check_room(room, name, limits)
            values.validate(full=True)
            values = values.cast(TEXT) if values.type in (pa.string_view(), pa.large_string()) else values
            room -= values.nbytes if indices is None else _size_when_taken(values, indices)
            _check_room(room, name, limits)
            pieces.append(values if indices is None else values.take(indices))
        columns.append(pieces[0] if len(pieces) == 1 else pa.concat_arrays(pieces) if pieces else pa.nulls(0))
    if not columns:
        return without_columns(table.num_rows)
    fields = [field.with_type(column.type) for field, column in zip(table.schema, columns, strict=True)]
    return pa.RecordBatch.from_arrays(columns, schema=pa.schema(fields))


def _read(body: bytes, limits: Limits) -> tuple[pa.RecordBatch, bytes | None]:
    schema_end, rows, unpacked_bytes, simple = outline(body)
    if unpacked_bytes > limits.max_decompressed_bytes:
        raise too_large_unpacked("the Arrow stream", limits)
    described = body[:schema_end] if schema_end < _SMALL_SCHEMA_BYTES else None
    schema, width, plain = _small_schema(described) if described else _schema(body[:schema_end])
    check_cells(rows, width, limits)
    # Columns may share their bytes, so the body's size bounds only that of one column.
    if plain and simple and len(body) * width <= limits.max_decompressed_bytes:
        batch = pa.ipc.read_record_batch(pa.py_buffer(memoryview(body)[schema_end:]), schema)
        batch.validate(full=True)
        return batch, described
    return decoded(pa.ipc.open_stream(body, options=_OPTIONS).read_all(), limits), None


def _schema(message: bytes) -> tuple[pa.Schema, int, bool]:
    """The schema, its number of columns of values, and whether they all hold those values directly."""
    schema = pa.ipc.read_schema(pa.py_buffer(message))
    _check_fields(schema)
    plain = all(pa.types.is_primitive(kind) or pa.types.is_decimal(kind) or kind == TEXT for kind in schema.types)
    marks = sum(map(_marks_given, schema))
    return schema, max(len(schema) - marks, marks), plain


def _check_fields(fields: Iterable[pa.Field]) -> None:
    """Arrow takes names that are not UTF-8, and a decimal of any scale, which it would spell out in full."""
    for field in fields:
        kind, _, _ = field.type, field.name, getattr(field.type, "tz", None)
        if pa.types.is_decimal(kind) and abs(kind.scale) > _MOST_DIGITS:
            raise ValueError(f"a decimal has a scale of {kind.scale}")
        inner = [pa.field("", getattr(kind, name)) for name in ("value_type", "storage_type") if hasattr(kind, name)]
        _check_fields(inner or map(kind.field, range(kind.num_fields)))


def _marks_given(field: pa.Field) -> bool:
    return _GIVEN in (field.metadata or ()) and bool(field.type == pa.bool_())


_small_schema = lru_cache(maxsize=256)(_schema)


def _distinct_parts(column: pa.ChunkedArray) -> list[tuple[pa.Array, pa.Array | None]]:
    """The column as pieces of values, each with the indices that repeat them, if it has any."""
    if pa.types.is_run_end_encoded(column.type):
        column.validate(full=True)
        runs = [(chunk, np.arange(chunk.offset, chunk.offset + len(chunk))) for chunk in column.chunks]
        return [(run.values, pa.array(np.searchsorted(run.run_ends, rows, "right"))) for run, rows in runs]
    if not pa.types.is_dictionary(column.type):
        return [(chunk, None) for chunk in column.chunks]

    def identity(chunk: pa.Array) -> tuple[int, ...]:
        return len(chunk.dictionary), *(buffer.address for buffer in chunk.dictionary.buffers() if buffer)

    groups = [list(chunks) for _, chunks in groupby(column.chunks, identity)]
    return [(one[0].dictionary, in_one_piece(pa.chunked_array([chunk.indices for chunk in one]))) for one in groups]


def _size_when_taken(values: pa.Array, indices: pa.Array) -> int:
    if values.type in (TEXT, pa.binary(), pa.large_binary()):
        return int(pc.sum(pc.binary_length(values).take(indices)).as_py() or 0)
    varies = values.type.num_buffers != 2 or values.type.num_fields
    return len(indices) * int(values.nbytes if varies else values.type.bit_width // 8)


def _check_room(room: int, name: str, limits: Limits) -> None:
    if room < 0:
        raise too_large_unpacked(f"the columns up to {quoted(name)}", limits)
