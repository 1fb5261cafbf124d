from playwright.sync_api import expect

from tests.support.browser import (
    LOST_SERVER,
    REFUSED_REQUEST,
    expect_connection,
    expect_number,
    expect_rows,
    sign_in,
    sign_in_link,
    tile,
    watched_page,
)

ACCOUNTS = """
objects:
  accounts: {key: [id], fields: {id: integer, owner: text, active: boolean}}
views:
  owners:
    sql: SELECT owner FROM accounts WHERE active = $active AND ($owner IS NULL OR owner = $owner)
    parameters:
      active: {type: boolean, default: true}
      owner: {type: text, default: null}
  account:
    sql: SELECT id, owner FROM accounts WHERE id = $id
    parameters: {id: {type: integer}}
  total: {sql: SELECT count(*) AS accounts FROM accounts}
dashboards:
  Café & co:
    title: Accounts
    tiles:
      - {title: Count, view: total, chart: number}
      - {title: Owners, view: owners}
      - {title: Account, view: account}
"""
PATH = "/dashboards/Caf%C3%A9%20%26%20co"
SIGNED_OUT = [REFUSED_REQUEST, LOST_SERVER]


def with_accounts(deploy):
    server = deploy(ACCOUNTS)
    owners = [(2**53, "Ada", True), (2**53 + 1, "B&B = 100%", True), (3, "Cy", False)]
    server.write("accounts", [{"id": id, "owner": owner, "active": active} for id, owner, active in owners])
    return server


def expect_heading(page, text):
    expect(page.get_by_role("heading", level=1)).to_have_text(text)


def test_a_link_works_once(deploy, browser, page):
    link = sign_in_link(with_accounts(deploy), PATH)
    page.goto(link)
    expect_number(page, "Count", "3")
    page.reload()
    expect_number(page, "Count", "3")
    with watched_page(browser, allow=SIGNED_OUT) as second:
        second.goto(link)
        expect_heading(second, "This link has expired")
        expect(second.get_by_text("milepost link")).to_be_visible()


def test_nothing_is_readable_without_a_session(deploy, browser):
    server = with_accounts(deploy)
    with watched_page(browser, allow=SIGNED_OUT) as page:
        page.goto(server.url + PATH)
        expect_heading(page, "You are signed out")
        assert "Accounts" not in page.content()
        for path in ["/api/dashboards", f"/api{PATH}", "/api/objects/accounts", "/api/status"]:
            assert page.evaluate("path => fetch(path).then((reply) => reply.status)", path) == 401
        opened = """() => new Promise((resolve) => Object.assign(new WebSocket(`ws://${location.host}/api/live`), {
            onopen: () => resolve(true), onclose: () => resolve(false) }))"""
        assert page.evaluate(opened) is False


def test_signing_out_ends_every_tab_and_signing_in_brings_them_back(deploy, browser):
    server = with_accounts(deploy)
    with watched_page(browser, allow=SIGNED_OUT) as page:
        sign_in(page, server, PATH)
        expect_number(page, "Count", "3")
        other = page.context.new_page()
        other.goto(server.url)
        other.get_by_role("button", name="Sign out").click()
        for tab in (other, page):
            expect_heading(tab, "You are signed out")
            expect(tab.locator("[data-tile]")).to_have_count(0)
        sign_in(other, server)
        page.evaluate("dispatchEvent(new Event('focus'))")
        expect_number(page, "Count", "3")


def test_home_goes_from_empty_to_a_dashboard_and_loads_only_from_the_server(deploy, shared_server, page):
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    sign_in(page, shared_server)
    expect_heading(page, "No dashboards yet")
    expect(page.get_by_text("milepost apply")).to_be_visible()
    with_accounts(deploy)
    page.get_by_role("link", name="Accounts").press("Enter")
    expect_number(page, "Count", "3")
    expect(page).to_have_title("Accounts · Milepost")
    page.go_back()
    expect_heading(page, "Dashboards")
    assert [url for url in urls if not url.startswith(shared_server.url)] == []


def test_parameters_are_kept_in_the_address(deploy, page):
    server = with_accounts(deploy)
    sign_in(page, server, PATH)
    expect_rows(page, "Owners", [["Ada"], ["B&B = 100%"]])
    expect(tile(page, "Account")).to_contain_text("Enter a value for Id")

    page.get_by_role("textbox", name="Owner").fill("B&B = 100%")
    page.keyboard.press("Enter")
    expect_rows(page, "Owners", [["B&B = 100%"]])
    page.get_by_role("textbox", name="Id").fill("9007199254740993")
    page.keyboard.press("Tab")
    expect_rows(page, "Account", [["9007199254740993", "B&B = 100%"]])
    expect(page).to_have_url(f"{server.url}{PATH}?owner=B%26B+%3D+100%25&id=9007199254740993")

    page.reload()
    expect_rows(page, "Account", [["9007199254740993", "B&B = 100%"]])
    page.get_by_role("button", name="Reset").click()
    expect(tile(page, "Account")).to_contain_text("Enter a value for Id")
    page.get_by_label("Active").select_option("No")
    expect_rows(page, "Owners", [["Cy"]])
    page.go_back()
    expect_rows(page, "Owners", [["Ada"], ["B&B = 100%"]])
    expect(page.get_by_label("Active")).to_have_value("true")


def test_a_bad_parameter_fails_only_its_tiles(deploy, page):
    sign_in(page, with_accounts(deploy), f"{PATH}?id=three&unknown=1")
    expect(tile(page, "Account").get_by_role("alert")).to_contain_text("three")
    expect_number(page, "Count", "3")
    page.get_by_role("textbox", name="Id").fill("3")
    page.keyboard.press("Enter")
    expect_rows(page, "Account", [["3", "Cy"]])


def test_an_open_dashboard_follows_redeploys(deploy, browser):
    server = with_accounts(deploy)
    with watched_page(browser, allow=[REFUSED_REQUEST]) as page:
        sign_in(page, server, f"{PATH}?id=3")
        expect_rows(page, "Account", [["3", "Cy"]])

        changed = ACCOUNTS.replace("SELECT id, owner", "SELECT upper(owner) AS name").replace(
            "default: true", "default: false"
        )
        changed = changed.replace("title: Accounts", "title: Clients")
        deploy(changed.replace("  total: {sql", "  clients: {sql").replace("view: total", "view: clients"))
        expect_heading(page, "Clients")
        expect_rows(page, "Account", [["CY"]])
        expect_rows(page, "Owners", [["Cy"]])
        server.write("accounts", {"id": 4})
        expect_number(page, "Count", "4")

        deploy(ACCOUNTS.partition("dashboards:")[0])
        expect_heading(page, "Not found")
        deploy(ACCOUNTS)
        expect_rows(page, "Account", [["3", "Cy"]])
        expect_connection(page, "live")


def test_an_unknown_address_leads_home(deploy, browser):
    with watched_page(browser, allow=[REFUSED_REQUEST]) as page:
        sign_in(page, with_accounts(deploy), "/nowhere")
        expect_heading(page, "Not found")
        page.get_by_role("link", name="See all dashboards").click()
        expect_heading(page, "Dashboards")


def test_the_theme_follows_the_system_until_one_is_chosen(shared_server, page):
    sign_in(page, shared_server)
    root = page.locator("html")
    expect(root).to_have_css("color-scheme", "light")
    page.emulate_media(color_scheme="dark")
    expect(root).to_have_css("color-scheme", "dark")
    page.get_by_role("button", name="Light theme").click()
    page.reload()
    expect(root).to_have_css("color-scheme", "light")
