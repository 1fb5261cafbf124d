"""A caller's mistake gets a 4xx in JSON, never a 500, and changes nothing."""

import json
import random
import socket

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.server.calls import refused, status

TOOLBOX = """
objects:
  orders: {key: [id], fields: {id: text, amount: "decimal(6,2)", day: date}}
views:
  some:
    sql: SELECT id FROM orders WHERE amount > $least
    parameters: {least: {type: "decimal(6,2)", default: 0}}
"""
ROWS = "POST /api/objects/orders/rows"


def parameter(value, question='"sql": "SELECT $least"'):
    return b'{%s, "parameters": {"least": %s}}' % (question.encode(), value)


UNREADABLE_VALUES = [b'"\\ud800"', b'"\xff"', b"1e99999999999999999999999", b"9" * 5000, b'{"a": 1}', b'"\\u0000"']
MISTAKES = [
    ("POST /api/objects/ordres/rows", b"{}", 404, '"orders"'),
    ("GET /api/objects/ordres", b"", 404, '"orders"'),
    ("GET /api/objects/%ff%00", b"", 404, "no object"),
    ("GET /api/dashboards/none", b"", 404, "none"),
    ("GET /api/nothing", b"", 404, "/api/nothing"),
    ("GET /assets/nothing.js", b"", 404, "nothing.js"),
    ("GET /assets/%00", b"", 404, "route"),
    ("GET /assets/" + "x" * 300, b"", 404, "route"),
    ("GET /assets/%2e%2e/%2e%2e/app.py", b"", 404, "route"),
    ("GET /api/query", b"", 405, "GET"),
    ("DELETE /api/objects/orders/rows", b"", 405, "DELETE"),
    (f"{ROWS}?op=replace", b"{}", 400, "upsert"),
    (f"{ROWS}?opp=delete", b"{}", 400, '"op"'),
    (f"{ROWS}?op=delete&op=upsert", b'{"id": "a"}', 400, "op"),
    (f"{ROWS}?on_error=ignore", b"{}", 400, "reject"),
    (f"{ROWS}?timezone=Mars/Olympus", b"{}", 422, "Mars/Olympus"),
    (f"{ROWS}?timezone=%00", b"{}", 422, "zone"),
    (f"{ROWS}?dates=%25Q", b"{}", 422, "%Q"),
    (f"{ROWS}?decimal_mark=x", b"{}", 422, "decimal mark"),
    (ROWS, b"", 400, "no JSON"),
    (ROWS, b'[{"id": "a"},\n{"id": ]', 400, "line 2"),
    (ROWS, b'{"id": "\xff"}', 400, "UTF-8"),
    (ROWS, b"[[]]", 422, "row 1"),
    (ROWS, b"[" * 100_000, 422, "MILEPOST_MAX_NESTING"),
    ("POST /api/transactions", b'{"object": "orders"}', 422, "array"),
    ("POST /api/transactions", b'[{"object": "orders"}]', 422, "rows"),
    ("POST /api/transactions", b'[{"object": "orders", "op": "put", "rows": []}]', 422, "put"),
    ("POST /api/transactions", b'[{"object": "orders", "rows": null}]', 422, "change 1"),
    ("POST /api/transactions", b'[{"object": "milepost_toolboxes", "rows": []}]', 404, "no object"),
    ("POST /api/objects/milepost_sign_ins/rows", b"{}", 404, "no object"),
    ("POST /api/objects/orders/rejects", b'[{"place": 1}]', 422, "place"),
    ("POST /api/query", b"", 422, '"sql"'),
    ("POST /api/query", b"SELECT 1", 400, "not valid JSON"),
    ("POST /api/query", b'{"sql": "SELECT 1", "view": "some"}', 422, "either"),
    ("POST /api/query", b'{"query": "SELECT 1"}', 422, "query"),
    ("POST /api/query", b'{"sql": ""}', 422, "one SELECT"),
    ("POST /api/query", b'{"sql": "SELECT 1,\\n  FRUM x y z"}', 422, "line 2"),
    ("POST /api/query", b'{"sql": "SELECT amout FROM orders"}', 422, "amout"),
    ("POST /api/query", b'{"sql": "FROM ordres"}', 422, '"orders"'),
    ("POST /api/query", b'{"sql": "SELECT \'x\'::INT"}', 422, "'x'"),
    ("POST /api/query", b'{"view": "sume"}', 404, '"some"'),
    ("POST /api/query", b'{"view": "some", "parameters": {"lest": 1}}', 422, '"least"'),
    ("POST /api/query", parameter(b"0.001", '"view": "some"'), 422, "least"),
    *(("POST /api/query", parameter(value), None, "") for value in UNREADABLE_VALUES),
    *(("POST /api/query", parameter(value, '"view": "some"'), None, "") for value in UNREADABLE_VALUES),
    ("POST /api/clock", b'{"now": "2026-01-01T00:00:00Z"}', 409, "--clock manual"),
    ("POST /api/links", b'{"user": "nobody"}', 404, "nobody"),
    ("PUT /api/toolboxes/test?dryrun=true", b"", 400, '"dry_run"'),
    ("PUT /api/toolboxes/test?dry_run=perhaps", b"", 400, "perhaps"),
    ("PUT /api/toolboxes/test", b"", 422, "test.yaml"),
    ("PUT /api/toolboxes/test", b"\xff\x00\x01", 422, "test.yaml"),
    ("PUT /api/toolboxes/test", b"PK\x03\x04 no zip", 422, "zip"),
    ("PUT /api/toolboxes/%00", b"objects: {}", 422, "control"),
]


