"""A viewset's page of rows, kept from a snapshot and the change lists after it."""

from itertools import islice
from typing import Any

from milepost.client.results import Row, read_columns, row_reader


class Page:
    def __init__(self, snapshot: dict[str, Any], typed: bool) -> None:
        self.columns = read_columns(snapshot["columns"])
        self._read = row_reader(self.columns, typed)
        self._ordered = snapshot["ordered"]
        self._rows = {row_id: self._read(values) for row_id, values in snapshot["rows"]}
        self._move_to(snapshot)

    @property
    def rows(self) -> list[Row]:
        return list(self._rows.values())

    def apply(self, changes: dict[str, Any]) -> None:
        placed = []
        for action, row_id, *rest in changes["records"]:
            if action == "delete" or self._ordered:
                self._rows.pop(row_id, None)
            if action != "delete" and self._ordered:
                placed.append((rest[1], row_id, self._read(rest[0])))
            elif action != "delete":
                self._rows[row_id] = self._read(rest[0])
        if placed:
            self._place(placed)
        self._move_to(changes)

    def _place(self, placed: list[tuple[int, int, Row]]) -> None:
        staying = iter(self._rows.items())
        rows: dict[int, Row] = {}
        for position, row_id, row in sorted(placed):
            rows.update(islice(staying, position - len(rows)))
            rows[row_id] = row
        rows.update(staying)
        self._rows = rows

    def _move_to(self, message: dict[str, Any]) -> None:
        self.viewset: str = message["viewset"]
        self.index: int = message["index"]
        self.commit: int = message["commit"]
        self.total: int = message["total"]
