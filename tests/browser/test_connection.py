import json
import signal

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    LOST_SERVER,
    expect_connection,
    expect_number,
    expect_rows,
    sign_in,
    tile,
    watched_page,
)

LETTERS = """
objects:
  letters: {key: [letter], fields: {letter: text, sent: integer, body: text}}
views:
  alphabet: {sql: SELECT letter FROM letters ORDER BY letter}
  sent: {sql: "SELECT sent, body FROM letters WHERE letter = 'a'"}
dashboards:
  post:
    tiles: [{title: Letters, view: alphabet}, {title: Sent, view: sent, chart: number}]
"""
RECORD_SOCKETS = """
window.sockets = [];
window.WebSocket = class extends WebSocket {
    constructor(url) {
        super(url);
        sockets.push(this);
        this.addEventListener("message", ({ data }) => { window.sawLast ||= data.includes("[100000,") });
    }
};
"""
# Headless Chromium never hides a tab. What matters about a hidden one is that it gets no animation frames.
HIDE = """() => {
    const request = window.requestAnimationFrame;
    window.held = [];
    window.requestAnimationFrame = (callback) => held.push(callback);
    window.unhide = () => {
        window.requestAnimationFrame = request;
        for (const callback of held) request(callback);
        return new Promise((resolve) => request(() => resolve(document.querySelector(".number-value").textContent)));
    };
}"""


@pytest.fixture
def server(deploy):
    server = deploy(LETTERS)
    server.write("letters", [{"letter": "a", "sent": 0}, {"letter": "b"}])
    return server


@pytest.fixture
def page(browser, server):
    with watched_page(browser, allow=[LOST_SERVER]) as page:
        page.add_init_script(RECORD_SOCKETS)
        sign_in(page, server, "/dashboards/post")
        expect_rows(page, "Letters", [["a"], ["b"]])
        expect_number(page, "Sent", "0")
        expect_connection(page, "live")
        page.evaluate("window.neverReloaded = true")
        yield page
        assert page.evaluate("window.neverReloaded")


def expect_stale(page, connection):
    expect_connection(page, connection)
    expect(tile(page, "Letters").get_by_text("Stale")).to_be_visible()
    expect_rows(page, "Letters", [["a"], ["b"]])


def expect_to_catch_up(page, server):
    server.write("letters", {"letter": "a"}, op="delete")
    server.write("letters", {"letter": "c"})
    page.context.set_offline(False)
    expect_rows(page, "Letters", [["b"], ["c"]])
    expect_connection(page, "live")
    expect(page.get_by_text("Stale")).to_have_count(0)


def test_a_killed_server_leaves_the_page_stale_until_it_is_back(page, server):
    server.kill()
    try:
        expect_stale(page, "reconnecting")
    finally:
        server.start()
    expect_to_catch_up(page, server)


def test_changes_made_while_the_socket_was_down_arrive(page, server):
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(json.loads(frame))))
    page.context.set_offline(True)
    page.evaluate("sockets.at(-1).close()")
    expect_stale(page, "reconnecting")
    expect_to_catch_up(page, server)
    assert ["resume" in message for message in sent] == [True, True]


def test_a_socket_that_goes_silent_is_stale(page, server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        expect_stale(page, "stale")
    finally:
        server.process.send_signal(signal.SIGCONT)
    expect_to_catch_up(page, server)


def test_a_deploy_made_while_the_socket_was_down_is_followed(page, server):
    page.context.set_offline(True)
    page.evaluate("sockets.at(-1).close()")
    expect_connection(page, "reconnecting")
    server.apply(LETTERS.replace("title: Letters", "title: Backwards").replace("BY letter", "BY letter DESC"))
    page.context.set_offline(False)
    expect_rows(page, "Backwards", [["b"], ["a"]])


def test_a_hidden_tab_piles_nothing_up(page, server):
    devtools = page.context.new_cdp_session(page)

    def heap_bytes():
        devtools.send("HeapProfiler.collectGarbage")
        return devtools.send("Runtime.getHeapUsage")["usedSize"]

    page.evaluate(HIDE)
    before = heap_bytes()
    for start in range(1, 100_001, 500):
        rows = [{"letter": "a", "sent": sent} for sent in range(start, start + 500)]
        rows[-1]["body"] = f"{start:06}" * 10_000  # kept change lists would come to 12 MB
        server.write("letters", rows)
    page.wait_for_function("() => window.sawLast", polling=50)
    assert heap_bytes() - before < 1_000_000
    assert page.evaluate("held.length") < 10
    assert page.evaluate("unhide()") == "100,000"
