"""Sharing, budgets and the clock."""

from datetime import UTC, datetime

import pytest

from milepost.limits import Limits
from milepost.reports.explain import explain
from tests.support.views import Bench

MINUTE = 60_000_000


def operators(screen):
    return {node.operator for node in screen.viewset.result.page.root.upstream()}


def test_equal_subplans_are_one_operator_and_go_with_their_last_view(tmp_path):
    totals = "SELECT n, count(*) AS c FROM t GROUP BY n"
    with Bench(tmp_path, {"n": "integer"}) as bench:
        bench.write([{"id": i, "n": i % 5} for i in range(23)])
        first = bench.open(totals)
        bench.step()
        second = bench.open(f"SELECT c, count(*) FROM ({totals}) GROUP BY c")
        bench.write(deletes=[0])
        assert operators(first) < operators(second)
        assert explain(first.viewset.wanted.select, [first.viewset])["plan"].inputs[0].shared
        root = first.viewset.result.page.root
        bench.close_view(first)
        bench.write(deletes=[1])
        bench.check(second)
        bench.close_view(second)
        assert not root.consumers
        assert not root.inputs[0].consumers


@pytest.mark.parametrize(
    ("sql", "limits", "reason"),
    [
        ("SELECT count(*) FROM t a JOIN t b USING (n)", Limits(max_step_rows=5000), "MILEPOST_MAX_STEP_ROWS"),
        ("SELECT n, bit_xor(id) FROM t GROUP BY n", Limits(max_step_rows=100), "MILEPOST_MAX_STEP_ROWS"),
        ("SELECT count(DISTINCT id) FROM t", Limits(max_view_bytes=5000), "MILEPOST_MAX_VIEW_BYTES"),
    ],
)
def test_a_view_over_its_budget_is_rerun_and_stays_right(tmp_path, sql, limits, reason):
    with Bench(tmp_path, {"n": "integer"}, limits=limits) as bench:
        bench.write([{"id": i, "n": i % 2} for i in range(400)])
        greedy, modest = bench.open(sql), bench.open("SELECT count(*) FROM t")
        for key in range(3):
            bench.write(deletes=[key])
            bench.check(greedy)
            bench.check(modest)
        assert reason in greedy.viewset.reason
        assert modest.viewset.mode == "incremental"


def test_a_rerun_past_the_limits_of_a_query_fails_alone(tmp_path):
    with Bench(tmp_path, {"n": "integer"}, limits=Limits(max_query_rows=1000)) as bench:
        greedy, modest = bench.open("SELECT a.id, b.id FROM t a, t b"), bench.open("SELECT count(*) FROM t")
        bench.write([{"id": i} for i in range(40)])
        assert "MILEPOST_MAX_QUERY_ROWS" in greedy.viewset.failure
        assert modest.rows == [[40]]


def test_a_window_asks_to_be_woken_in_time_and_not_much_sooner(tmp_path):
    with Bench(tmp_path, {"seen": "timestamp"}) as bench:
        screen = bench.open("SELECT count(*) FROM t WHERE seen > now() - INTERVAL 10 MINUTE")
        bench.write([{"id": 1, "seen": datetime.fromtimestamp(0, UTC)}])
        (window,) = (operator for operator in operators(screen) if operator.wake_at)
        ticks = 0
        while screen.rows == [[1]]:
            assert bench.engine.now() < 10 * MINUTE
            bench.move_clock(window.wake_at)
            ticks += 1
        assert ticks <= 6
        assert 10 * MINUTE <= bench.engine.now() <= 10 * MINUTE + 50_000
        assert (window.rows, screen.rows) == (0, [[0]])
        assert window.wake_at > 100 * 24 * 60 * MINUTE


def test_a_bound_that_falls_back_brings_rows_back(tmp_path):
    """A month before 30 March and before 31 March are both 28 February."""
    with Bench(tmp_path, {"seen": "timestamp"}) as bench:
        screen = bench.open("SELECT id FROM t WHERE seen > now() - INTERVAL 1 MONTH")
        bench.write([{"id": 1, "seen": datetime(2026, 2, 28, 12, tzinfo=UTC)}])
        seen = []
        for day, hour in (30, 1), (30, 23), (31, 1), (31, 23):
            bench.move_clock(int(datetime(2026, 3, day, hour, tzinfo=UTC).timestamp()) * 10**6)
            seen.append(screen.rows)
        assert seen == [[[1]], [], [[1]], []]
