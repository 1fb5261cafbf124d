"""What an Arrow stream will take in memory, from its messages' headers. pyarrow tells only after it has unpacked them.

The headers are FlatBuffers tables, and Arrow's Message.fbs gives the indexes of their fields.
"""

import struct
from typing import NamedTuple

_int32, _int64, _uint16 = (struct.Struct(code).unpack_from for code in ("<i", "<q", "<H"))
_SCHEMA, _DICTIONARY, _BATCH = 1, 2, 3
_CONTINUES = -1


class Outline(NamedTuple):
    schema_end: int
    rows: int
    unpacked_bytes: int
    """Of compressed buffers and of dictionaries."""

    simple: bool
    """Whether just one uncompressed batch follows the schema."""


def outline(stream: bytes) -> Outline:
    """Raises ValueError or struct.error if this is not one whole stream."""
    kinds: list[int] = []
    position = schema_end = rows = total = dictionaries = 0
    while position < len(stream):
        position += 8 if _int32(stream, position)[0] == _CONTINUES else 4
        length = _int32(stream, position - 4)[0]
        if length <= 0:
            break
        header, body = stream[position : position + length], position + length
        if b"ARROW:experimental_compression" in header:
            raise ValueError("its compression predates Arrow 1.0")
        _, kind, content, body_length = _slots(header, _int32(header, 0)[0])
        kinds.append(header[kind] if 0 < kind < len(header) else 0)
        position = body + (max(_int64(header, body_length)[0], 0) if body_length else 0)
        if position > len(stream):
            raise ValueError("it is cut short")
        if kinds[-1] == _BATCH:
            count, size = _measure(header, content, stream, body)
            rows, total = rows + count, total + size
        elif kinds[-1] == _DICTIONARY:
            _, values, extends, _ = _slots(header, _follow(header, content))
            size = max(_measure(header, values, stream, body)[1], position - body)
            # Arrow copies a dictionary each time that a message extends it.
            total += size + (dictionaries if extends and header[extends : extends + 1] != b"\0" else 0)
            dictionaries += size
        schema_end = schema_end or position
    if kinds[:1] != [_SCHEMA]:
        raise ValueError("it does not start with a schema")
    if position != len(stream):
        raise ValueError("more follows its end")
    return Outline(schema_end, rows, total, kinds == [_SCHEMA, _BATCH] and not total)


def _measure(header: bytes, batch: int, stream: bytes, body: int) -> tuple[int, int]:
    """A batch's rows, and its unpacked size if it is compressed: each such buffer starts with its own."""
    length, _, buffers, compression = _slots(header, _follow(header, batch))
    rows = max(_int64(header, length)[0], 0) if length else 0
    if not compression:
        return rows, 0
    vector = _follow(header, buffers)
    places = struct.iter_unpack("<qq", header[vector + 4 : vector + 4 + 16 * _int32(header, vector)[0]])
    return rows, sum(max(_int64(stream, body + offset)[0], size) for offset, size in places if size > 0)


def _slots(header: bytes, table: int) -> list[int]:
    """Where the first four fields of a table are, with 0 for one that is absent."""
    layout = table - _int32(header, table)[0]
    count = min(max(_uint16(header, layout)[0] // 2 - 2, 0), 4)
    offsets = struct.unpack_from(f"<{count}H", header, layout + 4)
    return [offset and table + offset for offset in offsets] + [0] * (4 - count)


def _follow(header: bytes, slot: int) -> int:
    if not slot:
        raise ValueError("a message lacks its header")
    return slot + int(_int32(header, slot)[0])
