"""A file of any known format to batches of records. Nothing here knows of objects."""

import gzip
import shutil
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, cast

import charset_normalizer
import msgspec
import pyarrow as pa
import pyarrow.parquet

from milepost.errors import Invalid, Malformed
from milepost.formats.arrow_stream import arrow_records, decoded
from milepost.formats.csv_records import CsvReader
from milepost.formats.faults import printable, quoted
from milepost.formats.json_records import read_document, read_lines
from milepost.formats.records import Records, check_width, rows_per_batch
from milepost.formats.text_blocks import BLOCK_BYTES, text_blocks
from milepost.formats.workbook import read_workbook
from milepost.limits import GIB, Limits

_GZIP, _PARQUET, _WORKBOOKS = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TABLE_SUFFIXES, _LINES_SUFFIXES = {".csv", ".tsv"}, {".ndjson", ".jsonl"}
_JSON_SUFFIXES = {".json", *_LINES_SUFFIXES}
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


@dataclass(frozen=True)
class FileOptions:
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None

    def __post_init__(self) -> None:
        mark = self.separator
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise Invalid(f'The separator is {quoted(mark)}. It must be one ASCII character, such as ";", or "tab".')


class FileReader:
    def __init__(self, path: Path, options: FileOptions, expected: Collection[str], limits: Limits) -> None:
        """`expected` has the column names to look for, when finding a header or a sheet."""
        self._path, self._options, self._expected, self._limits = path, options, expected, limits
        self.notes: list[str] = []
        """What the user should know of how the file was read."""
        self.share_read = 0.0

    def __iter__(self) -> Iterator[Records]:
        with ExitStack() as stack:
            stored = stack.enter_context(self._path.open("rb"))
            file = stored if stored.seekable() else _copied(stored, stack)
            size = file.seek(0, 2)
            try:
                for records, share in self._read(file, stack):
                    self.share_read = file.tell() / size if share is None else share
                    yield records
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise Malformed(f"The gzip file is damaged or cut short: {error}. Copy it again.") from None

    def _read(self, file: IO[bytes], stack: ExitStack) -> Iterator[tuple[Records, float | None]]:
        """With each batch comes the share read so far, unless the file's position tells it."""
        zipped = _start(file, 2) == _GZIP
        source = cast(IO[bytes], stack.enter_context(gzip.GzipFile(fileobj=file))) if zipped else file
        signature = _start(source, 4)
        if signature != _PARQUET and signature not in _WORKBOOKS:
            yield from self._text(source)
            return
        source = _copied(source, stack) if zipped else source
        if signature == _PARQUET:
            yield from self._parquet(source)
        else:
            yield from read_workbook(source, self._options.sheet, self._expected, self._limits, self.notes)

    def _text(self, source: IO[bytes]) -> Iterator[tuple[Records, float | None]]:
        encoding = self._options.encoding or _encoding_of(_start(source, BLOCK_BYTES))
        if encoding == "cp1252" and not self._options.encoding:
            self.notes.append(
                "Read as Windows-1252. If accented letters look wrong, name the encoding with --encoding."
            )
        fix = "Name its encoding, as in --encoding windows-1252 or --encoding utf-16-le."
        blocks = text_blocks(source, encoding, fix, self._limits)
        head = next(blocks, b"") + next(blocks, b"")
        if not head.strip():
            raise Invalid("The file is empty.")
        if b"\0" in head[:16]:
            raise Malformed(f"The file is not text in {encoding}, nor Parquet or a workbook. {fix}")
        suffix = Path(self._path.name.lower().removesuffix(".gz")).suffix
        start, blocks = head.lstrip(), chain([head], blocks)
        is_json = suffix in _JSON_SUFFIXES or (suffix not in _TABLE_SUFFIXES and start.startswith((b"{", b"[")))
        if is_json and (_starts_with_object_line(start) or (suffix in _LINES_SUFFIXES and start[:1] != b"[")):
            yield from ((records, None) for records in read_lines(blocks, self._limits))
        elif is_json:
            yield from read_document(b"".join(blocks), self._limits)
        else:
            reader = CsvReader(blocks, self._limits, self._expected, self._options.separator)
            if reader.titles:
                self.notes.append(f"The header is on line {reader.header_line}. What is above it was skipped.")
            yield from ((records, None) for records in reader)

    def _parquet(self, source: IO[bytes]) -> Iterator[tuple[Records, float]]:
        # The limit on unpacking guards a server. Here only the 2 GiB of an Arrow array matter.
        limits, done = replace(self._limits, max_decompressed_bytes=2 * GIB - 1), 0
        try:
            file = pyarrow.parquet.ParquetFile(
                source, buffer_size=1 << 16, pre_buffer=False, coerce_int96_timestamp_unit="us"
            )
            check_width(len(file.schema_arrow), limits)
            about = file.metadata
            size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
            yield arrow_records(decoded(file.schema_arrow.empty_table(), limits)), 0.0
            for batch in file.iter_batches(rows_per_batch(about.num_rows, size), use_threads=False):
                records = arrow_records(decoded(pa.table(batch), limits), done + 1)
                done += records.count
                yield records, done / max(about.num_rows, 1)
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise Malformed(f"The Parquet file cannot be read: {printable(str(error).strip()[:200])}") from None


def _start(source: IO[bytes], size: int) -> bytes:
    source.seek(0)
    start = source.read(size)
    source.seek(0)
    return start


def _copied(source: IO[bytes], stack: ExitStack) -> IO[bytes]:
    copy = stack.enter_context(TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(source, copy)
    copy.seek(0)
    return copy


def _encoding_of(sample: bytes) -> str:
    if len(sample) == BLOCK_BYTES and b"\0" not in sample:
        sample = sample.rstrip(bytes(range(128, 256)))  # or it might end within a character
    found = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1e9, preemptive_behaviour=False)
    # Left to rank them itself, the library takes some Chinese in UTF-8 for Windows-1252.
    return min((match.encoding for match in found), key=_ENCODINGS.index, default="utf_8")


def _starts_with_object_line(text: bytes) -> bool:
    first = text.partition(b"\n")[0].partition(b"\r")[0]
    try:
        return first.startswith(b"{") and bool(msgspec.json.decode(first, type=msgspec.Raw))
    except (msgspec.DecodeError, RecursionError):
        return False
