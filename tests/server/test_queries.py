"""One-off SQL: what it may reach, its parameters, its clock and its zone."""

import pytest

from tests.server.calls import ask, move_clock, refused, restart, status
from tests.support.live import Live
from tests.support.server import succeeded

ARGUMENTS = ("--clock", "manual")
ENVIRONMENT = {"TZ": "Pacific/Kiritimati", "LC_ALL": "th_TH.UTF-8"}
TOOLBOX = """
timezone: America/New_York
objects:
  orders: {key: [id], fields: {id: integer, name: text, placed: timestamp}}
  names: {key: [id], fields: {id: integer, label: text}}
views:
  days:
    sql: SELECT date_trunc('day', placed) AS day FROM orders WHERE placed >= $since
    parameters: {since: {type: timestamp}}
  named:
    sql: SELECT id FROM orders WHERE name = $name
    parameters: {name: {type: text, default: ann}}
"""
INDIA = "{timezone: Asia/Kolkata, objects: {calls: {fields: {made: timestamp}}}}"
PRIVATE = "words-that-only-the-file-holds"

CONFINED = [
    "FROM read_csv('FILE')",
    "FROM read_text('FILE')",
    "FROM 'FILE'",
    'FROM "FILE"',
    "FROM glob('FOLDER/*')",
    "FROM range((SELECT count(*) FROM read_csv('FILE')))",
    "SELECT 1 FROM orders ORDER BY (FROM read_csv('FILE')) LIMIT 1",
    "SELECT 1 LIMIT (SELECT count(*) FROM duckdb_settings())",
    "SELECT * REPLACE ((SELECT count(*) FROM duckdb_settings()) AS id) FROM orders",
    "PIVOT (FROM duckdb_settings()) ON scope IN ('GLOBAL') USING count(*)",
    "VALUES ((SELECT count(*) FROM duckdb_settings()))",
    "COPY orders TO 'FOLDER/out.csv'",
    "ATTACH 'FOLDER/out.db'",
    "EXPORT DATABASE 'FOLDER/out'",
    "SELECT 1; COPY orders TO 'FOLDER/out.csv'",
    "SELECT 1; SELECT 2",
    "FROM query('SELECT 1')",
    "FROM query_table('orders')",
    "SUMMARIZE orders",
    "FROM (SUMMARIZE orders)",
    "DESCRIBE orders",
    "SHOW TABLES",
    "EXPLAIN SELECT 1",
    "PRAGMA version",
    "CALL duckdb_settings()",
    "SET timezone = 'UTC'",
    "CREATE TABLE mine AS SELECT 1",
    "DELETE FROM orders",
    "WITH gone AS (DELETE FROM orders RETURNING id) FROM gone",
    "FROM duckdb_settings()",
    "FROM duckdb_views()",
    "FROM duckdb_views",
    "FROM sqlite_master",
    "FROM information_schema.tables",
    "FROM main.orders",
    "WITH orders AS (SELECT 1) FROM temp.main.orders",
    "SELECT current_setting('temp_directory')",
    "SELECT 'temp_directory'.current_setting()",
    "SELECT getenv('HOME')",
    "SELECT pg_get_viewdef(1)",
    "FROM milepost_sign_ins",
    "FROM MILEPOST_TOOLBOXES",
    # In each, the name is no CTE where it is read, so DuckDB would find its own view of that name.
    "WITH duckdb_views AS (FROM duckdb_views) FROM duckdb_views",
    "WITH RECURSIVE duckdb_views AS (FROM duckdb_views) FROM duckdb_views",
    "WITH RECURSIVE duckdb_views AS (SELECT 1 FROM duckdb_views UNION SELECT 1) FROM duckdb_views",
    "WITH a AS (FROM duckdb_views), duckdb_views AS (SELECT 1) FROM a",
    "FROM (WITH duckdb_views AS (SELECT 1) SELECT 1), duckdb_views",
    "(WITH duckdb_views AS (SELECT 1) SELECT 1) UNION ALL SELECT 1 FROM duckdb_views",
]


