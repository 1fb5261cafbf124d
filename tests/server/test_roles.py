"""What each role may do. The expectations here are written apart from the server's own table."""

import asyncio
from types import SimpleNamespace

import httpx
import pytest
from starlette.applications import Starlette
from starlette.routing import Route
from websockets.exceptions import InvalidStatus

from milepost.access.users import User
from milepost.server.app import ROUTES, health
from milepost.server.gate import Gate
from milepost.server.live import Addressed
from milepost.server.rules import RULES
from milepost.server.settings import Settings
from tests.server.calls import ask, deploy, post_rows, refused, status, transact
from tests.server.people import add_user, change_user, client, view
from tests.support.live import Live
from tests.support.server import succeeded

ARGUMENTS = ("--clock", "manual")
TOOLBOX = """
objects:
  notes: {key: id, fields: {id: integer, text: text}}
  customers: {key: id, fields: {id: integer, area: text}}
  grants: {fields: {who: text, region: text}}
  orders:
    key: id
    fields:
      id: integer
      customer: integer
      amount: integer
      area: {lookup: customers.area, match: {id: customer}}
      region: {calculate: lower(area)}
    row_filter: region IN (SELECT region FROM granted WHERE who = user_attribute('who'))
views:
  granted: {sql: FROM grants}
  all_notes: {sql: FROM notes}
  secret: {sql: SELECT 42 AS answer, readers: [board]}
  ours: {sql: SELECT 1 AS one, readers: [staff]}
dashboards:
  home: {tiles: [{view: all_notes}]}
  boardroom: {readers: [board], tiles: [{view: secret}]}
"""
ROLES = ADMINISTRATOR, ARCHITECT, CREATOR, VIEWER, PUBLISHER = (
    "administrator", "architect", "creator", "viewer", "publisher",
)  # fmt: skip
AUTHORS, READERS, WRITERS = ROLES[:3], ROLES[:4], (ADMINISTRATOR, ARCHITECT, PUBLISHER)
ONLY_ADMINISTRATOR, ANYONE = ROLES[:1], (*ROLES, "stranger")

# Each route: who may use it, the name in its path, and a body with which it succeeds.
WALK = {
    "POST /api/objects/{name}/rows": (WRITERS, "notes", {"id": 1}),
    "POST /api/objects/{name}/rejects": (WRITERS, "notes", [{"place": "line 1", "record": "x", "reason": "y"}]),
    "POST /api/transactions": (WRITERS, "", [{"object": "notes", "rows": [{"id": 2}]}]),
    "GET /api/objects": (AUTHORS, "", None),
    "GET /api/objects/{name}": ((*AUTHORS, PUBLISHER), "notes", None),
    "POST /api/query": (READERS, "", {"view": "all_notes"}),
    "POST /api/explain": (AUTHORS, "", {"view": "all_notes"}),
    "PUT /api/toolboxes/{name}": (AUTHORS, "more", {"views": {"two": {"sql": "SELECT 2"}}}),
    "GET /api/dashboards": (READERS, "", None),
    "GET /api/dashboards/{name}": (READERS, "home", None),
    "GET /api/status": (ONLY_ADMINISTRATOR, "", None),
    "POST /api/clock": (ONLY_ADMINISTRATOR, "", {"now": "2026-01-01T00:00:00Z"}),
    "POST /api/users": (ONLY_ADMINISTRATOR, "", {"name": "newcomer"}),
    "GET /api/users": (ONLY_ADMINISTRATOR, "", None),
    "GET /api/users/{name}": (ONLY_ADMINISTRATOR, "bystander", None),
    "PATCH /api/users/{name}": (ONLY_ADMINISTRATOR, "bystander", {"role": "creator"}),
    "PATCH /api/groups/{name}": (ONLY_ADMINISTRATOR, "crowd", {"add": ["bystander"]}),
    "GET /api/groups": (ONLY_ADMINISTRATOR, "", None),
    "DELETE /api/groups/{name}": (ONLY_ADMINISTRATOR, "crowd", None),
    "POST /api/tokens": (ONLY_ADMINISTRATOR, "", {"user": "bystander"}),
    "GET /api/tokens": (ONLY_ADMINISTRATOR, "", None),
    "DELETE /api/tokens/{id}": (ONLY_ADMINISTRATOR, "", None),
    "DELETE /api/users/{name}": (ONLY_ADMINISTRATOR, "bystander", None),
    "POST /api/links": (READERS, "", {}),
    "POST /api/session": (ANYONE, "", {"user": "regular", "password": "regular's own"}),
    "GET /api/session": (ROLES, "", None),
    "PUT /api/session/password": (ROLES, "", {"old": "the first one", "new": "the second one"}),
    "DELETE /api/session": (ROLES, "", None),
    "GET /healthz": (ANYONE, "", None),
}
PAGES = {
    "GET /sign-in": "/sign-in",
    "GET /": "/",
    "GET /dashboards/{name}": "/dashboards/x",
    "GET /assets": "/assets/x",
}


