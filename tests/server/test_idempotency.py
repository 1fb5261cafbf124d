import gzip
from concurrent.futures import ThreadPoolExecutor

from tests.server.calls import move_clock, post_rows, refused, restart, status, transact
from tests.support.server import succeeded

ARGUMENTS = ("--clock", "manual")
TOOLBOX = """
objects:
  events: {fields: {n: integer}}
  others: {key: [n], fields: {n: integer}}
"""


def test_a_repeat_counts_once_and_gets_the_first_reply(shop):
    first = succeeded(post_rows(shop, "events", [{"n": 1}, {"n": "x"}], "repeat", on_error="reject"))
    later = shop.write("events", {"n": 2})["commit"]
    assert succeeded(post_rows(shop, "events", [{"n": 1}, {"n": "x"}], "repeat", on_error="reject")) == first
    assert (shop.query("FROM events"), status(shop)["commit"]) == ([[1], [2]], later)
    assert len(shop.query("FROM milepost_rejects")) == 1


def test_a_repeated_transaction_or_list_of_rejects_counts_once(shop):
    rejects = [{"place": "line 1", "record": "x", "reason": "y"}]
    for _ in range(2):
        succeeded(transact(shop, ("events", "insert", {"n": 1}), ("others", "insert", {"n": 1}), key="both"))
        succeeded(shop.http.post("/api/objects/events/rejects", json=rejects, headers={"Idempotency-Key": "rejects"}))
    assert (shop.query("FROM events"), len(shop.query("FROM milepost_rejects"))) == ([[1]], 1)


def test_a_retry_gets_the_first_reply_though_its_field_or_object_has_gone(shop):
    first = succeeded(post_rows(shop, "events", {"n": 1}, "overtaken"))
    for toolbox, status_without_key in (("objects: {events: {fields: {m: text}}}", 422), ("toolbox: test", 404)):
        shop.apply(toolbox, allow_data_loss=True)
        assert succeeded(post_rows(shop, "events", {"n": 1}, "overtaken")) == first
        refused(post_rows(shop, "events", {"n": 1}, "never used"), status_without_key)


def test_the_same_key_for_another_body_object_or_op_is_refused(shop):
    succeeded(post_rows(shop, "others", {"n": 1}, "one use"))
    for name, row, op in [("others", 2, "upsert"), ("events", 1, "upsert"), ("others", 1, "delete")]:
        refused(post_rows(shop, name, {"n": row}, "one use", op=op), 422, code="idempotency_key_reused")
    assert (shop.query("FROM others"), shop.query("FROM events")) == ([[1]], [])


def test_compression_and_a_default_spelled_out_make_no_other_request(shop):
    body, path, key = b'{"n": 1}', "/api/objects/events/rows", {"Idempotency-Key": "spelling"}
    first = succeeded(shop.http.post(path, content=body, headers=key))
    again = shop.http.post(f"{path}?op=upsert", content=gzip.compress(body), headers=key | {"Content-Encoding": "gzip"})
    assert succeeded(again) == first


def test_a_refused_request_does_not_use_up_its_key(shop):
    refused(post_rows(shop, "others", {"n": 1}, "refused", op="update"), 422, code="key_missing")
    shop.write("others", {"n": 1})
    succeeded(post_rows(shop, "others", {"n": 1}, "refused", op="update"))


def test_concurrent_duplicates_count_once(shop):
    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(lambda n: post_rows(shop, "events", {"n": n // 8}, f"race {n // 8}"), range(160)))
    assert all(succeeded(reply) == replies[n - n % 8].json() for n, reply in enumerate(replies))
    assert shop.query("FROM events ORDER BY n") == [[n] for n in range(20)]


def test_an_empty_or_overlong_key_is_refused(shop):
    for key in ("", "k" * 4097):
        refused(post_rows(shop, "events", {"n": 1}, key), 400, "MILEPOST_MAX_KEY_BYTES")


def test_a_key_outlives_crashes_and_checkpoints_for_seven_days(shop):
    move_clock(shop, "2026-01-01T00:00:00Z")
    first = succeeded(post_rows(shop, "events", {"n": 1}, "week"))
    move_clock(shop, "2026-01-07T23:59:59Z")
    for cleanly in (False, True):
        restart(shop, cleanly)
        assert succeeded(post_rows(shop, "events", {"n": 1}, "week")) == first
    move_clock(shop, "2026-01-08T00:00:01Z")
    second = succeeded(post_rows(shop, "events", {"n": 1}, "week"))
    assert second["commit"] > first["commit"] and succeeded(post_rows(shop, "events", {"n": 1}, "week")) == second
    assert shop.query("FROM events") == [[1], [1]]
