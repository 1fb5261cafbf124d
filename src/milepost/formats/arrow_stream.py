"""Arrow's stream format, in and out. What comes in is measured before it is unpacked, and validated before use."""

import struct
from functools import lru_cache
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from milepost.errors import Invalid, Malformed
from milepost.formats.arrays import TEXT, from_mask, in_one_piece, raw_values, to_mask
from milepost.formats.faults import printable, quoted
from milepost.formats.parsed import Parsed
from milepost.formats.records import Column, Records, check_cells, check_width, too_large_unpacked
from milepost.limits import Limits

_GIVEN = b"milepost.given"
"""In the metadata of a boolean column: it says which rows give the field that the value names."""

_OPTIONS = pa.ipc.IpcReadOptions(use_threads=False)
_VIEWS = (pa.string_view(), pa.binary_view())
_SMALL_SCHEMA_BYTES = 16_384
_int32, _int64, _uint16 = (struct.Struct(code).unpack_from for code in ("<i", "<q", "<H"))


def read_stream(body: bytes, limits: Limits) -> pa.RecordBatch:
    """All of the stream's rows, valid, and with no dictionary or other encoding left."""
    try:
        return _read(body, limits)
    except (pa.ArrowException, OSError, struct.error, UnicodeDecodeError) as error:
        hint = " Write it with new_stream, not new_file." if body.startswith(b"ARROW1") else ""
        raise Malformed(f"The body is not a valid Arrow stream: {printable(str(error)[:200])}.{hint}") from None


def arrow_records(batch: pa.RecordBatch, first_row: int = 1) -> Records:
    columns, given = [], {}
    for field, values in zip(batch.schema, batch.columns, strict=True):
        if _GIVEN in (field.metadata or ()) and field.type == pa.bool_():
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
        return pa.record_batch([pa.nulls(table.num_rows)], names=[""]).select([])
    fields = [field.with_type(column.type) for field, column in zip(table.schema, columns, strict=True)]
    return pa.RecordBatch.from_arrays(columns, schema=pa.schema(fields))


def _read(body: bytes, limits: Limits) -> pa.RecordBatch:
    source = pa.BufferReader(body)
    messages = list(pa.MessageReader.open_stream(source))
    if not messages or messages[0].type != "schema":
        raise pa.ArrowInvalid("it does not start with a schema")
    if source.tell() != len(body):
        raise pa.ArrowInvalid("more follows its end")
    described = messages[0].metadata.size
    schema, plain = (_small_schema if described < _SMALL_SCHEMA_BYTES else _schema)(body[: described + 8])
    check_width(len(schema) // 2, limits)
    rows, compressed = _measure(messages[1:], limits)
    check_cells(rows, min(len(schema), limits.max_fields), limits)
    # Columns may share their bytes, so the body's size bounds only that of one column.
    if plain and len(messages) == 2 and not compressed and len(body) * len(schema) <= limits.max_decompressed_bytes:
        batch = pa.ipc.read_record_batch(messages[1], schema)
        batch.validate(full=True)
        return batch
    return decoded(pa.ipc.open_stream(body, options=_OPTIONS).read_all(), limits)


def _schema(message: bytes) -> tuple[pa.Schema, bool]:
    """The schema, and whether all of its columns hold their values directly."""
    schema = pa.ipc.read_schema(pa.py_buffer(message))
    return schema, all(
        pa.types.is_primitive(kind) or pa.types.is_decimal(kind) or kind == TEXT for kind in schema.types
    )


_small_schema = lru_cache(maxsize=256)(_schema)


def _measure(messages: list[pa.Message], limits: Limits) -> tuple[int, bool]:
    """The number of rows, and whether any are compressed. pyarrow tells neither until it has unpacked them."""
    rows = total = dictionaries = 0
    compressed = False
    for message in messages:
        header = message.metadata.to_pybytes()
        if b"ARROW:experimental_compression" in header:
            raise pa.ArrowInvalid("its compression predates Arrow 1.0")
        batch = _follow(header, _slot(header, _int32(header, 0)[0], 2))
        is_dictionary, size = message.type == "dictionary", 0
        if is_dictionary:
            extends, batch = _slot(header, batch, 2), _follow(header, _slot(header, batch, 1))
            total += dictionaries if extends and header[extends : extends + 1] != b"\0" else 0
            size = message.body.size
        elif length := _slot(header, batch, 0):
            rows += max(_int64(header, length)[0], 0)
        if _slot(header, batch, 3):
            compressed, size = True, _unpacked_size(header, _follow(header, _slot(header, batch, 2)), message.body)
        dictionaries += size if is_dictionary else 0
        total += size
        if total > limits.max_decompressed_bytes:
            raise too_large_unpacked("the Arrow stream", limits)
    return rows, compressed


def _unpacked_size(header: bytes, buffers: int, body: pa.Buffer) -> int:
    """A compressed buffer starts with its unpacked length, which is what Arrow allocates."""
    places = struct.iter_unpack("<qq", header[buffers + 4 : buffers + 4 + 16 * _int32(header, buffers)[0]])
    return sum(max(_int64(body, offset)[0], length) for offset, length in places if length > 0)


def _slot(flatbuffer: bytes, table: int, index: int) -> int:
    """Where a field of a FlatBuffers table is, or 0. Arrow's Message.fbs gives the indexes."""
    layout = table - _int32(flatbuffer, table)[0]
    entry = 4 + 2 * index
    offset = _uint16(flatbuffer, layout + entry)[0] if entry < _uint16(flatbuffer, layout)[0] else 0
    return table + offset if offset else 0


def _follow(flatbuffer: bytes, slot: int) -> int:
    if not slot:
        raise pa.ArrowInvalid("a message lacks its header")
    return slot + int(_int32(flatbuffer, slot)[0])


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
