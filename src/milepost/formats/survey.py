"""Lets a column's own values settle day-month order and the decimal mark, or refuses to guess."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct

from milepost.definitions.schema import Field
from milepost.errors import Invalid
from milepost.formats.arrays import TEXT, null_where, to_mask
from milepost.formats.date_text import order_votes
from milepost.formats.faults import quoted
from milepost.formats.number_marks import mark_votes
from milepost.formats.options import ReadOptions
from milepost.formats.records import Records

NUMBER_KINDS = ("integer", "float", "decimal")


class Customs(Struct, frozen=True):
    """What was settled, by field. A field that is not named had no value that needs it."""

    day_first: dict[str, bool]
    decimal_mark: dict[str, str]


@dataclass
class _Tally:
    """For the first reading alone, the second alone, and either: how many values allow it, and the first of them."""

    counts: list[int] = field(default_factory=lambda: [0, 0, 0])
    examples: list[tuple[str, str]] = field(default_factory=lambda: [("", "")] * 3)


class Survey:
    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._tallies: dict[Field, _Tally] = {}

    def add(self, records: Records, fields: Sequence[Field | None]) -> None:
        """`fields` has the field that each column fills."""
        options = self._options
        for column, target in zip(records.columns, fields, strict=True):
            if target is None:
                continue
            if target.type.kind in ("date", "timestamp") and not options.dates:
                vote = order_votes
            elif target.type.kind in NUMBER_KINDS and records.handwritten and not options.decimal_mark:
                vote = mark_votes
            else:
                continue
            if column.values.type != TEXT:
                continue
            text = without_nulls(column.values, options.nulls)
            tally = self._tallies.setdefault(target, _Tally())
            for side, votes in enumerate(vote(text if column.numerals is None else null_where(text, column.numerals))):
                count = int(np.count_nonzero(votes))
                if count and not tally.counts[side]:
                    row = int(votes.argmax())
                    tally.examples[side] = (records.place(row), text[row].as_py())
                tally.counts[side] += count

    def settle(self) -> Customs:
        """Where values disagree and none can be read both ways, the majority wins and the rest are bad values."""
        customs = Customs({}, {})
        for target, tally in self._tallies.items():
            first, second, either = tally.counts
            if either and bool(first) == bool(second):
                raise self._ambiguous(target, tally)
            if target.type.kind in NUMBER_KINDS:
                customs.decimal_mark[target.name] = "." if first >= second else ","
            else:
                customs.day_first[target.name] = first >= second
        return customs

    def _ambiguous(self, target: Field, tally: _Tally) -> Invalid:
        first, second, (place, value) = tally.examples
        if target.type.kind in NUMBER_KINDS:
            doubt, setting, choices = "may have decimals or a thousands mark", "decimal_mark", (".", ",")
        else:
            doubt, setting, choices = "may have the day or the month first", "dates", _formats_like(value)
        others = "no other value settles it"
        if tally.counts[0]:
            others = f"other values disagree: {quoted(first[1])} in {first[0]}, {quoted(second[1])} in {second[0]}"
        fix = " or ".join(self._options.setting(setting, choice) for choice in choices)
        return Invalid(f"{place}, field {quoted(target.name)}: {quoted(value)} {doubt}, and {others}. Give {fix}.")


def without_nulls(values: pa.Array, nulls: tuple[str, ...]) -> pa.Array:
    if not nulls or values.type != TEXT:
        return values
    return null_where(values, to_mask(pc.is_in(values, value_set=pa.array(nulls, TEXT))))


def _formats_like(value: str) -> tuple[str, str]:
    found = re.search(r"\d(\D+)\d+(\D+)(\d+)", value)
    assert found
    between, before_year, year = found[1], found[2], "%Y" if len(found[3]) == 4 else "%y"
    return f"%d{between}%m{before_year}{year}", f"%m{between}%d{before_year}{year}"
