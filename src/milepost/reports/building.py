"""Builds new viewsets from a snapshot, a chunk at a time, so that the running ones keep moving meanwhile."""

import time
from collections.abc import Iterator, Sequence
from functools import partial

from milepost.columns.versions import net_deltas
from milepost.dataflow.graph import Chain, Graph
from milepost.engine.followers import Commit, Snapshot
from milepost.reports.viewset import Viewset


class Build:
    def __init__(self, viewsets: Sequence[Viewset], snapshot: Snapshot) -> None:
        self.chains = {v: Chain(v.wanted.select.plan, v.wanted.offset, v.wanted.limit) for v in viewsets}
        self.backlog_size = 0
        self.seconds = 0.0
        self._graph = Graph()
        for chain in self.chains.values():
            self._graph.add(chain)
        self._commit = snapshot.commit
        self._backlog: list[Commit] = []
        self._work = self._load(snapshot)

    def follow(self, commits: Sequence[Commit]) -> None:
        later = [commit for commit in commits if commit.number > self._commit]
        self._backlog += later
        self.backlog_size += sum(commit.size for commit in later)

    def abandon(self, viewset: Viewset) -> None:
        if chain := self.chains.pop(viewset, None):
            self._graph.remove(chain)

    def work(self, seconds: float) -> bool:
        """True once it has caught up with every commit that it was given."""
        start = time.monotonic()
        try:
            while True:
                for _ in self._work:
                    if time.monotonic() > start + seconds:
                        return False
                if not self._backlog:
                    return True
                self._work = feed(self._graph, self._backlog)
                self._backlog, self.backlog_size = [], 0
        finally:
            self.seconds += time.monotonic() - start

    def _load(self, snapshot: Snapshot) -> Iterator[None]:
        for table in self._graph.tables:
            yield from self._graph.feed(table, snapshot.tables[table].deltas)


def feed(graph: Graph, commits: Sequence[Commit]) -> Iterator[None]:
    """Pushes what the commits come to, all at once."""
    for table in graph.tables:
        if history := [edits for commit in commits for edits in commit.edits.get(table, ())]:
            yield from graph.feed(table, partial(net_deltas, history))
