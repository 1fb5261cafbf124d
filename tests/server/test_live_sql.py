"""Each kind of live SQL, from a write over HTTP to a change list. `tests/dataflow` goes through the operators."""

from tests.server.calls import move_clock, refused, status, transact
from tests.support.live import Live
from tests.support.server import succeeded

ARGUMENTS = ("--clock", "manual")
ENVIRONMENT = {"MILEPOST_MAX_QUERY_BYTES": str(256 << 20)}
TOOLBOX = """
objects:
  customers: {key: id, fields: {id: integer, tier: text}}
  orders:
    key: id
    fields:
      id: integer
      customer: integer
      quantity: integer
      price: "decimal(20,2)"
      placed: timestamp
      total: {calculate: price * quantity}
      tier: {lookup: customers.tier, match: {id: customer}}
views:
  revenue: {sql: "SELECT tier, sum(total) AS revenue FROM orders GROUP BY tier"}
"""


def shown(live, request, receipt):
    live.reach(receipt["commit"])
    return live.rows(request)


def explained(server, sql):
    return succeeded(server.http.post("/api/explain", json={"sql": sql}))


def test_an_outer_join_always_has_its_row(shop):
    sql = "SELECT o.id, c.tier FROM orders o LEFT JOIN customers c ON o.customer = c.id"
    assert not explained(shop, sql)["running"]
    with Live(shop) as live:
        live.open("a", sql=sql)
        assert shown(live, "a", shop.write("orders", {"id": 1, "customer": 7})) == [[1, None]]
        for tier in ("gold", "silver"):
            assert shown(live, "a", shop.write("customers", {"id": 7, "tier": tier})) == [[1, tier]]
        assert shown(live, "a", shop.write("customers", {"id": 7}, op="delete")) == [[1, None]]
        account = explained(shop, sql)
        assert (account["mode"], account["running"], len(live.of_type("snapshot"))) == ("incremental", True, 1)


def test_what_has_no_operator_is_rerun_and_what_is_volatile_is_refused(shop):
    sql = """
        WITH RECURSIVE n(i) AS (SELECT max(quantity) FROM orders UNION ALL SELECT i - 1 FROM n WHERE i > 1)
        SELECT i FROM n ORDER BY i
    """
    account = explained(shop, sql)
    assert account["mode"] == "rerun" and account["reason"]
    with Live(shop) as live:
        live.open("a", sql=sql)
        assert shown(live, "a", shop.write("orders", {"id": 1, "quantity": 3})) == [[1], [2], [3]]
        assert shown(live, "a", shop.write("orders", {"id": 1, "quantity": 2})) == [[1], [2]]
        assert live.open("b", sql="SELECT random() FROM orders")["code"] == "not_live"


def test_a_sliding_window_drops_rows_on_the_clock_alone(shop):
    move_clock(shop, "2026-05-04T09:30:00Z")
    shop.write("orders", [{"id": 1, "placed": "2026-05-04T09:00:00Z"}, {"id": 2, "placed": "2026-05-04T09:20:00Z"}])
    with Live(shop) as live:
        live.open("a", sql="SELECT count(*) FROM orders WHERE placed > now() - INTERVAL 1 HOUR")
        for time, count in (("09:59:59", 2), ("10:00:00", 1), ("11:00:00", 0)):
            assert shown(live, "a", move_clock(shop, f"2026-05-04T{time}Z")) == [[count]]


def test_calculated_and_lookup_fields_reach_a_view(shop):
    order = {"id": 1, "customer": 7, "quantity": 3, "price": "1.50"}
    with Live(shop) as live:
        live.open("a", view="revenue")
        both = transact(shop, ("orders", "upsert", [order]), ("customers", "upsert", [{"id": 7, "tier": "gold"}]))
        assert shown(live, "a", succeeded(both)) == [["gold", "4.50"]]
        assert shown(live, "a", shop.write("orders", {"id": 1, "quantity": 4})) == [["gold", "6.00"]]
        assert shown(live, "a", shop.write("customers", {"id": 7, "tier": "tin"})) == [["tin", "6.00"]]
    assert shop.query("SELECT total, tier FROM orders") == [["6.00", "tin"]]


def test_a_client_sorts_and_filters_before_the_page_is_cut(shop):
    shop.write("orders", [{"id": number, "quantity": number % 5} for number in range(10)])
    question = {
        "sql": "SELECT id, quantity FROM orders",
        "order": [{"column": "quantity", "descending": True}, {"column": "id"}],
        "filter": [{"column": "quantity", "op": ">=", "value": 3}],
    }
    assert succeeded(shop.http.post("/api/query", json=question))["rows"] == [[4, 4], [9, 4], [3, 3], [8, 3]]
    with Live(shop) as live:
        live.open("a", **question, offset=1, limit=2)
        assert (live.rows("a"), live.page("a").total) == ([[9, 4], [3, 3]], 4)
        assert shown(live, "a", shop.write("orders", {"id": 0, "quantity": 9})) == [[4, 4], [9, 4]]
    for mistake, word in [
        ({"order": [{"column": "quantty"}]}, "quantity"),
        ({"filter": [{"column": "id", "op": "like"}]}, "op"),
        ({"filter": {"id": 1}}, "filter"),
    ]:
        refused(shop.http.post("/api/query", json=question | mistake), 422, word)


def test_a_filters_number_keeps_every_digit(shop):
    shop.write("orders", [{"id": 1, "price": "90071992547409920.01"}, {"id": 2, "price": "90071992547409920.02"}])
    body = '{"sql": "SELECT id, price FROM orders", "filter": [{"column": "price", "op": "=", "value": N}]}'
    body = body.replace("N", "90071992547409920.02")
    assert succeeded(shop.http.post("/api/query", content=body))["rows"] == [[2, "90071992547409920.02"]]


def test_a_greedy_view_fails_alone_and_recovers(shop):
    shop.write("orders", {"id": 1, "quantity": 1})
    with Live(shop) as live:
        live.open("modest", sql="SELECT count(*) FROM orders")
        live.open("greedy", sql="SELECT max(length(repeat('x', quantity))) FROM orders")
        shop.write("orders", {"id": 2, "quantity": 2_000_000_000})
        failure = live.wait_for(lambda message: message["type"] == "error")
        assert (failure["request"], failure["code"]) == ("greedy", "view_failed") and "MILEPOST_" in failure["message"]
        live.reach(shop.write("orders", {"id": 3, "quantity": 5})["commit"], stale=["greedy"])
        assert live.rows("modest") == [[3]] and status(shop)["problems"]
        assert shown(live, "greedy", shop.write("orders", {"id": 2}, op="delete")) == [[5]]
