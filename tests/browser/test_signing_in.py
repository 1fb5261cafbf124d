import pytest
from playwright.sync_api import expect

from milepost.limits import Limits
from tests.support.browser import LOST_SERVER, REFUSED_REQUEST, expect_number, watched_page
from tests.support.server import succeeded

SALES = """
objects:
  orders:
    key: id
    fields: {id: integer, region: text}
    row_filter: region = user_attribute('region')
views:
  total: SELECT count(*) AS orders FROM orders
dashboards:
  sales: {tiles: [{title: Orders, view: total, chart: number}]}
  board: {readers: [directors], tiles: [{title: Orders, view: total, chart: number}]}
"""
PASSWORD = "correct horse"


@pytest.fixture
def page(browser):
    with watched_page(browser, allow=[REFUSED_REQUEST, LOST_SERVER]) as opened:
        yield opened


@pytest.fixture
def visit(deploy, page):
    """Adds a viewer in the north, and opens a page without signing in."""

    def as_user(name, path):
        server = deploy(SALES)
        server.write("orders", [{"id": id, "region": region} for id, region in enumerate(["north", "north", "south"])])
        user = {"name": name, "role": "viewer", "password": PASSWORD, "attributes": {"region": "north"}}
        succeeded(server.http.post("/api/users", json=user))
        page.goto(server.url + path)
        return server

    return as_user


def submit(page, action, fields):
    for label, text in fields.items():
        page.get_by_label(label, exact=True).fill(text)
    page.locator("form").get_by_role("button", name=action).click()


def sign_in_as(page, name, password=PASSWORD):
    with page.expect_response(lambda response: response.request.method == "POST") as answer:
        submit(page, "Sign in", {"Name": name, "Password": password})
    return answer.value.status


def test_a_password_signs_in_to_the_page_that_was_asked_for_and_can_be_changed(visit, page):
    visit("ana", "/dashboards/sales")
    sign_in_as(page, "ana", "wrong")
    expect(page.get_by_role("alert")).to_contain_text("password is wrong")
    sign_in_as(page, "ana")
    expect_number(page, "Orders", "2")

    page.get_by_role("button", name="Change password").click()
    for old, new, again, answer in [
        (PASSWORD, "battery staple", "battery stable", "differ"),
        ("wrong", "battery staple", "battery staple", "old password is wrong"),
        (PASSWORD, "short", "short", "8"),
        (PASSWORD, "battery staple", "battery staple", "Your password is changed"),
    ]:
        submit(page, "Change password", {"Current password": old, "New password": new, "New password again": again})
        expect(page.get_by_role("dialog")).to_contain_text(answer)
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Sign out").click()
    assert sign_in_as(page, "ana") == 401
    sign_in_as(page, "ana", "battery staple")
    expect_number(page, "Orders", "2")


def test_a_page_says_when_it_is_not_for_this_user_and_follows_changes_of_access(visit, page):
    server = visit("ben", "/dashboards/board")
    sign_in_as(page, "ben")
    heading = page.get_by_role("heading", level=1)
    expect(heading).to_have_text("You have no access")
    succeeded(server.http.patch("/api/users/ben", json={"groups": ["directors"]}))
    expect_number(page, "Orders", "2")
    succeeded(server.http.patch("/api/users/ben", json={"role": "publisher"}))
    expect(page.get_by_text("A publisher writes data and reads none.")).to_be_visible()
    expect(page.locator("[data-tile]")).to_have_count(0)


def test_too_many_wrong_passwords_say_how_long_to_wait(visit, page):
    visit("cy", "/")
    for _ in range(Limits().max_user_wrong_passwords):
        assert sign_in_as(page, "cy", "wrong") == 401
    assert sign_in_as(page, "cy") == 429
    expect(page.get_by_role("alert")).to_contain_text("Too many attempts. Try again in")
    expect(page.get_by_role("button", name="Sign in")).to_be_disabled()
