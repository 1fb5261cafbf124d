import gzip
import io
import json
import zipfile
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter

from milepost.errors import Invalid, Malformed, MilepostError, TooLarge
from milepost.formats import files, text_blocks
from milepost.limits import Limits
from tests.formats.reading import Loaded, thing

ORDERS = thing("id", id="text", name="text", amount="decimal(12,2)", paid="boolean", day="date")
ROWS = [
    {"id": "007", "name": "Müller €", "amount": "1234.50", "paid": True, "day": "2026-03-04"},
    {"id": "NA", "name": None, "amount": "-0.30", "paid": False, "day": "2026-03-13"},
]
CLEAN = "id,name,amount,paid,day\n007,Müller €,1234.50,true,2026-03-04\nNA,,-0.30,false,2026-03-13\n"
CELLS = [
    list(ROWS[0]),
    ["007", "Müller €", 1234.5, True, date(2026, 3, 4)],
    ["NA", None, -0.1 - 0.2, False, "13/03/2026"],
]


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "yyyy-mm-dd", "nan_inf_to_errors": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(number, 0, row)
    return content.getvalue()


def open_document(rows):
    def cell(text):
        return f'<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>'

    table = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f'<office:spreadsheet><table:table table:name="S">{table}</table:table></office:spreadsheet>'
        )
    return content.getvalue()


def parquet(table):
    content = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(table), content, row_group_size=1)
    return content.getvalue()


