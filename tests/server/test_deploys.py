import io
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.server.calls import deploy, post_rows, refused, restart, status
from tests.support.server import succeeded

TOOLBOX = """\
objects:
  orders:
    key: [id]
    fields:
      id: text
      region: text
      amount: "decimal(6,2)"
views:
  revenue:
    sql: |
      SELECT region, sum(amount) AS revenue
      FROM orders
      WHERE amount >= $least
      GROUP BY region
    parameters:
      least: {type: integer, default: 0}
dashboards:
  overview:
    title: Shop
    tiles:
      - title: Revenue
        view: revenue
        chart: bar
        x: region
        y: revenue
"""
ROWS = [["1", "north", "10.50"], ["2", "north", "2000.00"], ["x", None, "3.00"]]


@pytest.fixture
def stocked(shop):
    shop.write("orders", [dict(zip(("id", "region", "amount"), row, strict=True)) for row in ROWS])
    return shop


def edited(old, new):
    assert old in TOOLBOX
    return TOOLBOX.replace(old, new, 1)


def changes(reply):
    return [(change["action"], change["kind"], change["name"]) for change in reply["changes"]]


def everything(server):
    described = [succeeded(server.http.get(path)) for path in ("/api/objects", "/api/dashboards/overview")]
    revenue = succeeded(server.http.post("/api/query", json={"view": "revenue"}))
    return described, server.query("FROM orders ORDER BY id"), revenue["commit"], sorted(revenue["rows"], key=str)


def test_a_deploy_lists_what_it_adds_and_a_repeat_changes_nothing(shop):
    shop.apply("toolbox: test", allow_data_loss=True)
    added = [("add", "object", "orders"), ("add", "view", "revenue"), ("add", "dashboard", "overview")]
    assert changes(shop.apply(TOOLBOX)) == added
    shop.write("orders", {"id": "a"})
    assert changes(shop.apply(TOOLBOX)) == []
    assert shop.query("SELECT id FROM orders") == [["a"]]


def test_objects_and_dashboards_are_described(stocked):
    fields = [{"name": n, "type": t} for n, t in [("id", "text"), ("region", "text"), ("amount", "decimal(6,2)")]]
    orders = {"name": "orders", "timezone": "UTC", "key": ["id"], "fields": fields, "rows": 3}
    listed = {each["name"]: each for each in succeeded(stocked.http.get("/api/objects"))["objects"]}
    assert set(listed) == {"orders", "milepost_rejects"} and listed["orders"] == orders
    heading = {"name": "overview", "title": "Shop", "description": None, "toolbox": "test"}
    assert succeeded(stocked.http.get("/api/dashboards")) == {"dashboards": [heading | {"tiles": 1}]}
    dashboard = succeeded(stocked.http.get("/api/dashboards/overview"))
    assert dashboard["parameters"] == {"least": {"type": "integer", "default": 0, "required": False}}
    assert [(t["view"], t["y"], t["parameters"]) for t in dashboard["tiles"]] == [("revenue", ["revenue"], ["least"])]


def test_a_dry_run_tells_the_same_and_changes_nothing(stocked):
    before, larger = everything(stocked), edited("      region: text", "      region: text\n      note: text")
    rehearsed = stocked.apply(larger, dry_run=True)
    assert rehearsed["dry_run"] and changes(rehearsed) == [("add", "field", "orders.note")]
    stocked.apply("toolbox: test", dry_run=True, allow_data_loss=True)
    assert everything(stocked) == before
    assert stocked.apply(larger)["changes"] == rehearsed["changes"]


@pytest.mark.parametrize(
    ("old", "new", "rows"),
    [
        ("      id: text", "      id: text\n      note: text", [[key, None, *rest] for key, *rest in ROWS]),
        ("decimal(6,2)", "decimal(20,3)", [[*row[:2], row[2] + "0"] for row in ROWS]),
        ("id: text\n      region: text", "region: text\n      id: text", [[b, a, c] for a, b, c in ROWS]),
        ("objects:", "timezone: Asia/Tokyo\nobjects:", ROWS),
    ],
)
def test_a_redeploy_that_loses_nothing_applies_to_stored_rows(stocked, old, new, rows):
    assert changes(stocked.apply(edited(old, new)))
    assert stocked.query("FROM orders ORDER BY id") == rows
    refused(post_rows(stocked, "orders", {"id": "1"}, op="insert"), 422, code="key_exists")


