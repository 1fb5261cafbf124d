"""Builds new viewsets from a snapshot, a chunk at a time, so that the running ones keep moving meanwhile."""

import time
from collections.abc import Iterator, Sequence
from functools import partial

from milepost.columns.versions import net_deltas
from milepost.dataflow.graph import Graph
from milepost.dataflow.operator import OverBudget
from milepost.dataflow.page import Page
from milepost.engine.followers import Commit, Snapshot
from milepost.limits import Limits
from milepost.reports.viewset import Viewset


class Build:
    def __init__(self, viewsets: Sequence[Viewset], snapshot: Snapshot, running: Graph, limits: Limits) -> None:
        self.graph, self._limits = Graph(limits, running), limits
        self.pages: dict[Viewset, Page] = {}
        for viewset in viewsets:
            select, offset, limit = viewset.wanted
            assert select.plan
            self.pages[viewset] = Page(select.plan, len(select.columns), offset, limit)
            self.graph.add(self.pages[viewset])
        self.graph.start(snapshot.time)
        self.backlog_size = 0
        self.seconds = 0.0
        self._commit = snapshot.commit
        self._backlog: list[Commit] = []
        self._work = self._load(snapshot)

    def follow(self, commits: Sequence[Commit]) -> None:
        later = [commit for commit in commits if commit.number > self._commit]
        self._backlog += later
        self.backlog_size += sum(commit.size for commit in later)

    def abandon(self, viewset: Viewset) -> None:
        if page := self.pages.pop(viewset, None):
            self.graph.remove(page)

    def work(self, seconds: float) -> bool:
        """True once it has caught up with every commit that it was given, or all its views have failed."""
        start = time.monotonic()
        try:
            while True:
                for _ in self._work:
                    for page in self.pages.values():
                        check_memory(page, self._limits)
                    if all(page.failure for page in self.pages.values()):
                        return True
                    if time.monotonic() > start + seconds:
                        return False
                if not self._backlog and not self.graph.has_tapped_deltas:
                    return True
                self._work = self._catch_up(self._backlog)
                self._backlog, self.backlog_size = [], 0
        finally:
            self.seconds += time.monotonic() - start

    def _load(self, snapshot: Snapshot) -> Iterator[None]:
        """Small objects first: a large one then meets them in a join, rather than being joined twice."""
        yield from self.graph.drain_taps()
        for table in sorted(self.graph.tables, key=lambda name: snapshot.tables[name].rows):
            yield from self.graph.feed(table, snapshot.tables[table].deltas)

    def _catch_up(self, commits: Sequence[Commit]) -> Iterator[None]:
        yield from self.graph.drain_taps()
        yield from feed(self.graph, commits)


def feed(graph: Graph, commits: Sequence[Commit]) -> Iterator[None]:
    """Pushes what the commits come to, all at once."""
    if commits:
        graph.advance(commits[-1].time)
    for table in graph.tables:
        if history := [edits for commit in commits for edits in commit.edits.get(table, ())]:
            yield from graph.feed(table, partial(net_deltas, history))


def check_memory(page: Page, limits: Limits) -> None:
    if page.bytes > limits.max_view_bytes:
        page.fail(OverBudget(f"more bytes of state than {limits.describe('max_view_bytes')}"))
