"""The live protocol. `Live` asserts its invariants on every frame that these tests read."""

import json
import random

import pytest
from websockets.exceptions import ConnectionClosed

from tests.server.calls import eventually, restart, status
from tests.support.live import Live

TOOLBOX = """
objects:
  orders: {key: [id], fields: {id: integer, region: text, amount: integer}}
  others: {fields: {n: integer}}
views:
  revenue:
    sql: SELECT region, sum(amount) AS revenue FROM orders WHERE amount >= $least GROUP BY region
    parameters: {least: {type: integer, default: 0}}
"""
ALL = "SELECT id, amount FROM orders"


def put(server, **amounts):
    rows = [{"id": int(key[1:]), "region": "north", "amount": amount} for key, amount in amounts.items()]
    return server.write("orders", rows)["commit"]


def kinds(frame):
    return [message["type"] for message in frame]


def test_a_snapshot_comes_with_opened_and_change_lists_follow(shop):
    first = put(shop, _1=10)
    with Live(shop) as live:
        viewset = live.open("a", view="revenue")["viewset"]
        opened, snapshot, progress = live.messages[-3:]
        ((row, _),) = snapshot["rows"]
        assert opened == {"type": "opened", "request": "a", "viewset": viewset}
        assert (snapshot["commit"], snapshot["total"], snapshot["rows"]) == (first, 1, [[row, ["north", 10]]])
        assert progress == {"type": "progress", "commit": first, "stale": []}
        live.reach(second := put(shop, _2=2))
        indexes = {"since": snapshot["index"], "index": snapshot["index"] + 1}
        common = {"type": "changes", "viewset": viewset, "commit": second, "total": 1, **indexes}
        assert live.of_type("changes") == [common | {"records": [["update", row, ["north", 12]]]}]
        live.reach(shop.write("orders", [{"id": 1}, {"id": 2}], op="delete")["commit"])
        assert live.of_type("changes")[-1]["records"] == [["delete", row]]


def test_a_commit_that_changes_no_view_brings_only_progress_and_so_does_silence(shop):
    put(shop, _1=10)
    with Live(shop) as live:
        live.open("a", view="revenue")
        put(shop, _1=10)
        live.reach(commit := shop.write("others", {"n": 1})["commit"])
        assert live.of_type("changes") == []
        assert [live.read() for _ in range(3)] == [[{"type": "progress", "commit": commit, "stale": []}]] * 3


def test_equal_requests_share_a_viewset_and_others_do_not(shop):
    with Live(shop) as one, Live(shop) as two:
        shared = one.open("a", view="revenue")["viewset"]
        spelled_out = "select region,sum(amount) as revenue from orders where amount >= $least group by region"
        assert two.open("a", view="revenue", parameters={"least": "0"})["viewset"] == shared
        assert one.open(7, view="revenue")["viewset"] == shared
        assert one.open("b", view="revenue", parameters={"least": 5})["viewset"] != shared
        assert one.open("c", view="revenue", limit=1)["viewset"] != shared
        assert one.open("d", sql=spelled_out, parameters={"least": 0})["viewset"] == shared
        assert (
            two.open("d", sql=spelled_out.replace("select", "SELECT\n"), parameters={"least": 0})["viewset"] == shared
        )
        assert {each["id"]: each["viewers"] for each in status(shop)["viewsets"]}[shared] == 5
        commit = put(shop, _1=1)
        for live in (one, two):
            live.reach(commit)
            assert [changes["viewset"] for changes in live.of_type("changes")].count(shared) == 1
        assert (one.rows("a"), one.rows("b")) == ([["north", 1]], [])
    eventually(lambda: not any(each["viewers"] for each in status(shop)["viewsets"]))


def test_a_closed_request_gets_no_more_and_its_twin_goes_on(shop):
    with Live(shop) as live:
        closed = live.open("closed", view="revenue")["viewset"]
        live.open("one", sql=ALL)
        live.open("twin", sql=ALL)
        live.close("closed")
        live.close("one")
        live.send(close="never opened")
        live.open("last", sql="FROM others")
        live.reach(put(shop, _1=1))
        assert live.rows("twin") == [[1, 1]] and live.pages[closed].rows == [] and not live.failures


def test_opening_under_a_used_name_replaces_that_request(shop):
    with Live(shop) as live:
        old = live.open("a", view="revenue")["viewset"]
        live.open("a", sql=ALL)
        live.reach(put(shop, _1=1))
        assert live.rows("a") == [[1, 1]] and live.pages[old].rows == []