@pytest.fixture(scope="module")
def stocked(module_server):
    assert status(module_server)["time"] == "1970-01-01T00:00:00Z"
    module_server.apply(TOOLBOX)
    module_server.apply(INDIA, "india")
    names = ["ann", "x' OR '1'='1", "$name \\ -- ?"]
    module_server.write("orders", [{"id": n, "name": v, "placed": "2026-05-05T02:00Z"} for n, v in enumerate(names)])
    module_server.write("names", [{"id": 0, "label": "zero"}, {"id": 2**53 + 1}, {"id": 2**53}])
    module_server.write("calls", {"made": "2026-05-05T10:10:00Z"})
    move_clock(module_server, "2026-05-05T02:00:00Z")
    return module_server


@pytest.mark.parametrize("sql", CONFINED)
def test_sql_reaches_nothing_but_the_rows_of_objects(stocked, tmp_path, sql):
    (file := tmp_path / "private.csv").write_text(f"{PRIVATE}\n{PRIVATE}\n")
    sql = sql.replace("FILE", str(file)).replace("FOLDER", str(tmp_path))
    assert PRIVATE not in refused(ask(stocked, sql), 422)
    with Live(stocked) as live:
        assert live.open("a", sql=sql)["type"] == "error"
    assert list(tmp_path.iterdir()) == [file]


def test_hidden_objects_are_not_listed_or_hinted_at(stocked):
    for text in (stocked.http.get("/api/objects").text, str(status(stocked)), ask(stocked, "FROM milepost_sign").text):
        assert "milepost_sign_ins" not in text
    refused(stocked.http.get("/api/objects/milepost_sign_ins"), 404)


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT count(*) FROM ORDERS; -- all", [[3]]),
        ("SELECT name, label FROM orders JOIN names USING (id)", [["ann", "zero"]]),
        ("SELECT label FROM orders NATURAL JOIN names", [["zero"]]),
        ("SELECT n FROM names n WHERE id = 0", [[{"id": 0, "label": "zero"}]]),
        ("SELECT b FROM names AS n(a, b) WHERE a = 0", [["zero"]]),
        ("SELECT COLUMNS('la.*') FROM names WHERE id = 0", [["zero"]]),
        ("SELECT name.upper() FROM orders WHERE id = 0", [["ANN"]]),
        ("SELECT count(*) FROM orders a, orders b", [[9]]),
        ("WITH orders AS (SELECT max(id) FROM orders) FROM orders", [[2]]),
        ("WITH a AS (SELECT 1 AS n), b AS (FROM a) SELECT (FROM b)", [[1]]),
        ("WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3) SELECT sum(n) FROM r", [[6]]),
        ("SELECT count(*) FROM range(2), generate_series(1, 3), unnest([1, 2])", [[12]]),
        ("SELECT rank() OVER (ORDER BY id DESC) FROM orders ORDER BY id", [[3], [2], [1]]),
        (
            "SELECT [1, NULL], INTERVAL 90 MINUTE, TIME '10:00', random() < 2",
            [[[1, None], "PT1H30M", "10:00:00", True]],
        ),
    ],
)
def test_any_other_select_works(stocked, sql, rows):
    assert stocked.query(sql) == rows


@pytest.mark.parametrize(("name", "key"), [("ann", 0), ("x' OR '1'='1", 1), ("$name \\ -- ?", 2)])
def test_a_parameter_is_data(stocked, name, key):
    assert stocked.query("SELECT id FROM orders WHERE name = $name", name=name) == [[key]]
    question = {"view": "named", "parameters": {"name": name}}
    assert succeeded(stocked.http.post("/api/query", json=question))["rows"] == [[key]]
    with Live(stocked) as live:
        live.open("a", **question)
        assert live.rows("a") == [[key]]


