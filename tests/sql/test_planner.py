import re

import pytest

from milepost.errors import Invalid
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
        ("SELECT uuid() FROM t", "uuid()"),
        ("SELECT id FROM t WHERE now() IS NULL", "now()"),
        ("SELECT current_timestamp FROM t", "now()"),
        ("SELECT ago('1 day') FROM t", "now()"),
        ("SELECT repeat('x', 2000000000) FROM t", "repeat()"),
        ("SELECT s.repeat(n) FROM t", "repeat()"),
        ("SELECT range(n) FROM t", "range()"),
        ("SELECT printf('%999999999d', n) FROM t", "printf()"),
        ("SELECT unnest([1, 2]) FROM t", "one of these expressions"),
        ("SELECT geomean(n) FROM t", "one of these expressions"),
        ("SELECT a.id FROM t a, t b", "FROM"),
        ("SELECT median(n) FROM t", "median()"),
        ("SELECT max(n, 2) FROM t", "max()"),
        ("SELECT rank() OVER (ORDER BY n) FROM t", "window"),
        ("SELECT id FROM t WHERE n IN (SELECT 1)", "subquery"),
        ("SELECT s, count(*) FROM t GROUP BY ROLLUP (s)", "ROLLUP"),
        ("SELECT DISTINCT ON (s) s, n FROM t", "DISTINCT ON"),
        ("SELECT s COLLATE NOCASE FROM t GROUP BY 1", "COLLATE"),
        ("SELECT id FROM t USING SAMPLE 1", "sample"),
        ("SELECT nope FROM t", '"nope" not found'),
    ],
)
def test_what_cannot_be_kept_current_is_refused_by_name(bench, sql, reason):
    with pytest.raises(Invalid, match=re.escape(reason)):
        bench.open(sql)


def test_parameters_are_values_and_never_sql(bench):
    screen = bench.open("SELECT id, $s FROM t WHERE s = $s OR n > $n ORDER BY id LIMIT $most", s="it's 1", n=2, most=2)
    quoted = bench.open("SELECT id FROM t WHERE s = $s", s="' OR ''='")
    bench.step()
    assert screen.rows == [[1, "it's 1"], [3, "it's 1"]]
    assert [column.name for column in screen.viewset.wanted.select.plan.columns] == ["id", "$s"]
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
