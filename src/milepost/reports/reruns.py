"""Viewsets that have no plan. Each is run afresh in a worker when what it reads has changed, one run at a time.

A step waits a little for the quick ones, so that they move together with the rest. A slow one lags, and is stale.
"""

import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass

from milepost.engine.followers import Snapshot
from milepost.errors import MilepostError
from milepost.reports.queries import Queries
from milepost.reports.results import RerunResult
from milepost.reports.viewset import Viewset
from milepost.sql.worker import Answer

_QUICK_SECONDS = 0.1
_CLOCK_MICROS = 1_000_000


@dataclass
class _Rerun:
    result: RerunResult
    changed: bool = True  # since the last run's snapshot
    run: Future[Answer] | None = None
    commit: int = 0  # of that snapshot
    shown_commit: int = 0
    time: int = 0
    started: float = 0.0
    seconds: float = _QUICK_SECONDS
    rest_until: float = 0.0


class Reruns:
    def __init__(self, queries: Queries, wake: Callable[[], object]) -> None:
        self._queries, self._wake = queries, wake
        self._reruns: dict[Viewset, _Rerun] = {}

    @property
    def tables(self) -> set[str] | None:
        """Those that the next step needs a snapshot of, if it needs one."""
        idle = [viewset for viewset, rerun in self._reruns.items() if _can_start(rerun)]
        return {table for viewset in idle for table in viewset.tables} if idle else None

    @property
    def unfinished(self) -> bool:
        return any(rerun.run or rerun.changed for rerun in self._reruns.values())

    @property
    def wake_at(self) -> int | None:
        times = (rerun.time for viewset, rerun in self._reruns.items() if viewset.reads_clock and not rerun.changed)
        return min((each + _CLOCK_MICROS for each in times), default=None)

    def add(self, viewset: Viewset) -> None:
        self._reruns[viewset] = _Rerun(RerunResult(viewset.wanted.select.ordered))

    def remove(self, viewset: Viewset) -> None:
        if (rerun := self._reruns.pop(viewset, None)) and rerun.run:
            rerun.run.cancel()

    def start(self, edited: Collection[str], now: int, snapshot: Snapshot | None) -> None:
        for viewset, rerun in self._reruns.items():
            aged = viewset.reads_clock and now >= rerun.time + _CLOCK_MICROS
            rerun.changed |= aged or not viewset.tables.isdisjoint(edited)
            select, *page = viewset.wanted
            if rerun.changed and _can_start(rerun) and snapshot and snapshot.holds(select.statement.objects):
                rerun.changed, rerun.commit, rerun.time = False, snapshot.commit, snapshot.time
                rerun.started, quick = time.monotonic(), rerun.seconds < _QUICK_SECONDS
                rerun.run = self._queries.rerun(select.statement, snapshot, (page[0], page[1]), quick)
                rerun.run.add_done_callback(lambda run, rerun=rerun: self._done(rerun))  # type: ignore[misc]

    def finish(self, commit: int) -> Sequence[tuple[Viewset, str]]:
        """Gives those that have failed, each with why."""
        quick = [r for r in self._reruns.values() if r.run and r.seconds < _QUICK_SECONDS and r.commit == commit]
        wait(
            [r.run for r in quick if r.run],
            max((r.started + _QUICK_SECONDS - time.monotonic() for r in quick), default=0),
        )
        failed = []
        for viewset, rerun in self._reruns.items():
            if rerun.run and rerun.run.done():
                run, rerun.run = rerun.run, None
                viewset.build_seconds = rerun.seconds
                if error := run.exception():
                    failed.append((viewset, error.message if isinstance(error, MilepostError) else repr(error)))
                    continue
                rerun.result.answer, rerun.shown_commit = run.result(), rerun.commit
            viewset.behind_at = rerun.shown_commit if rerun.changed or rerun.run else None
            if viewset.result:
                # Progress does not speak for one that lags, so it must say itself how far it has come.
                viewset.advance(commit, even_if_unchanged=viewset.stale and rerun.result.answer is not None)
            elif rerun.result.answer:
                viewset.adopt(rerun.result, commit)
        return failed

    def _done(self, rerun: _Rerun) -> None:
        """A slow one then rests as long as it ran, so that it takes at most half a core."""
        rerun.seconds = time.monotonic() - rerun.started
        rerun.rest_until = time.monotonic() + rerun.seconds * (rerun.seconds >= _QUICK_SECONDS)
        self._wake()


def _can_start(rerun: _Rerun) -> bool:
    return rerun.run is None and time.monotonic() >= rerun.rest_until
