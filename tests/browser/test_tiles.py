import pytest
from playwright.sync_api import expect

from tests.support.browser import expect_connection, expect_number, expect_rows, sign_in, tile, watched_page

SHOP = """
objects:
  orders:
    key: [id]
    fields: {id: integer, region: text, day: date, amount: "decimal(38,2)"}
views:
  total: {sql: SELECT sum(amount) AS total FROM orders}
  regions: {sql: "SELECT region, sum(amount) AS total FROM orders GROUP BY region"}
  days: {sql: "SELECT day, region, sum(amount) AS total FROM orders GROUP BY day, region"}
  biggest: {sql: "SELECT id, region, amount FROM orders ORDER BY amount DESC"}
dashboards:
  shop:
    title: Shop
    tiles:
      - {title: Number, view: total, chart: number}
      - {title: Bar, view: regions, chart: bar}
      - {title: Line, view: days, chart: line, series: region}
      - {title: Pie, view: regions, chart: pie}
      - {title: Table, view: biggest}
"""
CHARTS = ["Bar", "Line", "Pie"]


def order(id, region, amount, day="2026-03-01"):
    return {"id": id, "region": region, "amount": amount, "day": day}


def drawing(page, title):
    return tile(page, title).locator("canvas").evaluate("canvas => canvas.toDataURL()")


def expect_redrawn(page, title, before):
    canvas = tile(page, title).locator("canvas").element_handle()
    page.wait_for_function("([canvas, before]) => canvas.toDataURL() !== before", arg=[canvas, before])


def tooltip(page, title):
    canvas = tile(page, title).locator("canvas")
    box = canvas.bounding_box()
    off_centre = 0.4 * min(box["width"], box["height"]) if title == "Pie" else 0
    canvas.hover(position={"x": box["width"] / 2 + off_centre, "y": box["height"] / 2})
    return tile(page, title).locator(".tooltip")


def test_a_post_changes_a_tile_of_each_kind(deploy, page):
    server = deploy(SHOP)
    page.emulate_media(reduced_motion="reduce")
    sign_in(page, server, "/dashboards/shop")
    expect_connection(page, "live")
    expect_number(page, "Number", "—")
    for title in [*CHARTS, "Table"]:
        expect(tile(page, title)).to_contain_text("No rows")

    server.write("orders", order(1, "south", "10.00", "2026-03-02"))
    expect_number(page, "Number", "10.00")
    before = {title: drawing(page, title) for title in CHARTS}

    server.write("orders", [order(2, "north", "1490.00"), order(3, None, "500.00")])
    expect_number(page, "Number", "2,000.00")
    expect_rows(page, "Bar", [["north", "1,490.00"], ["south", "10.00"], ["(null)", "500.00"]])
    expect_rows(page, "Line", [["2026-03-01", "1,490.00", "—", "500.00"], ["2026-03-02", "—", "10.00", "—"]])
    expect_rows(
        page, "Pie", [["north", "1,490.00", "74.5%"], ["south", "10.00", "0.5%"], ["(null)", "500.00", "25.0%"]]
    )
    expect_rows(page, "Table", [["2", "north", "1490.00"], ["3", "—", "500.00"], ["1", "south", "10.00"]])
    for title in CHARTS:
        expect_redrawn(page, title, before[title])

    server.write("orders", {"id": 2}, op="delete")
    server.write("orders", {"id": 1, "amount": "501.00"})
    expect_rows(page, "Table", [["1", "south", "501.00"], ["3", "—", "500.00"]])
    tile(page, "Bar").get_by_role("button", name="Show as table").press("Enter")
    expect(tile(page, "Bar")).to_contain_text("2 rows")
    expect_rows(page, "Bar", [["south", "501.00"], ["—", "500.00"]])


def test_no_frame_shows_tiles_at_different_commits(deploy, page):
    server = deploy(SHOP)
    server.write("orders", order(1, "north", "0.00"))
    sign_in(page, server, "/dashboards/shop")
    expect(page.locator('[data-state="live"]')).to_have_count(5)
    page.evaluate("""() => {
        window.screens = [];
        const cells = ["[data-tile=Number] p", "[data-tile=Bar] td", "[data-tile=Pie] td", "td:nth-child(3).numeric"];
        const look = () => {
            screens.push(cells.map((cell) => document.querySelector(cell).textContent));
            requestAnimationFrame(look);
        };
        look();
    }""")
    for amount in range(1, 151):
        server.write("orders", {"id": 1, "amount": amount})
    expect_number(page, "Number", "150.00")
    screens = page.evaluate("screens")
    assert len({screen[0] for screen in screens}) > 1
    assert [screen for screen in screens if len(set(screen)) > 1] == []


def test_markup_in_data_stays_text(deploy, page):
    markup = '<img src="data:," onerror="console.error(1)"><b>{a|b}</b>'
    server = deploy(SHOP.replace("title: Shop", f"title: '{markup}'"))
    server.write("orders", order(1, markup, "5.00"))
    sign_in(page, server, "/dashboards/shop")
    expect(page.get_by_role("heading", level=1)).to_have_text(markup)
    expect_rows(page, "Table", [["1", markup, "5.00"]])
    for title in CHARTS:
        expect(tooltip(page, title)).to_contain_text(markup)
        expect(page.locator("main img")).to_have_count(0)


