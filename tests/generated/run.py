"""Generated views against DuckDB, under generated writes: `python -m tests.generated.run QUERIES [FIRST_SEED]`.

A seed gives one round: its queries, its writes and the moves of its clock. `... run 1 SEED` plays that round again.
"""

import random
import sys
import tempfile
import time
import traceback
from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from tests.generated.grammar import Grammar
from tests.generated.rows import HALF_HOUR, OBJECTS, START, random_write
from tests.support.views import Bench

QUERIES_A_ROUND = 125
OPENING_STEPS, LIFETIME = 8, 3  # a view opens at one of the first steps, and is checked then and after so many more
ZONES = ["UTC", "Europe/Amsterdam", "Asia/Kathmandu"]


@dataclass
class Outcome:
    counts: Counter = field(default_factory=Counter)
    failures: list[str] = field(default_factory=list)


class Round:
    def __init__(self, seed, bench, outcome):
        self.seed, self.bench, self.outcome = seed, bench, outcome
        self.rng, self.now = random.Random(seed), START
        self.open = {}  # each screen, with the last step of its life

    def play(self):
        grammar = Grammar(self.rng)
        queries = [(self.rng.randrange(OPENING_STEPS), grammar.query()) for _ in range(QUERIES_A_ROUND)]
        self._move_clock(timedelta(0))
        for step in range(OPENING_STEPS + LIFETIME):
            if step:  # the first views open on empty objects
                self._change()
            for sql in (sql for opens_at, sql in queries if opens_at == step):
                self._open(sql, step)
            self.bench.step()
            for screen, last_step in list(self.open.items()):
                if not self._agrees(screen, step) or step == last_step:
                    self.outcome.counts[screen.viewset.mode] += 1
                    del self.open[screen]
                    self.bench.close_view(screen)

    def fail(self, sql, error):
        reason = "".join(traceback.format_exception_only(error)).replace(sql, "").strip()
        where = traceback.extract_tb(error.__traceback__)[-1]
        self.outcome.failures.append(
            f"seed {self.seed}: {sql}\n    {Path(where.filename).name}:{where.lineno} {reason}"
        )

    def _open(self, sql, step):
        self.outcome.counts["queries"] += 1
        try:
            screen = self.bench.open(sql)
        except Exception as error:
            self.fail(sql, error)
        else:
            self.open[screen] = step + LIFETIME

    def _agrees(self, screen, step):
        try:
            self.bench.check(screen, f"at step {step}")
        except Exception as error:
            self.fail(screen.sql, error)
            return False
        self.outcome.counts.update(comparisons=1, with_rows=bool(screen.rows))
        return True

    def _change(self):
        """Commits that the views then take in one step: the clock alone, or writes to some objects, or both."""
        tables = self.rng.choices(list(OBJECTS), k=self.rng.choice([0, 1, 2, 3, 3, 5]))
        if not tables or self.rng.random() < 0.4:
            self._move_clock(HALF_HOUR * self.rng.choice([1, 1, 2, 3]))
        for table in tables + [table for table, rows in self.bench.twins.items() if not rows]:
            upserts, deletes = random_write(self.rng, table, self.bench.twins[table], self.now)
            self.bench.write(upserts, deletes, step=False, table=table)

    def _move_clock(self, by):
        self.now += by
        self.bench.move_clock(int(self.now.timestamp()) * 10**6, step=False)


def play(seed, folder):
    outcome, others = Outcome(), {name: fields for name, fields in OBJECTS.items() if name != "t"}
    with Bench(folder, OBJECTS["t"], ZONES[seed % len(ZONES)], others=others) as bench:
        game = Round(seed, bench, outcome)
        try:
            game.play()
        except Exception as error:
            game.fail("(the whole round)", error)
    return outcome


def main(queries, first_seed=0):
    counts, failures, started = Counter(), 0, time.monotonic()
    for seed in range(first_seed, first_seed - (-queries // QUERIES_A_ROUND)):
        with tempfile.TemporaryDirectory() as folder:
            outcome = play(seed, Path(folder))
        counts += outcome.counts
        failures += len(outcome.failures)
        for failure in outcome.failures:
            print(failure, flush=True)
    print(
        f"{counts['queries']:,} queries, {counts['incremental'] / max(counts['queries'], 1):.1%} incremental; "
        f"{counts['comparisons']:,} comparisons, {counts['with_rows']:,} of them with rows; "
        f"{failures:,} failures; {time.monotonic() - started:.0f} s"
    )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:] or [1000])))
