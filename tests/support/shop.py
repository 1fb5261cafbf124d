"""One server for a whole test module, with a small toolbox whose objects are emptied before each test."""

import pytest

from tests.support.server import Server

SHOP = """\
toolbox: shop
timezone: Europe/Amsterdam
objects:
  orders:
    key: id
    fields: {id: integer, region: text, amount: "decimal(12,2)", weight: float, paid: boolean, due: date, at: timestamp}
  "50% of clients? #é":
    key: id
    fields: {id: integer}
views:
  revenue:
    sql: SELECT region, sum(amount) AS revenue FROM orders WHERE amount >= $least GROUP BY region ORDER BY region
    parameters: {least: {type: "decimal(12,2)", default: 0}}
dashboards:
  sales today:
    tiles: [{view: revenue, chart: bar}]
"""
CLIENTS = "50% of clients? #é"


@pytest.fixture(scope="module")
def module_server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("shop") / "data")
    server.start()
    yield server
    server.kill()


@pytest.fixture
def shop(module_server):
    module_server.apply("toolbox: shop", "shop", allow_data_loss=True)
    module_server.apply(SHOP, "shop")
    return module_server
