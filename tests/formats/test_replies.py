import random
from decimal import Decimal

import duckdb
import msgspec
import pyarrow as pa
import pytest

from milepost.formats.replies import reply_column, reply_integers

CASES = [
    ("9007199254740992", 9007199254740992),
    ("-9007199254740993", "-9007199254740993"),
    ("18446744073709551615::UBIGINT", "18446744073709551615"),
    ("7::UBIGINT", 7),
    ("7::TINYINT", 7),
    ("1.1::FLOAT", 1.1),
    ("'nan'::DOUBLE", "NaN"),
    ("'-inf'::FLOAT", "-Infinity"),
    ("10::DECIMAL(12,2)", "10.00"),
    ("-0.0000000001::DECIMAL(20,10)", "-0.0000000001"),
    ("true", True),
    ("NULL", None),
    ("'a'::ENUM('a', 'b')", "a"),
    ("'a\\xFF'::BLOB", "a\\xFF"),
    ("'00000000-0000-0000-0000-000000000001'::UUID", "00000000-0000-0000-0000-000000000001"),
    ("DATE '0001-01-01'", "0001-01-01"),
    ("DATE '12345-06-07'", "+012345-06-07"),
    ("DATE '0044-03-15 (BC)'", "-000043-03-15"),
    ("DATE 'infinity'", "Infinity"),
    ("DATE '-infinity'", "-Infinity"),
    ("TIMESTAMPTZ '2026-03-01 12:00:00+01'", "2026-03-01T11:00:00Z"),
    ("TIMESTAMP '1969-12-31 23:59:59.5'", "1969-12-31T23:59:59.500000Z"),
    ("TIMESTAMP_S '2026-03-01 12:00:00'", "2026-03-01T12:00:00Z"),
    ("TIMESTAMP_NS '2026-03-01 12:00:00.123456789'", "2026-03-01T12:00:00.123456Z"),
    ("TIMESTAMP_NS 'infinity'", "Infinity"),
    ("TIMESTAMPTZ '-infinity'", "-Infinity"),
    ("TIMESTAMP '10000-01-01 01:02:03'", "+010000-01-01T01:02:03Z"),
    ("TIME '24:00:00'", "24:00:00"),
    ("TIME '09:05:00.25'", "09:05:00.250000"),
    ("INTERVAL '14 months -2 days 3690.5 seconds'", "P1Y2M-2DT1H1M30.5S"),
    ("INTERVAL '-10 seconds'", "PT-10S"),
    ("INTERVAL '0 days'", "PT0S"),
    ("[1.50, NULL]", ["1.50", None]),
    ("[[], [DATE '2026-01-01']]", [[], ["2026-01-01"]]),
    ("[1, 2]::INTEGER[2]", [1, 2]),
    ("{'a': 'inf'::DOUBLE, 'b': [9007199254740993]}", {"a": "Infinity", "b": ["9007199254740993"]}),
    ("MAP {1: 2.5}", {"1": "2.5"}),
    ("MAP {'k': MAP {'j': DATE 'infinity'}}", {"k": {"j": "Infinity"}}),
    ("union_value(day := DATE 'infinity')", "Infinity"),
]


@pytest.fixture(scope="module")
def database():
    with duckdb.connect() as connection:
        yield connection


@pytest.mark.parametrize(("expression", "expected"), CASES)
def test_values_are_spelled_for_json(database, expression, expected):
    query = f"SELECT {expression} FROM range(2) UNION ALL SELECT NULL UNION ALL SELECT {expression}"
    column = database.sql(query).to_arrow_table().column(0)
    for some in (column[1:], column.combine_chunks()[1:]):
        assert msgspec.json.encode(reply_column(some)) == msgspec.json.encode([expected, None, expected])
    assert reply_column(column[:0]) == []


def test_every_type_that_duckdb_has_can_be_encoded(database):
    for name in database.sql("FROM test_all_types()").columns:
        column = database.sql(f'SELECT "{name}" FROM test_all_types()').to_arrow_table().column(0)
        values = msgspec.json.decode(msgspec.json.encode(reply_column(column)))
        assert (len(values), values[2]) == (3, None), name


def test_huge_integers_are_numbers_while_javascript_holds_them(database):
    numbers = [0, -(2**53), 2**53 + 1, 2**64, -(2**127), None]
    query = f"SELECT unnest({[str(number) for number in numbers[:-1]]}::HUGEINT[] || [NULL])"
    column = database.sql(query).to_arrow_table().column(0)
    assert reply_integers(column) == [0, -(2**53), *map(str, numbers[2:5]), None]
    assert reply_integers(column[:0]) == []


@pytest.mark.parametrize("scale", [0, 2, 6, 7, 20, 38])
def test_decimals_show_their_scale_and_no_exponent(scale):
    rng = random.Random(scale)
    values = [Decimal(f"{rng.randint(-(10**digits) + 1, 10**digits - 1)}e-{scale}") for digits in range(39)]
    assert reply_column(pa.array(values, pa.decimal128(38, scale))) == [f"{value:f}" for value in values]
