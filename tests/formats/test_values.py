import json
import random
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction

import pyarrow as pa
import pytest

from milepost.definitions.schema import parse_field_type
from milepost.errors import Invalid
from milepost.formats.arrow_types import TIMESTAMP, arrow_type
from milepost.formats.replies import reply_column
from milepost.formats.values import convert_column, convert_value
from tests.formats.reading import ARROW, CSV, JSON, NDJSON, read, rows_of, stream, thing

TAKEN = [
    ("integer", "-9223372036854775808", "-9223372036854775808"),
    ("integer", "9007199254740993", "9007199254740993"),
    ("integer", "007", 7),
    ("integer", " +5 ", 5),
    ("integer", "85.0", 85),
    ("integer", "1.5e3", 1500),
    ("float", "1e-3", 0.001),
    ("float", "NaN", "NaN"),
    ("float", "-Infinity", "-Infinity"),
    ("decimal(12,2)", "19.9", "19.90"),
    ("decimal(12,2)", "-.5", "-0.50"),
    ("decimal(12,2)", "1.2300", "1.23"),
    ("decimal(12,2)", "0e99", "0.00"),
    ("decimal(12,2)", "9999999999.99", "9999999999.99"),
    ("decimal(38,38)", "1e-38", "0." + "0" * 37 + "1"),
    ("decimal(38,0)", "-" + "9" * 38, "-" + "9" * 38),
    ("boolean", "TRUE", True),
    ("boolean", "no", False),
    ("text", "NA", "NA"),
    ("text", " 007 ", " 007 "),
    ("date", "0001-01-01", "0001-01-01"),
    ("date", "2026-03-01T00:00:00+05:00", "2026-03-01"),
    ("date", "2026-03-01 00:00:00.000", "2026-03-01"),
    ("date", "2026/3/1", "2026-03-01"),
    ("date", "20260301", "2026-03-01"),
    ("date", "1st March 2026", "2026-03-01"),
    ("date", "Sunday, March 1, 2026", "2026-03-01"),
    ("date", "01-MAR-68", "2068-03-01"),
    ("date", "01-Mar-69", "1969-03-01"),
    ("timestamp", "9999-12-31T23:59:59.9999999Z", "9999-12-31T23:59:59.999999Z"),
    ("timestamp", "1969-12-31T23:59:59.9999999", "1969-12-31T23:59:59.999999Z"),
    ("timestamp", "2026-03-01T10:00:00.123456789+01:00", "2026-03-01T09:00:00.123456Z"),
    ("date", "2026-03-01T00:00:00.000000000+01:00", "2026-03-01"),
    ("timestamp", "2026-03-01", "2026-03-01T00:00:00Z"),
    ("timestamp", "2026-03-01 10:00-0330", "2026-03-01T13:30:00Z"),
    ("timestamp", "2026-03-01 10:00:00 +530", "2026-03-01T04:30:00Z"),
    ("timestamp", "2026-03-01 10:00:00 +11", "2026-02-28T23:00:00Z"),
    ("timestamp", "20260301T100000Z", "2026-03-01T10:00:00Z"),
    ("timestamp", "Mar 1, 2026 12:05 AM", "2026-03-01T00:05:00Z"),
    ("timestamp", "Sun, 01 Mar 2026 13:05:09 GMT", "2026-03-01T13:05:09Z"),
]

REFUSED = [
    ("integer", "1.5", "not a whole number"),
    ("integer", "0x1F", "not a number"),
    ("integer", "1_0", "not a number"),
    ("integer", "٣", "not a number"),
    ("integer", "9223372036854775808", "64-bit"),
    ("integer", "1e999999999", "64-bit"),
    ("float", "1e999", "does not fit"),
    ("float", "nan(1)", "not a number"),
    ("decimal(12,2)", "0.001", "more decimals"),
    ("decimal(12,2)", "10000000000", r"does not fit in decimal\(12,2\)"),
    ("decimal(12,2)", str(2**128 + 5), "does not fit"),
    ("decimal(12,2)", "NaN", "not a number"),
    ("boolean", "2", "not true"),
    ("date", "2026-02-30", "not a date"),
    ("date", "0000-12-31", "years 1 to 9999"),
    ("date", "2026-03-01 10:00", "time of day"),
    ("date", "1 Mars 2026", "not a date"),
    ("timestamp", "0001-01-01T00:00:00+01:00", "years 1 to 9999"),
    ("timestamp", "9999-12-31T23:00:00-01:00", "years 1 to 9999"),
    ("timestamp", "2026-03-01T24:00:00", "not a time"),
    ("timestamp", "2026-03-01 13:00 PM", "not a time"),
    ("timestamp", "2026-03-01 10:00 CST", "not a time"),
    ("timestamp", "1772359200", "not a time"),
]


def bodies(text):
    return {
        JSON: json.dumps([{"v": None}, {"v": text}]),
        NDJSON: '{"v": null}\n' + json.dumps({"v": text}),
        CSV: f'v\n"{text}"\n',
        ARROW: stream({"v": [None, text]}),
    }


@pytest.mark.parametrize(("kind", "text", "expected"), TAKEN)
def test_text_means_the_same_in_every_format(kind, text, expected):
    for content_type, body in bodies(text).items():
        assert rows_of(read(body, content_type, thing(v=kind)))[-1] == {"v": expected}, content_type
    assert reply_column(convert_value(text, parse_field_type(kind), "UTC")) == [expected]


