import re
import stat
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from starlette.routing import WebSocketRoute
from websockets.exceptions import ConnectionClosed, InvalidStatus

from milepost.server.app import ROUTES
from tests.server.calls import move_clock, refused, restart, status
from tests.support.live import Live
from tests.support.server import TOKEN, succeeded

ARGUMENTS = ("--clock", "manual")
ENVIRONMENT = {"MILEPOST_ALLOWED_HOSTS": "bam.example"}
TOOLBOX = "objects: {orders: {fields: {secret_field: text}}}"
WRITE = "/api/objects/orders/rows"


@pytest.fixture
def browser(shop):
    """It has no token, and keeps cookies."""
    with httpx.Client(base_url=shop.url) as client:
        yield client


def link(server, **wishes):
    return succeeded(server.http.post("/api/links", json=wishes))["path"]


def cookie(browser):
    ((name, value),) = browser.cookies.items()
    return {"Cookie": f"{name}={value}"}


def handshake_status(server, headers):
    try:
        with Live(server, headers):
            return 101
    except InvalidStatus as refusal:
        return refusal.response.status_code


def test_the_only_routes_outside_the_api_hold_no_data(shop, browser):
    public = {route.path for route in ROUTES if not route.path.startswith("/api/")}
    assert public == {"/healthz", "/sign-in", "/", "/dashboards/{name}", "/assets"}
    assert succeeded(browser.get("/healthz")) == {"role": "writer"}
    page = browser.get("/")
    assert browser.get("/dashboards/anything").text == page.text and "secret_field" not in page.text
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    assert shop.http.get("/api/status").headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize("credentials", ["none", "empty", "wrong", "prefix", "scheme", "cookie", "link as cookie"])
def test_no_route_of_the_api_answers_a_stranger(shop, browser, credentials):
    name = f"milepost_session_{shop.port}"
    headers = {"Origin": shop.url} | {
        "none": {},
        "empty": {"Authorization": "Bearer"},
        "wrong": {"Authorization": "Bearer wrong"},
        "prefix": {"Authorization": f"Bearer {TOKEN[:-1]}"},
        "scheme": {"Authorization": f"Basic {TOKEN}"},
        "cookie": {"Cookie": f"{name}={TOKEN}"},
        "link as cookie": {"Cookie": f"{name}={link(shop).partition('=')[2]}"},
    }[credentials]
    commit = status(shop)["commit"]
    for route in (route for route in ROUTES if route.path.startswith("/api")):
        if isinstance(route, WebSocketRoute):
            assert handshake_status(shop, headers) == 401
            continue
        for method in route.methods - ({"POST"} if route.path == "/api/session" else set()):  # which signs in
            reply = browser.request(method, re.sub("{.*}", "orders", route.path), headers=headers)
            assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer"), (method, route.path)
            assert method == "HEAD" or refused(reply, 401, code="unauthenticated")
    assert status(shop)["commit"] == commit


@pytest.mark.parametrize("path", ["//api/objects", "/%61pi/objects", "/assets/%2e%2e/api/objects", "/API/objects"])
def test_another_spelling_of_a_path_opens_nothing(shop, browser, path):
    reply = browser.get(shop.url + path)
    assert not reply.is_success and "secret_field" not in reply.text


def test_a_link_signs_in_once(shop, browser):
    path = link(shop, next="/dashboards/a b?region=é")
    assert "set-cookie" not in browser.head(path).headers
    reply = browser.get(path)
    assert (reply.status_code, reply.headers["Location"]) == (303, "/dashboards/a%20b?region=%C3%A9")
    flags = {flag.lower() for flag in reply.headers["Set-Cookie"].split("; ")}
    assert {"httponly", "samesite=lax"} <= flags and "secure" not in flags
    assert succeeded(browser.get("/api/session")) == {"user": "admin", "role": "administrator", "groups": []}
    again = browser.get(path)
    assert again.headers["Location"] == "/?sign-in=expired" and "set-cookie" not in again.headers


def test_of_many_who_race_for_a_link_one_gets_in(shop, browser):
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(browser.get, [link(shop)] * 8))
    assert sum("set-cookie" in reply.headers for reply in replies) == 1