@pytest.mark.parametrize(
    ("old", "new", "sql", "rows"),
    [
        ("decimal(6,2)", "decimal(4,2)", "SELECT amount FROM orders ORDER BY id", [["10.50"], [None], ["3.00"]]),
        ('"decimal(6,2)"', "integer", "SELECT amount FROM orders ORDER BY id", [[None], [2000], [3]]),
        ("id: text", "id: integer", "SELECT id FROM orders ORDER BY id", [[1], [2]]),
        ("key: [id]", "key: [region]", "SELECT region FROM orders", [["north"]]),
        ("    key: [id]\n", "", "FROM orders ORDER BY id", ROWS),
        ("key: [id]\n    fields:\n      id: text", "fields:", "FROM orders ORDER BY ALL", [r[1:] for r in ROWS]),
        (TOOLBOX, "objects: {other: {fields: {n: integer}}}", "FROM other", []),
    ],
    ids=["narrow", "retype", "retype the key", "rekey", "no key", "drop a field", "drop the object"],
)
def test_dropping_narrowing_and_rekeying_need_the_flag(stocked, old, new, sql, rows):
    before = everything(stocked)
    for dry_run in (True, False):
        reply = deploy(stocked, edited(old, new), dry_run=dry_run)
        refused(reply, 409, "orders", "--allow-data-loss", code="data_loss")
    assert everything(stocked) == before
    assert any(change["loses_data"] for change in stocked.apply(edited(old, new), allow_data_loss=True)["changes"])
    assert stocked.query(sql) == rows


@pytest.mark.parametrize(
    ("old", "new", "line", "word"),
    [
        ("region: text", "region: txet", 6, '"text"'),
        ("chart: bar", "chrat: bar", 23, '"chart"'),
        ("GROUP BY region", "GROUP BY BY region", 14, "syntax"),
        ("FROM orders", "FROM ordres", (11, 12), '"orders"'),
        ("sum(amount)", "sum(amout)", 11, "amout"),
        ("sum(amount)", "sum(random())", 11, "random"),
        ("$least", "$most", (11, 13, 16), "most"),
        ("default: 0", "default: many", 16, "many"),
        ("view: revenue", "view: revenu", 22, '"revenue"'),
        ("x: region", "x: regoin", 24, '"region"'),
        ("y: revenue", "y: region", 25, "number"),
    ],
)
def test_a_failed_deploy_gives_file_and_line_and_changes_nothing(stocked, old, new, line, word):
    before = everything(stocked)
    faulty = edited(old, new).replace("views:", "  extra: {fields: {n: integer}}\nviews:")
    message = refused(deploy(stocked, faulty, file="shop.yaml"), 422, word, code="invalid_definition")
    file, number, _ = message.split(":", 2)
    added_above = int(number) > 7
    assert file == "shop.yaml" and int(number) - added_above in (line if isinstance(line, tuple) else [line]), message
    assert everything(stocked) == before


def test_a_zip_is_one_toolbox_whose_errors_name_their_file(shop):
    def packed(column):
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as files:
            files.writestr("shop.yaml", TOOLBOX)
            files.writestr("more/ids.yaml", f"views:\n  ids:\n    sql: SELECT {column} FROM orders")
        return archive.getvalue()

    refused(deploy(shop, packed("di")), 422, "more/ids.yaml:3")
    assert changes(shop.apply(packed("id"))) == [("add", "view", "ids")]


@pytest.mark.parametrize(
    "other",
    [
        "objects: {ORDERS: {fields: {n: integer}}}",
        "objects: {revenue: {fields: {n: integer}}}",
        "views: {orders: {sql: FROM milepost_rejects}}",
        "dashboards: {overview: {title: Mine, tiles: [{title: T, view: revenue}]}}",
    ],
)
def test_a_name_belongs_to_one_toolbox(shop, other):
    refused(deploy(shop, other, "other"), 409, "other.yaml:1", '"test"', code="name_taken")


def test_a_deploy_may_not_break_another_toolbox(stocked):
    stocked.apply("views: {ids: {sql: SELECT id FROM orders ORDER BY id}}", "other")
    try:
        assert succeeded(stocked.http.post("/api/query", json={"view": "ids"}))["rows"] == [["1"], ["2"], ["x"]]
        refused(deploy(stocked, "toolbox: test", allow_data_loss=True), 422, '"other"', '"ids"')
    finally:
        stocked.apply("toolbox: other", "other")


def test_redeploys_amid_writes_lose_no_acknowledged_row(shop):
    def write(n):
        reply = post_rows(shop, "orders", {"id": str(n), "amount": "1.00"})
        assert reply.status_code == 200 or refused(reply, 409, code="redefined")
        return [str(n)] if reply.is_success else []

    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(write, range(400))
        for digits in range(7, 17):
            shop.apply(edited("decimal(6,2)", f"decimal({digits},2)"))
        written = sorted(filter(None, replies))
    assert written and shop.query("SELECT id FROM orders WHERE amount = 1 ORDER BY id") == written


def test_definitions_and_migrated_rows_survive_restarts(stocked):
    schema = {"key": ["n"], "fields": {"n": "integer"}}
    stocked.apply(json.dumps({"objects": {"gone": schema, "again": schema}}), "brief")
    stocked.write("again", {"n": 1})
    restart(stocked, cleanly=True)
    stocked.apply("toolbox: brief", "brief", allow_data_loss=True)
    stocked.apply(json.dumps({"objects": {"again": schema}}), "brief")
    stocked.apply(edited("decimal(6,2)", "decimal(9,3)"))
    before = everything(stocked)
    for cleanly in (False, True):
        restart(stocked, cleanly)
        assert everything(stocked) == before and stocked.query("FROM again") == []
    assert status(stocked)["checkpoint"] == status(stocked)["commit"]