@pytest.mark.parametrize("seed", [1, 2])
def test_ordered_and_unordered_pages_follow_random_writes(shop, seed):
    chance, model = random.Random(seed), {}
    pages = [(0, 1000), (0, 5), (5, 7), (35, 10), (3, 0)]
    with Live(shop) as live:
        for offset, limit in pages:
            live.open(f"{offset}+{limit}", sql=f"{ALL} ORDER BY amount DESC, id", offset=offset, limit=limit)
        live.open("top", sql=f"{ALL} ORDER BY amount DESC, id LIMIT 6 OFFSET 2", offset=4, limit=5)
        live.open("unordered", sql=ALL, limit=10)
        for _ in range(80):
            keys = chance.sample(range(60), chance.choice([1, 2, 20]))
            if chance.random() < 0.3:
                commit = shop.write("orders", [{"id": key} for key in keys], op="delete")["commit"]
                model = {key: amount for key, amount in model.items() if key not in keys}
            else:
                model |= (written := {key: chance.randrange(10) for key in keys})
                commit = put(shop, **{f"_{key}": amount for key, amount in written.items()})
            live.reach(commit)
            rows = sorted(map(list, model.items()), key=lambda row: (-row[1], row[0]))
            for offset, limit in pages:
                page = live.page(f"{offset}+{limit}")
                assert (page.rows, page.total) == (rows[offset : offset + limit], len(rows))
            assert (live.rows("top"), live.page("top").total) == (rows[6:8], len(rows[2:8]))
            some = live.rows("unordered")
            assert len(dict(some)) == min(10, len(rows)) and all(row in rows for row in some)
        assert len(live.of_type("snapshot")) == len(pages) + 2


def test_a_page_has_ten_thousand_rows_unless_more_are_asked_for(shop):
    shop.write("others", [{"n": n} for n in range(10_001)])
    with Live(shop) as live:
        live.open("default", sql="FROM others")
        live.open("large", sql="FROM others", limit=100_000)
        assert [(len(live.rows(r)), live.page(r).total) for r in live.viewsets] == [(10_000, 10_001), (10_001, 10_001)]


def leave(server):
    """Opens a view and drops the connection. Gives what the client holds, and what it resumes with."""
    put(server, _1=1, _2=2)
    with Live(server) as live:
        viewset = live.open("a", sql=f"{ALL} ORDER BY id")["viewset"]
    return live.pages, {"viewset": viewset, "index": live.page("a").index}


def come_back(server, pages, resume):
    with Live(server, pages=pages) as live:
        live.open("a", sql=f"{ALL} ORDER BY id", resume=resume)
        assert live.rows("a") == server.query(f"{ALL} ORDER BY id")
        live.reach(put(server, _9=9))
        assert live.rows("a")[-1] == [9, 9]
    return kinds(live.messages)


@pytest.mark.parametrize("missed", [0, 3])
def test_a_resume_brings_just_what_was_missed(shop, missed):
    held = leave(shop)
    for n in range(missed):
        shop.write("orders", {"id": 1}, op="delete")
        put(shop, _3=n)
    assert "snapshot" not in come_back(shop, *held)


def test_a_resume_that_is_too_old_brings_a_snapshot(shop):
    held = leave(shop)
    with Live(shop) as watcher:
        watcher.open("a", sql=f"{ALL} ORDER BY id")
        for amount in range(10**15, 10**15 + 5):
            watcher.reach(put(shop, **{f"_{-key}": amount for key in range(9000)}))
    assert "snapshot" in come_back(shop, *held)


@pytest.mark.parametrize("wrong", [{"index": 10**6}, {"index": -5}, {"viewset": "other"}])
def test_a_resume_that_never_was_brings_a_snapshot(shop, wrong):
    pages, resume = leave(shop)
    assert "snapshot" in come_back(shop, pages, resume | wrong)


def test_a_resume_from_before_a_restart_brings_a_snapshot(shop):
    restart(shop)
    held = leave(shop)
    restart(shop)
    shop.write("orders", {"id": 1}, op="delete")
    assert "snapshot" in come_back(shop, *held)


def test_a_failing_view_stays_alone_and_recovers_by_itself(shop):
    shop.write("orders", {"id": 1, "region": "12", "amount": 1})
    fragile = "SELECT sum(region::INTEGER) FROM orders"
    with Live(shop) as live:
        live.open("fragile", sql=fragile)
        live.open("sound", sql="SELECT sum(amount + 1) FROM orders")
        live.reach(put(shop, _2=2), stale=["fragile"])
        failure = live.failures["fragile"]
        assert failure["viewset"] == live.viewsets["fragile"] and "north" in failure["message"]
        assert live.rows("sound") == [[5]] and "north" in str(status(shop)["problems"])
        live.open("late", sql=f"{fragile} WHERE id > 0")
        assert live.failures["late"]["viewset"] in live.stale
        live.reach(shop.write("orders", {"id": 2, "region": "30"})["commit"])
        assert live.rows("fragile") == live.rows("late") == [[42]] and status(shop)["problems"] == []


