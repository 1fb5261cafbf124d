import json
import random
from datetime import datetime, timedelta

import duckdb
import pyarrow as pa
import pytest

from milepost.errors import Invalid
from milepost.formats.options import ReadOptions
from tests.formats.reading import ARROW, CSV, JSON, read, rows_of, stream, thing

ZONES = [
    "Europe/Amsterdam",
    "America/New_York",
    "America/Sao_Paulo",
    "Australia/Lord_Howe",
    "Pacific/Apia",
    "Africa/Casablanca",
]
clock = datetime.fromisoformat


def by_every_path(clocks, zone):
    schema = thing(timezone=zone, at="timestamp")
    spelled = "at\n" + "".join(f"{one.day} {one:%b} {one.year:04} {one:%I:%M:%S.%f %p}\n" for one in clocks)
    for parsed in (
        read(json.dumps([{"at": one.isoformat()} for one in clocks]), JSON, schema),
        read(spelled, CSV, thing(at="timestamp"), timezone=zone),
        read(stream({"at": pa.array(clocks, pa.timestamp("us"))}), ARROW, schema),
    ):
        yield parsed.rows.column(0).cast(pa.int64()).to_pylist()


def by_duckdb(clocks, zone):
    with duckdb.connect() as database:
        database.execute(f"SET timezone = '{zone}'")
        database.register("clocks", pa.table({"text": [one.isoformat() for one in clocks]}))
        return [instant for (instant,) in database.sql("SELECT epoch_us(text::TIMESTAMPTZ) FROM clocks").fetchall()]


@pytest.mark.parametrize("zone", ZONES)
def test_times_without_an_offset_equal_duckdbs(zone):
    rng = random.Random(zone)
    years = [
        [clock(f"{year}-01-01") + timedelta(minutes=50 * step) for step in range(366 * 29)] for year in (2011, 2061)
    ]
    scattered = [
        [clock(start) + timedelta(days=rng.random() * days) for _ in range(300)]
        for start, days in (("0002-01-01", 3_650_000), ("1880-01-01", 30_000), ("2026-06-01", 2))
    ]
    for clocks in years + scattered:
        expected = by_duckdb(clocks, zone)
        for instants in by_every_path(clocks, zone):
            assert instants == expected


@pytest.mark.parametrize(
    ("local", "instant"), [("2026-03-29 02:30", "2026-03-29 01:30Z"), ("2026-10-25 02:30", "2026-10-25 01:30Z")]
)
def test_a_gap_moves_forward_and_a_fold_takes_the_later_instant(local, instant):
    assert list(by_every_path([clock(local)], "Europe/Amsterdam")) == [[clock(instant).timestamp() * 10**6]] * 3


def times(*texts, kind="timestamp", **options):
    body = "at\n" + "".join(f'"{text}"\n' for text in texts)
    return [row["at"] for row in rows_of(read(body, CSV, thing(at=kind), **options))]


def test_offsets_and_local_times_mix():
    assert times("2026-07-01 12:00", "2026-07-01T12:00Z", timezone="Asia/Kolkata") == [
        "2026-07-01T06:30:00Z",
        "2026-07-01T12:00:00Z",
    ]


def test_one_value_settles_the_order_of_day_and_month():
    assert times("03/04/2026", "13/04/26", kind="date") == ["2026-04-03", "2026-04-13"]
    assert times("03/04/2026 1:00 PM", "4/13/2026") == ["2026-03-04T13:00:00Z", "2026-04-13T00:00:00Z"]
    assert times("04.04.2026", kind="date") == ["2026-04-04"]


@pytest.mark.parametrize("others", [[], ["2026-04-13"], ["31/31/2026"], ["13/04/2026", "04/13/2026"]])
def test_an_unsettled_order_is_refused_with_the_setting(others):
    with pytest.raises(Invalid, match=r'line 2, field "at": "03/04/2026" may .* dates=%25d/%25m/%25Y or dates=%25m/'):
        times("03/04/2026", *others, reject=True)


def test_a_date_in_the_other_order_is_a_bad_value():
    with pytest.raises(Invalid, match=r'line 2: .*"04/13/2026" is not a date with the day first'):
        times("04/13/2026", "14/04/2026", "15/04/2026")


def test_formats_are_tried_in_order_and_leave_iso_alone():
    formats = ("%m/%d/%y", "%d/%m/%y", "%Hh%M on %d %B %Y")
    assert times("03/04/09 10:00", "13/04/09", "9h05 on 1 May 2026", "2026-01-02", dates=formats) == [
        "2009-03-04T10:00:00Z",
        "2009-04-13T00:00:00Z",
        "2026-05-01T09:05:00Z",
        "2026-01-02T00:00:00Z",
    ]
    with pytest.raises(Invalid, match=r"line 3: .* in the format %Y-%d-%m"):
        times("2026-02-01", "2026-01-13", dates=("%Y-%d-%m",))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"dates": ("DD/MM/YYYY",)}, "needs a year, a month and a day"),
        ({"dates": ("%d/%m/%Q",)}, '"%Q"'),
        ({"dates": ("%d/%m/%Y %",)}, '"%"'),
        ({"dates": ("%d/%m/%Y %b",)}, "twice"),
        ({"dates": ("%d/%m/%Y %I:%M",)}, "without %p"),
        ({"timezone": "Europe/Amsterdm"}, 'Did you mean "Europe/Amsterdam"'),
        ({"decimal_mark": "comma"}, 'must be "." or ","'),
    ],
)
def test_a_bad_setting_is_refused(setting, message):
    with pytest.raises(Invalid, match=message):
        ReadOptions(**setting)
