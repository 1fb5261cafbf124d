import re

import pytest

from milepost.errors import Invalid
from milepost.reports.selects import Filter, LiveSelect, Select, Sort
from tests.support.views import Bench


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    with Bench(tmp_path_factory.mktemp("data"), {"s": "text", "n": "integer", "current_date": "text"}) as opened:
        opened.write([{"id": n, "s": f"it's {n}", "n": n, "current_date": "mine"} for n in range(5)])
        yield opened


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT random() FROM t", "random(), which gives another value"),
        ("SELECT id FROM t WHERE id IN (SELECT length(uuid()::TEXT))", "uuid()"),
        ("SELECT id FROM t USING SAMPLE 1", "sample"),
        ("FROM range(length(repeat('x', 2000000000)))", "repeat()"),
        ("SELECT n AS a0, " + ", ".join(f"a{i} + a{i} AS a{i + 1}" for i in range(40)) + " FROM t", "aliases"),
        ("SELECT strftime(DATE '2026-01-01', '%é') FROM t", "format specifier"),
        ("SELECT nope FROM t", '"nope" not found'),
    ],
)
def test_what_has_no_one_answer_is_refused_by_name(bench, sql, reason):
    with pytest.raises(Invalid, match=re.escape(reason)):
        bench.open(sql)


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT current_timestamp FROM t", "clock"),
        ("SELECT ago('1 day') FROM t", "clock"),
        ("SELECT repeat('x', 2000000000) FROM t", "repeat()"),
        ("SELECT s.repeat(n) FROM t", "repeat()"),
        ("SELECT repeat(r, 900) FROM (SELECT repeat(s, 900) AS r FROM t)", "repeat()"),
        ("SELECT repeat(s, 1000) AS a, repeat(a, 1000) FROM t", "repeat()"),
        ("SELECT range(n) FROM t", "range()"),
        ("SELECT printf('%999999999d', n) FROM t", "printf()"),
        ("SELECT unnest([1, 2]) FROM t", "row by row"),
        ("SELECT geomean(n) FROM t", "row by row"),
        ("SELECT a.id FROM t a, t b", "without an equality"),
        ("SELECT max(n, 2) FROM t", "rare aggregate"),
        ("SELECT rank() OVER (ORDER BY n) FROM t", "PARTITION BY"),
        ("SELECT id FROM t WHERE n NOT IN (SELECT id FROM t)", "subquery"),
        ("SELECT s, count(*) FROM t GROUP BY ROLLUP (s)", "ROLLUP"),
        ("SELECT DISTINCT ON (s) s, n FROM t", "DISTINCT ON"),
        ("SELECT s COLLATE NOCASE FROM t GROUP BY 1", "COLLATE"),
    ],
)
def test_what_has_no_operator_is_rerun_and_says_why(bench, sql, reason):
    assert reason in LiveSelect.of(Select(sql, {}), bench.library, bench.limits).reason


def test_a_reader_can_sort_and_filter_a_result(bench):
    select = Select("SELECT n, s, -n AS n FROM t ORDER BY id DESC LIMIT 4", {})
    filtered = bench.open_select(select._replace(filters=[Filter("n", "<", "3.4"), Filter("s", "contains", "IT'S")]))
    in_order = bench.open_select(select._replace(order=[Sort("s")]), limit=2)
    bench.step()
    assert [row[0] for row in filtered.rows] == [3, 2, 1]
    assert (in_order.rows, in_order.total) == ([[1, "it's 1", -1], [2, "it's 2", -2]], 4)
    assert filtered.viewset.mode == in_order.viewset.mode == "incremental"


def test_parameters_are_values_and_never_sql(bench):
    screen = bench.open("SELECT id, $s FROM t WHERE s = $s OR n > $n ORDER BY id LIMIT $most", s="it's 1", n=2, most=2)
    quoted = bench.open("SELECT id FROM t WHERE s = $s", s="' OR ''='")
    bench.step()
    assert screen.rows == [[1, "it's 1"], [3, "it's 1"]]
    assert [column.name for column in screen.viewset.wanted.select.columns] == ["id", "$s"]
    assert (quoted.rows, quoted.total) == ([], 0)


def test_a_field_named_like_the_clock_is_the_field(bench):
    screen = bench.open("SELECT DISTINCT current_date FROM t")
    bench.step()
    assert screen.rows == [["mine"]]


def test_views_that_differ_only_in_spelling_share_a_viewset(bench):
    first, second = (
        bench.open("select n from t where s = 'a'"),
        bench.open("SELECT  n FROM t WHERE (s = $s) -- x", s="a"),
    )
    assert first.viewset is second.viewset