@pytest.mark.parametrize(("kind", "text", "reason"), REFUSED)
def test_a_bad_value_is_named_in_every_format(kind, text, reason):
    for content_type, body in bodies(text).items():
        with pytest.raises(Invalid, match=rf'^(row|line) 2: field "v": .*{reason}') as refusal:
            read(body, content_type, thing(v=kind))
        assert f'"{text}"' in refusal.value.message
    with pytest.raises(Invalid, match=reason):
        convert_value(text, parse_field_type(kind), "UTC")


def numeral(rng):
    def digits(most):
        return "".join(rng.choices("0009123", k=rng.randint(1, most)))

    most = rng.choice([2, 8, 20, 45])
    return (
        rng.choice(["", "-"])
        + digits(most)
        + rng.choice(["", f".{digits(most)}"])
        + rng.choice(["", "", f"e{rng.randint(-40, 40)}"])
    )


@pytest.mark.parametrize("kind", ["integer", "decimal(5,2)", "decimal(18,0)", "decimal(38,10)", "decimal(38,38)"])
def test_numerals_are_kept_exactly_or_not_at_all(kind):
    rng, field_type = random.Random(kind), parse_field_type(kind)

    def exactly(text):
        unscaled = Fraction(text) * 10**field_type.scale
        fits = -(2**63) <= unscaled < 2**63 if kind == "integer" else abs(unscaled) < 10**field_type.precision
        return Fraction(text) if unscaled.denominator == 1 and fits else None

    texts = [numeral(rng) for _ in range(3000)]
    # Alone, a plain value takes Arrow's cast; among the others, it does not.
    for some in [texts, *([text] for text in texts[:300])]:
        converted = convert_column(pa.array(some), field_type, "UTC").to_pylist()
        assert [None if value is None else Fraction(value) for value in converted] == list(map(exactly, some)), some[:3]


def test_a_float_is_the_decimal_that_it_prints_as():
    rng, target = random.Random(1), parse_field_type("decimal(20,3)")
    floats = [round(rng.uniform(-1, 1) * 10 ** rng.randint(0, 18), rng.randint(0, 4)) for _ in range(500)]
    printed = [Decimal(repr(value)) for value in floats]
    expected = [value if abs(value) < 10**17 and value.as_tuple().exponent >= -3 else None for value in printed]
    assert convert_column(pa.array(floats), target, "UTC").to_pylist() == expected
    assert [convert_column(pa.array([value]), target, "UTC")[0].as_py() for value in floats] == expected


MIDNIGHT, NOON = (datetime.fromisoformat(f"2026-03-01T{hour}:00+01:00") for hour in ("00", "12"))


@pytest.mark.parametrize(
    ("column", "kind", "expected"),
    [
        (pa.array([1, 2**53 + 1, 2**63 - 1, 2**60]), "float", [1.0, None, None, 2.0**60]),
        (pa.array([1.0, 1.5, 2.0**62, 2.0**63, float("nan")]), "integer", [1, None, str(2**62), None, None]),
        (pa.array(["0.1", "9007199254740993", "x", "NaN"]), "float", [0.1, None, None, "NaN"]),
        (pa.array([Decimal("0.10"), Decimal("1234567890123456.78")]), "float", [0.1, None]),
        (pa.array([Decimal("1.50"), Decimal("1.55")]), "decimal(3,1)", ["1.5", None]),
        (pa.array([Decimal("0.0000000001"), Decimal(0)]), "text", ["0.0000000001", "0.0000000000"]),
        (pa.array([1.5, float("-inf"), float("nan")]), "text", ["1.5", "-Infinity", "NaN"]),
        (pa.array([True, False]), "integer", [1, 0]),
        (pa.array([0, 1, 2]), "boolean", [False, True, None]),
        (pa.array([date(2026, 3, 1)]), "timestamp", ["2026-02-28T23:00:00Z"]),
        (pa.array([MIDNIGHT, NOON], TIMESTAMP), "date", ["2026-03-01", None]),
        (pa.array([NOON], TIMESTAMP), "text", ["2026-03-01T11:00:00Z"]),
    ],
)
def test_retyping_keeps_what_it_can_exactly(column, kind, expected):
    padded = pa.concat_arrays([column, pa.nulls(1, column.type), column])[len(column) :]
    assert reply_column(convert_column(padded, parse_field_type(kind), "Europe/Amsterdam")) == [None, *expected]


def test_every_type_can_be_retyped_to_every_other():
    samples = {
        "text": "x",
        "integer": 1,
        "float": 1.5,
        "decimal(9,7)": "1.5",
        "boolean": True,
        "date": "2026-01-01",
        "timestamp": "2026-01-01",
    }
    types = list(map(parse_field_type, samples))
    for source, value in zip(types, samples.values(), strict=True):
        one = convert_value(value, source, "UTC")
        for column in (one, one[:0], pa.array([], one.type), pa.nulls(3, one.type)):
            for target in types:
                converted = convert_column(column, target, "Asia/Kolkata")
                converted.validate(full=True)
                assert (converted.type, len(converted)) == (arrow_type(target), len(column))
                assert converted.null_count >= column.null_count


def test_parameters_follow_the_rules_for_json():
    integer = parse_field_type("integer")
    assert [convert_value(value, integer, "UTC")[0].as_py() for value in ("5", 5, 5.0, Decimal("5"), None)] == [
        5
    ] * 4 + [None]
    for value in (True, 1.5, "", "\ud800"):
        with pytest.raises(Invalid):
            convert_value(value, integer, "UTC")
