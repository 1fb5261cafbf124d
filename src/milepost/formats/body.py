"""The body of a write request to an object's rows."""

import gzip
import io
import re
import zlib

import numpy as np

from milepost.definitions.schema import ObjectSchema
from milepost.errors import Invalid, Malformed, UnsupportedMedia
from milepost.formats.arrow_stream import arrow_records, read_stream
from milepost.formats.csv_records import CsvReader
from milepost.formats.faults import quoted
from milepost.formats.headers import check_distinct, check_key, match_names, no_such_field
from milepost.formats.json_records import json_records, split_document, split_lines
from milepost.formats.options import ReadOptions
from milepost.formats.parsed import Parsed
from milepost.formats.records import Records, too_large_unpacked
from milepost.formats.rows import Objection, to_rows
from milepost.formats.shortcuts import quick_arrow, quick_json
from milepost.formats.survey import Survey
from milepost.formats.text_blocks import text_blocks
from milepost.limits import Limits

ARROW_STREAM = "application/vnd.apache.arrow.stream"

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
        batch = read_stream(body, limits)
        return quick_arrow(batch, schema, options) or _checked(arrow_records(batch), schema, options)
    if form is None:
        raise UnsupportedMedia(
            f"Rows cannot be read from {quoted(media_type)}. Set Content-Type to application/json, "
            f"application/x-ndjson, text/csv or {ARROW_STREAM}."
        )
    if form == "csv":
        reader = CsvReader(iter([_in_utf8(body, content_type, limits)]), limits, schema.field_names, titles=False)
        return _checked(reader.read_all(), schema, options)
    quick = quick_json(body, form == "ndjson", schema, options)
    if quick:
        return quick
    text = _in_utf8(body, content_type, limits)
    if form == "ndjson":
        return _checked(json_records(*split_lines(text, 1), "line", limits), schema, options)
    texts = split_document(text, limits)
    return _checked(json_records(texts, np.arange(1, len(texts) + 1), "row", limits), schema, options)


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


def _in_utf8(body: bytes, content_type: str, limits: Limits) -> bytes:
    charset = re.search(r'charset="?([\w.:-]+)', content_type, re.IGNORECASE)
    fix = "Send UTF-8, or name the encoding in Content-Type, as in charset=windows-1252."
    return b"".join(text_blocks(io.BytesIO(body), charset[1] if charset else "UTF-8", fix, limits))


def _checked(records: Records, schema: ObjectSchema, options: ReadOptions) -> Parsed:
    """A header's unknown name refuses the request. A JSON record's makes that record bad."""
    by_name = {field.name: field for field in schema.fields}
    names = [column.name for column in records.columns]
    filled = (
        match_names(names, by_name) if records.handwritten else [name if name in by_name else None for name in names]
    )
    objections = []
    for column, field in zip(records.columns, filled, strict=True):
        if field is None and records.has_header:
            raise Invalid(f"The columns do not fit: {no_such_field(column.name, schema)}")
        if field is None:
            rows = np.ones(records.count, bool) if column.given is None else column.given
            objections.append(Objection(rows, no_such_field(column.name, schema)))
    if records.has_header:
        check_distinct(names, filled)
        check_key(names, filled, schema)
    fields = [by_name[name] if name else None for name in filled]
    survey = Survey(options)
    survey.add(records, fields)
    return to_rows(records, fields, schema, options, survey.settle(), objections)
