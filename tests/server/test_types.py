"""Whatever a reply holds can be written back, in any format."""

import csv
import io
import json
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from tests.server.calls import post_body, restart
from tests.support.live import Live
from tests.support.server import succeeded

TYPES = {
    "t": "text",
    "i": "integer",
    "f": "float",
    "d": "decimal(12,2)",
    "wide": "decimal(38,10)",
    "b": "boolean",
    "day": "date",
    "moment": "timestamp",
}
TOOLBOX = json.dumps(
    {
        "timezone": "America/Los_Angeles",
        "objects": {"things": {"key": ["n"], "fields": {"n": "integer", **TYPES}}}
        | {f"by_{name}": {"key": ["k"], "fields": {"k": kind, "n": "integer"}} for name, kind in TYPES.items()},
    }
)
VALUES = {
    "t": ["007", "NA", "null", 'a,"b"\nc', " é😀 ", "=1+2", "x" * 3000],
    "i": [0, -1, 2**53, str(2**53 + 1), str(2**63 - 1), str(-(2**63))],
    "f": [0.1, -2.5, 5e-324, 1.7976931348623157e308, "NaN", "Infinity", "-Infinity"],
    "d": ["0.00", "19.90", "-0.01", "9999999999.99"],
    "wide": ["0.0000000001", "-" + "9" * 28 + "." + "9" * 10],
    "b": [True, False],
    "day": ["2026-03-01", "1969-12-31", "0001-01-01", "9999-12-31"],
    "moment": ["2026-10-25T00:30:00Z", "1969-12-31T23:59:59.999999Z", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"],
}
NAMES = ["n", *TYPES]
ROWS = [[n, *(values[n] if n < len(values) else None for values in VALUES.values())] for n in range(8)]
ARROW = {
    "n": (int, pa.int64()),
    "t": (str, pa.string()),
    "i": (int, pa.int64()),
    "f": (float, pa.float64()),
    "d": (Decimal, pa.decimal128(12, 2)),
    "wide": (Decimal, pa.decimal128(38, 10)),
    "b": (bool, pa.bool_()),
    "day": (date.fromisoformat, pa.date32()),
    "moment": (datetime.fromisoformat, pa.timestamp("us", "UTC")),
}


def records(rows):
    return [dict(zip(NAMES, row, strict=True)) for row in rows]


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows([NAMES, *rows])
    return text.getvalue()


def as_arrow(rows):
    columns = zip(ARROW.values(), zip(*rows, strict=True), strict=True)
    arrays = [pa.array([None if v is None else read(v) for v in values], kind) for (read, kind), values in columns]
    batch, sink = pa.record_batch(arrays, NAMES), io.BytesIO()
    with pa.ipc.new_stream(sink, batch.schema) as stream:
        stream.write_batch(batch)
    return sink.getvalue()


FORMATS = {
    "application/json": lambda rows: json.dumps(records(rows)),
    "application/x-ndjson": lambda rows: "\n".join(map(json.dumps, records(rows))),
    "text/csv": as_csv,
    "application/vnd.apache.arrow.stream": as_arrow,
}


@pytest.mark.parametrize("content_type", FORMATS)
def test_every_type_and_null_comes_back_as_it_was_written(shop, content_type):
    with Live(shop) as live:
        live.open("early", sql="SELECT * FROM things ORDER BY n")
        reply = succeeded(post_body(shop, "things", FORMATS[content_type](ROWS), content_type))
        live.reach(reply["commit"])
        live.open("late", sql="SELECT * FROM things WHERE n >= 0 ORDER BY n")
        answer = succeeded(shop.http.post("/api/query", json={"sql": "FROM things ORDER BY n"}))
        assert answer["rows"] == live.rows("early") == live.rows("late") == ROWS
        columns = [{"name": name, "type": kind} for name, kind in {"n": "integer", **TYPES}.items()]
        assert answer["columns"] == live.page("early").columns == columns


@pytest.mark.parametrize("name", TYPES)
def test_every_type_can_be_a_key(shop, name):
    keys = VALUES[name]
    shop.write(f"by_{name}", [{"k": key, "n": -1} for key in keys], op="insert")
    shop.write(f"by_{name}", [{"k": key, "n": n} for n, key in enumerate(keys)], op="update")
    shop.write(f"by_{name}", {"k": keys[0]}, op="delete")
    assert shop.query(f"SELECT k FROM by_{name} ORDER BY n") == [[key] for key in keys[1:]]


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("f", [0.0, -0.0]),
        ("d", ["1.5", 1.50, "1.500"]),
        ("moment", ["2026-01-01T08:00:00Z", "2026-01-01T09:00:00+01:00", "2026-01-01"]),
    ],
)
def test_equal_values_are_one_key(shop, name, spellings):
    shop.write(f"by_{name}", [{"k": key, "n": n} for n, key in enumerate(spellings)])
    assert shop.query(f"SELECT n FROM by_{name}") == [[len(spellings) - 1]]


def test_empty_text_is_not_null_and_nul_is_a_character(shop):
    shop.write("things", [{"n": 1, "t": ""}, {"n": 2, "t": None}, {"n": 3, "t": "a\0b"}])
    assert shop.query("SELECT t FROM things ORDER BY n") == [[""], [None], ["a\0b"]]


def test_every_type_survives_the_log_and_a_checkpoint(shop):
    shop.write("things", records(ROWS))
    for cleanly in (False, True):
        restart(shop, cleanly)
        assert shop.query("FROM things ORDER BY n") == ROWS
