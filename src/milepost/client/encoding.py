"""Python values and Arrow tables to request bodies."""

import math
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any, Protocol

JSON = "application/json"
ARROW = "application/vnd.apache.arrow.stream"


class ArrowStream(Protocol):
    """A table of pyarrow, pandas, Polars, DuckDB or the like."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Rows = Mapping[str, Any] | Iterable[Mapping[str, Any]] | ArrowStream


def encode_json(value: object) -> bytes:
    import msgspec

    body = msgspec.json.encode(value, enc_hook=_plain)
    # msgspec writes NaN and infinities as null, so only a body with a null in it needs the slow walk.
    return msgspec.json.encode(_spelt_out(value), enc_hook=_plain) if b"null" in body else body


def encode_rows(rows: Rows) -> tuple[bytes, str]:
    """The body of a write, and its content type."""
    if not hasattr(rows, "__arrow_c_stream__"):
        return rows_as_json(rows), JSON
    import pyarrow as pa

    reader, sink = pa.RecordBatchReader.from_stream(rows), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, reader.schema) as writer:
        for batch in reader:
            writer.write_batch(batch)
    return sink.getvalue().to_pybytes(), ARROW


def rows_as_json(rows: Rows) -> bytes:
    if hasattr(rows, "__arrow_c_stream__"):
        import pyarrow as pa

        return encode_json(pa.RecordBatchReader.from_stream(rows).read_all().to_pylist())
    if isinstance(rows, str | bytes):
        raise TypeError("Rows are a dict, dicts or an Arrow table, not text.")
    return encode_json([rows] if isinstance(rows, Mapping) else list(rows))


def question(sql: str | None, view: str | None, parameters: Mapping[str, Any] | None) -> dict[str, Any]:
    """What a query and a subscription both ask."""
    if (sql is None) == (view is None):
        raise TypeError("Give either SQL or the name of a view.")
    return {**({"sql": sql} if view is None else {"view": view}), "parameters": dict(parameters or {})}


def _spelt_out(value: object) -> object:
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if isinstance(value, dict):
        return {key: _spelt_out(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_spelt_out(member) for member in value]
    return value


def _plain(value: Any) -> object:
    """For what msgspec does not know: other mappings, subclasses of dates, and NumPy's scalars."""
    if isinstance(value, Mapping):
        return _spelt_out(dict(value))
    if isinstance(value, date):
        return value.isoformat()
    if hasattr(value, "dtype") and hasattr(value, "item"):
        return str(value) if value.dtype.kind == "M" else _spelt_out(value.item())
    raise TypeError(f"A value of type {type(value).__name__} cannot be sent. Convert it to text, a number or a date.")
