"""The body of a write request to an object's rows."""

import gzip
import io
import re
import zlib
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from milepost.definitions.schema import Field, ObjectSchema
from milepost.errors import Invalid, Malformed, UnsupportedMedia
from milepost.formats.arrow_stream import arrow_records, read_stream
from milepost.formats.arrow_types import arrow_type
from milepost.formats.csv_records import CsvReader
from milepost.formats.faults import quoted
from milepost.formats.headers import check_distinct, check_key, match_names, no_such_field
from milepost.formats.json_records import read_document, read_lines
from milepost.formats.options import ReadOptions
from milepost.formats.parsed import Parsed
from milepost.formats.records import Records, check_cells, check_rejects, too_large_unpacked
from milepost.formats.rows import Objection, batch_of, to_rows
from milepost.formats.shortcuts import quick_arrow, quick_json
from milepost.formats.survey import Survey
from milepost.formats.text_blocks import text_blocks
from milepost.limits import Limits

ARROW_STREAM = "application/vnd.apache.arrow.stream"

_MOST_SUGGESTIONS = 10  # each compares a name with every field
_FORMATS = {
    "": "json",
    "application/json": "json",
    "application/x-www-form-urlencoded": "json",  # what `curl -d` says
    "application/x-ndjson": "ndjson",
    "application/ndjson": "ndjson",
    "application/jsonl": "ndjson",
    "text/csv": "csv",
    "text/tab-separated-values": "csv",
    ARROW_STREAM: "arrow",
}


def read_body(body: bytes, content_type: str, schema: ObjectSchema, options: ReadOptions) -> Parsed:
    media_type = content_type.partition(";")[0].strip().lower()
    form = _FORMATS.get(media_type, "json" if media_type.endswith("+json") else None)
    body, limits = bytes(body), options.limits
    if form == "arrow":
        batch, layout = read_stream(body, limits)
        return quick_arrow(batch, layout, len(body), schema, options) or _checked(
            [arrow_records(batch)], schema, options
        )
    if form is None:
        raise UnsupportedMedia(
            f"Rows cannot be read from {quoted(media_type)}. Set Content-Type to application/json, "
            f"application/x-ndjson, text/csv or {ARROW_STREAM}."
        )
    if form != "csv" and (quick := quick_json(body, form == "ndjson", schema, options)):
        return quick
    charset = re.search(r'charset="?([\w.:-]+)', content_type, re.IGNORECASE)
    fix = "Send UTF-8, or name the encoding in Content-Type, as in charset=windows-1252."
    blocks = text_blocks(io.BytesIO(body), charset[1] if charset else "UTF-8", fix, limits)
    if form == "csv":
        return _checked(CsvReader(blocks, limits, schema.field_names, titles=False), schema, options)
    if form == "ndjson":
        return _checked(read_lines(blocks, limits), schema, options)
    return _checked((records for records, _ in read_document(b"".join(blocks), limits)), schema, options)


def decompress(body: bytes, content_encoding: str, limits: Limits) -> bytes:
    encoding = content_encoding.strip().lower()
    if encoding in ("", "identity"):
        return body
    if encoding not in ("gzip", "x-gzip"):
        raise UnsupportedMedia(f"The Content-Encoding {quoted(content_encoding)} is not supported. Use gzip, or none.")
    unpacked = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(body)) as source:
            while block := source.read(1 << 20):
                if unpacked.write(block) and unpacked.tell() > limits.max_decompressed_bytes:
                    raise too_large_unpacked("the body", limits)
    except (OSError, EOFError, zlib.error):
        raise Malformed("The body is not whole gzip data, though its Content-Encoding says so.") from None
    return unpacked.getvalue()


def _checked(batches: Iterable[Records], schema: ObjectSchema, options: ReadOptions) -> Parsed:
    """In batches, which keeps the Python objects of a large body from all existing at once."""
    survey, matched, names = Survey(options), [], set[str]()
    rows = bad = 0
    for records in batches:
        if not options.reject:
            del records.broken[1:]
        names.update(column.name for column in records.columns)
        rows, bad = rows + records.count, bad + len(records.broken)
        check_cells(rows, len(names), options.limits)
        check_rejects(bad if options.reject else 0, options.limits)
        matched.append((records, *_match(records, schema)))
        survey.add(*matched[-1][:2])
    customs, parts, bad = survey.settle(), [], 0
    for records, fields, objections in matched or [(Records([], 0), [], [])]:
        parts.append(to_rows(records, fields, schema, options, customs, objections))
        bad += len(parts[-1].rejects)
        check_rejects(bad, options.limits)
    return parts[0] if len(parts) == 1 else _joined(parts, schema)


def _match(records: Records, schema: ObjectSchema) -> tuple[list[Field | None], list[Objection]]:
    """A header's unknown name refuses the request. A JSON record's makes that record bad."""
    by_name = {field.name: field for field in schema.fields}
    names = [column.name for column in records.columns]
    filled = (
        match_names(names, by_name) if records.handwritten else [name if name in by_name else None for name in names]
    )
    objections: list[Objection] = []
    for column, field in zip(records.columns, filled, strict=True):
        if field is None and records.has_header:
            raise Invalid(f"The columns do not fit: {no_such_field(column.name, schema)}")
        if field is None:
            rows = np.ones(records.count, bool) if column.given is None else column.given
            objections.append(Objection(rows, no_such_field(column.name, schema, len(objections) < _MOST_SUGGESTIONS)))
    if records.has_header:
        check_distinct(names, filled)
        check_key(names, filled, schema)
    return [by_name[name] if name else None for name in filled], objections


def _joined(parts: list[Parsed], schema: ObjectSchema) -> Parsed:
    columns = [dict(zip(part.rows.schema.names, part.rows.columns, strict=True)) for part in parts]
    arrays, given = {}, {}
    for field in schema.fields:
        if any(field.name in named for named in columns):
            pieces, masks = [], []
            for part, named in zip(parts, columns, strict=True):
                count, has = part.rows.num_rows, field.name in named
                pieces.append(named[field.name] if has else pa.nulls(count, arrow_type(field.type)))
                masks.append(part.given.get(field.name, np.full(count, has)))
            arrays[field.name], given[field.name] = pa.concat_arrays(pieces), np.concatenate(masks)
    numbers = np.concatenate([part.numbers for part in parts if part.numbers is not None])
    partial = {name: rows for name, rows in given.items() if not rows.all()}
    rejects = [reject for part in parts for reject in part.rejects]
    return Parsed(batch_of(arrays, len(numbers)), partial, rejects, numbers, parts[0].unit)
