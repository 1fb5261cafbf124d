"""Clock times in a zone to instants, exactly as SQL converts them.

The offsets come from DuckDB's own zone database: Python's and Arrow's follow the host, and differ from it before 1970
and after 2037. No user's SQL runs here. Most days have one offset, so those are asked for once and remembered.
"""

from functools import cache, lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from milepost.errors import Invalid, did_you_mean
from milepost.formats.arrays import Integers, in_one_piece, raw_values
from milepost.formats.faults import quoted

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

DAY = 86_400_000_000
_BLOCK_DAYS = 512
_MOST_DAYS = 64 * _BLOCK_DAYS


def check_zone(zone: str) -> None:
    if zone != "UTC" and zone.casefold() not in _zones():
        hint = did_you_mean(zone, _zones().values()) or ' Give a name such as "Europe/Amsterdam".'
        raise Invalid(f"There is no time zone {quoted(zone)}.{hint}")


def to_instants(clock: Integers, zone: str) -> Integers:
    """The zone's clock times to UTC. A repeated hour takes the later instant; a skipped one moves forward."""
    if zone == "UTC" or not len(clock):
        return clock
    first, last = int(clock[clock.argmin()]) // DAY, int(clock[clock.argmax()]) // DAY
    if last - first > _MOST_DAYS:
        return _ask(clock, zone)
    if (offset := _steady_offset(zone, first, last)) is not None:
        return clock - offset
    at_midnight, days = _offsets(zone, first, last), clock // DAY - first
    offsets = at_midnight[days]
    instants: Integers = clock - offsets
    changing = offsets != at_midnight[days + 1]
    if changing.any():
        instants[changing] = _ask(clock[changing], zone)
    return instants


@lru_cache(maxsize=1024)
def _steady_offset(zone: str, first: int, last: int) -> int | None:
    offsets = _offsets(zone, first, last)
    return int(offsets[0]) if (offsets == offsets[0]).all() else None


def _offsets(zone: str, first: int, last: int) -> Integers:
    """At each midnight from the start of the first day to the end of the last."""
    blocks = range(first // _BLOCK_DAYS, (last + 1) // _BLOCK_DAYS + 1)
    return np.concatenate([_block_offsets(zone, block) for block in blocks])[first % _BLOCK_DAYS :][: last - first + 2]


@lru_cache(maxsize=1024)
def _block_offsets(zone: str, block: int) -> Integers:
    midnights = np.arange(block * _BLOCK_DAYS, (block + 1) * _BLOCK_DAYS, dtype=np.int64) * DAY
    return midnights - _ask(midnights, zone)


def _ask(clock: Integers, zone: str) -> Integers:
    check_zone(zone)
    with _database().cursor() as cursor:
        cursor.register("times", pa.table({"clock": pa.array(clock, pa.timestamp("us"))}))
        answer: pa.Table = cursor.sql("SELECT epoch_us(timezone(?, clock)) FROM times", params=[zone]).to_arrow_table()
    return raw_values(in_one_piece(answer.column(0)), np.int64)


@cache
def _zones() -> dict[str, str]:
    with _database().cursor() as cursor:
        return {name.casefold(): name for (name,) in cursor.execute("SELECT name FROM pg_timezone_names()").fetchall()}


@cache
def _database() -> "DuckDBPyConnection":
    import duckdb  # Input in UTC never pays for this import.

    return duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False, "temp_directory": ""})
