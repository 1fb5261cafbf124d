import gzip
import json
import random

import msgspec
import pytest

from milepost.errors import Invalid, Malformed, MilepostError, TooLarge, UnsupportedMedia
from milepost.formats.body import decompress
from milepost.formats.json_text import decode_json
from milepost.limits import Limits
from tests.formats.reading import CSV, JSON, NDJSON, read, rows_of, thing

ALL = thing("id", id="text", n="integer", x="float", amount="decimal(30,2)", ok="boolean", day="date", at="timestamp")
CHOICES = {
    "n": [0, -7, 2**53, str(2**53 + 1), str(-(2**63))],
    "x": [0.1, -2.0, 1e300, "NaN", "Infinity", "-Infinity"],
    "amount": ["0.00", "-19.90", "1234567890123456789012345678.91"],
    "ok": [True, False],
    "day": ["0001-01-01", "9999-12-31"],
    "at": ["2026-03-01T10:00:00Z", "1969-12-31T23:59:59.000001Z"],
}


@pytest.mark.parametrize("seed", range(60))
def test_whatever_a_reply_holds_is_read_back_with_absent_apart_from_null(seed):
    rng = random.Random(seed)
    absent, variety = rng.choice([0, 0.2, 0.9]), rng.choice([2, None])
    rows = [
        {"id": rng.choice(["", "NA", 'a"\\\n', "é😀\0", "null"])}
        | {name: rng.choice([None, *values[:variety]]) for name, values in CHOICES.items() if rng.random() >= absent}
        for _ in range(rng.choice([1, 3, 40]))
    ]
    texts = [json.dumps(row, ensure_ascii=seed % 2) for row in rows]
    for parsed in (
        read(f"[{','.join(texts)}]", JSON, ALL),
        read("\r\n".join(texts), NDJSON, ALL),
        read("\ufeff" + "\n\n".join(texts), NDJSON, ALL),
    ):
        assert rows_of(parsed) == rows
        assert parsed.rows.schema.names == [name for name in ALL.field_names if any(name in row for row in rows)]
        assert set(parsed.given) == {name for name in parsed.rows.schema.names if not all(name in row for row in rows)}


def test_json_numbers_keep_their_digits():
    body = (
        '[{"id": "a", "amount": 1234567890123456789012345678.91}, {"id": "b", "amount": 7}, {"id": "c", "amount": 1e2}'
    )
    amounts = ["1234567890123456789012345678.91", "7.00", "100.00"]
    assert [row["amount"] for row in rows_of(read(body + "]", JSON, ALL))] == amounts
    assert rows_of(read(body + ', {"id": 1.10, "n": 3.0}]', JSON, ALL))[3] == {"id": "1.10", "n": 3}


def test_a_decimal_mark_applies_to_strings_and_not_to_numbers():
    parsed = read('[{"id": "a", "x": 1.234}, {"id": "b", "x": "1.234"}]', JSON, ALL, decimal_mark=",")
    assert [row["x"] for row in rows_of(parsed)] == [1.234, 1234]


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ('{"id": "b", "n": 1.5}', 'field "n": "1.5" is not a whole number'),
        ('{"id": "b", "n": true}', 'field "n": "true" is not a number'),
        ('{"id": "b", "n": ""}', 'field "n": "" is not a number'),
        ('{"id": "b", "n": 1' + "0" * 5000 + "}", "64-bit"),
        ('{"id": "b", "x": 1e400}', "does not fit in a float"),
        ('{"id": "b", "x": "1,5"}', "is not a number"),
        ('{"id": "b", "amount": 19.995}', "more decimals"),
        ('{"id": "b", "amount": true}', "is not a number"),
        ('{"id": "b", "amount": [1]}', "several values"),
        ('{"id": {"a": 1}}', "several values"),
        ('{"id": "b", "ammount": 1}', 'no field "ammount". Did you mean "amount"'),
        ('{"id": "b", "\\u001b[2J": null}', r'no field "\\u001b\[2J"'),
        ('{"id": null}', '"id" is in the key'),
        ('{"n": 1}', '"id" is in the key'),
        ("[1]", "not a JSON object"),
        ("null", "not a JSON object"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_record_refuses_the_request_or_is_rejected_alone(record, reason):
    records = ['{"id": "a"}', record, '{"id": "c", "n": 3}']
    for body, content_type, unit in ((f"[{','.join(records)}]", JSON, "row"), ("\n".join(records), NDJSON, "line")):
        with pytest.raises(Invalid, match=f"^{unit} 2: .*{reason}"):
            read(body, content_type, ALL)
        parsed = read(body, content_type, ALL, reject=True)
        assert rows_of(parsed) == [{"id": "a"}, {"id": "c", "n": 3}]
        assert [(reject.place, reject.record) for reject in parsed.rejects] == [(f"{unit} 2", record)]
        assert parsed.place(1) == f"{unit} 3"


def test_ndjson_counts_blank_lines_and_rejects_broken_ones():
    parsed = read('\n{"id": "a"}\n\n{"id": \n' + "[" * 100_000 + '\n{"id": "b"}\n', NDJSON, ALL, reject=True)
    assert [parsed.place(row) for row in range(2)] == ["line 2", "line 6"]
    assert [reject.place for reject in parsed.rejects] == ["line 4", "line 5"]
    assert "MILEPOST_MAX_NESTING" in parsed.rejects[1].reason


def test_no_rows_and_rows_of_no_fields():
    assert rows_of(read("[]", JSON, ALL)) == rows_of(read("", NDJSON, ALL)) == []
    assert rows_of(read("[{}, {}]", JSON, thing(v="text"))) == [{}, {}]
    assert rows_of(read('[{}, {"w": 1}]', JSON, thing(v="text"), reject=True)) == [{}]


def test_any_field_name_works():
    row = {'say "x"': 1, "größe\\": 2, "__class__": 3}
    assert rows_of(read(json.dumps(row), JSON, thing(**dict.fromkeys(row, "integer")))) == [row]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"", "no JSON"),
        (b'[{"id": "a"},\n {"id": }]', "line 2, column 9"),
        (b'[{"id": "a"}', "ends too soon"),
        (b'{"id": "a", "x": NaN}', "as strings"),
        (b'{"id": "a"}\n{"id": "b"}', "NDJSON"),
        (b'{"id": "\xe9"}', "UTF-8"),
        (b'{"id": "\\ud800"}', "escape"),
    ],
)
def test_malformed_json_says_where(body, message):
    with pytest.raises(Malformed, match=message):
        read(body, JSON, ALL, reject=True)