def test_a_redeploy_moves_requests_to_their_new_definitions(shop):
    put(shop, _1=10)
    with Live(shop) as live:
        live.open("view", view="revenue")
        live.open("star", sql="FROM orders")
        untouched = live.open("untouched", sql="FROM others")["viewset"]
        shop.apply(TOOLBOX.replace("sum(amount)", "count(*)").replace("amount: integer", "amount: integer, b: date"))
        frames = live.frames()
        while len(live.of_type("opened")) < 5 or not live.of_type("deployed"):
            next(frames)
        live.reach(put(shop, _2=20))
        assert live.rows("star") == [[1, "north", 10, None], [2, "north", 20, None]]
        assert live.rows("view") == [["north", 2]] and live.viewsets["untouched"] == untouched
        shop.apply("objects: {others: {fields: {n: integer}}}", allow_data_loss=True)
        live.wait_for(lambda message: message["type"] == "deployed")
        assert set(live.failures) == {"view", "star"} and set(live.viewsets) == {"untouched"}
        live.reach(shop.write("others", {"n": 1})["commit"])
        assert live.rows("untouched") == [[1]]


def test_an_object_that_is_dropped_and_made_again_is_empty(shop):
    put(shop, _1=10)
    with Live(shop) as live:
        live.open("a", sql=ALL)
    shop.apply("toolbox: test", allow_data_loss=True)
    shop.apply(TOOLBOX)
    with Live(shop) as live:
        live.open("a", sql=ALL)
        assert live.rows("a") == []


BAD_FRAMES = [
    ("not json", None, "JSON"),
    (b"\xff", None, "UTF-8"),
    ("[]", None, "object"),
    ("{}", None, '"open"'),
    ("[" * 1000, None, "MILEPOST_MAX_NESTING"),
    ({"open": 1.5}, None, "open"),
    ({"open": "x"}, "x", '"sql"'),
    ({"open": "x", "view": "revenu"}, "x", '"revenue"'),
    ({"open": "x", "view": "revenue", "parameters": {"most": 1}}, "x", "most"),
    ({"open": "x", "view": "revenue", "parameters": {"least": "many"}}, "x", "many"),
    ({"open": "x", "view": "revenue", "limt": 1}, "x", "limt"),
    ({"open": "x", "view": "revenue", "offset": -1}, "x", "offset"),
    ({"open": "x", "view": "revenue", "limit": 100_001}, "x", "MILEPOST_MAX_PAGE_ROWS"),
    ({"open": "x", "view": "revenue", "resume": "yes"}, "x", "resume"),
    ('{"open": "x", "view": "revenue", "parameters": {"least": 1e99999999999999999999999}}', "x", "least"),
    ({"open": "x", "sql": "SELECT amout FROM orders"}, "x", "amout"),
    ({"open": "x", "sql": "SELECT random() FROM orders"}, "x", "random"),
]


def test_a_bad_frame_gets_an_error_and_the_connection_goes_on(shop):
    with Live(shop) as live:
        live.open("a", sql=ALL)
        for frame, request, word in BAD_FRAMES:
            live.socket.send(json.dumps(frame) if isinstance(frame, dict) else frame)
            error = live.wait_for(lambda message: message["type"] == "error")
            assert error["request"] == request and word in error["message"] and "viewset" not in error, (frame, error)
        live.open("far", sql=ALL, offset=2**53)
        live.reach(put(shop, _1=1))
        assert (live.rows("a"), live.rows("far")) == ([[1, 1]], [])


def test_a_frame_that_is_far_too_long_closes_the_connection(shop):
    with Live(shop) as live, pytest.raises(ConnectionClosed):
        live.open("a", sql=ALL.ljust(1 << 20))
    with Live(shop) as live:
        assert live.open("a", sql=ALL)["type"] == "opened"


@pytest.mark.parametrize("text", ["repeat(region, amount)", "repeat(repeat(repeat(region, 1000), 1000), 1000)"])
def test_an_expression_that_could_grow_without_bound_is_left_to_a_worker(shop, text):
    sql = f"SELECT length({text}) FROM orders"
    assert shop.http.post("/api/explain", json={"sql": sql}).json()["mode"] == "rerun"
    with Live(shop) as live:
        assert live.open("a", sql=sql)["type"] == "opened"
