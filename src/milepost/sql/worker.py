"""A process that runs one-off SQL. The system caps its memory and time, which DuckDB's own limits do not always do.

It reads a job and its tables from standard input, and writes the reply, already in JSON, to standard output.
"""

import os
import resource
import signal
import struct
import sys
from typing import IO

import msgspec
import pyarrow as pa

from milepost.limits import Limits
from milepost.sql.database import SQL_ERRORS, Cursor, cursor, open_database, plain_message, quoted
from milepost.sql.types import Column

_LENGTH = struct.Struct("<Q")
_ONLY_AS_TEXT = ("TIME WITH TIME ZONE", "BIT", "BIGNUM", "VARIANT")  # Arrow has no type for them
_JSON = msgspec.json.Encoder()
_OWN_BYTES = 512 << 20  # the interpreter, its libraries and its threads' stacks


class Job(msgspec.Struct):
    sql: str
    zone: str
    stages: dict[str, str]  # tables to make first: what the row filters leave
    page: tuple[int, int] | None = None  # an offset and a limit. Its rows then come one to a line.
    tables: list[str] = []  # an Arrow stream follows for each


class Answer(msgspec.Struct):
    columns: list[Column] = []
    rows: bytes = b""
    total: int = 0
    error: str | None = None
    code: str = "invalid_sql"


def send(pipe: IO[bytes], message: msgspec.Struct | Limits) -> None:
    body = msgspec.msgpack.encode(message)
    pipe.write(_LENGTH.pack(len(body)))
    pipe.write(body)
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes:
    header = pipe.read(_LENGTH.size)
    if len(header) < _LENGTH.size or len(body := pipe.read(size := _LENGTH.unpack(header)[0])) < size:
        raise EOFError
    return body


def too_much_memory(limits: Limits) -> Answer:
    message = f"The query needs more memory than {limits.describe('max_query_bytes')}. Read fewer rows or fields."
    return Answer(error=message, code="query_too_large")


def _answer(job: Job, source: IO[bytes], database: Cursor, limits: Limits) -> Answer:
    tables = {name: pa.ipc.open_stream(source).read_all() for name in job.tables}
    with cursor(job.zone, tables, database) as session:
        for name, sql in job.stages.items():
            session.execute(f"CREATE TEMP TABLE {quoted(name)} AS {sql}")
        result = session.sql(job.sql)  # streams, so that the cap on rows is met before the one on memory
        columns = [Column.of(name, str(kind)) for name, kind in zip(result.columns, result.types, strict=True)]
        if any(str(kind) in _ONLY_AS_TEXT for kind in result.types):
            casts = (f"#{n}" + "::VARCHAR" * (str(kind) in _ONLY_AS_TEXT) for n, kind in enumerate(result.types, 1))
            result = result.project(", ".join(casts))
        parts, count = [], 0
        reader: pa.RecordBatchReader = result.to_arrow_reader(1 << 15)
        for batch in reader:
            count += len(batch)
            if count > limits.max_query_rows:
                message = f"The result has more rows than {limits.describe('max_query_rows')}. Add a LIMIT or a filter."
                return Answer(error=message, code="query_too_large")
            if job.page:
                first = job.page[0] - (count - len(batch))
                batch = batch.slice(min(max(first, 0), len(batch)), max(job.page[1] + min(first, 0), 0))
            values = (column.values(array, job.zone) for column, array in zip(columns, batch.columns, strict=True))
            rows = list(zip(*values, strict=True))
            parts.append(_JSON.encode_lines(rows) if job.page else _JSON.encode(rows)[1:-1])
    return Answer(columns, b"".join(parts) if job.page else b"[" + b",".join(filter(None, parts)) + b"]", count)


def main() -> None:
    source, sink = sys.stdin.buffer, sys.stdout.buffer
    limits = msgspec.msgpack.decode(receive(source), type=Limits)
    database = open_database(min(os.cpu_count() or 1, 4), limits.max_query_bytes)
    resource.setrlimit(resource.RLIMIT_DATA, (limits.max_query_bytes + _OWN_BYTES,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.nice(5)
    while True:
        job = msgspec.msgpack.decode(receive(source), type=Job)
        signal.alarm(limits.max_query_seconds)  # ends the process, even if the server is gone
        try:
            answer = _answer(job, source, database, limits)
        except (*SQL_ERRORS, OSError, MemoryError) as error:
            starved = isinstance(error, MemoryError) or "Out of Memory" in str(error) or "bad_alloc" in str(error)
            answer = too_much_memory(limits) if starved else Answer(error=plain_message(error))
        signal.alarm(0)
        send(sink, answer)
        del answer
        pa.default_memory_pool().release_unused()


if __name__ == "__main__":
    try:
        main()
    except (EOFError, BrokenPipeError):
        os._exit(0)  # the server has gone
