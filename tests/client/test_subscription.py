import random
import threading
from decimal import Decimal

import pytest

from milepost.client import Client, Filter, ServerError, Sort
from tests.support.shop import SHOP

PATIENCE = 60
IDS = "SELECT id FROM orders ORDER BY id"


def first(live, condition):
    return next(table for table in live if condition(table))


@pytest.mark.parametrize(
    ("sql", "page"),
    [
        ("SELECT id, region, amount FROM orders", {}),
        ("SELECT id, amount FROM orders ORDER BY amount DESC, id", {}),
        ("SELECT id, amount FROM orders ORDER BY amount, id", {"offset": 3, "limit": 5}),
        ("SELECT region, sum(amount) AS total FROM orders GROUP BY region ORDER BY total, region", {}),
    ],
)
def test_a_live_table_equals_its_query_after_each_commit(client, sql, page):
    generator = random.Random(sql)
    arrange = list if "ORDER BY" in sql else lambda rows: sorted(rows, key=repr)
    with client.subscribe(sql, **page, timeout=PATIENCE) as live:
        for _ in range(30):
            rows = [
                {
                    "id": key,
                    "region": generator.choice(["n", "s", "", None]),
                    "amount": generator.choice([None, *range(9)]),
                }
                for key in generator.sample(range(25), generator.randint(1, 8))
            ]
            receipt = client.write("orders", rows, op=generator.choice(["upsert", "upsert", "delete"]))
            table, expected = live.wait_for(receipt.commit), client.query(sql).rows
            assert arrange(table.rows) == arrange(expected[page.get("offset", 0) :][: page.get("limit")])
            assert (table.total, table.stale) == (len(expected), False)


def test_iterating_gives_the_snapshot_and_then_each_change(client):
    with client.subscribe(view="revenue", parameters={"least": 2}, timeout=PATIENCE) as live:
        tables = iter(live)
        empty = next(tables)
        client.write("orders", [{"id": 1, "region": "n", "amount": 1}, {"id": 2, "region": "n", "amount": 2}])
        assert next(tables).dicts() == [{"region": "n", "revenue": Decimal("2.00")}]
        assert empty.rows == []
        with pytest.raises(TimeoutError):
            live.next(timeout=0.1)
        client.write("orders", {"id": 2}, op="delete")
        assert next(tables).rows == []


def test_closing_from_another_thread_ends_the_iteration(client):
    live = client.subscribe(IDS, timeout=PATIENCE)
    closer = threading.Timer(0.1, live.close)
    closer.start()
    assert [table.rows for table in live] == [[]]
    closer.join()


def test_bad_sql_fails_at_once(client):
    with pytest.raises(ServerError, match="ordrs"):
        client.subscribe("SELECT * FROM ordrs", timeout=PATIENCE)


def test_a_dropped_connection_is_stale_and_then_resumes_without_a_snapshot(shop, client, relay):
    client.write("orders", [{"id": 1}, {"id": 2}])
    with Client(relay.url, shop.token).subscribe(IDS, timeout=PATIENCE) as live, client.subscribe(IDS):
        relay.down = True
        relay.cut()
        lost = first(live, lambda table: table.stale)
        assert (lost.rows, "lost" in lost.error) == ([(1,), (2,)], True)
        client.write("orders", {"id": 1}, op="delete")
        receipt = client.write("orders", {"id": 3})
        relay.down = False
        table = live.wait_for(receipt.commit)
    assert (table.rows, table.error) == ([(2,), (3,)], None)
    assert relay.from_server.count(b'"snapshot"') == 1


def test_a_write_and_a_subscription_outlast_a_restart(server):
    server.apply(SHOP, "shop")
    with Client(server.url, server.token, retry_for=180) as client, client.subscribe(IDS, timeout=PATIENCE) as live:
        live.wait_for(client.write("orders", {"id": 1}).commit)
        server.kill()
        restart = threading.Thread(target=server.start)
        restart.start()
        receipt = client.write("orders", {"id": 2})
        restart.join()
        assert live.wait_for(receipt.commit).rows == [(1,), (2,)]


def test_a_failing_view_is_stale_until_it_recovers(client):
    with client.subscribe("SELECT region::INTEGER FROM orders", timeout=PATIENCE) as live:
        client.write("orders", {"id": 1, "region": "north"})
        assert "north" in first(live, lambda table: table.stale and table.error).error
        table = live.wait_for(client.write("orders", {"id": 1, "region": "7"}).commit)
    assert (table.rows, table.error) == ([(7,)], None)


def test_a_redeploy_may_change_the_columns(shop, client):
    client.write("orders", {"id": 1, "region": "n", "amount": 2})
    with client.subscribe(view="revenue", timeout=PATIENCE) as live:
        shop.apply(SHOP.replace("sum(amount) AS revenue", "count(*) AS orders"), "shop")
        assert first(live, lambda table: table.columns[1].name == "orders").rows == [("n", 1)]


def test_removing_the_view_ends_the_subscription(shop, client):
    with client.subscribe(view="revenue", timeout=PATIENCE) as live:
        shop.apply(SHOP.partition("views:")[0], "shop")
        with pytest.raises(ServerError, match="revenue"):
            list(live)


def test_order_and_filter_apply_to_queries_and_live_pages(client):
    client.write("orders", [{"id": n, "region": f"r{n}", "amount": n % 3} for n in range(6)])
    asked = {"view": "revenue", "order": [Sort("revenue", descending=True), "region"]}
    asked["filter"] = [Filter("revenue", ">", Decimal("0.5")), ("region", "<>", "r1")]
    assert [region for region, _ in client.query(**asked)] == ["r2", "r5", "r4"]
    assert client.explain(**asked)["mode"] == "incremental"
    with client.subscribe(**asked, offset=1, limit=2, timeout=PATIENCE) as live:
        table = live.wait_for(client.write("orders", {"id": 0, "amount": 9}).commit)
    assert ([region for region, _ in table], table.total) == (["r2", "r5"], 4)
    with pytest.raises(ServerError, match="revenue"):
        client.query(view="revenue", order="revenu")
