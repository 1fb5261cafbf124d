import random
import threading

from playwright.sync_api import expect

from milepost.toolboxes.bundled.orders import DASHBOARD, TOOLBOX, simulate
from milepost.toolboxes.bundled.orders.simulator import SLOTS, Shop
from tests.support.browser import sign_in, tile

NOON = 1_772_366_400


def test_the_demo_is_full_at_once_and_moves(server, page):
    server.apply(TOOLBOX.read_text(), name="orders")
    stop = threading.Event()
    traffic = threading.Thread(target=simulate, args=(server.write, stop))
    traffic.start()
    try:
        sign_in(page, server, f"/dashboards/{DASHBOARD}")
        expect(tile(page, "Latest orders")).to_contain_text(f"{SLOTS:,} rows")
        expect(page.locator('[data-state="live"]')).to_have_count(8)
        expect(page.locator("canvas")).to_have_count(3)
        revenue = tile(page, "Revenue this hour")
        expect(revenue).not_to_have_text(revenue.text_content())

        page.get_by_label("Region", exact=True).fill("europe")
        page.keyboard.press("Enter")
        regions = tile(page, "Latest orders").locator("td:nth-child(4)")
        expect(regions.filter(has_not_text="Europe")).to_have_count(0)
        expect(regions.first).to_have_text("Europe")
    finally:
        stop.set()
        traffic.join()


def test_the_demo_reuses_its_keys_however_long_it_runs_or_sleeps():
    shop = Shop(random.Random(1))
    for now in (NOON, NOON + 30 * 86_400):
        assert sorted(order["slot"] for order in shop.advance(now)) == list(range(SLOTS))