def test_big_numbers_show_every_digit(deploy, page):
    server = deploy(SHOP)
    amount = "123456789012345678901234567890.12"
    server.write("orders", [order(2**53, "north", amount), order(2**53 + 1, "north", "0.01")])
    sign_in(page, server, "/dashboards/shop")
    expect_rows(page, "Table", [["9007199254740992", "north", amount], ["9007199254740993", "north", "0.01"]])
    total = "123,456,789,012,345,678,901,234,567,890.13"
    expect_number(page, "Number", total)
    expect(tooltip(page, "Bar")).to_contain_text(total)
    cut = "cells => cells.filter((cell) => cell.scrollWidth > cell.clientWidth).length"
    assert page.locator("td.numeric, .number").evaluate_all(cut) == 0


TIMES = """
timezone: Europe/Amsterdam
objects:
  visits:
    fields: {day: date, seen_at: timestamp, people: integer}
views:
  recent:
    sql: SELECT * FROM visits WHERE day = $day AND seen_at >= $since
    parameters:
      day: {type: date, default: 2026-03-01}
      since: {type: timestamp, default: "2026-02-28T23:30:00Z"}
  months: {sql: "SELECT date_trunc('month', day) AS month FROM visits"}
dashboards:
  visits:
    tiles:
      - {title: Months, view: months}
      - {title: Table, view: recent}
      - {title: Bar, view: recent, chart: bar}
      - {title: Line, view: recent, chart: line, x: day}
      - {title: Times, view: recent, chart: line, x: seen_at}
"""
RECORD_CANVAS_TEXT = """
const fillText = CanvasRenderingContext2D.prototype.fillText;
CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
    this.canvas.dataset.text += `|${text}|`;
    fillText.call(this, text, ...rest);
};
"""


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Pacific/Kiritimati"])
def test_the_browsers_zone_moves_no_date_or_time(deploy, browser, zone):
    server = deploy(TIMES)
    server.write("visits", {"day": "2026-03-01", "seen_at": "2026-02-28T23:30:00Z", "people": 2})
    with watched_page(browser, timezone_id=zone) as page:
        page.add_init_script(RECORD_CANVAS_TEXT)
        sign_in(page, server, "/dashboards/visits")
        expect_rows(page, "Table", [["2026-03-01", "2026-03-01 00:30:00", "2"]])
        expect_rows(page, "Months", [["2026-03-01 00:00:00"]])
        expect(page.get_by_label("Day")).to_have_value("2026-03-01")
        expect(page.get_by_label("Since")).to_have_value("2026-03-01T00:30")
        for title, on_axis in [("Bar", "1 Mar"), ("Line", "1 Mar"), ("Times", "00:30")]:
            expect(tile(page, title).locator(f'canvas[data-text*="|{on_axis}|"]')).to_be_visible()
            expect(tooltip(page, title)).to_contain_text("2026-03-01")


def test_a_chart_of_thousands_of_categories_says_what_it_leaves_out(deploy, page):
    server = deploy(SHOP)
    server.write("orders", [order(number, f"region {number}", "1.00") for number in range(12_000)])
    sign_in(page, server, "/dashboards/shop")
    expect(tile(page, "Bar")).to_contain_text("Drawn from 10,000 of 12,000 rows · The 40 largest of 10,000 categories")
    expect(tile(page, "Line")).to_contain_text("The 8 largest of 10,000 series")
    expect(tile(page, "Pie")).to_contain_text("9,993 others")


def test_a_failing_view_fails_alone_and_heals(deploy, page):
    server = deploy(SHOP.replace("sum(amount) AS total FROM orders}", "sum(region::INTEGER) AS total FROM orders}"))
    server.write("orders", order(1, "7", "1.00"))
    sign_in(page, server, "/dashboards/shop")
    expect_number(page, "Number", "7")
    server.write("orders", order(1, "seven", "2.00"))
    expect(tile(page, "Number").get_by_role("alert")).to_contain_text("seven")
    expect_rows(page, "Table", [["1", "seven", "2.00"]])
    expect(tile(page, "Table")).to_have_attribute("data-state", "live")
    server.write("orders", order(1, "8", "2.00"))
    expect_number(page, "Number", "8")


def test_a_tile_that_cannot_draw_its_view_says_why_until_a_redeploy(deploy, page):
    server = deploy(SHOP.replace('"SELECT region, sum(amount) AS total', '"SELECT region'))
    server.write("orders", order(1, "north", "1.00"))
    sign_in(page, server, "/dashboards/shop")
    expect(tile(page, "Bar").get_by_role("alert")).to_contain_text("no column of numbers")
    expect_number(page, "Number", "1.00")
    deploy(SHOP)
    expect_rows(page, "Bar", [["north", "1.00"]])


@pytest.mark.parametrize(("motion", "flashed"), [("no-preference", ["2.00"]), ("reduce", [])])
def test_only_a_changed_cell_flashes(deploy, page, motion, flashed):
    server = deploy(SHOP)
    server.write("orders", order(1, "north", "1.00"))
    page.emulate_media(reduced_motion=motion)
    page.add_init_script(
        "window.flashed = []; Element.prototype.animate = function () { flashed.push(this.textContent) }"
    )
    sign_in(page, server, "/dashboards/shop")
    expect_rows(page, "Table", [["1", "north", "1.00"]])
    server.write("orders", {"id": 1, "amount": "2.00"})
    expect_rows(page, "Table", [["1", "north", "2.00"]])
    assert page.evaluate("flashed") == flashed


def test_a_phone_needs_no_sideways_scrolling(deploy, page):
    server = deploy(SHOP)
    server.write("orders", order(1, "a very long name " * 20, "1.00"))
    sign_in(page, server, "/dashboards/shop")
    expect(page.locator("canvas")).to_have_count(3)
    page.set_viewport_size({"width": 360, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth === 360")
    assert tile(page, "Bar").locator("canvas").bounding_box()["width"] < 360
