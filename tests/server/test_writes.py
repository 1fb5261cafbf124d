import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.server.calls import post_body, post_rows, refused, status, transact
from tests.support.server import succeeded

TOOLBOX = """
timezone: Europe/Amsterdam
objects:
  orders:
    key: [id]
    fields: {id: text, region: text, quantity: integer, amount: "decimal(6,2)", at: timestamp}
  lines:
    key: [order, line]
    fields: {order: text, line: integer, item: text}
  events:
    fields: {kind: text, size: integer}
  "größe der Bestellung?":
    key: [schlüssel nr]
    fields: {schlüssel nr: integer, 'a "b"': text}
"""


def orders(server):
    return server.query("SELECT id, region, quantity FROM orders ORDER BY id")


def test_each_op_does_what_it_says_and_commits_count_up(shop):
    replies = [
        shop.write("orders", [{"id": "a", "quantity": 1}, {"id": "b", "quantity": 2}], op="insert"),
        shop.write("orders", {"id": "a", "quantity": 3}, op="update"),
        shop.write("orders", [{"id": "b", "quantity": 4}, {"id": "c", "quantity": 5}]),
        shop.write("orders", [{"id": "c"}, {"id": "never there"}], op="delete"),
    ]
    first = replies[0]["commit"]
    assert replies == [{"commit": first + n, "accepted": count} for n, count in enumerate([2, 1, 2, 2])]
    assert orders(shop) == [["a", None, 3], ["b", None, 4]]
    assert succeeded(shop.http.get("/api/objects/orders"))["rows"] == 2


def test_a_field_left_out_keeps_its_value_and_null_clears_it(shop):
    shop.write("orders", [{"id": key, "region": "north", "quantity": 1} for key in "abc"])
    shop.write("orders", [{"id": "a", "quantity": 2}, {"id": "b", "region": None}, {"id": "c"}, {"id": "d"}])
    assert orders(shop) == [["a", "north", 2], ["b", None, 1], ["c", "north", 1], ["d", None, None]]


def test_the_rows_of_a_repeated_key_apply_in_order(shop):
    rows = [{"region": "north", "quantity": 1}, {"quantity": 2}, {"region": None}, {"region": "south"}, {}]
    assert shop.write("orders", [{"id": "a", **row} for row in rows])["accepted"] == 5
    assert orders(shop) == [["a", "south", 2]]


def test_a_deleted_row_leaves_nothing_for_a_partial_one_to_keep(shop):
    shop.write("orders", {"id": "a", "region": "north"})
    succeeded(transact(shop, ("orders", "delete", {"id": "a"}), ("orders", "insert", {"id": "a", "quantity": 1})))
    assert orders(shop) == [["a", None, 1]]


def test_a_composite_key_is_all_of_its_fields(shop):
    shop.write("lines", [{"order": o, "line": n, "item": "pen"} for o, n in [("a", 11), ("a1", 1), ("a", 1), ("", 1)]])
    shop.write("lines", {"order": "a", "line": 1, "item": "ink"})
    shop.write("lines", {"order": "a", "line": 11}, op="delete")
    assert shop.query("FROM lines ORDER BY ALL") == [["", 1, "pen"], ["a", 1, "ink"], ["a1", 1, "pen"]]
    refused(post_rows(shop, "lines", {"order": "a"}, op="delete"), 422, "row 1", "line")


def test_an_object_without_a_key_only_grows(shop):
    shop.write("events", [{"kind": "click"}, {"kind": "click"}])
    shop.write("events", [{"size": 3}, {}], op="insert")
    for op in ("update", "delete"):
        refused(post_rows(shop, "events", {"kind": "click"}, op=op), 422, "append-only")
    assert shop.query("FROM events") == [["click", None], ["click", None], [None, 3], [None, None]]


def test_names_may_hold_spaces_and_any_letters(shop):
    shop.write("größe der Bestellung%3F", {"schlüssel nr": 1, 'a "b"': "x"})
    assert shop.query('SELECT "a ""b""" FROM "größe der Bestellung?"') == [["x"]]