def test_content_types():
    for content_type in ("", "application/x-www-form-urlencoded", "Application/JSON; charset=utf-8"):
        assert rows_of(read('{"id": "a"}', content_type, ALL)) == [{"id": "a"}]
    with pytest.raises(UnsupportedMedia, match="text/csv"):
        read("<a/>", "text/xml", ALL)


def test_limits_hold_at_their_edge():
    schema, limits = thing(("a", "b"), a="text", b="integer", v="text"), Limits(max_value_bytes=20, max_key_bytes=12)
    assert len(rows_of(read('{"a": "éé", "b": 1, "v": "' + "é" * 10 + '"}', JSON, schema, limits=limits))) == 1
    for key, value, limit in (("ééx", "", "KEY_BYTES"), ("", "é" * 10 + "x", "VALUE_BYTES")):
        for body, content_type in (
            (json.dumps({"a": key, "b": 1, "v": value}), JSON),
            (f"a,b,v\n{key or 'k'},1,{value}", CSV),
        ):
            with pytest.raises(Invalid, match=f"MILEPOST_MAX_{limit}"):
                read(body, content_type, schema, limits=limits)
    with pytest.raises(TooLarge, match="MILEPOST_MAX_FIELDS"):
        read(json.dumps({f"f{n}": 1 for n in range(2001)}), JSON, schema)
    sparse, wide = json.dumps([{f"f{n % 100}": 1} for n in range(1000)]), {f"f{n}": "integer" for n in range(100)}
    with pytest.raises(TooLarge, match="MILEPOST_MAX_DECOMPRESSED_BYTES"):
        read(sparse, JSON, thing(**wide), limits=Limits(max_decompressed_bytes=100_000))


def test_nesting_counts_brackets_outside_strings_only():
    def nested(depth):
        return b'["[[\\"[{\\\\", "",' * depth + b"1" + b"]" * depth

    assert decode_json(nested(64), list, Limits())[0] == '[["[{\\'
    with pytest.raises(Invalid, match="MILEPOST_MAX_NESTING"):
        decode_json(nested(65), list, Limits())


def test_a_document_of_another_form_names_the_place():
    with pytest.raises(Invalid, match=r"Expected `int`, got `str` - at `\$\[1\]`"):
        decode_json(b'[1, "2"]', list[int], Limits())
    raw = decode_json(b'{"rows": [{"id": "a"}]}', dict[str, msgspec.Raw], Limits())["rows"]
    assert rows_of(read(raw, JSON, ALL)) == [{"id": "a"}]


def test_gzip_is_bounded():
    limits = Limits(max_decompressed_bytes=1000)
    assert decompress(gzip.compress(b"a" * 500) * 2, "GZIP", limits) == b"a" * 1000
    assert decompress(b"plain", "", limits) == b"plain"
    with pytest.raises(TooLarge, match="MILEPOST_MAX_DECOMPRESSED_BYTES"):
        decompress(gzip.compress(b"a" * 1001), "gzip", limits)
    for damaged in (b"plain", gzip.compress(b"a")[:-3]):
        with pytest.raises(Malformed):
            decompress(damaged, "gzip", limits)
    with pytest.raises(UnsupportedMedia):
        decompress(b"", "br", limits)


def test_damaged_json_is_read_or_refused_and_never_crashes():
    rng, whole = (
        random.Random(0),
        json.dumps({"id": "é"} | {name: values[1] for name, values in CHOICES.items()}).encode(),
    )
    outcomes = set()
    for _ in range(600):
        body = bytearray(whole)
        body[rng.randrange(len(body))] = rng.choice(b'"\\[]{},:-e.09 \n\xff\0')
        try:
            outcomes.add(len(rows_of(read(bytes(body), rng.choice([JSON, NDJSON]), ALL, reject=rng.random() < 0.5))))
        except MilepostError as error:
            outcomes.add(error.status)
    assert outcomes == {0, 1, 400, 422}


def test_a_body_of_several_batches_is_one_result():
    rows = [{"id": str(n), "n": n} if n < 30_000 else {"id": str(n), "ok": None} for n in range(45_000)]
    parsed = read(json.dumps([*rows[:25_000], {"id": None}, *rows[25_000:]]), JSON, ALL, reject=True)
    assert rows_of(parsed) == rows
    assert ([reject.place for reject in parsed.rejects], parsed.place(44_999)) == (["row 25001"], "row 45001")
    with pytest.raises(TooLarge, match="MILEPOST_MAX_REJECTS"):
        read("[1, {}, 2]", JSON, ALL, reject=True, limits=Limits(max_rejects=2))
