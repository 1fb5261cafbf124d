"""Checks a whole file against an object, and leaves it on disk as the request bodies that will write it."""

import zlib
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from typing import NamedTuple

import msgspec
import pyarrow as pa

from milepost.definitions.schema import ObjectSchema
from milepost.formats.arrow_stream import with_given, write_stream
from milepost.formats.file_columns import FileColumns
from milepost.formats.files import FileReader
from milepost.formats.options import ReadOptions
from milepost.formats.parsed import Parsed, Reject
from milepost.formats.records import Records, check_rejects
from milepost.formats.rows import to_rows
from milepost.formats.spool import Spool
from milepost.formats.survey import Survey
from milepost.formats.total_row import TotalRow
from milepost.limits import MIB, Limits

_CHUNK_BYTES = 16 * MIB


class Chunk(NamedTuple):
    body: bytes
    records: int
    last_place: str


class CheckedFile:
    """Rows as Arrow streams, and rejects as JSON arrays, both in the file's order."""

    def __init__(self, limits: Limits) -> None:
        self.row_chunks, self.reject_chunks = Spool[Chunk](), Spool[Chunk]()
        self.accepted = self.rejected = 0
        self.first_reject: Reject | None = None
        self.checksum = 0
        """Of all the chunks, to tell whether a second run would send the same."""
        self._limits, self._room = limits, min(_CHUNK_BYTES, limits.max_body_bytes // 2)
        self._batches: list[pa.RecordBatch] = []
        self._rejects: list[bytes] = []
        self._batch_bytes = self._reject_bytes = 0
        self._last_row = self._last_reject = ""

    def add(self, parsed: Parsed) -> None:
        if parsed.rows.num_rows:
            self._add_rows(with_given(parsed), parsed, 0)
        for reject in parsed.rejects:
            self._add_reject(reject)

    def finish(self) -> None:
        self._flush_rows()
        self._flush_rejects()

    def close(self) -> None:
        self.row_chunks.close()
        self.reject_chunks.close()

    def _add_rows(self, batch: pa.RecordBatch, parsed: Parsed, start: int) -> None:
        size, half = pa.ipc.get_record_batch_size(batch), batch.num_rows // 2
        if size > self._room and half:
            self._add_rows(batch.slice(0, half), parsed, start)
            self._add_rows(batch.slice(half), parsed, start + half)
            return
        if self._batches and (self._batch_bytes + size > self._room or batch.schema != self._batches[0].schema):
            self._flush_rows()
        self._batches.append(batch)
        self._batch_bytes += size
        self._last_row = parsed.place(start + batch.num_rows - 1)
        self.accepted += batch.num_rows

    def _add_reject(self, reject: Reject) -> None:
        # A reject's record is a value like any other, and under the same limit.
        record = reject.record.encode()[: self._limits.max_value_bytes].decode(errors="ignore")
        encoded = msgspec.json.encode(Reject(reject.place, record, reject.reason))
        if self._reject_bytes + len(encoded) > self._room:
            self._flush_rejects()
        self._rejects.append(encoded)
        self._reject_bytes += len(encoded) + 1
        self._last_reject, self.first_reject = reject.place, self.first_reject or reject
        self.rejected += 1
        check_rejects(self.rejected, self._limits)

    def _flush_rows(self) -> None:
        if self._batches:
            rows = sum(batch.num_rows for batch in self._batches)
            self._keep(self.row_chunks, Chunk(write_stream(self._batches), rows, self._last_row))
        self._batches, self._batch_bytes = [], 0

    def _flush_rejects(self) -> None:
        if self._rejects:
            self._keep(
                self.reject_chunks, Chunk(b"[%b]" % b",".join(self._rejects), len(self._rejects), self._last_reject)
            )
        self._rejects, self._reject_bytes = [], 0

    def _keep(self, spool: Spool[Chunk], chunk: Chunk) -> None:
        spool.append(chunk)
        self.checksum = zlib.crc32(chunk.body, self.checksum)


def check_file(
    reader: FileReader,
    columns: FileColumns,
    schema: ObjectSchema,
    options: ReadOptions,
    report: Callable[[float], None],
) -> CheckedFile:
    """Raises if the file is refused; else the caller closes the result. `report` gets the share of the work done."""
    with closing(Spool[Records]()) as batches, ExitStack() as on_failure:
        # A column's last value may be the one that settles how to read its first, so there are two passes.
        survey, count, totals = Survey(options), 0, TotalRow()
        for records in reader:
            survey.add(records, columns.fields_of(records))
            if records.has_header and not len(batches):
                columns.check()
            batches.append(records)
            totals.notice(records)
            count += records.count
            report(reader.share_read / 2)
        if count:
            columns.check()
        customs = survey.settle()
        checked = on_failure.enter_context(closing(CheckedFile(options.limits)))
        for done, records in enumerate(batches, 1):
            convert = partial(to_rows, records, columns.fields_of(records), schema, options, customs)
            parsed = convert()
            objection = totals.check(records, parsed)
            checked.add(convert([objection]) if objection else parsed)
            report((1 + done / len(batches)) / 2)
        checked.finish()
        on_failure.pop_all()
        return checked
