"""What every reader gives: typed rows, and the records that could not be taken."""

from dataclasses import dataclass, field

import numpy as np
import numpy.typing as npt
import pyarrow as pa
from msgspec import Struct


class Reject(Struct, frozen=True):
    place: str  # such as "line 4" or "row 3"
    record: str
    reason: str


@dataclass
class Parsed:
    rows: pa.RecordBatch
    """The fields that the input names, in the object's order and Arrow types. Valid, with no null in a key."""

    given: dict[str, npt.NDArray[np.bool_]] = field(default_factory=dict)
    """For each field that only some rows name: which rows do. The others hold null there."""

    rejects: list[Reject] = field(default_factory=list)

    numbers: npt.NDArray[np.int64] | None = None
    """Each row's number in the input, unless they simply count from 1."""

    unit: str = "row"

    def place(self, row: int) -> str:
        return f"{self.unit} {row + 1 if self.numbers is None else self.numbers[row]}"