@pytest.fixture(scope="module")
def deployed(module_server):
    module_server.apply(TOOLBOX)
    return module_server


@pytest.mark.parametrize(("route", "body", "code", "word"), MISTAKES, ids=lambda value: str(value)[:50])
def test_a_mistake_is_explained(deployed, route, body, code, word):
    commit = status(deployed)["commit"]
    response = deployed.http.request(*route.split(), content=body)
    assert response.is_client_error, response.text
    refused(response, code or response.status_code, word)
    assert status(deployed)["commit"] == commit


@pytest.mark.parametrize(
    ("headers", "code", "word"),
    [
        ({"Content-Type": "application/xml"}, 415, "text/csv"),
        ({"Content-Type": "text/csv; charset=klingon"}, 400, "klingon"),
        ({"Content-Type": "application/vnd.apache.arrow.stream"}, 400, "Arrow"),
        ({"Content-Encoding": "br"}, 415, "gzip"),
        ({"Content-Encoding": "gzip"}, 400, "gzip"),
    ],
)
def test_a_body_that_is_not_what_its_headers_say(deployed, headers, code, word):
    refused(deployed.http.post("/api/objects/orders/rows", content=b'{"id": "a"}', headers=headers), code, word)


def test_a_body_that_breaks_off_writes_nothing(deployed):
    head = f"{ROWS} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {deployed.token}\r\nContent-Length: 99\r\n\r\n"
    with socket.create_connection(("127.0.0.1", deployed.port)) as connection:
        connection.sendall(head.encode() + b'{"id": "cut off"}')
        connection.shutdown(socket.SHUT_WR)
        connection.recv(1000)
    assert deployed.query("FROM orders WHERE id = 'cut off'") == []


@pytest.mark.parametrize("path", ["/api/status", "/assets/x", "/", "/healthz"])
def test_a_socket_to_another_route_is_refused(deployed, path):
    headers = {"Authorization": f"Bearer {deployed.token}"}
    url = f"ws://127.0.0.1:{deployed.port}{path}"
    with pytest.raises(InvalidStatus) as failure, connect(url, additional_headers=headers, proxy=None):
        pass
    assert 400 <= failure.value.response.status_code < 500


ODD_VALUES = [
    None,
    True,
    -1,
    2**70,
    1e308,
    "",
    "\0",
    "\ud800",
    "é" * 300,
    "orders",
    "$least",
    [],
    [[1]],
    {},
    {"": None},
]
GOOD_BODIES = {
    "/api/objects/orders/rows": [{"id": "a", "amount": "1.50", "day": "2026-01-01"}],
    "/api/objects/orders/rejects": [{"place": "line 1", "record": "a", "reason": "b"}],
    "/api/transactions": [{"object": "orders", "op": "delete", "rows": [{"id": "a"}]}],
    "/api/query": {"view": "some", "parameters": {"least": 1}},
    "/api/links": {"user": "admin", "next": "/"},
}


def damaged(value, chance):
    if not isinstance(value, list | dict) or chance.random() < 0.15:
        return chance.choice(ODD_VALUES)
    place = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    changed = value.copy()
    changed[place] = damaged(value[place], chance)
    return changed


@pytest.mark.parametrize("path", GOOD_BODIES)
def test_no_odd_value_anywhere_in_a_body_gives_a_server_error(deployed, path):
    chance = random.Random(path)
    for _ in range(120):
        body = json.dumps(damaged(GOOD_BODIES[path], chance))
        response = deployed.http.post(path, content=body)
        assert response.status_code == 200 or (response.is_client_error and response.json()["error"]), body