@pytest.mark.parametrize(
    ("op", "row", "words"),
    [
        ("upsert", {"id": "x", "ammount": 1}, ["ammount", '"amount"']),
        ("upsert", {"id": None}, ['"id"']),
        ("upsert", {"quantity": 1}, ['"id"']),
        ("upsert", {"id": "x", "amount": "19.995"}, ['"amount"', "19.995"]),
        ("upsert", {"id": "x", "amount": 10000}, ['"amount"', "10000"]),
        ("upsert", {"id": "x", "quantity": 2**63}, ['"quantity"', str(2**63)]),
        ("upsert", {"id": "x", "quantity": 1.5}, ['"quantity"', "1.5"]),
        ("upsert", {"id": "x", "at": "2026-02-30"}, ['"at"', "2026-02-30"]),
        ("upsert", {"id": "x", "region": ["north"]}, ['"region"', "north"]),
        ("insert", {"id": "old"}, ["id", '"old"', "upsert"]),
        ("insert", {"id": "new"}, ["id", '"new"']),
        ("update", {"id": "x"}, ["id", '"x"', "upsert"]),
    ],
)
def test_one_bad_row_is_named_and_refuses_all(shop, op, row, words):
    commit = shop.write("orders", {"id": "old", "quantity": 1})["commit"]
    good = {"id": "old" if op == "update" else "new", "quantity": 2}
    refused(post_rows(shop, "orders", [good, row], op=op), 422, "row 2", *words)
    assert (orders(shop), status(shop)["commit"]) == ([["old", None, 1]], commit)


def test_a_transaction_is_one_commit_and_its_parts_see_each_other(shop):
    before = status(shop)["commit"]
    reply = transact(
        shop,
        ("orders", "insert", [{"id": "a"}]),
        ("lines", "insert", [{"order": "a", "line": 1}, {"order": "a", "line": 2}]),
        ("orders", "update", [{"id": "a", "quantity": 2}]),
    )
    assert succeeded(reply) == {"commit": before + 1, "accepted": 4}
    assert shop.query("SELECT quantity, (SELECT count(*) FROM lines) FROM orders") == [[2, 2]]


@pytest.mark.parametrize(
    ("last", "code", "word"),
    [
        (("lines", "update", [{"order": "a", "line": 9}]), 422, "line = 9"),
        (("lines", "upsert", [{"order": "a", "line": "nine"}]), 422, "nine"),
        (("linse", "upsert", []), 404, '"lines"'),
    ],
)
def test_a_transaction_that_fails_at_its_end_changes_no_object(shop, last, code, word):
    shop.write("orders", [{"id": "a", "quantity": 1}, {"id": "b", "quantity": 1}])
    parts = [
        ("orders", "upsert", [{"id": "a", "quantity": 2}, {"id": "c"}]),
        ("orders", "delete", [{"id": "b"}]),
        ("events", "insert", [{"kind": "x"}]),
    ]
    refused(transact(shop, *parts, last), code, "change 4", word)
    assert (orders(shop), shop.query("FROM events")) == ([["a", None, 1], ["b", None, 1]], [])
    shop.write("orders", {"id": "c"}, op="insert")


