import pytest
from playwright.sync_api import expect

from tests.support.browser import sign_in, tile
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


def test_a_million_rows_scroll_to_any_depth_and_stay_live(open_ledger, page):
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
