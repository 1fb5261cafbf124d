"""What calls give back, and the values of replies as Python types."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple

Row = tuple[Any, ...]


class Column(NamedTuple):
    name: str
    type: str


class Receipt(NamedTuple):
    commit: int
    accepted: int
    rejected: int = 0


class Change(NamedTuple):
    action: str
    kind: str
    name: str
    detail: str
    loses_data: bool


class Deployment(NamedTuple):
    toolbox: str
    commit: int
    dry_run: bool
    changes: list[Change]


@dataclass(frozen=True)
class Table:
    """The answer to a query, as of one commit."""

    columns: list[Column]
    rows: list[Row]
    commit: int

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def dicts(self) -> list[dict[str, Any]]:
        """Each row by column name. A name that repeats gets `_1`, `_2` and so on."""
        taken = {column.name for column in self.columns}
        names: dict[str, None] = {}
        for column in self.columns:
            name, repeats = column.name, 0
            while name in names or (repeats and name in taken):
                repeats += 1
                name = f"{column.name}_{repeats}"
            names[name] = None
        return [dict(zip(names, row, strict=True)) for row in self.rows]


@dataclass(frozen=True)
class LiveTable(Table):
    """A subscription's page of rows at one commit."""

    total: int  # of the whole view
    stale: bool = False  # the view is behind or failing, or the connection is down
    error: str | None = None  # why, where that is known


def read_columns(reply: Iterable[dict[str, str]]) -> list[Column]:
    return [Column(column["name"], column["type"]) for column in reply]


def read_receipt(reply: dict[str, int]) -> Receipt:
    return Receipt(reply["commit"], reply["accepted"], reply.get("rejected", 0))


_FROM_TEXT: dict[str, Callable[[str], object]] = {
    "integer": int,
    "float": float,
    "decimal": Decimal,
    "date": date.fromisoformat,
    "timestamp": datetime.fromisoformat,
    "time": time.fromisoformat,
}


def row_reader(columns: Sequence[Column], typed: bool) -> Callable[[list[Any]], Row]:
    kinds = [column.type.partition("(")[0] for column in columns]
    readers = [(index, _FROM_TEXT[kind]) for index, kind in enumerate(kinds) if typed and kind in _FROM_TEXT]

    def read(values: list[Any]) -> Row:
        for index, reader in readers:
            if isinstance(values[index], str):
                try:
                    values[index] = reader(values[index])
                except ValueError:  # Python has no date "Infinity", and no year 10000: these stay text
                    continue
        return tuple(values)

    return read if readers else tuple
