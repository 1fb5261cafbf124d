import csv
import io
import random

import pytest

from milepost.errors import Invalid, Malformed
from milepost.formats import text_blocks
from tests.formats.reading import CSV, Loaded, read, rows_of, thing

NOTES = thing("id", id="text", note="text")


def test_a_byte_order_mark_and_semicolons():
    assert rows_of(read("\ufeffid;note\n1;a, b", CSV, NOTES)) == [{"id": "1", "note": "a, b"}]


def test_only_an_empty_cell_is_null_unless_nulls_says_more():
    body = "id,note\nNA,\nnull,NULL\nnan,-\n007, "
    assert [tuple(row.values()) for row in rows_of(read(body, CSV, NOTES, nulls=("-",)))] == [
        ("NA", None),
        ("null", "NULL"),
        ("nan", None),
        ("007", " "),
    ]


def test_over_http_the_first_line_is_the_header_and_every_column_a_field():
    assert rows_of(read(" NOTE ,Id\nx,1", CSV, NOTES)) == [{"id": "1", "note": "x"}]
    assert rows_of(read("id,note\n", CSV, NOTES)) == []
    for body, message in (
        ("id,notes\n1,x", 'Did you mean "note"'),
        ("Report\nid,note\n1,x", 'no field "Report"'),
        ("id,ID\n1,2", "Two columns"),
        ("note\nx", 'No column fills "id"'),
        ('id,"note\n1,x', "line 1: a quoted value is not closed"),
        ("\n", "no header"),
    ):
        with pytest.raises(Invalid, match=message):
            read(body, CSV, NOTES, reject=True)


def test_over_http_text_is_utf8_unless_the_content_type_says_otherwise():
    body = "id,note\n1,x\n2,Müller".encode("cp1252")
    assert rows_of(read(body, "text/csv; charset=windows-1252", NOTES))[1]["note"] == "Müller"
    with pytest.raises(Malformed, match=r"line 3: the text is not in UTF-8.*charset="):
        read(body, CSV, NOTES)
    for charset in ("klingon", "zlib", "rot13"):
        with pytest.raises(Malformed, match="no encoding"):
            read(body, f"text/csv; charset={charset}", NOTES)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("2,a,b", "the header has 2 columns, but this line has 3"),
        ("2,a,", "the header has 2 columns, but this line has 3"),
        ("2", "the header has 2 columns, but this line has 1"),
        ('2,"never closed', "a quoted value is not closed"),
        ('2,"a"b', "a quoted value is not closed"),
    ],
)
@pytest.mark.parametrize("last", ["z", '"z"'])
def test_a_broken_line_is_named_and_takes_no_other_with_it(line, reason, last):
    body = f'id,note\n\n1,"two\nlines"\n{line}\n3,5 feet\n4,{last}\n'
    with pytest.raises(Invalid, match=f"^line 5: {reason}"):
        read(body, CSV, NOTES)
    parsed = read(body, CSV, NOTES, reject=True)
    assert [(row["id"], parsed.place(place)) for place, row in enumerate(rows_of(parsed))] == [
        ("1", "line 3"),
        ("3", "line 6"),
        ("4", "line 7"),
    ]
    assert [(reject.place, reject.record) for reject in parsed.rejects] == [("line 5", line)]


@pytest.mark.parametrize("seed", range(80))
def test_random_tables_equal_what_was_written_wherever_blocks_end(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(text_blocks, "BLOCK_BYTES", rng.choice([16, 61, 4096]))
    separator, ending, width = rng.choice(",;\t|"), rng.choice(["\n", "\r\n", "\r"]), rng.choice([1, 2, 4])
    letters = rng.choice(["ab é\ufeff", 'ab,;"\n\r é'])
    names, good, ragged = [f"c{place}" for place in range(width)], [], []

    def written(cells):
        line = io.StringIO()
        csv.writer(line, delimiter=separator).writerow(cells)
        return line.getvalue().removesuffix("\r\n") + ending

    text = written(names)
    for _ in range(30):
        count = width if rng.random() < 0.85 else rng.choice([0, width + 1, width + 2])
        cells = [
            rng.choice("x\ufeff" + letters) + "x" + "".join(rng.choices(letters, k=rng.randrange(5)))
            for _ in range(count)
        ]
        cells[1:] = [cell if rng.random() < 0.8 else "" for cell in cells[1:]]
        if count == width:
            good.append({name: cell or None for name, cell in zip(names, cells, strict=True)})
        elif count:
            ragged.append(f"line {len(text.encode().splitlines()) + 1}")
        text += written(cells)
    path = tmp_path / "table.csv"
    path.write_bytes((text if seed % 2 else text.removesuffix(ending)).encode())
    loaded = Loaded(path, thing(**dict.fromkeys(names, "text")), reject=True, separator=separator)
    assert loaded.rows == good
    assert [reject.place for reject in loaded.rejects] == ragged


def amounts(*cells, kind="decimal(12,3)", **options):
    body = "v\n" + "".join(f'"{cell}"\n' for cell in cells)
    return [float(row["v"]) for row in rows_of(read(body, CSV, thing(v=kind), **options))]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.234", "0.125"], [1.234, 0.125]),
        (["1.234", "2,5"], [1234, 2.5]),
        (["1.234", "1.000.000"], [1234, 1e6]),
        (["1,234", "1,234.5", "12,34,567"], [1234, 1234.5, 1234567]),
        (["1\u202f234,5", "1 000", "\u22122,5"], [1234.5, 1000, -2.5]),
        (["1'234.50", "(12.50)", " 3 "], [1234.5, -12.5, 3]),
        (["12.50-", "1"], [-12.5, 1]),
        (["1,5E-2"], [0.015]),
    ],
)
def test_a_columns_own_values_settle_the_decimal_mark(cells, expected):
    assert amounts(*cells) == amounts(*cells, kind="float") == expected


@pytest.mark.parametrize("cells", [["1,234"], ["1.234", "5"], ["1.234-"], ["1,234", "1.5", "2,5"]])
def test_an_unsettled_decimal_mark_is_refused_with_the_setting(cells):
    with pytest.raises(Invalid, match=r"line 2, .* decimal_mark=\. or decimal_mark=,"):
        amounts(*cells, reject=True)


def test_the_decimal_mark_can_be_given_and_misplaced_marks_are_bad_values():
    assert amounts("1,234", decimal_mark=".", kind="integer") == [1234]
    assert amounts("1,234", decimal_mark=",") == [1.234]
    assert amounts("1,5", "2.5", "3.5", "1,23,4.5", "12 5", reject=True) == [2.5, 3.5]
    with pytest.raises(Invalid, match=r'"1.5" is not a number with "," as its decimal mark'):
        amounts("1.5", decimal_mark=",")


def test_a_word_for_nothing_suggests_the_setting():
    with pytest.raises(Invalid, match="give nulls=NULL"):
        amounts("NULL")
