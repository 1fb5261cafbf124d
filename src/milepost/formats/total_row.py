"""Finds the row of totals under a spreadsheet's records, which if loaded would double every sum."""

import re
from collections import defaultdict
from math import isclose

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from milepost.formats.parsed import Parsed
from milepost.formats.records import Records
from milepost.formats.rows import Objection

_LABEL = re.compile(r"\s*(grand |sub)?(totals?|sum)\s*:?\s*", re.IGNORECASE)


class TotalRow:
    """A label alone proves nothing, since a customer may be called Total. One of its numbers must be the sum too."""

    def __init__(self) -> None:
        self._labelled: str | None = None
        self._sums: dict[str, float] = defaultdict(float)
        self._rows = 0

    def notice(self, records: Records) -> None:
        """Takes every batch, before `check` does."""
        if records.handwritten and records.count:
            cells = (column.values[-1].as_py() or "" for column in records.columns)
            self._labelled = records.place(records.count - 1) if any(map(_LABEL.fullmatch, cells)) else None

    def check(self, records: Records, parsed: Parsed) -> Objection | None:
        count = parsed.rows.num_rows
        if not self._labelled or not count:
            return None
        self._rows += count
        is_last, is_sum = parsed.place(count - 1) == self._labelled, False
        for name, values in zip(parsed.rows.schema.names, parsed.rows.columns, strict=True):
            if values.type in (pa.int64(), pa.float64()) or pa.types.is_decimal(values.type):
                floats = values.cast(pa.float64(), safe=False)
                self._sums[name] += pc.sum(floats).as_py() or 0
                last = floats[-1].as_py()
                is_sum |= bool(last) and isclose(self._sums[name], 2 * last)
        if not (is_last and is_sum and self._rows > 2):
            return None
        return Objection(np.arange(records.count) == records.count - 1, "this is a total of the rows above. Remove it.")
