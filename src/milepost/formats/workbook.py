"""A sheet of an Excel or OpenDocument workbook to columns of text."""

import re
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from itertools import islice, repeat
from typing import IO, Any

import numpy as np
import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from milepost.errors import Invalid, Malformed, TooLarge, did_you_mean
from milepost.formats.arrays import TEXT, null_where, text_lengths
from milepost.formats.faults import Faults, mark, printable, quoted
from milepost.formats.headers import HEADER_SEARCH_ROWS, find_header, listed
from milepost.formats.records import Column, Records, check_width, table_records
from milepost.limits import MIB, Limits

_BATCH_CELLS = 200_000
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c [^>]*?\br=["']([A-Za-z]{1,7})(\d{1,10})["'][^>/]*>""")


def read_workbook(
    source: IO[bytes], sheet_name: str | None, expected: Collection[str], limits: Limits, notes: list[str]
) -> Iterator[tuple[Records, float]]:
    """Each batch, and the share of the sheet read so far."""
    try:
        _check_size(source, limits)
        source.seek(0)
        with CalamineWorkbook.from_filelike(source) as workbook:
            sheet, header = _choose_sheet(workbook, sheet_name, expected, limits, notes)
    except PasswordError:
        raise Invalid("The workbook has a password. Save a copy without one.") from None
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise Malformed(
            f"The file is not a workbook that can be read: {printable(str(error)[:200])}. "
            "Save it again, or as CSV. If it is a zip of other files, unpack it first."
        ) from None
    rows = _rows(sheet)
    *above, names = islice(rows, header + 1)
    if any(map(any, above)):
        notes.append(f"The header is in row {header + 1}. What is above it was skipped.")
    names, first, last = list(map(_spell, names)), header + 2, (sheet.end or (0, 0))[0] + 1
    check_width(sum(map(bool, names)), limits)
    while True:
        batch = list(islice(rows, max(1, _BATCH_CELLS // len(names))))
        cells = list(zip(*batch, strict=True)) or [()] * len(names)
        columns = list(map(_column, names, cells))
        yield (
            table_records(columns, "row", np.arange(first, first + len(batch)), None, []),
            (first + len(batch) - 1) / last,
        )
        first += len(batch)
        if first > last or not batch:
            return


def _rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    """From row 1."""
    return sheet.iter_rows(preserve_errors=True, empty_as_none=True) if sheet.height else iter([])


def _choose_sheet(
    workbook: CalamineWorkbook, name: str | None, expected: Collection[str], limits: Limits, notes: list[str]
) -> tuple[CalamineSheet, int]:
    """The named sheet, or else the one whose header fits best; and the index of that header."""
    if name is not None and name not in workbook.sheet_names:
        hint = did_you_mean(name, workbook.sheet_names) or f" Its sheets are {listed(workbook.sheet_names)}."
        raise Invalid(f"The workbook has no sheet {quoted(name)}.{hint}")
    shown = (one for one in workbook.sheets_metadata if one.visible == SheetVisibleEnum.Visible)
    names = [one.name for one in shown if one.typ == SheetTypeEnum.WorkSheet] if name is None else [name]
    candidates, cells = [], 0
    for sheet in (workbook.get_sheet_by_name(one, load_merged_cells=False) for one in names):
        cells += sheet.height * sheet.width
        _check_cells(cells, limits)
        top = [list(map(_spell, row)) for row in islice(_rows(sheet), (sheet.start or (0, 0))[0] + HEADER_SEARCH_ROWS)]
        header, (known, filled) = find_header(top, expected)
        if filled:
            candidates.append((known, sheet, header))
    if not candidates:
        raise Invalid("The workbook is empty." if name is None else f"The sheet {quoted(name)} is empty.")
    most, sheet, header = max(candidates, key=lambda candidate: candidate[0])
    equals = [one.name for known, one, _ in candidates if known == most]
    if len(equals) > 1:
        raise Invalid(f"The sheets {listed(equals)} fit equally well. Choose one with --sheet.")
    if len(candidates) > 1:
        others = listed([one.name for _, one, _ in candidates if one is not sheet])
        notes.append(f"Read the sheet {quoted(sheet.name)}, and not {others}. Choose another with --sheet.")
    return sheet, header


def _check_size(source: IO[bytes], limits: Limits) -> None:
    """Calamine allocates the whole rectangle around a sheet's cells, so one far-off cell could exhaust memory."""
    if not zipfile.is_zipfile(source):
        return
    with zipfile.ZipFile(source) as archive:
        entries, cells = archive.infolist(), 0
        if len(entries) > limits.max_zip_entries:
            raise TooLarge(f"The workbook has more parts than {limits.describe('max_zip_entries')}.")
        if sum(entry.file_size for entry in entries) > limits.max_zip_bytes:
            raise TooLarge(
                f"Unpacked, the workbook has more bytes than {limits.describe('max_zip_bytes')}. Save it as CSV."
            )
        for entry in entries:
            if entry.filename.lower().endswith(".xml") and "sheet" in entry.filename.lower():
                with archive.open(entry) as part:
                    cells += _extent(part)
                _check_cells(cells, limits)


def _extent(part: IO[bytes]) -> int:
    letters, rows, rest = set[bytes](), 0, b""
    while block := part.read(MIB):
        if found := _FILLED_CELL.findall(rest + block):
            columns, numbers = zip(*found, strict=True)
            letters.update(columns)
            rows = max(rows, *map(int, set(numbers)))
        rest = block[-256:]
    widths = (sum((letter & 31) * 26**place for place, letter in enumerate(reversed(name))) for name in letters)
    return rows * int(max(widths, default=0))


def _check_cells(cells: int, limits: Limits) -> None:
    if cells > limits.max_workbook_cells:
        limit = limits.describe("max_workbook_cells")
        raise TooLarge(f"The workbook spans more cells than {limit}. Clear any stray cells, or save it as CSV.")


def _column(name: str, cells: Sequence[Any]) -> Column:
    kinds = set(map(type, cells))
    text = pa.array(cells if kinds <= {str, type(None)} else list(map(_spell, cells)), TEXT)
    column = Column(name, null_where(text, text_lengths(text) == 0))
    if kinds & {int, float}:
        column.numerals = np.fromiter(map({int, float}.__contains__, map(type, cells)), bool, len(cells))
        column.floats = pa.array([cell if isinstance(cell, float) else None for cell in cells], pa.float64())
    if CellError in kinds:
        faults: Faults = []
        mark(faults, np.fromiter(map(isinstance, cells, repeat(CellError)), bool), "is a spreadsheet's error")
        column.faults = faults
    return column


def _spell(cell: Any) -> str:
    if isinstance(cell, float):
        # A spreadsheet shows and exports 15 digits, so that 0.1 + 0.2 is 0.3.
        return str(int(cell)) if cell.is_integer() and abs(cell) <= 2**53 else f"{cell:.15g}"
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, datetime):
        return cell.isoformat(" ")
    return "" if cell is None else cell.value if isinstance(cell, CellError) else str(cell)
