"""A quick share of what `python -m tests.generated.run 10000` does."""

import pytest

from tests.generated.run import QUERIES_A_ROUND, play


@pytest.mark.parametrize("seed", [1, 2])
def test_generated_views_equal_duckdb(tmp_path, seed):
    outcome = play(seed, tmp_path)
    assert not outcome.failures, "\n".join(outcome.failures)
    assert outcome.counts["queries"] == QUERIES_A_ROUND
    # Reruns and empty results would agree with DuckDB and prove little.
    assert outcome.counts["incremental"] >= 0.7 * QUERIES_A_ROUND
    assert outcome.counts["with_rows"] >= 0.5 * outcome.counts["comparisons"]
