import math
import pickle
from datetime import UTC, date, datetime, time
from decimal import Decimal
from types import MappingProxyType

import numpy as np
import pyarrow as pa
import pytest

from milepost.client import Client, ClientError, Column, ServerError, Unreachable
from tests.support.server import free_port
from tests.support.shop import CLIENTS, SHOP

ORDER = {
    "id": 2**53 + 1,
    "region": "null 📦",
    "amount": Decimal("19.90"),
    "weight": -math.inf,
    "paid": True,
    "due": date(2026, 3, 1),
    "at": datetime(2026, 4, 3, 14, 0, 0, 1, tzinfo=UTC),
}


class OnlyAStream:
    def __init__(self, rows):
        self._table = pa.Table.from_pylist(rows)

    def __arrow_c_stream__(self, requested_schema=None):
        return self._table.__arrow_c_stream__(requested_schema)


@pytest.mark.parametrize("form", [list, iter, pa.Table.from_pylist, pa.RecordBatch.from_pylist, OnlyAStream])
def test_every_type_comes_back_as_it_was_written(client, form):
    rows = [dict.fromkeys(ORDER) | {"id": 1}, ORDER]
    receipt = client.write("orders", form(rows))
    table = client.query("SELECT * FROM orders ORDER BY id")
    assert (receipt.accepted, receipt.rejected) == (2, 0)
    assert table.commit >= receipt.commit
    assert table.columns[2] == Column("amount", "decimal(12,2)")
    assert repr(table.dicts()) == repr(rows)


def test_nan_and_numpy_values_are_not_taken_for_null(client):
    weights = [math.nan, np.float64("nan"), np.float32("inf"), np.float32(1.5), None]
    client.write("orders", [MappingProxyType({"id": np.int64(n), "weight": each}) for n, each in enumerate(weights)])
    client.write("orders", {"id": 9, "weight": math.nan})
    assert repr([each for (each,) in client.query("SELECT weight FROM orders ORDER BY id")]) == (
        "[nan, nan, inf, 1.5, None, nan]"
    )


def test_a_time_without_a_zone_is_in_the_toolboxs_or_the_one_given(client):
    noon = datetime.combine(date(2026, 7, 1), time(12))
    client.write("orders", {"id": 1, "at": noon})
    client.write("orders", {"id": 2, "at": noon}, timezone="America/New_York")
    assert [at.hour for (at,) in client.query('SELECT "at" FROM orders ORDER BY id')] == [10, 16]


def test_results_beyond_the_field_types(client):
    table = client.query("SELECT TIME '10:30' a, [1, 2] a, DATE 'infinity' a_1, 2::HUGEINT << 100 AS huge")
    assert table.rows == [(time(10, 30), [1, 2], "Infinity", 2 << 100)]
    assert len(table.dicts()[0]) == 4


def test_ops_and_names_that_need_quoting(client):
    client.write(CLIENTS, [{"id": 1}, {"id": 2}], op="insert")
    client.write(CLIENTS, {"id": 1}, op="delete")
    assert client.query(f'SELECT id FROM "{CLIENTS}"').rows == [(2,)]


def test_a_bad_row_refuses_the_write_unless_it_may_be_rejected(client):
    rows = [{"id": 1}, {"id": 2, "amount": Decimal("1.234")}]
    with pytest.raises(ServerError, match=r"(?i)row 2.*amount.*1\.234") as caught:
        client.write("orders", rows)
    assert pickle.loads(pickle.dumps(caught.value)).status == 422
    assert client.query("SELECT id FROM orders").rows == []
    assert client.write("orders", rows, on_error="reject")[1:] == (1, 1)


def test_parameters_reach_sql_and_views(client):
    client.write("orders", [{"id": 1, "region": "n", "amount": 5}, {"id": 2, "region": "s", "amount": 50}])
    assert client.query("SELECT id FROM orders WHERE region = $r", {"r": "s"}).rows == [(2,)]
    assert client.query(view="revenue", parameters={"least": Decimal("5.01")}).rows == [("s", Decimal(50))]
    assert client.query(view="revenue", typed=False).rows == [("n", "5.00"), ("s", "50.00")]


def test_a_transaction_commits_all_or_nothing(client):
    def attempt(last):
        with client.transaction() as transaction:
            transaction.write("orders", pa.Table.from_pylist([ORDER]))
            transaction.write(CLIENTS, last, op="insert")
        return transaction

    with pytest.raises(ServerError):
        attempt([{"id": 1}, {"id": 1}])
    with pytest.raises(TypeError, match="type object"):
        attempt({"id": object()})
    assert client.query("SELECT id FROM orders").rows == []
    done = attempt({"id": 1})
    assert done.receipt.accepted == 2
    assert client.query("SELECT * FROM orders").dicts() == [ORDER]
    with pytest.raises(ClientError, match="not open"):
        done.write(CLIENTS, {"id": 2})


def test_a_write_whose_replies_are_lost_counts_once(shop, relay):
    relay.replies_to_lose = 3
    with Client(relay.url, shop.token) as client:
        assert client.write("orders", {"id": 1}, op="insert").accepted == 1
    assert relay.replies_to_lose == 0
    assert shop.query("SELECT id FROM orders") == [[1]]


def test_a_request_without_a_key_is_not_repeated(shop, relay):
    relay.replies_to_lose = 2
    with Client(relay.url, shop.token) as client, pytest.raises(Unreachable):
        client.request("POST", "/api/objects/orders/rows", json={"id": 1})
    assert relay.replies_to_lose == 1


def test_the_callers_own_key_spans_calls(client):
    receipts = {client.write("orders", {"id": 1}, op="insert", idempotency_key="first order") for _ in range(2)}
    assert len(receipts) == 1


def test_a_busy_server_is_asked_again(start_server, relay_to):
    server = start_server(MILEPOST_MIN_FREE_MEMORY_BYTES=str(2**60))
    server.apply(SHOP, "shop")
    relay = relay_to(server)
    with Client(relay.url, server.token, retry_for=6) as client, pytest.raises(ServerError) as caught:
        client.write("orders", {"id": 1})
    assert caught.value.status == 503
    assert relay.from_server.count(b"HTTP/1.1 503") > 1


def test_retries_end():
    with Client(f"http://127.0.0.1:{free_port()}", "t", retry_for=0.2) as client, pytest.raises(Unreachable):
        client.write("orders", {"id": 1})


def test_a_wrong_token_is_named(shop):
    with Client(shop.url, "wrong") as client:
        for call in (client.query, client.subscribe):
            with pytest.raises(ServerError, match="MILEPOST_TOKEN") as caught:
                call("SELECT 1")
            assert caught.value.status == 401


def test_local_requests_ignore_proxy_variables(shop, monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with Client(shop.url, shop.token) as client, client.subscribe("SELECT count(*) FROM orders") as live:
        assert client.query("SELECT count(*) FROM orders").rows == live.table.rows == [(0,)]
