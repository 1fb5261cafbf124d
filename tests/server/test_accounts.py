"""Users, groups, tokens, passwords and the audit trail."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from typer.testing import CliRunner
from websockets.exceptions import ConnectionClosed

from milepost.cli.main import app
from tests.server.calls import deploy, move_clock, refused, restart, status
from tests.server.people import PASSWORD, add_user, change_user, client, holding, socket_headers
from tests.support.live import Live
from tests.support.server import TOKEN, succeeded

ARGUMENTS = ("--clock", "manual")
ENVIRONMENT = {"MILEPOST_MAX_ADDRESS_WRONG_PASSWORDS": "8", "MILEPOST_MAX_USER_SESSIONS": "3"}
TOOLBOX = "views: {one: {sql: SELECT 1}}"
YEARS = itertools.count(2030)


@pytest.fixture
def server(shop):
    """With no wrong password still counting, at the start of `server.year`."""
    shop.year = next(YEARS)
    move_clock(shop, f"{shop.year}-01-01T00:00:00Z")
    return shop


def sign_in(server, user, password=PASSWORD, browser=None, **headers):
    return (browser or client(server)).post("/api/session", json={"user": user, "password": password}, headers=headers)


def signed_in(server, user, password=PASSWORD):
    succeeded(sign_in(server, user, password, browser := client(server, Origin=server.url)))
    return browser


def linked(maker, **wishes):
    browser = client(maker, Origin=maker.url)
    browser.get(succeeded(maker.http.post("/api/links", json=wishes))["path"])
    return browser


def name_of(browser):
    return browser.get("/api/session").json().get("user")


def stored(server):
    return b"".join(path.read_bytes() for path in [server.log, *server.data.rglob("*")] if path.is_file())


def test_a_user_is_added_shown_changed_and_removed(server):
    new = {"name": "Zoë 100%", "role": "creator", "attributes": {"region": "north", "store": 7}}
    added, path = succeeded(server.http.post("/api/users", json=new)), "/api/users/Zoë 100%25"
    zoe = holding(server, added.pop("token"))
    shown = new | {"attributes": {"region": "north", "store": "7"}, "groups": [], "has_password": False}
    assert succeeded(server.http.get(path)) == shown and shown in succeeded(server.http.get("/api/users"))["users"]
    changes = {"groups": ["b", "a", "b"], "attributes": {"store": None, "floor": "2"}}
    assert succeeded(server.http.patch(path, json=changes))["attributes"] == {"floor": "2", "region": "north"}
    assert succeeded(zoe.http.get("/api/session")) == {"user": "Zoë 100%", "role": "creator", "groups": ["a", "b"]}
    assert succeeded(server.http.patch("/api/groups/a", json={"remove": ["Zoë 100%"]}))["members"] == []
    assert succeeded(server.http.get("/api/groups"))["groups"] == [{"name": "b", "members": ["Zoë 100%"]}]
    succeeded(server.http.delete(path))
    refused(server.http.get(path), 404)
    succeeded(server.http.post("/api/users", json=new))
    refused(zoe.http.get("/api/session"), 401)


def test_a_mistake_is_named_and_changes_nothing(server):
    add_user(server, "ann", groups=["staff"])
    commit = status(server)["commit"]
    for route, body, code, word in [
        ("POST users", {"name": "ann"}, 409, "already"),
        ("POST users", {"name": "ADMIN"}, 409, '"admin"'),
        ("POST users", {"name": "Staff"}, 409, 'group "staff"'),
        ("POST users", {"name": "x", "groups": ["x"]}, 409, '"x"'),
        ("POST users", {"name": "x", "groups": ["ann"]}, 409, 'user "ann"'),
        ("POST users", {"name": "a/b"}, 422, "slash"),
        ("POST users", {"name": ""}, 422, "empty"),
        ("POST users", {"name": "a\x1b"}, 422, "control"),
        ("POST users", {"name": "x", "role": "boss"}, 422, "role"),
        ("POST users", {"name": "x", "atributes": {}}, 422, "atributes"),
        ("POST users", {"name": "x", "attributes": {"a": ["b"]}}, 422, "attributes"),
        ("POST users", {"name": "x", "attributes": {"a": "\0"}}, 422, "NUL"),
        ("POST users", {"name": "x", "attributes": {"a": "b" * 5000}}, 413, "MILEPOST_MAX_KEY_BYTES"),
        ("POST users", {"name": "x", "password": "short"}, 422, "8"),
        ("PATCH users/anne", {}, 404, 'Did you mean "ann"?'),
        ("PATCH users/admin", {"role": "viewer"}, 409, "admin"),
        ("DELETE users/admin", None, 409, "admin"),
        ("PATCH groups/staff", {"add": ["admin", "nobody"]}, 404, "nobody"),
        ("PATCH groups/staff", {"remove": ["anne"]}, 404, "anne"),
        ("PATCH groups/Ann", {"add": ["admin"]}, 409, 'user "ann"'),
        ("DELETE groups/staf", None, 404, 'Did you mean "staff"?'),
        ("POST tokens", {"user": "nobody"}, 404, "nobody"),
        ("DELETE tokens/0", None, 404, "tokens list"),
        ("POST links", {"user": "nobody"}, 404, "nobody"),
        ("POST session", {"user": "ann", "password": "x" * 20_000}, 413, "bytes"),
    ]:
        method, path = route.split()
        refused(server.http.request(method, f"/api/{path}", json=body), code, word)
    assert status(server)["commit"] == commit


def test_revoking_a_token_ends_what_came_from_it_and_nothing_else(server):
    ann = add_user(server, "ann", password=PASSWORD)
    made = succeeded(server.http.post("/api/tokens", json={"user": "ann", "label": "laptop"}))
    laptop = holding(server, made.pop("token"))
    assert made in succeeded(server.http.get("/api/tokens?user=ann"))["tokens"]
    refused(laptop.http.post("/api/links", json={"user": "admin"}), 403)
    from_laptop, unused = linked(laptop), succeeded(laptop.http.post("/api/links"))["path"]
    others = [ann.http, signed_in(server, "ann"), linked(server, user="ann")]
    assert name_of(from_laptop) == "ann"
    succeeded(server.http.delete(f"/api/tokens/{made['id']}"))
    assert [name_of(each) for each in (laptop.http, from_laptop, *others)] == [None, None, "ann", "ann", "ann"]
    assert client(server).get(unused).headers["Location"] == "/?sign-in=expired"


def test_a_password_signs_in_and_a_new_one_ends_the_other_sessions(server):
    ann = add_user(server, "ann", groups=["staff"], password="cafe\u0301 au lait")
    reply = sign_in(server, "ann", "caf\u00e9 au lait")
    assert succeeded(reply) == {"user": "ann", "role": "viewer", "groups": ["staff"]}
    assert "HttpOnly" in reply.headers["Set-Cookie"]
    refused(sign_in(server, "ann", "café au lait", Origin="http://other.example"), 403, code="bad_origin")
    here, there = (signed_in(server, "ann", "café au lait") for _ in range(2))
    for old in ({"old": "not the one"}, {}):
        refused(here.put("/api/session/password", json={"new": PASSWORD} | old), 403, code="wrong_password")
    with Live(server, socket_headers(server, there)) as live:
        succeeded(here.put("/api/session/password", json={"old": "café au lait", "new": PASSWORD}))
        with pytest.raises(ConnectionClosed, match="4401"):
            live.wait_for(lambda message: False)
    assert [name_of(each) for each in (here, there, ann.http, signed_in(server, "ann"))] == ["ann", None, "ann", "ann"]
    refused(sign_in(server, "ann", "café au lait"), 401)
    change_user(server, "ann", password=None)
    assert name_of(here) is None and sign_in(server, "ann").status_code == sign_in(server, "ann", "").status_code == 401


def test_a_first_password_needs_an_administrators_link(server):
    ann = add_user(server, "ann")
    for http in (ann.http, linked(ann)):
        refused(http.put("/api/session/password", json={"new": PASSWORD}), 403, "first password")
    succeeded(linked(server, user="ann").put("/api/session/password", json={"new": PASSWORD}))
    succeeded(sign_in(server, "ann"))


def test_past_the_limit_a_users_oldest_session_ends(server):
    add_user(server, "ann")
    assert [name_of(each) for each in [linked(server, user="ann") for _ in range(4)]] == [None, "ann", "ann", "ann"]


def test_wrong_passwords_are_throttled_by_name_with_no_hint_of_who_exists(server):
    add_user(server, "ann", password=PASSWORD)
    add_user(server, "passwordless")
    answers = []
    for number, name in enumerate(["ann", "passwordless", "nobody"]):
        addresses = ({"X-Forwarded-For": f"192.0.2.{10 * number + attempt}"} for attempt in range(6))
        replies = [sign_in(server, name, "a wrong one", **address) for address in addresses]
        answers.append([(reply.status_code, reply.text, reply.headers.get("Retry-After")) for reply in replies])
    assert answers[0] == answers[1] == answers[2]
    assert [(code, wait) for code, _, wait in answers[0]] == [(401, None)] * 5 + [(429, "300")]
    move_clock(server, f"{server.year}-01-01T00:04:59Z")
    refused(sign_in(server, "ann"), 429, "MILEPOST_MAX_USER_WRONG_PASSWORDS", code="too_many_attempts")
    change_user(server, "passwordless", password=PASSWORD)
    succeeded(sign_in(server, "passwordless"))
    move_clock(server, f"{server.year}-01-01T00:05:00Z")
    succeeded(sign_in(server, "ann"))


def test_wrong_passwords_are_throttled_by_address_however_many_come_at_once(server):
    add_user(server, "ann", password=PASSWORD)
    succeeded(sign_in(server, "ann"))
    with ThreadPoolExecutor(12) as pool:
        codes = pool.map(lambda number: sign_in(server, f"user {number}").status_code, range(12))
    assert sorted(codes) == [401] * 8 + [429] * 4
    refused(sign_in(server, "ann"), 429, "MILEPOST_MAX_ADDRESS_WRONG_PASSWORDS")
    succeeded(sign_in(server, "ann", **{"X-Forwarded-For": "192.0.2.1"}))


def test_each_change_is_audited_in_its_own_commit_and_without_secrets(server):
    boss = add_user(server, "boss", "administrator")
    commit, [[before]] = status(server)["commit"], server.query("SELECT max(number) FROM milepost_audit")
    eve = add_user(boss, "eve", password=PASSWORD)
    change_user(boss, "eve", role="creator", password="another secret")
    succeeded(boss.http.patch("/api/groups/audited", json={"add": ["eve"]}))
    succeeded(deploy(eve, "views: {two: {sql: SELECT 2}}", "eves", dry_run=True))
    refused(deploy(eve, "objects: {o: {fields: {a: text}}}", "eves"), 403)
    succeeded(deploy(eve, "views: {two: {sql: SELECT 2}}", "eves"))
    sign_in(server, "eve", "mistyped secret")
    sign_in(server, "misplaced secret")
    succeeded(signed_in(server, "eve", "another secret").delete("/api/session"))
    browser = linked(boss, user="eve")
    token = succeeded(boss.http.post("/api/tokens", json={"user": "eve"}))
    succeeded(boss.http.delete(f"/api/tokens/{token['id']}"))
    succeeded(boss.http.delete("/api/users/eve"))
    fields = "actor, action, subject, detail, address, occurred_at"
    entries = server.query(f"SELECT {fields} FROM milepost_audit WHERE number > {before} ORDER BY number")
    assert [" ".join(map(str, entry[:3])) for entry in entries] == [
        *("boss add_user eve", "boss change_user eve", "boss change_group audited", "eve deploy eves"),
        *("None wrong_password eve", "None wrong_password None", "eve sign_in eve", "eve sign_out eve"),
        *("boss make_link eve", "eve sign_in eve", "boss create_token eve", "boss revoke_token eve"),
        "boss remove_user eve",
    ]
    assert status(server)["commit"] == commit + len(entries)
    assert json.loads(entries[1][3]) == {"role": {"from": "viewer", "to": "creator"}, "password": "set"}
    assert {tuple(entry[4:]) for entry in entries} == {("127.0.0.1", f"{server.year}-01-01T00:00:00Z")}
    assert "argon2" not in json.dumps(entries)
    passwords = PASSWORD, "another secret", "mistyped secret", "misplaced secret"
    everything = stored(server)
    assert not [
        s for s in (*passwords, eve.token, token["token"], *browser.cookies.values()) if s.encode() in everything
    ]


def test_the_commands(server):
    def run(*arguments, **options):
        result = CliRunner(env=server.environment).invoke(app, arguments, catch_exceptions=False, **options)
        assert result.exit_code == 0, result.output
        return result.stdout

    first = run("users", "add", "kim?", "--group", "day", "--attribute", "a=b=c", "--attribute", "d=").strip()
    line = run("users", "set", "kim?", "--role", "creator", "--unset", "d").splitlines()[-1]
    assert line.split() == ["kim?", "creator", "day", "a=b=c", "no"] and "a=b=c" in run("users", "list")
    run("users", "password", "kim?", input=f"{PASSWORD}\n")
    assert run("groups", "add", "night", "kim?", "admin").splitlines()[-1] == "night  admin, kim?"
    run("groups", "remove", "night", "admin")
    run("groups", "delete", "day")
    assert ["night", "kim?"] in map(str.split, run("groups", "list").splitlines())
    second = run("tokens", "create", "kim?", "--label", "laptop").strip()
    run("tokens", "revoke", next(line for line in run("tokens", "list", "kim?").splitlines() if "laptop" in line)[:12])
    (browser := client(server)).get(run("link", "--user", "kim?").strip())
    callers = holding(server, first).http, holding(server, second).http, browser, signed_in(server, "kim?")
    assert list(map(name_of, callers)) == ["kim?", None, "kim?", "kim?"]
    denied = holding(server, first).run("users", "list")
    assert denied.returncode == 1 and "The role creator may not" in denied.stderr
    run("users", "remove", "kim?")
    _, _, *entries = run("audit", "--user", "kim?", "--last", "2").splitlines()
    assert [line.split()[4] for line in entries] == ["sign_in", "remove_user"]


@pytest.mark.parametrize("cleanly", [False, True])
def test_all_of_it_survives_a_restart(server, cleanly):
    ann, gone = add_user(server, "ann", "creator", ["staff"], PASSWORD, region="north"), add_user(server, "gone")
    browser = signed_in(server, "ann")
    succeeded(server.http.delete(f"/api/tokens/{gone.token_id}"))
    before = [server.http.get(f"/api/{name}").json() for name in ("users", "groups", "tokens")]
    restart(server, cleanly)
    assert [server.http.get(f"/api/{name}").json() for name in ("users", "groups", "tokens")] == before
    assert list(map(name_of, (ann.http, browser, signed_in(server, "ann"), gone.http))) == ["ann", "ann", "ann", None]
    assert ann.query("SELECT user_attribute('region')") == [["north"]] and TOKEN.encode() not in stored(server)
    assert server.query("SELECT count(DISTINCT number) = max(number), count(*) = max(number) FROM milepost_audit") == [
        [True, True]
    ]
