"""SQL that is easy to misread, and SQL that tries to get round a row filter."""

from decimal import Decimal

import pytest

from milepost.definitions.model import Calculation, ObjectRules, View
from milepost.errors import Invalid
from milepost.reports.selects import Reader, Select
from milepost.sql.library import Library
from tests.support.views import Bench

IN_GRANTED_REGION = "g IN (SELECT g FROM u WHERE id::TEXT = user_attribute('grant'))"


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    others = {"u": {"g": "text", "y": "integer", "x": "decimal(9,2)"}}
    with Bench(tmp_path_factory.mktemp("data"), {"g": "text", "x": "integer", "f": "float"}, others=others) as opened:
        opened.write(
            [{"id": i, "g": g, "x": i % 4, "f": i / 20} for i, g in enumerate(["1", "a", "A", "b", "B", None])]
        )
        opened.write([{"id": i, "g": g, "y": i, "x": Decimal(i)} for i, g in enumerate(["1", "a", "b"])], table="u")
        yield opened


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT list_transform([1, 2], lambda x: x + more) FROM (SELECT x + 1 AS more FROM t)",
        "SELECT a.id FROM (SELECT id, g COLLATE NOCASE AS c FROM t) a JOIN u ON a.c = u.g",
        "SELECT id FROM t ORDER BY g COLLATE c, id",
        "SELECT a_1 FROM (SELECT id a, x a, id + 100 a_1 FROM t)",
        "SELECT count(*) FROM (SELECT * FROM t JOIN u ON t.g = u.g) a JOIN u b USING (id)",
        "WITH c(a, b, c) AS (SELECT id FROM t) SELECT * FROM c",
        "SELECT COLUMNS('id|x') FROM t ORDER BY 2, 1",
        "SELECT count(*) FROM (SELECT DISTINCT x, s.* FROM (SELECT x, {a: id} s FROM t))",
        "SELECT 1 FROM t GROUP BY ALL",
        "SELECT id FROM t WHERE EXISTS (SELECT geomean(y + 1) FROM u WHERE u.id = t.id)",
        "SELECT id FROM t WHERE EXISTS (SELECT y AS f FROM u WHERE u.id = t.id AND f > 0.5)",
        "SELECT x::VARCHAR FROM t LEFT JOIN u USING (x) FULL JOIN t t2 USING (x)",
        "SELECT id AS t FROM t WHERE t::VARCHAR LIKE '{%'",
        "SELECT id FROM t WHERE " + " AND ".join(["to_timestamp(id) <= now()"] * 300),
    ],
    ids=lambda sql: sql[:60],
)
def test_it_equals_duckdb(bench, sql):
    screen = bench.open(sql)
    bench.step()
    bench.check(screen)


@pytest.fixture
def filtered(bench, monkeypatch):
    def open_as(attributes, sql, row_filter):
        rules = ObjectRules(("id", "g", "x", "f", "number"), {"number": Calculation("g::BIGINT")}, row_filter)
        views = {"not_theirs": (View("not_theirs", "SELECT g FROM u WHERE g = user_attribute('banned')"), "UTC")}
        monkeypatch.setattr(bench, "library", Library(bench.schemas, {"t": rules}, views))
        screen = bench.open_select(Select(sql, {}, reader=Reader(attributes)))
        bench.step()
        return screen

    return open_as


@pytest.mark.parametrize("name", ["(SELECT max(g) FROM milepost_stored_t) || count", "1; SELECT count"])
def test_a_window_function_s_name_does_not_become_sql(filtered, name):
    with pytest.raises(Invalid, match="no window function"):
        filtered({"grant": "0"}, f'SELECT "{name}"(id) OVER () FROM t', IN_GRANTED_REGION)


@pytest.mark.parametrize("sql", ["SELECT id, number FROM t", "SELECT id, number FROM t EXCEPT SELECT 7, 7"])
def test_a_calculated_field_is_not_evaluated_on_hidden_rows(filtered, sql):
    screen = filtered({"grant": "0"}, sql, IN_GRANTED_REGION)
    assert (screen.viewset.failure, screen.rows) == (None, [[0, 1]])


def test_an_attribute_that_only_a_filter_s_view_uses_is_required_too(filtered):
    row_filter = "g NOT IN (SELECT g FROM not_theirs)"
    assert filtered({"banned": "a"}, "SELECT count(*) FROM t", row_filter).rows == [[4]]
    assert filtered({}, "SELECT count(*) FROM t", row_filter).rows == [[0]]


@pytest.mark.parametrize("more", ["", " EXCEPT SELECT INTERVAL 1 DAY"])
def test_an_interval_too_long_to_send_is_an_error(bench, more):
    screen = bench.open(f"SELECT to_seconds(epoch(DATE '9999-12-31') + x) FROM t{more}")
    bench.step()
    assert "292 years" in screen.viewset.failure
