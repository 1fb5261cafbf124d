"""What a format's reader gives, before any object is involved: named columns in whatever type the input had."""

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import Struct
from msgspec.structs import replace

from milepost.errors import TooLarge
from milepost.formats.arrays import Integers, from_mask, present
from milepost.formats.faults import Faults, Mask
from milepost.formats.text_blocks import BLOCK_BYTES
from milepost.limits import Limits

BATCH_ROWS = 20_000
_BYTES_PER_CELL = 4


class Column(Struct):
    name: str
    values: pa.Array

    given: Mask | None = None
    """Which records name the column, unless all do."""

    numerals: Mask | None = None
    """Which text values the input held as numbers. No decimal mark applies to them."""

    floats: pa.Array | None = None
    """Those numbers in full, where the text has only the digits that a spreadsheet shows."""

    faults: Faults | None = None
    """Values that no field can take."""

    def only(self, rows: Mask) -> "Column":
        values, floats = (None if part is None else part.filter(from_mask(rows)) for part in (self.values, self.floats))
        given, numerals = (None if mask is None else mask[rows] for mask in (self.given, self.numerals))
        return Column(self.name, values, given, numerals, floats, [(bad[rows], why) for bad, why in self.faults or ()])


class Broken(Struct, frozen=True):
    """A record that could not be split into values."""

    number: int
    text: str
    reason: str


class Records(Struct):
    columns: list[Column]
    count: int
    unit: str = "row"

    numbers: Integers | None = None
    """Each record's number in the input, unless they simply count from 1."""

    texts: pa.Array | None = None
    """Each record as it was written, in a text format."""

    broken: list[Broken] = msgspec.field(default_factory=list)

    has_header: bool = True
    """False where each record names its own columns."""

    handwritten: bool = False
    """Whether numbers in text may follow local custom, as in CSV and spreadsheets."""

    def number(self, row: int) -> int:
        return row + 1 if self.numbers is None else int(self.numbers[row])

    def place(self, row: int) -> str:
        return f"{self.unit} {self.number(row)}"


def table_records(
    columns: list[Column], unit: str, numbers: Integers, texts: pa.Array | None, broken: list[Broken]
) -> Records:
    """A table that people made, without its empty rows, or the columns that have neither a name nor a value."""
    if all(column.values.null_count for column in columns):
        filled = np.logical_or.reduce([present(column.values) for column in columns])
        columns, numbers = [column.only(filled) for column in columns], numbers[filled]
        texts = None if texts is None else texts.filter(from_mask(filled))
    named = [
        replace(column, name=column.name.strip() or f"(column {place})")
        for place, column in enumerate(columns, 1)
        if column.name.strip() or column.values.null_count < len(numbers)
    ]
    return Records(named, len(numbers), unit, numbers, texts, broken, handwritten=True)


def rows_per_batch(rows: int, size: int) -> int:
    return max(1, min(BATCH_ROWS, rows * BLOCK_BYTES // max(size, 1)))


def check_width(columns: int, limits: Limits) -> None:
    if columns > limits.max_fields:
        raise TooLarge(f"The input has {columns:,} columns, past {limits.describe('max_fields')}.")


def cells_fit(rows: int, columns: int, limits: Limits) -> bool:
    """Nulls and absent values take no room in some formats, but do in memory."""
    return rows * max(columns, 1) * _BYTES_PER_CELL <= limits.max_decompressed_bytes


def check_cells(rows: int, columns: int, limits: Limits) -> None:
    check_width(columns, limits)
    if not cells_fit(rows, columns, limits):
        raise too_large_unpacked(f"{rows:,} rows of {columns:,} columns", limits)


def check_rejects(count: int, limits: Limits) -> None:
    if count > limits.max_rejects:
        raise TooLarge(f"More records are bad than {limits.describe('max_rejects')}. Mend the input first.")


def too_large_unpacked(what: str, limits: Limits) -> TooLarge:
    limit = limits.describe("max_decompressed_bytes")
    return TooLarge(f"Unpacked, {what} would take more bytes than {limit}. Send fewer rows at a time.")
