import io
import random
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from milepost.errors import Invalid, Malformed, MilepostError, TooLarge
from milepost.formats.arrow_types import arrow_schema
from milepost.limits import Limits
from tests.formats.reading import ARROW, read, rows_of, stream, thing

WORDS = ["a", None, "a rather longer value é"]
NOON = datetime.fromisoformat("2026-03-01T12:00")


@pytest.mark.parametrize(
    ("column", "kind", "expected"),
    [
        (pa.array([-1, None], pa.int8()), "integer", [-1, None]),
        (pa.array([2**32 - 1], pa.uint32()), "integer", [2**32 - 1]),
        (pa.array([2**63 - 1], pa.uint64()), "integer", [str(2**63 - 1)]),
        (pa.array([3.0, None]), "integer", [3, None]),
        (pa.array([0.5], pa.float16()), "float", [0.5]),
        (pa.array([19.99, None, -0.0]), "decimal(12,2)", ["19.99", None, "0.00"]),
        (pa.array([19.99], pa.float32()), "decimal(12,2)", ["19.99"]),
        (pa.array([Decimal("1.5")], pa.decimal256(60, 20)), "decimal(12,2)", ["1.50"]),
        (pa.array([Decimal("1.5")], pa.decimal32(5, 1)), "float", [1.5]),
        (pa.array([7], pa.int32()), "text", ["7"]),
        (pa.array(WORDS, pa.large_string()), "text", WORDS),
        (pa.array(WORDS, pa.string_view()), "text", WORDS),
        (pa.array(WORDS, pa.binary()), "text", WORDS),
        (pa.array(WORDS).dictionary_encode(null_encoding="encode"), "text", WORDS),
        (pa.array(["5", None, "5"]).dictionary_encode(), "integer", [5, None, 5]),
        (pc.run_end_encode(pa.array([1, 1, None, 2])), "integer", [1, 1, None, 2]),
        (pa.array([bytes(16)], pa.uuid()), "text", ["00000000-0000-0000-0000-000000000000"]),
        (pa.nulls(2), "timestamp", [None, None]),
        (pa.nulls(2), "decimal(3,1)", [None, None]),
        (pa.array([NOON, None], pa.timestamp("ms")), "timestamp", ["2026-03-01T11:00:00Z", None]),
        (pa.array([-1], pa.timestamp("ns", "Asia/Tokyo")), "timestamp", ["1969-12-31T23:59:59.999999Z"]),
        (pa.array([date(2026, 3, 1)], pa.date64()), "date", ["2026-03-01"]),
        (pa.array([NOON.replace(hour=0)], pa.timestamp("s")), "date", ["2026-03-01"]),
    ],
)
def test_other_types_convert_exactly(column, kind, expected):
    schema = thing(timezone="Europe/Amsterdam", v=kind)
    for body in (stream({"v": column}), stream({"v": column}, "zstd", 1), stream({"v": column}, "lz4")):
        parsed = read(body, ARROW, schema)
        assert [row["v"] for row in rows_of(parsed)] == expected
        assert parsed.rows.schema == arrow_schema(schema)


@pytest.mark.parametrize(
    ("column", "kind", "reason"),
    [
        (pa.array([1, 2**63], pa.uint64()), "integer", "9223372036854775808.* 64-bit"),
        (pa.array([1, 1.5]), "integer", "1.5.* whole number"),
        (pa.array([None, True]), "integer", "not a number"),
        (pa.array([1, 2**53 + 1]), "float", "more digits than a float"),
        (pa.array([0.3, 0.1 + 0.2]), "decimal(12,2)", "0.30000000000000004.* more decimals"),
        (pa.array([1, float("inf")]), "decimal(12,2)", "Infinity.* not a number"),
        (pa.array([0, 2**62], pa.timestamp("s")), "timestamp", "years 1 to 9999"),
        (pa.array([0, 2**31 - 1], pa.date32()), "date", "years 1 to 9999"),
        (pa.array([None, NOON]), "date", "time of day"),
        (pa.array([None, 1772359200]), "timestamp", "not a time"),
        (pa.array([b"a", b"\xff"]), "text", "not UTF-8"),
        (pa.array([None, [1]]), "text", "several values"),
    ],
)
def test_what_would_change_is_refused_by_row(column, kind, reason):
    with pytest.raises(Invalid, match=f'^row 2: field "v": .*{reason}'):
        read(stream({"v": column}), ARROW, thing(v=kind))
    parsed = read(stream({"v": column}), ARROW, thing(v=kind), reject=True)
    assert (parsed.rows.num_rows, [reject.place for reject in parsed.rejects]) == (1, ["row 2"])