def test_every_route_and_message_type_has_a_rule_and_is_walked():
    routes = {f"{method} {route.path}" for route in ROUTES for method in getattr(route, "methods", {"GET"}) - {"HEAD"}}
    assert set(RULES) == routes | {*Addressed.__struct_fields__, "sql"}
    assert routes == {*WALK, *PAGES, "GET /api/live"}
    assert Addressed.__struct_fields__ == ("open", "close")


@pytest.mark.parametrize("role", ANYONE)
def test_every_route_as_every_role(shop, role):
    token_id = add_user(shop, "bystander", groups=["crowd"]).token_id
    add_user(shop, "regular", password="regular's own")
    person = add_user(shop, "walker", role, password="the first one") if role in ROLES else None
    http, refusal = (person.http, 403) if person else (client(shop), 401)
    for route, (allowed, name, body) in WALK.items():
        method, path = route.format(name=name, id=token_id).split()
        commit = status(shop)["commit"]
        reply = http.request(method, path, json=body)
        http.cookies.clear()
        assert reply.status_code == (200 if role in allowed else refusal), (route, reply.text)
        if role not in allowed:
            assert status(shop)["commit"] == commit, route
            assert method != "GET" or http.head(path).status_code == refusal
    assert not {http.get(path).status_code for path in PAGES.values()} & {401, 403}
    assert ask(SimpleNamespace(http=http), "SELECT 1").status_code == (200 if role in AUTHORS else refusal)
    if role not in READERS:
        with pytest.raises(InvalidStatus) as handshake, Live(person or shop, None if person else {}):
            pass
        assert handshake.value.response.status_code == refusal
        return
    with Live(person) as live:
        assert live.open("view", view="all_notes")["type"] == "opened"
        assert live.open("sql", sql="FROM notes").get("code") == (None if role in AUTHORS else "forbidden")
        live.close("view")
        live.open("last", view="all_notes")
        assert set(live.failures) <= {"sql"}


@pytest.mark.parametrize("path", ["/api/forgotten", "/forgotten"])
def test_a_route_without_a_rule_refuses_even_an_administrator(tmp_path, path):
    routes = [Route(path, health), Route("/api/status", health)]
    credentials = SimpleNamespace(find=lambda *_: "a token", holder=lambda _: User("a", "a", "administrator"))
    gate = Gate(Starlette(routes=routes), routes, SimpleNamespace(settings=Settings(tmp_path), credentials=credentials))

    async def get(path):
        async with httpx.AsyncClient(transport=httpx.ASGITransport(gate), base_url="http://localhost") as http:
            return await http.get(path, headers={"Authorization": "Bearer x"})

    succeeded(asyncio.run(get("/api/status")))
    refused(asyncio.run(get(path)), 403, "No rule")


def test_a_publisher_writes_any_object_and_reads_nothing(shop):
    feed = add_user(shop, "feed", PUBLISHER)
    shop.write("notes", {"id": 1, "text": "confidential"})
    for name in ("orders", "customers"):
        feed.write(name, {"id": 1})
    assert succeeded(feed.http.get("/api/objects/notes")).keys() == {"name", "timezone", "key", "fields"}
    assert "confidential" not in refused(post_rows(feed, "notes", {"id": 1}, op="insert"), 422, code="key_exists")
    assert feed.write("notes", {"id": 1}, op="insert", on_error="reject").keys() == {"commit", "accepted", "rejected"}
    refused(post_rows(feed, "milepost_rejects", {"id": "x"}, op="delete"), 403)
    refused(feed.http.get("/api/objects/milepost_rejects"), 403)


@pytest.mark.parametrize("name", ["orders", "customers", "grants"])
def test_an_architect_writes_neither_filtered_rows_nor_those_that_a_filter_reads(shop, name):
    architect = add_user(shop, "ada", ARCHITECT)
    row = {"who": "ada"} if name == "grants" else {"id": 1}
    refused(post_rows(architect, name, row), 403, name, "row filter")
    refused(transact(architect, ("notes", "upsert", [{"id": 1}]), (name, "upsert", [row])), 403, "change 2")
    assert shop.query(f"SELECT count(*) FROM notes UNION ALL SELECT count(*) FROM {name}") == [[0], [0]]


