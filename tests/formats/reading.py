"""Short ways to describe an object, and to read a body or a file into it without a server."""

import io
from contextlib import closing

import msgspec
import pyarrow as pa

from milepost.definitions.schema import Field, ObjectSchema, parse_field_type
from milepost.formats.body import ARROW_STREAM, read_body
from milepost.formats.file_columns import FileColumns
from milepost.formats.files import FileOptions, FileReader
from milepost.formats.loading import check_file
from milepost.formats.options import ReadOptions
from milepost.formats.parsed import Reject
from milepost.formats.replies import reply_column

JSON, NDJSON, CSV, ARROW = "application/json", "application/x-ndjson", "text/csv", ARROW_STREAM


def thing(key=(), timezone="UTC", **fields):
    typed = tuple(Field(name, parse_field_type(kind)) for name, kind in fields.items())
    return ObjectSchema("things", typed, (key,) if isinstance(key, str) else key, timezone)


def stream(table, compression=None, rows_per_batch=None):
    table, sink = pa.table(table), io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
        writer.write_table(table, rows_per_batch)
    return sink.getvalue()


def read(body, content_type, schema, **options):
    parsed = read_body(body.encode() if isinstance(body, str) else body, content_type, schema, ReadOptions(**options))
    parsed.rows.validate(full=True)
    return parsed


def rows_of(parsed):
    """As a reply would spell them, without the fields that a row leaves out."""
    columns = {name: reply_column(parsed.rows.column(name)) for name in parsed.rows.schema.names}
    return [
        {name: values[row] for name, values in columns.items() if name not in parsed.given or parsed.given[name][row]}
        for row in range(parsed.rows.num_rows)
    ]


class Loaded:
    """What `load` would send for a file."""

    def __init__(self, path, schema, *, rename=None, skip=(), sheet=None, encoding=None, separator=None, **settings):
        options = ReadOptions(flags=True, **settings)
        columns = FileColumns(schema, rename or {}, skip, options.limits)
        reader = FileReader(path, FileOptions(sheet, encoding, separator), columns.expected, options.limits)
        self.shares = []
        with closing(check_file(reader, columns, schema, options, self.shares.append)) as checked:
            self.chunks, self.checksum = list(checked.row_chunks), checked.checksum
            self.rows = [row for chunk in self.chunks for row in rows_of(read(chunk.body, ARROW, schema))]
            bodies = [chunk.body for chunk in checked.reject_chunks]
            self.rejects = [reject for body in bodies for reject in msgspec.json.decode(body, type=list[Reject])]
            assert (checked.accepted, checked.rejected) == (len(self.rows), len(self.rejects))
        self.notes, self.skipped = reader.notes, columns.skipped