@pytest.fixture
def load(tmp_path):
    def run(name, content, schema=ORDERS, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return Loaded(tmp_path / name, schema, **options)

    return run


SAVED = {
    "clean.csv": CLEAN,
    "mark.csv": CLEAN.encode("utf-8-sig"),
    "windows.csv": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "unicode.txt": CLEAN.replace(",", "\t").encode("utf-16"),
    "mac.csv": CLEAN.replace("\n", "\r"),
    "declared.csv": "sep=~\n" + CLEAN.replace(",", "~"),
    "titled.csv": 'Orders; "all" of them\nname,Finance\n\n' + CLEAN,
    "spaced.csv": CLEAN.replace(",", ", ").replace("1234.50", '"1,234.50"').replace("name", '"name"'),
    "gaps.csv": CLEAN.replace("\n", "\n,,,,\n\n"),
    "wide.csv": CLEAN.replace("\n", ",,\n"),
    "german.csv": " ID ;Name;AMOUNT;paid;day\n007;Müller €;1.234,50;Yes;04.03.2026\nNA;;-0,3;no;13.03.2026",
    "american.csv": 'id,name,amount,paid,day\n"007","Müller €","1,234.50",Y,3/4/26\nNA,"",(0.30),N,3/13/26\n',
    "array.json": json.dumps(ROWS, indent=2),
    "lines.ndjson": "".join(json.dumps(row) + "\n\n" for row in ROWS),
    "lines.json": "\n".join(map(json.dumps, ROWS)).encode("utf-16"),
    "no-suffix": json.dumps(ROWS),
    "typed.parquet": parquet(
        {
            "ID": pa.array(["007", "NA"]).dictionary_encode(),
            "name": pa.array(["Müller €", None], pa.large_string()),
            "amount": [Decimal("1234.5"), Decimal("-0.3")],
            "paid": [True, False],
            "day": [datetime.fromisoformat(row["day"]) for row in ROWS],
        }
    ),
    "book.xlsx": workbook(Orders=CELLS),
    "report.xlsx": workbook(
        Notes=[["Read me"]], Orders=[[], [None, "Orders"], [], *([None, *row] for row in CELLS)], Empty=[]
    ),
    "book.ods": open_document(line.split(",") for line in CLEAN.splitlines()),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_files_rows(load, name):
    content = SAVED[name].encode() if isinstance(SAVED[name], str) else SAVED[name]
    for loaded in (load(name, content), load(f"{name}.gz", gzip.compress(content))):
        assert (loaded.rows, loaded.skipped) == (ROWS, [])
        assert loaded.shares == sorted(loaded.shares)
        assert loaded.shares[-1] == 1


@pytest.mark.parametrize("name", ["windows.csv", "array.json", "lines.json", "typed.parquet", "book.xlsx", "book.ods"])
def test_a_file_that_is_cut_short_never_crashes(load, name):
    content = SAVED[name].encode() if isinstance(SAVED[name], str) else SAVED[name]
    for whole in (content, gzip.compress(content)):
        with pytest.raises(MilepostError):
            load(name, whole[:-7])


def test_what_was_assumed_is_said(load):
    assert "Windows-1252" in load("a.csv", SAVED["windows.csv"]).notes[0]
    assert "line 4" in load("a.csv", SAVED["titled.csv"]).notes[0]
    assert load("a.xlsx", SAVED["report.xlsx"]).notes == [
        'Read the sheet "Orders", and not "Notes". Choose another with --sheet.',
        "The header is in row 4. What is above it was skipped.",
    ]


def test_another_encoding_can_be_named(load):
    assert load("a.csv", "id\nŁódź".encode("cp1250"), encoding="windows-1250").rows == [{"id": "Łódź"}]
    with pytest.raises(Malformed, match="--encoding utf-16-le"):
        load("a.csv", "id\n1".encode("utf-16-le"))


@pytest.mark.parametrize("size", range(64, 68))
def test_the_encodings_sample_may_end_anywhere(load, monkeypatch, size):
    monkeypatch.setattr(files, "BLOCK_BYTES", size)
    assert load("a.csv", "id\né,\n".replace(",", "é" * 99)).rows == [{"id": "é" * 100}]
    with pytest.raises(Malformed, match=r"line 102: .* --encoding"):
        load("a.csv", b"id\n" + b"a\n" * 100 + b"\xe9\n")


def test_the_last_line_can_settle_how_the_first_is_read(load, monkeypatch):
    monkeypatch.setattr(text_blocks, "BLOCK_BYTES", 64)
    start = "id;amount;day\n" + "1;1.250;03/04/2026\n" * 50
    assert load("a.csv", start + "2;0,5;13/04/2026").rows[0] == {"id": "1", "amount": "1250.00", "day": "2026-04-03"}
    assert load("a.csv", start + "2;0.5;04/13/2026").rows[0] == {"id": "1", "amount": "1.25", "day": "2026-03-04"}
    with pytest.raises(Invalid, match=r"--decimal-mark '\.' or --decimal-mark ','"):
        load("a.csv", start)
    with pytest.raises(Invalid, match="--dates '%d/%m/%Y' or --dates '%m/%d/%Y'"):
        load("a.csv", start, decimal_mark=",")


def test_a_late_fraction_is_not_rounded(load):
    content = "n\n" + "1\n" * 50_000 + "2.5\n"
    assert load("a.csv", content, thing(n="float")).rows[-1] == {"n": 2.5}
    with pytest.raises(Invalid, match=r'line 50002: field "n": "2.5" is not a whole number'):
        load("a.csv", content, thing(n="integer"))


@pytest.mark.parametrize(
    ("name", "content"), [("a.csv", "id,colour,ammount\n1,red,2"), ("a.json", '{"id": 1, "colour": [], "ammount": 2}')]
)
def test_unknown_columns_are_skipped_but_a_misspelling_is_refused(load, name, content):
    with pytest.raises(Invalid, match=r'"ammount" matches no field. Did you mean "amount"'):
        load(name, content, reject=True)
    renamed = load(name, content, rename={"Ammount": "amount"})
    assert (renamed.rows, renamed.skipped) == ([{"id": "1", "amount": "2.00"}], ["colour"])
    assert load(name, content, skip=["ammount"]).rows == [{"id": "1"}]


def test_a_near_name_is_no_misspelling_of_a_field_that_is_filled(load):
    assert load("a.csv", "id,name,names,\n1,a,b,c").skipped == ["names", "(column 4)"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        ("1,2\n3,4", {}, "No column matches"),
        ("name\nx", {}, 'No column fills "id"'),
        ("id,name,Name\n1,a,b", {}, "Two columns"),
        (CLEAN, {"skip": ["nmae"]}, 'no column "nmae"'),
        (CLEAN, {"rename": {"name": "nmae"}}, 'no field "nmae"'),
        (CLEAN, {"separator": "::"}, "one ASCII character"),
        (workbook(A=CELLS, B=CELLS), {}, '"A", "B" fit equally well. Choose one with --sheet'),
        (workbook(A=CELLS), {"sheet": "Z"}, 'no sheet "Z". Its sheets are "A"'),
        (workbook(A=[]), {}, "empty"),
    ],
    ids=range(10),
)
def test_a_file_that_does_not_fit_is_refused_whole(load, content, options, message):
    with pytest.raises(Invalid, match=message):
        load("file", content, reject=True, **options)


def test_a_file_of_no_records_loads_nothing(load):
    for name, content in (
        ("a.csv", "id,name"),
        ("a.json", "[]"),
        ("a.xlsx", workbook(A=CELLS[:1])),
        ("a.parquet", parquet({"id": []})),
    ):
        assert load(name, content).chunks == []


def test_partial_rows_stay_partial_and_in_order_across_chunks(load):
    rows = [{"id": str(n % 7)} | [{}, {"name": None}, {"name": "x" * 50}, {"paid": True}][n % 4] for n in range(500)]
    loaded = load("a.ndjson", "\n".join(map(json.dumps, rows)), limits=Limits(max_body_bytes=4000))
    assert loaded.rows == rows
    assert len(loaded.chunks) > 5
    assert max(len(chunk.body) for chunk in loaded.chunks) < 4000
    assert loaded.chunks[-1].last_place == "line 500"


def test_a_workbooks_bad_cells_are_named_by_the_sheets_row(load):
    rows = {
        2: ["id", "name", "amount"],
        3: [1, "a", 1.005],
        5: [2, float("nan"), 1],
        6: [3, "c", "1,5"],
        7: [4.0, 5, 2.25],
    }
    loaded = load("a.xlsx", workbook(A=rows, B=CELLS), sheet="A", reject=True)
    assert loaded.rows == [{"id": "3", "name": "c", "amount": "1.50"}, {"id": "4", "name": "5", "amount": "2.25"}]
    assert [reject.place for reject in loaded.rejects] == ["row 4", "row 6"]
    assert "spreadsheet's error" in loaded.rejects[1].reason
    assert load("a.xlsx", workbook(A=[["x"], [1 / 3]]), thing(x="float")).rows == [{"x": 0.3333333333333333}]


def test_workbook_limits(load):
    with pytest.raises(TooLarge, match="MILEPOST_MAX_WORKBOOK_CELLS"):
        load("a.xlsx", workbook(A={0: ["id"], 1_000_000: [None] * 16_000 + ["stray"]}))
    for name, limit in (
        ("book.ods", "max_workbook_cells"),
        ("book.xlsx", "max_zip_bytes"),
        ("book.xlsx", "max_zip_entries"),
    ):
        with pytest.raises(TooLarge, match=limit.upper()):
            load(name, SAVED[name], limits=Limits(**{limit: 5}))


def test_an_old_excel_workbook_is_read(shared_data):
    path, item = shared_data / "biztalk" / "btdf__Bam.xls", "Selected Activity Items:"
    loaded = Loaded(path, thing(item="text"), rename={item: "item"})
    assert loaded.rows[:2] == [{"item": "EndToEndActivity.Data1"}, {"item": "EndToEndActivity.Received"}]


@pytest.mark.parametrize("text", ["画脆眷岸" * 3, "é", "±²³", "Ã©"])
def test_valid_utf8_is_never_taken_for_another_encoding(load, text):
    assert load("a.csv", CLEAN.replace("Müller €", text)).rows[0]["name"] == text


def test_a_row_of_totals_is_a_bad_record(load):
    start = "id,amount\na,1.50\nb,2\n"
    with pytest.raises(Invalid, match="line 4: this is a total"):
        load("a.csv", start + "Total,3.50\n,\n")
    assert [reject.record for reject in load("a.csv", start + "Total:,3.5", reject=True).rejects] == ["Total:,3.5"]
    assert len(load("a.csv", start + "Total,4").rows) == len(load("a.csv", start + "c,3.5").rows) == 3


def test_too_many_rejects_refuse_the_file(load):
    with pytest.raises(TooLarge, match="MILEPOST_MAX_REJECTS"):
        load("a.csv", "id,amount\n" + "a,x\n" * 3, reject=True, limits=Limits(max_rejects=2))