def test_columns_take_the_objects_order_and_lose_their_metadata():
    schema = thing("a", a="text", b="integer")
    layout = pa.schema([pa.field("b", pa.int64(), False, {"x": "y"}), ("a", pa.string())], {"pandas": "{}"})
    parsed = read(stream(pa.table([[1], ["k"]], schema=layout)), ARROW, schema)
    assert parsed.rows.schema.equals(arrow_schema(schema), check_metadata=True)
    assert rows_of(parsed) == [{"a": "k", "b": 1}]
    assert rows_of(read(stream(layout.empty_table()), ARROW, schema)) == []


@pytest.mark.parametrize(
    ("names", "message"),
    [(["id", "id"], "Two columns"), (["id", "nmae"], 'Did you mean "name"'), (["name"], 'No column fills "id"')],
)
def test_column_names_must_fit(names, message):
    with pytest.raises(Invalid, match=message):
        read(stream(pa.table([["x"]] * len(names), names)), ARROW, thing("id", id="text", name="text"), reject=True)


def test_what_is_not_one_valid_stream_is_refused():
    whole, as_file = stream({"v": ["héllo"]}), io.BytesIO()
    with pa.ipc.new_file(as_file, pa.schema([("v", pa.string())])):
        pass
    for body in (b"", b"{}", whole[:-20], whole + whole, whole.replace("é".encode(), b"\xff\xff"), as_file.getvalue()):
        with pytest.raises(Malformed, match="not a valid Arrow stream"):
            read(body, ARROW, thing(v="text"))


def test_small_bodies_that_would_unpack_large_are_refused():
    long, first = pa.array(["x" * 10_000]), pa.array([0] * 1000, pa.int8())
    view = long.cast(pa.string_view())
    views = pa.Array.from_buffers(
        view.type, 1000, [None, pa.py_buffer(bytes(view.buffers()[1]) * 1000), *view.buffers()[2:]]
    )
    for body in (
        stream({"v": long.take(first)}, "zstd"),
        stream({"v": pa.DictionaryArray.from_arrays(first, long)}),
        stream({"v": pa.DictionaryArray.from_arrays(first, view)}),
        stream({"v": pa.DictionaryArray.from_arrays(first[:1], long.take(first))}, "zstd"),
        stream({"v": pa.RunEndEncodedArray.from_arrays([1000], long)}),
        stream({"v": views}),
        stream({"v": pa.Array.from_buffers(pa.null(), 2**30, [None])}),
    ):
        assert len(body) < 50_000
        with pytest.raises(TooLarge, match="MILEPOST_MAX_DECOMPRESSED_BYTES"):
            read(body, ARROW, thing(v="text"), limits=Limits(max_decompressed_bytes=1_000_000))


def test_damaged_streams_are_read_or_refused_and_never_crash():
    table = {"a": WORDS, "b": [1, None, 3], "c": [NOON] * 3, "d": [Decimal("1.5")] * 3}
    schema, rng, outcomes = thing(a="text", b="float", c="timestamp", d="decimal(9,2)"), random.Random(0), set()
    wholes = [stream(table), stream(table, "zstd", 2), stream(table | {"a": pa.array(WORDS).dictionary_encode()})]
    for _ in range(4000):
        body = bytearray(rng.choice(wholes))
        body[rng.randrange(len(body))] = rng.choice([0, 1, 8, 127, 255, rng.randrange(256)])
        try:
            rows_of(read(bytes(body), ARROW, schema, reject=rng.random() < 0.5))
            outcomes.add(200)
        except MilepostError as error:
            outcomes.add(error.status)
    assert outcomes == {200, 400, 413, 422}