def test_system_objects_are_closed(shop):
    creator = add_user(shop, "cy", CREATOR)
    for name in ("milepost_audit", "milepost_rejects"):
        assert ask(creator, f"FROM {name}").is_client_error and ask(shop, f"FROM {name}").is_success
        succeeded(deploy(shop, f"views: {{peek: {{sql: FROM {name}}}}}", "more"))
        assert view(creator, "peek").is_client_error
    for name in ("milepost_users", "milepost_credentials", "milepost_toolboxes"):
        refused(ask(shop, f"FROM {name}"), 422, code="unknown_table")
        refused(post_rows(shop, name, {"key": "x"}), 404)
    for op in ("insert", "upsert", "delete"):
        refused(post_rows(shop, "milepost_audit", {"action": "x"}, op=op), 403)


def test_idempotency_keys_belong_to_their_user_and_not_to_a_namesake(shop):
    def send(person):
        return succeeded(post_rows(person, "grants", {"who": "x"}, key="k"))["commit"]

    one, other = add_user(shop, "one", PUBLISHER), add_user(shop, "other", PUBLISHER)
    first = send(one)
    assert send(other) != first and send(one) == first
    assert send(add_user(shop, "one", PUBLISHER)) != first
    assert shop.query("SELECT count(*) FROM grants") == [[3]]


def test_a_write_is_authorised_again_once_its_body_has_come(shop):
    feed = add_user(shop, "feed", PUBLISHER)

    def body():
        yield b'{"id":'
        change_user(shop, "feed", role=VIEWER)
        yield b" 1}"

    refused(feed.http.post("/api/objects/notes/rows", content=body()), 403)
    assert shop.query("FROM notes") == []


LOOKUP = "text: text, n: {lookup: orders.amount, match: {id: id}, unfiltered: true}}"
DEPLOYS = [  # what to replace in the toolbox, with what, and the least role that may deploy that
    ("FROM notes}", "FROM notes LIMIT 5}", CREATOR),
    ("readers: [staff]", "readers: [staff, guests]", CREATOR),
    ("home: {", "home: {readers: [board], ", CREATOR),
    ("text: text}", "text: text, more: text}", ARCHITECT),
    ("text: text}", "text: text, loud: {calculate: upper(text)}}", ARCHITECT),
    ("text: text}", "text: text}, row_filter: id > 0", ARCHITECT),
    ("amount: integer", "amount: integer\n      note: text", ARCHITECT),
    ("objects:", "timezone: Asia/Tokyo\nobjects:", ADMINISTRATOR),
    ("row_filter: region", "row_filter: true OR region", ADMINISTRATOR),
    ("row_filter:", "# row_filter:", ADMINISTRATOR),
    ("lower(area)", "lower('north')", ADMINISTRATOR),
    ("{id: customer}", "{id: amount}", ADMINISTRATOR),
    ("id: integer, area: text}", "id: integer, area: {calculate: id::text}}", ADMINISTRATOR),
    ("sql: FROM grants", "sql: FROM grants LIMIT 9", ADMINISTRATOR),
    ("amount: integer", "amount: boolean", ADMINISTRATOR),
    ("text: text}", LOOKUP, ADMINISTRATOR),
    ("text: text}", "text: text, n: {lookup: milepost_rejects.record, match: {id: text}}}", ADMINISTRATOR),
    ("text: text}", "text: text}, row_filter: id IN (SELECT amount FROM orders)", ADMINISTRATOR),
    ("answer, readers: [board]", "answer", ADMINISTRATOR),
    ("{readers: [board]", "{readers: [board, staff]", ADMINISTRATOR),
    ("  boardroom:", "  # boardroom:", ADMINISTRATOR),
    ("FROM notes}", "FROM SECRET}", ADMINISTRATOR),
    ("home: {tiles: [{view: all_notes}", "home: {readers: [staff], tiles: [{view: secret}", ADMINISTRATOR),
]


def test_what_each_role_may_deploy(shop):
    shop.apply("toolbox: more", "more")
    people = {role: add_user(shop, f"the {role}", role, ["staff"]) for role in AUTHORS}
    for old, new, least in DEPLOYS:
        assert TOOLBOX.count(old) == 1, old
        for role, person in people.items():
            reply = deploy(person, TOOLBOX.replace(old, new), dry_run=True, allow_data_loss=True)
            allowed = AUTHORS.index(role) <= AUTHORS.index(least)
            assert reply.status_code == (200 if allowed else 403), (role, new, reply.text)
    refused(deploy(people[ARCHITECT], "toolbox: test", allow_data_loss=True), 403, "test.yaml:1: ", '"orders"')
    refused(deploy(people[CREATOR], "views: {mine: {sql: FROM secret}}", "more"), 403, '"secret"')
    assert succeeded(deploy(people[CREATOR], TOOLBOX))["changes"] == []
