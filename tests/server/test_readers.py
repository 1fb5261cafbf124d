"""Row filters and readers: two users with different regions never see each other's rows or totals, by any route."""

import json

import pytest
from websockets.exceptions import ConnectionClosed

from tests.server.calls import ask, deploy, refused
from tests.server.people import add_user, change_user, holding, rows_of, view
from tests.support.live import Live
from tests.support.server import succeeded

TOOLBOX = """
objects:
  orders:
    key: id
    fields: {id: integer, region: text, amount: integer, note: text}
    row_filter: region = user_attribute('region')
  sites: {key: id, fields: {id: integer, region: text}}
  parcels:
    key: id
    fields: {id: integer, region: {lookup: sites.region, match: {id: id}}}
    row_filter: region = user_attribute('region')
views:
  total: {sql: SELECT sum(amount) AS total FROM orders}
  doubled: {sql: SELECT 2 * total AS doubled FROM total}
  counted: {sql: SELECT count(*) FROM orders}
  margins: {sql: SELECT max(amount) AS margin FROM orders, readers: [finance]}
  over_margins: {sql: FROM margins}
  nobodys: {sql: SELECT 1 AS one, readers: []}
dashboards:
  home: {tiles: [{view: total}, {view: margins}]}
  board: {readers: [managers, sam], tiles: [{view: margins}]}
"""
ORDERS = [
    {"id": 1, "region": "north", "amount": 4, "note": "1"},
    {"id": 2, "region": "north", "amount": 6, "note": "2"},
    {"id": 3, "region": "south", "amount": 7, "note": "southern secret"},
]
NORTH_SEES = {
    "SELECT count(*) FROM orders": [[2]],
    "SELECT sum(note::INTEGER) FROM orders": [[3]],
    "SELECT id FROM orders WHERE note::INTEGER > 1": [[2]],
    "SELECT id FROM orders WHERE region = 'south' OR id = 3": [],
    "SELECT count(*) FROM orders a, ORDERS b": [[4]],
    "SELECT count(*) FROM orders a JOIN orders b ON a.note::INTEGER = b.id": [[2]],
    "SELECT (SELECT max(amount) FROM orders)": [[6]],
    "WITH orders AS (FROM orders) SELECT sum(amount) FROM orders": [[10]],
    "WITH RECURSIVE r(n) AS (SELECT max(id) FROM orders UNION SELECT n FROM r) FROM r": [[2]],
    "SELECT id FROM parcels WHERE id IN (SELECT id FROM orders) ORDER BY id": [[1], [2]],
    "SELECT id, region FROM parcels ORDER BY id": [[1, "north"], [2, "north"]],
    "SELECT count(*) FROM parcels": [[2]],
    "SELECT s.id, o.note FROM sites s LEFT JOIN orders o USING (id) ORDER BY 1": [[1, "1"], [2, "2"], [3, None]],
    "SELECT max(rank) FROM (SELECT rank() OVER (ORDER BY amount) AS rank FROM orders)": [[2]],
    "FROM doubled": [[20]],
    "SELECT user_attribute('region'), user_attribute('other')": [["north", None]],
}


@pytest.fixture
def north(shop):
    shop.write("orders", ORDERS)
    shop.write("sites", [{"id": order["id"], "region": order["region"]} for order in ORDERS])
    shop.write("parcels", [{"id": order["id"]} for order in ORDERS])
    return add_user(shop, "nora", region="north")


@pytest.fixture
def south(shop):
    return add_user(shop, "sam", region="south")


def reopened(live, request):
    """The next answer to a request, once the server has planned it again."""
    return live.wait_for(lambda message: message.get("request") == request)


def test_a_total_is_not_shared_across_users(shop, north, south):
    neighbour, nowhere = add_user(shop, "ned", region="north", floor="2"), add_user(shop, "nil")
    people = {north: 10, south: 7, shop: 17, neighbour: 10, nowhere: None}
    with Live(north) as a, Live(south) as b, Live(shop) as c, Live(neighbour) as d, Live(nowhere) as e:
        for (person, total), live in zip(people.items(), (a, b, c, d, e), strict=True):
            for name, expected in (("total", total), ("doubled", total and 2 * total)):
                live.open(name, view=name)
                assert live.rows(name) == rows_of(person, name) == [[expected]]
        assert a.viewsets == d.viewsets and len({each.viewsets["total"] for each in (a, b, c, e)}) == 4
        commit = shop.write("orders", {"id": 2, "region": "south"})["commit"]
        for live, total in ((a, 4), (b, 13), (c, 17), (e, None)):
            live.reach(commit)
            assert live.rows("total") == [[total]]


