"""The rows of a reply as lines of text: aligned, JSON or CSV. No value is ever cut short."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain

from milepost.cli.terminal import printable
from milepost.client import Column, Table
from milepost.client.results import Row

_NUMERIC = ("integer", "float", "decimal")
_WIDEST_PADDING = 80  # so that one long value does not pad every other row
_FORMULA = re.compile(r"\s*[=@]|\s*[-+](?![0-9]*\.?[0-9]+\Z)|[\t\r]")


def aligned_lines(columns: Sequence[Column], rows: Sequence[Row]) -> list[str]:
    from rich.cells import cell_len

    padded = []
    for index, column in enumerate(columns):
        cells = [printable(column.name), *(printable(_text(row[index], null="NULL")) for row in rows)]
        lengths = list(map(cell_len, cells))
        width = min(max(lengths), _WIDEST_PADDING)
        pad = str.rjust if column.type.startswith(_NUMERIC) else str.ljust
        header, *body = (pad(cell, width - length + len(cell)) for cell, length in zip(cells, lengths, strict=True))
        padded.append([header, "-" * width, *body])
    return ["  ".join(line).rstrip(" ") for line in zip(*padded, strict=True)]


def json_text(value: object) -> str:
    return printable(json.dumps(value, ensure_ascii=False))


def json_lines(table: Table) -> Iterator[str]:
    """An array of objects, one to a line."""
    yield "["
    for number, row in enumerate(table.dicts(), 1):
        yield f"  {json_text(row)}{',' if number < len(table.rows) else ''}"
    yield "]"


def csv_lines(table: Table, verbatim: bool) -> Iterator[str]:
    """Unless `verbatim`, text that a spreadsheet would run as a formula gets a ' in front."""
    import csv

    writer = csv.writer(_Echo())
    guarded = [not verbatim and not column.type.startswith(_NUMERIC) for column in table.columns]
    header = [column.name if verbatim else _defused(column.name) for column in table.columns]
    body = (
        [_defused(_text(value)) if guard else _text(value) for value, guard in zip(row, guarded, strict=True)]
        for row in table.rows
    )
    return (writer.writerow(cells).removesuffix("\r\n") for cells in chain([header], body))


class _Echo:
    """A file that makes `csv.writer` return each line."""

    def write(self, line: str) -> str:
        return line


def _defused(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def _text(value: object, null: str = "") -> str:
    if value is None:
        return null
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False)
    return str(value)
