"""What operators take and give."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from milepost.columns.native import NO_IDS, Grid, Longs, Mask


class Delta(NamedTuple):
    """Rows with weights: the first `removed` are old rows (-1), and the rest are new (+1).

    A row keeps its id while it lives, so an update is the same id on both sides. No id is twice on one side.
    """

    columns: list[pa.Array]
    ids: Longs
    removed: int = 0
    dropped: Longs = NO_IDS
    """More old rows, by id alone. Only for a reader that holds rows by id, and so needs no old values."""

    @property
    def empty(self) -> bool:
        return not (len(self.ids) or len(self.dropped))

    @property
    def old_ids(self) -> Longs:
        return np.concatenate((self.ids[: self.removed], self.dropped)) if self.removed else self.dropped

    @property
    def new_ids(self) -> Longs:
        return self.ids[self.removed :]

    @property
    def new_columns(self) -> list[pa.Array]:
        return [column.slice(self.removed) for column in self.columns] if self.removed else self.columns

    def select(self, columns: Sequence[int]) -> "Delta":
        return Delta([self.columns[column] for column in columns], self.ids, self.removed, self.dropped)

    def take(self, rows: Longs) -> "Delta":
        """The rows must be in rising order."""
        removed = int(np.searchsorted(rows, self.removed))
        return Delta([column.take(rows) for column in self.columns], self.ids[rows], removed)

    def where(self, keep: pa.BooleanArray) -> "Delta":
        """The rows where `keep` is true; a null is not."""
        if keep.true_count == len(keep):
            return self
        mask = true_rows(keep)
        removed = int(np.count_nonzero(mask[: self.removed]))
        return Delta([column.filter(keep) for column in self.columns], self.ids[mask], removed, self.dropped)


def combined(parts: Sequence[Delta]) -> Delta:
    """The old rows of all the parts, and then their new ones."""
    filled = [part for part in parts if len(part.ids)]
    if len(filled) < 2:
        return (filled or parts)[0]
    pieces = [(part, slice(part.removed)) for part in filled] + [(part, slice(part.removed, None)) for part in filled]
    columns = [
        pa.concat_arrays([part.columns[c][rows] for part, rows in pieces]) for c in range(len(filled[0].columns))
    ]
    return Delta(columns, np.concatenate([part.ids[rows] for part, rows in pieces]), sum(p.removed for p in filled))


def true_rows(column: pa.BooleanArray) -> Mask:
    validity, values = column.buffers()
    mask = _bits(values, column)
    return mask & _bits(validity, column) if column.null_count else mask


def valid_rows(column: pa.Array) -> Mask:
    return _bits(column.buffers()[0], column) if column.null_count else np.ones(len(column), np.bool_)


def words_of(column: pa.Array) -> Longs:
    """The values of a column of a 64-bit or 128-bit type, as words. Nothing is copied."""
    per_value = column.type.bit_width // 64
    return np.frombuffer(column.buffers()[1], np.int64, per_value * len(column), 8 * per_value * column.offset)


def column_of(arrow_type: pa.DataType, values: np.ndarray, valid: Mask | None = None) -> pa.Array:
    """The reverse of `words_of`, for any type of fixed width."""
    validity = None if valid is None or valid.all() else pa.py_buffer(np.packbits(valid, bitorder="little"))
    return pa.Array.from_buffers(arrow_type, len(values), [validity, pa.py_buffer(values)])


def widened(words: Longs) -> Grid:
    """Each as the two words of a 128-bit integer."""
    return np.stack((words, words >> 63), axis=1)


def _bits(buffer: pa.Buffer, column: pa.Array) -> Mask:
    bits = np.unpackbits(np.frombuffer(buffer, np.uint8), count=column.offset + len(column), bitorder="little")
    return bits[column.offset :].view(np.bool_)