def test_resuming_the_others_viewset_reveals_nothing(shop, north, south):
    with Live(north) as ours, Live(south) as theirs:
        viewset = theirs.open("a", view="total")["viewset"]
        index = theirs.page("a").index
        theirs.reach(shop.write("orders", {"id": 3, "amount": 777_777})["commit"])
        assert ours.open("a", view="total", resume={"viewset": viewset, "index": index})["viewset"] != viewset
        assert ours.rows("a") == [[10]] and "777777" not in json.dumps(ours.messages)
        viewset = theirs.open("b", view="margins")["viewset"]
        assert ours.open("b", view="margins", resume={"viewset": viewset, "index": 0})["code"] == "forbidden"


def test_no_sql_reaches_the_other_region(shop, north):
    change_user(shop, "nora", role="creator")
    with Live(north) as live, Live(shop) as administrators:
        for sql, rows in NORTH_SEES.items():
            administrators.open(sql, sql=sql)
            assert live.open(sql, sql=sql)["type"] == "opened", sql
            assert live.rows(sql) == north.query(sql) == rows, sql
        live.reach(shop.write("orders", {"id": 4, "region": "south", "amount": 99, "note": "secret too"})["commit"])
        assert {sql: live.rows(sql) for sql in NORTH_SEES} == NORTH_SEES
        assert not live.of_type("changes") and not live.failures


def test_a_lookup_does_not_carry_filtered_values_elsewhere_unasked(shop, north):
    copy = "objects: {copies: {key: id, fields: {id: integer, note: {lookup: orders.note, match: {id: id}}}}}"
    refused(deploy(shop, copy, "other"), 422, "unfiltered: true")


def test_an_error_shows_only_the_readers_own_values(shop, north):
    change_user(shop, "nora", role="creator")
    sql = "SELECT (note || '!')::INTEGER FROM orders WHERE id > 1"
    with Live(shop) as administrators, Live(north) as live:
        administrators.open("a", sql=sql.replace("> 1", "> 2"))
        assert "southern secret" in administrators.failures["a"]["message"]
        live.open("a", sql=sql)
        assert "2!" in live.failures["a"]["message"] and "secret" not in json.dumps(live.messages)
    assert "secret" not in refused(ask(north, sql), 422, "2!")


def test_counts_and_measured_figures_are_kept_from_a_filtered_reader(shop, north):
    def figures(node):
        return {node["rows"], node["bytes"], node["seconds"]}.union(*map(figures, node["inputs"]))

    assert rows_of(north, "counted") == [[2]]
    change_user(shop, "nora", role="creator")
    listed = succeeded(north.http.get("/api/objects"))["objects"]
    assert {each["name"]: each.get("rows") for each in listed} == {"orders": None, "sites": 3, "parcels": None}
    assert "rows" not in succeeded(north.http.get("/api/objects/orders"))
    assert succeeded(shop.http.get("/api/objects/orders"))["rows"] == 3
    with Live(shop) as administrators, Live(north) as live:
        for person, connection in ((shop, administrators), (north, live)):
            connection.open("a", view="total")
            plan = succeeded(person.http.post("/api/explain", json={"view": "total"}))["plan"]
            assert (figures(plan) == {None}) == (person is north)


def test_an_attribute_or_a_filters_value_stays_text(shop, north):
    assert rows_of(north, "total", filter=[{"column": "total", "op": "contains", "value": "' OR true --"}]) == []
    change_user(shop, "nora", attributes={"region": "north' OR '1' = '1"})
    assert rows_of(north, "counted") == [[0]]