@pytest.mark.parametrize("value", ["", "'", "é😀\n", -5, 2**53, -0.25, True, None, [1, 2], [], ["a", None]])
def test_a_parameter_comes_back_as_it_went(stocked, value):
    (row,) = stocked.query("SELECT $value, typeof($value)", value=value)
    assert (float(row[0]) if row[1].startswith("DECIMAL") else row[0]) == value


def test_big_integers_keep_every_digit(stocked):
    for key in (2**53 + 1, str(2**53 + 1)):
        assert stocked.query("SELECT id FROM names WHERE id = $id", id=key) == [[str(2**53 + 1)]]


def test_a_parameter_that_is_missing_or_unknown_is_named(stocked):
    refused(ask(stocked, "SELECT $wanted"), 422, '"wanted"')
    refused(ask(stocked, "SELECT $wanted", wantde=1), 422, '"wantde"', '"wanted"')
    refused(stocked.http.post("/api/query", json={"view": "days"}), 422, '"since"')
    assert succeeded(stocked.http.post("/api/query", json={"view": "named"}))["rows"] == [[0]]


@pytest.mark.parametrize(
    ("clock", "value"),
    [
        *((name, "2026-05-05T02:00:00Z") for name in ("now()", "current_timestamp", "transaction_timestamp()")),
        *((name, "2026-05-05T02:00:00Z") for name in ("get_current_timestamp()", "main.NOW()", "(SELECT now())")),
        *((name, "2026-05-04") for name in ("current_date", "CURRENT_DATE()", "today()")),
        ("localtimestamp::TEXT", "2026-05-04 22:00:00"),
        ("localtime::TEXT", "22:00:00"),
        ("current_time::TEXT", "22:00:00-04"),
        ("age(TIMESTAMP '2026-05-01')::TEXT", "3 days"),
        ("ago(INTERVAL 1 HOUR)", "2026-05-05T01:00:00Z"),
    ],
)
def test_every_clock_function_reads_the_servers_clock(stocked, clock, value):
    assert stocked.query(f"SELECT {clock} FROM orders LIMIT 1") == [[value]]


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("SELECT date_trunc('day', placed) FROM orders", "2026-05-04T04:00:00Z"),
        ("SELECT date_trunc('hour', made) FROM calls", "2026-05-05T09:30:00Z"),
        ("SELECT date_trunc('day', placed) FROM orders, names", "2026-05-04T04:00:00Z"),
        ("SELECT date_trunc('day', placed) FROM orders, calls", "2026-05-05T00:00:00Z"),
        ("SELECT TIMESTAMPTZ '2026-05-05 12:00'", "2026-05-05T12:00:00Z"),
        ("SELECT year(now())", 2026),
    ],
)
def test_sql_runs_in_the_zone_of_its_toolboxes_if_they_agree_and_never_the_hosts(stocked, sql, value):
    assert stocked.query(f"{sql} LIMIT 1") == [[value]]


def test_a_view_and_its_parameters_are_in_the_zone_of_its_toolbox(stocked):
    for since, rows in [("2026-05-04 22:00", [["2026-05-04T04:00:00Z"]] * 3), ("2026-05-04 22:01", [])]:
        question = {"view": "days", "parameters": {"since": since}}
        with Live(stocked) as live:
            live.open("a", **question)
            assert live.rows("a") == succeeded(stocked.http.post("/api/query", json=question))["rows"] == rows


def test_each_move_of_the_manual_clock_is_a_commit_and_a_restart_resumes_there(start_server):
    server = start_server(*ARGUMENTS)
    before = status(server)["commit"]
    assert move_clock(server, "2026-04-03T16:00:00+02:00") == {"commit": before + 1, "now": "2026-04-03T14:00:00Z"}
    refused(server.http.post("/api/clock", json={"now": "2026-04-03T13:59:59Z"}), 422, "back")
    refused(server.http.post("/api/clock", json={"now": "soon"}), 422, '"now"', "soon")
    refused(server.http.post("/api/clock", json={"now": ""}), 422, '"now"')
    for cleanly in (False, True):
        restart(server, cleanly)
        assert server.query("SELECT now()") == [["2026-04-03T14:00:00Z"]]
