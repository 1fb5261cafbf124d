"""What a format's reader gives, before any object is involved: named columns in whatever type the input had."""

import msgspec
import pyarrow as pa
from msgspec import Struct

from milepost.errors import TooLarge
from milepost.formats.arrays import Integers
from milepost.formats.faults import Faults, Mask
from milepost.limits import Limits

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


def too_large_unpacked(what: str, limits: Limits) -> TooLarge:
    limit = limits.describe("max_decompressed_bytes")
    return TooLarge(f"Unpacked, {what} would take more bytes than {limit}. Send fewer rows at a time.")