def test_readers_of_views_and_dashboards(shop, north, south):
    def dashboards(person):
        return {each["name"]: each["tiles"] for each in succeeded(person.http.get("/api/dashboards"))["dashboards"]}

    assert dashboards(north) == {"home": 1} and dashboards(south) == dashboards(shop) == {"home": 2, "board": 1}
    assert [tile["view"] for tile in succeeded(north.http.get("/api/dashboards/home"))["tiles"]] == ["total"]
    refused(north.http.get("/api/dashboards/board"), 403, "not a reader")
    refused(view(north, "margins"), 403, "not a reader")
    assert '"board"' not in refused(north.http.get("/api/dashboards/boar"), 404)
    assert '"margins"' not in refused(view(north, "margin"), 404)
    assert [rows_of(south, "margins"), rows_of(north, "over_margins"), rows_of(shop, "nobodys")] == [
        [[7]],
        [[6]],
        [[1]],
    ]
    change_user(shop, "nora", role="creator")
    for sql in ("FROM margins", "SELECT (FROM MARGINS)", "FROM nobodys"):
        assert ask(north, sql).is_client_error and north.http.post("/api/explain", json={"sql": sql}).is_client_error
    assert north.query("FROM over_margins") == [[6]]
    for group in ("finance", "managers"):
        change_user(shop, "nora", groups=[group])
        assert rows_of(north, "margins") == north.query("FROM margins") == [[6]]


def test_an_open_socket_follows_attributes_groups_and_roles(shop, north):
    change_user(shop, "nora", role="creator", groups=["finance"])
    with Live(north) as live:
        live.open("total", view="total")
        change_user(shop, "nora", attributes={"region": "south"})
        reopened(live, "total")
        assert live.rows("total") == [[7]]
        live.open("margins", view="margins")
        succeeded(shop.http.delete("/api/groups/finance"))
        assert reopened(live, "margins")["code"] == "forbidden"
        live.open("sql", sql="FROM orders")
        change_user(shop, "nora", role="viewer")
        assert live.wait_for(lambda message: message["type"] == "error")["request"] == "sql"
        live.reach(shop.write("orders", {"id": 3, "amount": 8, "note": "later"})["commit"])
        assert live.rows("total") == [[8]] and "later" not in json.dumps(live.messages)
        change_user(shop, "nora", role="publisher")
        with pytest.raises(ConnectionClosed) as closed:
            live.wait_for(lambda message: False)
    assert closed.value.rcvd.code == 4403


def test_an_open_socket_follows_row_filters_and_readers(shop, north):
    with Live(north) as live:
        live.open("a", view="total")
        shop.apply(TOOLBOX.replace("user_attribute('region')", "user_attribute('region') AND amount > 5", 1))
        reopened(live, "a")
        assert live.rows("a") == [[6]]
        shop.apply(TOOLBOX.replace("total FROM orders}", "total FROM orders, readers: [sam]}"))
        while (answer := reopened(live, "a"))["type"] != "error":
            assert live.rows("a") == [[6]]
        assert answer["code"] == "forbidden"


def test_many_requests_all_come_back_under_the_new_rights(shop, north):
    change_user(shop, "nora", role="creator")
    with Live(north) as live:
        for number in range(40):
            live.open(number, sql=f"SELECT sum(amount) + {number} FROM orders")
        before = dict(live.viewsets)
        for region in ("nowhere", "south"):
            change_user(shop, "nora", attributes={"region": region})
        frames = live.frames()
        while [live.rows(number) for number in before] != [[[7 + number]] for number in before]:
            next(frames)
        assert not live.failures


@pytest.mark.parametrize("path", ["/api/tokens/{id}", "/api/users/nora"])
def test_a_socket_closes_when_its_credential_is_gone(shop, north, path):
    spare = holding(shop, succeeded(shop.http.post("/api/tokens", json={"user": "nora"}))["token"])
    with Live(north) as live:
        live.open("a", view="total")
        succeeded(shop.http.delete(path.format(id=north.token_id)))
        shop.write("orders", {"id": 1, "amount": 100})
        with pytest.raises(ConnectionClosed) as closed:
            live.wait_for(lambda message: False)
    assert closed.value.rcvd.code == 4401 and live.rows("a") == [[10]]
    refused(view(north, "total"), 401)
    assert view(spare, "total").status_code == (200 if "tokens" in path else 401)
