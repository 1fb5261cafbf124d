"""Past a limit the refusal names its setting, and the server carries on."""

import gzip
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.server.calls import ask, deploy, eventually, post_rows, refused
from tests.support.live import Live

ENVIRONMENT = {
    "MILEPOST_MAX_BODY_BYTES": "100000",
    "MILEPOST_MAX_DECOMPRESSED_BYTES": "200000",
    "MILEPOST_MAX_JSON_BYTES": "150000",
    "MILEPOST_MAX_WAITING_WRITE_BYTES": "100000",
    "MILEPOST_MAX_VALUE_BYTES": "1000",
    "MILEPOST_MAX_KEY_BYTES": "100",
    "MILEPOST_MAX_FIELDS": "10",
    "MILEPOST_MAX_YAML_BYTES": "5000",
    "MILEPOST_MAX_REJECTS": "5",
    "MILEPOST_MAX_SQL_BYTES": "5000",
    "MILEPOST_MAX_QUERY_SECONDS": "3",
    "MILEPOST_MAX_QUERY_BYTES": str(200 << 20),
    "MILEPOST_MAX_QUERY_ROWS": "1000",
    "MILEPOST_MAX_CONNECTION_VIEWSETS": "3",
    "MILEPOST_MAX_VIEWSETS": "4",
    "MILEPOST_MAX_PAGE_ROWS": "20",
}
TOOLBOX = "objects: {notes: {key: [id], fields: {id: text, note: text}}}"
PATH = "/api/objects/notes/rows"


def test_a_body_at_the_limit_is_read_and_a_longer_one_refused(shop):
    body = b'{"id": "a"}'.ljust(100_000)
    assert shop.http.post(PATH, content=body).status_code == 200
    for path in (PATH, "/api/transactions", "/api/query"):
        for content in (body + b" ", iter([body, b" "])):
            refused(shop.http.post(path, content=content), 413, "MILEPOST_MAX_BODY_BYTES")
    refused(shop.http.post(PATH, content=body * 200), 413, "MILEPOST_MAX_BODY_BYTES")


def test_a_body_that_unpacks_too_far_is_refused(shop):
    reply = shop.http.post(PATH, content=gzip.compress(b" " * 10**7), headers={"Content-Encoding": "gzip"})
    refused(reply, 413, "MILEPOST_MAX_DECOMPRESSED_BYTES")


def test_values_and_keys_are_limited_in_bytes(shop):
    shop.write("notes", {"id": "é" * 50, "note": "é" * 500})
    refused(post_rows(shop, "notes", {"id": "a", "note": "é" * 501}), 422, "row 1", "note", "MILEPOST_MAX_VALUE_BYTES")
    refused(post_rows(shop, "notes", {"id": "é" * 51}), 422, "row 1", "MILEPOST_MAX_KEY_BYTES")


def test_a_toolbox_is_limited_in_bytes_and_fields(shop):
    refused(deploy(shop, TOOLBOX.ljust(5001)), 413, "MILEPOST_MAX_YAML_BYTES")
    fields = ", ".join(f"f{n}: text" for n in range(11))
    refused(deploy(shop, f"objects: {{wide: {{fields: {{{fields}}}}}}}", "wide"), 422, "MILEPOST_MAX_FIELDS")


def test_a_write_whose_rejects_do_not_fit_is_refused_whole(shop):
    assert shop.write("notes", [{"id": None}] * 5, on_error="reject")["rejected"] == 5
    refused(post_rows(shop, "notes", [{"id": "a"}, {"id": None}], on_error="reject"), 503, "MILEPOST_MAX_REJECTS")
    assert shop.query("FROM notes") == []


def started(server, path, header):
    """A request whose body the server has begun to wait for."""
    connection = socket.create_connection(("127.0.0.1", server.port))
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {server.token}\r\n"
    connection.sendall(f"{head}{header}\r\nExpect: 100-continue\r\n\r\n".encode())
    assert b"100 Continue" in connection.recv(1000)
    return connection