def test_a_link_lasts_ten_minutes_and_a_session_is_no_link(shop, browser):
    move_clock(shop, "2026-01-01T09:00:00Z")
    early, late = link(shop), link(shop)
    move_clock(shop, "2026-01-01T09:09:59Z")
    assert browser.get(early).headers["Location"] == "/"
    move_clock(shop, "2026-01-01T09:10:00Z")
    for path in (late, f"/sign-in?code={next(iter(browser.cookies.values()))}", "/sign-in"):
        assert browser.get(path).headers["Location"] == "/?sign-in=expired"
    succeeded(browser.get("/api/session"))


@pytest.mark.parametrize("target", ["https://other.example", "//other.example", "/\\other.example", "/\t/other", "x"])
def test_a_link_leads_nowhere_but_to_this_server(shop, target):
    refused(shop.http.post("/api/links", json={"next": target}), 422, '"next"')


def test_behind_a_local_tls_proxy_the_cookie_is_secure(shop, browser):
    assert "; Secure" in browser.get(link(shop), headers={"X-Forwarded-Proto": "https"}).headers["Set-Cookie"]


def test_a_session_writes_and_opens_sockets_only_from_its_own_origin(shop, browser):
    browser.get(link(shop))
    for origin in (None, "null", "http://other.example", "http://127.0.0.1:1", f"{shop.url}.other.example"):
        headers = {"Origin": origin} if origin else {}
        refused(browser.post(WRITE, json={}, headers=headers), 403, code="bad_origin")
        refused(browser.delete("/api/session", headers=headers), 403, code="bad_origin")
        assert handshake_status(shop, cookie(browser) | headers) == 403
    succeeded(browser.post(WRITE, json={}, headers={"Origin": shop.url}))
    assert handshake_status(shop, cookie(browser) | {"Origin": shop.url}) == 101
    assert shop.query("SELECT count(*) FROM orders") == [[1]]


def test_only_known_host_names_are_answered(shop):
    for host in ("localhost", f"localhost:{shop.port}", "BAM.example:443", "[::1]:80"):
        succeeded(shop.http.get("/api/status", headers={"Host": host}))
    for host in ("other.example", "localhost.other.example", "127.0.0.1.other.example", ""):
        for path in ("/api/status", "/", link(shop)):
            refused(shop.http.get(path, headers={"Host": host}), 403, "MILEPOST_ALLOWED_HOSTS", code="bad_host")


def test_signing_out_ends_the_session_and_its_sockets(shop, browser):
    browser.get(link(shop))
    headers = cookie(browser) | {"Origin": shop.url}
    with Live(shop, headers) as live:
        live.open("a", sql="FROM orders")
        succeeded(browser.delete("/api/session", headers=headers))
        with pytest.raises(ConnectionClosed) as closed:
            live.wait_for(lambda message: False)
    assert closed.value.rcvd.code == 4401 and not browser.cookies
    refused(browser.get("/api/session", headers=headers), 401)


def test_sign_ins_survive_a_restart_are_not_stored_in_the_clear_and_end_with_the_token(start_server):
    server = start_server()
    with httpx.Client(base_url=server.url) as browser:
        used, unused = link(server), link(server)
        browser.get(used)
        stored = b"".join(path.read_bytes() for path in [server.log, *server.data.rglob("*")] if path.is_file())
        assert not any(s.encode() in stored for s in (TOKEN, unused.partition("=")[2], *browser.cookies.values()))
        restart(server)
        succeeded(browser.get("/api/session"))
        assert [browser.get(path).headers["Location"] for path in (used, unused)] == ["/?sign-in=expired", "/"]
        restart(server, MILEPOST_ADMIN_TOKEN="another")
        refused(browser.get("/api/session"), 401)


def test_a_token_is_made_once_and_kept_for_the_owner_alone(start_server, tmp_path):
    (folder := tmp_path / "data").mkdir(mode=0o755)
    (file := folder / "admin-token").touch(0o644)  # emptied by someone who wants a new one
    server = start_server(data=folder, MILEPOST_ADMIN_TOKEN="")
    token = file.read_text().strip()
    assert len(token) >= 32 and token not in server.log.read_text()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (folder, file)] == [0o700, 0o600]
    restart(server)
    succeeded(server.http.get("/api/status", headers={"Authorization": f"Bearer {token}"}))