def test_concurrent_requests_succeed_or_fail_each_alone(shop):
    def attempt(n):
        rows = [{"id": f"own {n}"}, {"id": f"contested {n // 4}", "quantity": n}]
        return post_rows(shop, "orders", rows, op="insert").status_code

    with ThreadPoolExecutor(16) as pool:
        codes = list(pool.map(attempt, range(200)))
    winners = [n for n, code in enumerate(codes) if code == 200]
    assert set(codes) == {200, 422} and [n // 4 for n in winners] == list(range(50))
    expected = [[f"own {n}", None, None] for n in winners] + [[f"contested {n // 4}", None, n] for n in winners]
    assert orders(shop) == sorted(expected)


def test_a_query_sees_every_write_acknowledged_before_it(shop):
    for quantity in range(20):
        commit = shop.write("orders", {"id": "a", "quantity": quantity})["commit"]
        reply = succeeded(shop.http.post("/api/query", json={"sql": "SELECT quantity FROM orders"}))
        assert (reply["commit"], reply["rows"]) == (commit, [[quantity]])


def test_on_error_reject_keeps_the_good_rows_and_sets_the_others_aside(shop):
    shop.write("orders", {"id": "old"})
    rows = [{"id": "a"}, {"id": "b", "quantity": "many"}, {"id": "old", "region": "x"}, {"id": "c"}, {"id": "a"}, 7]
    reply = shop.write("orders", rows, op="insert", on_error="reject")
    assert (reply["accepted"], reply["rejected"]) == (2, 4)
    assert orders(shop) == [[key, None, None] for key in ("a", "c", "old")]
    rejects = shop.query("SELECT place, target, record, reason FROM milepost_rejects ORDER BY place")
    assert [(place, target, json.loads(record)) for place, target, record, _ in rejects] == [
        (f"row {n}", "orders", rows[n - 1]) for n in (2, 3, 5, 6)
    ]
    assert "many" in rejects[0][3] and "already" in rejects[1][3]


def test_a_ragged_csv_line_is_named_or_rejected(shop):
    body = "id,quantity\na,1\nb,2,3\nc,4\n"
    refused(post_body(shop, "orders", body, "text/csv"), 422, "line 3")
    assert succeeded(post_body(shop, "orders", body, "text/csv", on_error="reject"))["accepted"] == 2
    assert shop.query("SELECT place, record FROM milepost_rejects") == [["line 3", "b,2,3"]]


def test_the_rejects_of_a_failed_transaction_are_not_kept(shop):
    bad = ("orders", "upsert", [{"id": None}])
    refused(transact(shop, bad, ("events", "delete", []), on_error="reject"), 422, "append-only")
    assert succeeded(transact(shop, bad, bad, on_error="reject"))["rejected"] == 2
    assert len(shop.query("SELECT DISTINCT id FROM milepost_rejects")) == 2


def test_rejects_can_be_sent_and_deleted_but_not_edited(shop):
    sent = [{"place": "line 4", "record": "a,b", "reason": "ragged"}]
    reply = succeeded(shop.http.post("/api/objects/orders/rejects?source=a.csv", json=sent))
    assert (reply["accepted"], reply["rejected"]) == (0, 1)
    ((key, *rest),) = shop.query("SELECT id, target, source, place, record, reason FROM milepost_rejects")
    assert rest == ["orders", "a.csv", "line 4", "a,b", "ragged"]
    refused(post_rows(shop, "milepost_rejects", {"id": key, "reason": "none"}), 403)
    shop.write("milepost_rejects", {"id": key}, op="delete")
    assert shop.query("FROM milepost_rejects") == []


@pytest.mark.parametrize(
    ("written", "options", "stored"),
    [
        ("2026-01-15 12:00", {}, "2026-01-15T11:00:00Z"),
        ("2026-01-15 12:00", {"timezone": "Asia/Kolkata"}, "2026-01-15T06:30:00Z"),
        ("2026-01-15T12:00:00-05:00", {"timezone": "Asia/Kolkata"}, "2026-01-15T17:00:00Z"),
        ("2026-10-25 02:30", {}, "2026-10-25T01:30:00Z"),
        ("2026-03-29 02:30", {}, "2026-03-29T01:30:00Z"),
        ("2026-01-15T12:00:00.123456999Z", {}, "2026-01-15T12:00:00.123456Z"),
        ("03/04/26", {"dates": "%d/%m/%y"}, "2026-04-02T22:00:00Z"),
        ("n/a", {"nulls": "n/a"}, None),
    ],
)
def test_a_time_without_an_offset_is_in_the_zone_of_the_option_or_the_toolbox(shop, written, options, stored):
    shop.write("orders", {"id": "a", "at": written}, **options)
    assert shop.query('SELECT "at" FROM orders') == [[stored]]


def test_a_gzipped_body_and_one_sent_in_chunks_are_read(shop):
    body = json.dumps([{"kind": "x"}] * 10_000).encode()
    path = "/api/objects/events/rows"
    succeeded(shop.http.post(path, content=gzip.compress(body), headers={"Content-Encoding": "gzip"}))
    succeeded(shop.http.post(path, content=iter([body[:1000], body[1000:]])))
    assert shop.query("SELECT count(*) FROM events") == [[20_000]]


def test_nothing_to_write_is_no_error(shop):
    assert shop.write("orders", [])["accepted"] == 0
    assert succeeded(transact(shop))["accepted"] == 0