def test_waiting_bytes_count_as_they_arrive_and_give_503_until_they_are_gone(shop):
    with started(shop, PATH, "Transfer-Encoding: chunked"), started(shop, PATH, "Content-Length: 100000") as slow:
        shop.write("notes", {"id": "a"})
        slow.sendall(b" " * 60_000)
        body = b'{"id": "a"}'.ljust(50_000)
        eventually(lambda: shop.http.post(PATH, content=body).status_code == 503)
        for content, headers in ((iter([body]), {}), (gzip.compress(body), {"Content-Encoding": "gzip"})):
            reply = shop.http.post(PATH, content=content, headers=headers)
            refused(reply, 503, "MILEPOST_MAX_WAITING_WRITE_BYTES", code="busy")
            assert reply.headers["Retry-After"] == "1"
        shop.write("notes", {"id": "a"})
    eventually(lambda: shop.http.post(PATH, content=body).is_success)


def test_the_body_of_a_query_has_a_limit_of_its_own_once_unpacked(shop):
    packed = gzip.compress(b'{"sql": "SELECT 1"}'.ljust(150_001))
    reply = shop.http.post("/api/query", content=packed, headers={"Content-Encoding": "gzip"})
    refused(reply, 413, "MILEPOST_MAX_JSON_BYTES")


def test_queries_whose_clients_have_left_give_up_their_places(shop):
    body = b'{"sql": "SELECT sum(hash(range)) FROM range(1000000000000000)"}'
    with ExitStack() as connections:
        for _ in range(64):
            connections.enter_context(started(shop, "/api/query", f"Content-Length: {len(body)}")).sendall(body)
        refused(ask(shop, "SELECT 1"), 503, code="busy")
    shop.http.get("/api/status")
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(shop.query, ["SELECT 1"] * 16)) == [[[1]]] * 16


@pytest.mark.parametrize(
    ("sql", "setting"),
    [
        ("SELECT 1".ljust(5001), "MILEPOST_MAX_SQL_BYTES"),
        ("SELECT " + "abs(" * 101 + "1" + ")" * 101, "MILEPOST_MAX_SQL_DEPTH"),
        ("SELECT 1" + "+1" * 2000, "MILEPOST_MAX_SQL_DEPTH"),
        ("FROM range(1001)", "MILEPOST_MAX_QUERY_ROWS"),
        ("FROM range(1000000000000)", "MILEPOST_MAX_QUERY_ROWS"),
        ("SELECT length(repeat('x', 2000000000))", "MILEPOST_MAX_QUERY_BYTES"),
        ("SELECT length(list(range)) FROM range(1000000000)", "MILEPOST_MAX_QUERY_BYTES"),
    ],
    ids=lambda value: value[:30],
)
def test_a_query_past_a_limit_is_refused_never_cut(shop, sql, setting):
    refused(ask(shop, sql), 422, setting)
    assert len(shop.query("FROM range(1000)")) == 1000


def test_a_slow_query_is_stopped_and_holds_nothing_up(shop):
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(ask, shop, "SELECT sum(hash(range)) FROM range(1000000000000000)")
        shop.write("notes", {"id": "a"})
        assert shop.query("SELECT id FROM notes") == [["a"]]
        refused(slow.result(), 422, "MILEPOST_MAX_QUERY_SECONDS", code="query_too_slow")
    assert shop.query("SELECT id FROM notes") == [["a"]]


def test_viewsets_are_limited_for_a_connection_and_for_the_server(shop):
    def attempt(live, n):
        return live.open(n, sql=f"SELECT id, {n} FROM notes")

    with ExitStack() as sockets:
        first, second = (sockets.enter_context(Live(shop)) for _ in range(2))
        assert [attempt(first, n)["type"] for n in (0, 1, 2, 2)] == ["opened"] * 4
        assert "MILEPOST_MAX_CONNECTION_VIEWSETS" in attempt(first, 3)["message"]
        assert attempt(second, 3)["type"] == "opened"
        for n in (4, 5, 6):
            assert "MILEPOST_MAX_VIEWSETS" in attempt(second, n)["message"]
        assert attempt(second, 0)["type"] == "opened"  # shared, and the refused requests take no room
        second.close(3)
        assert attempt(second, 4)["type"] == "opened"


def test_a_page_is_limited(shop):
    shop.write("notes", [{"id": str(n)} for n in range(30)])
    with Live(shop) as live:
        assert "MILEPOST_MAX_PAGE_ROWS" in live.open("a", sql="FROM notes", limit=21)["message"]
        live.open("a", sql="FROM notes")
        assert (len(live.rows("a")), live.page("a").total) == (20, 30)
