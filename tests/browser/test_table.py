import pytest
from playwright.sync_api import expect

from tests.support.browser import expect_rows, sign_in, tile
from tests.support.server import succeeded

LEDGER = """
objects:
  entries: {key: [id], fields: {id: integer, note: text}}
views:
  ordered: {sql: "SELECT id, note FROM entries ORDER BY id"}
  unordered: {sql: "SELECT id, note FROM entries"}
dashboards:
  ordered: {tiles: [{title: Entries, view: ordered}]}
  unordered: {tiles: [{title: Entries, view: unordered, height: 12}]}
"""
TYPED = """
timezone: Europe/Amsterdam
objects:
  bills:
    key: id
    fields: {id: integer, note: text, amount: "decimal(12,2)", paid: boolean, due: date, sent: timestamp}
views:
  every_bill: SELECT * FROM bills
dashboards:
  bills: {tiles: [{title: Bills, view: every_bill}]}
"""
ROW_PIXELS = 34
# The place in the view and the id of each row in sight, once they are all there.
IN_SIGHT = """() => {
    const scroller = document.querySelector(".table-scroller");
    const top = scroller.querySelector("th").getBoundingClientRect().bottom;
    const bottom = scroller.getBoundingClientRect().bottom;
    const rows = [...scroller.querySelectorAll("tbody tr")].filter((row) => {
        const box = row.getBoundingClientRect();
        return top < box.y + box.height / 2 && box.y + box.height / 2 < bottom;
    });
    const whole = rows.length >= Math.floor((bottom - top) / 34) && rows.every((row) => row.cells.length === 2);
    return whole && rows.map((row) => [row.ariaRowIndex - 2, Number(row.cells[0].textContent)]);
}"""


@pytest.fixture
def open_ledger(deploy, page):
    def open_with(rows, dashboard):
        server = deploy(LEDGER)
        body = "id\n" + "\n".join(map(str, range(rows)))
        succeeded(server.http.post("/api/objects/entries/rows", content=body, headers={"Content-Type": "text/csv"}))
        sign_in(page, server, f"/dashboards/{dashboard}")
        expect(tile(page, "Entries")).to_contain_text(f"{rows:,} rows")
        return server, page.locator(".table-scroller")

    return open_with


def rows_in_sight(page, condition="true"):
    """Waits for rows that meet a condition on `first` and `last`, their places in the view."""
    return page.wait_for_function(f"""() => {{
        const rows = ({IN_SIGHT})();
        const [first, last] = rows ? [rows[0][0], rows.at(-1)[0]] : [];
        return rows && ({condition}) && rows;
    }}""").json_value()


def test_a_million_rows_scroll_sort_and_filter_and_stay_live(open_ledger, page):
    server, scroller = open_ledger(1_000_000, "ordered")
    scroller.evaluate("element => { element.scrollTop = element.scrollHeight / 2 }")
    middle = rows_in_sight(page, "Math.abs(first - 500_000) < 1000")
    assert [id for _, id in middle] == [place for place, _ in middle]
    assert scroller.locator("tr").count() < 50

    # The wheel moves row by row, across pages, though the scrollbar stands for twenty times its length.
    first = middle[0][0]
    scroller.hover()
    for turn in range(1, 13):
        page.mouse.wheel(0, 30 * ROW_PIXELS)
        assert rows_in_sight(page, f"first === {first + 30 * turn}")[0][1] == first + 30 * turn

    server.write("entries", {"id": first + 362, "note": "changed in the deep"})
    expect(scroller.get_by_text("changed in the deep")).to_be_in_viewport()

    scroller.press("End")
    assert rows_in_sight(page, "last === 999_999")[-1][1] == 999_999
    scroller.press("Home")
    assert rows_in_sight(page, "first === 0")[0][1] == 0

    # Sorting and filtering reach rows that the browser never held, and start again from the top.
    scroller.press("End")
    rows_in_sight(page, "last === 999_999")
    for direction, top in [("ascending", 0), ("descending", 999_999)]:
        page.get_by_role("button", name="Id", exact=True).click()
        expect(page.get_by_role("columnheader", name="Id")).to_have_attribute("aria-sort", direction)
        rows_in_sight(page, f"first === 0 && rows[0][1] === {top}")
    add_filter(page, "Note", "contains", "deep")
    expect_rows(page, "Entries", [[str(first + 362), "changed in the deep"]])
    server.write("entries", {"id": 999_000, "note": "deeper"})
    expect_rows(page, "Entries", [["999000", "deeper"], [str(first + 362), "changed in the deep"]])


def add_filter(page, column, condition, value=None):
    page.get_by_role("button", name=f"Filter by {column}").click()
    page.get_by_label("Condition").select_option(label=condition)
    if value is not None:
        control = page.get_by_label("Value")
        control.select_option(value) if value in ("true", "false") else control.fill(value)
    page.get_by_role("button", name="Apply").click()


def test_every_type_can_be_filtered_and_sorts_add_up(deploy, page):
    server = deploy(TYPED)
    columns = ["id", "note", "amount", "paid", "due", "sent"]
    rows = [
        [1, "100% 'x'", "9.50", True, "2026-03-01", "2026-03-01T09:00:00Z"],
        [2, "1000", "10.25", False, "2026-03-02", "2026-03-01T09:30:00Z"],
        [3, None, "10.26", True, "2026-03-03", "2026-03-01T10:00:00Z"],
    ]
    server.write("bills", [dict(zip(columns, row, strict=True)) for row in rows])
    sign_in(page, server, "/dashboards/bills")
    ids = page.locator("tbody td:first-child")
    for column, condition, value, kept in [
        ("Note", "contains", "0% '", "1"),
        ("Note", "has no value", None, "3"),
        ("Amount", ">", "10.255", "3"),
        ("Paid", "=", "false", "2"),
        ("Due", "≠", "2026-03-02", "13"),
        ("Sent", "≤", "2026-03-01T10:30", "12"),
    ]:
        add_filter(page, column, condition, value)
        expect(ids).to_have_text(list(kept))
        page.get_by_role("button", name="Remove the filter").click()
        expect(ids).to_have_text(list("123"))

    page.get_by_role("button", name="Paid", exact=True).click()
    for order in ("213", "231"):
        page.get_by_role("button", name="Amount", exact=True).click(modifiers=["Shift"])
        expect(ids).to_have_text(list(order))

    add_filter(page, "Id", "≥", "2")
    add_filter(page, "Id", "<", "2")
    expect(tile(page, "Bills")).to_contain_text("No rows match")
    page.get_by_role("button", name="Remove the filter Id ≥ 2").click()
    expect(ids).to_have_text(["1"])

    deploy(TYPED.replace("SELECT *", "SELECT id"))
    page.get_by_role("button", name="Undo the sorting").click()
    expect(ids).to_have_text(["1"])


def test_a_table_that_shrinks_under_the_reader_shows_what_is_left(open_ledger, page):
    server, scroller = open_ledger(60_000, "ordered")
    scroller.press("End")
    rows_in_sight(page, "last === 59_999")
    server.write("entries", [{"id": id} for id in range(20, 60_000)], op="delete")
    assert rows_in_sight(page, "last === 19")[-1][1] == 19


def test_scrolling_an_unordered_view_meets_every_row_once(open_ledger, page):
    _, scroller = open_ledger(900, "unordered")
    seen = set()
    for first in range(0, 900, 40):
        scroller.evaluate("(element, top) => { element.scrollTop = top }", first * ROW_PIXELS)
        seen |= set(map(tuple, rows_in_sight(page, f"first === {first} || last === 899")))
    assert sorted(id for _, id in seen) == list(range(900))
