"""All viewsets, stepped together: shared where equal, rebuilt where need be, and closed when long unused."""

import itertools
import secrets
import time
from collections.abc import Iterable, Sequence

from milepost.dataflow.graph import Chain, Graph
from milepost.engine.engine import Engine
from milepost.engine.followers import Commit, Follower
from milepost.errors import Unavailable
from milepost.limits import Limits
from milepost.reports.building import Build, feed
from milepost.reports.viewset import Viewset, Wanted

_GRACE_SECONDS = 30  # for a viewer to come back and resume
_MOST_UNUSED = 64
_BUILD_SLICE_SECONDS = 0.02


class Viewsets:
    def __init__(self, engine: Engine, follower: Follower, commit: int, limits: Limits) -> None:
        self._engine, self._follower, self._limits = engine, follower, limits
        self.commit = commit
        self.all: dict[object, Viewset] = {}
        self._graph = Graph()
        self._unbuilt: dict[Viewset, None] = {}
        self._builds: list[Build] = []
        # No id is ever given again, so a `resume` from before a restart cannot match.
        self._ids = (f"{run}-{n}" for run in [secrets.token_hex(5)] for n in itertools.count(1))

    @property
    def building(self) -> bool:
        return bool(self._builds or self._unbuilt)

    def acquire(self, wanted: Wanted) -> Viewset:
        if (viewset := self.all.get(wanted.key)) is None:
            if len(self.all) >= self._limits.max_viewsets:
                self._close_unused(keep=0)
            if len(self.all) >= self._limits.max_viewsets:
                limit = self._limits.describe("max_viewsets")
                raise Unavailable(f"The server's viewsets are at {limit}. Close some.", "too_many_viewsets")
            viewset = self.all[wanted.key] = Viewset(next(self._ids), wanted)
            self._unbuilt[viewset] = None
        viewset.viewers += 1
        return viewset

    def release(self, viewset: Viewset) -> None:
        viewset.viewers -= 1
        viewset.unused_since = time.monotonic()
        if not viewset.viewers and viewset.chain is None:
            self._close(viewset)

    def step(self) -> None:
        """Brings every running viewset to the latest commit, leaving in each its `message`."""
        start = time.monotonic()
        self._close_unused(keep=_MOST_UNUSED)
        self._start_build(start)
        commits, missed = self._follower.take()
        if commits:
            self.commit = commits[-1].number
        self._note_changes(commits, missed)
        for _ in feed(self._graph, commits):
            pass
        for viewset in list(self.all.values()):
            viewset.message = None
            if viewset.chain and commits:
                viewset.chain.guarded(viewset.advance, self.commit)
                self._check(viewset, viewset.chain)
        share = max(time.monotonic() - start, _BUILD_SLICE_SECONDS) / max(len(self._builds), 1)
        self._builds = [build for build in self._builds if not self._continue(build, commits, share)]

    def _start_build(self, now: float) -> None:
        for viewset in self.all.values():
            if viewset.retry_at is not None and viewset.retry_at <= now and viewset.changed_since_build:
                self._restart([viewset])
        if self._unbuilt:
            snapshot = self._engine.snapshot(viewset.table for viewset in self._unbuilt)
            # One whose object was redefined stays stale, until its viewers ask for its successor.
            current = [v for v in self._unbuilt if snapshot.schemas.get(v.table) == v.wanted.select.schema]
            self._builds.append(Build(current, snapshot))
            self._unbuilt.clear()

    def _note_changes(self, commits: Sequence[Commit], missed: bool) -> None:
        reshaped = {table for commit in commits for table in commit.reshaped}
        edited = {table for commit in commits for table in commit.edits}
        self._restart(v for v in self.all.values() if missed or v.table in reshaped)
        for viewset in self.all.values():
            viewset.changed_since_build |= viewset.table in edited

    def _continue(self, build: Build, commits: Sequence[Commit], seconds: float) -> bool:
        build.follow(commits)
        if build.backlog_size > self._limits.max_view_backlog_bytes:
            for chain in build.chains.values():
                chain.failure = (
                    f"Writes outran this view by more than {self._limits.describe('max_view_backlog_bytes')}."
                )
        elif build.chains and not build.work(seconds):
            return False
        for viewset, chain in build.chains.items():
            viewset.build_seconds = build.seconds
            chain.guarded(viewset.adopt, chain, self.commit)
            self._graph.add(chain)
            self._check(viewset, chain)
        return True

    def _check(self, viewset: Viewset, chain: Chain) -> None:
        """The row that it failed on may be mended or deleted, so it is tried again after later writes."""
        if chain.failure:
            self._graph.remove(chain)
            viewset.chain, viewset.message, viewset.failure = None, None, chain.failure
            viewset.retry_at = time.monotonic() + 0.25 + 10 * viewset.build_seconds

    def _restart(self, viewsets: Iterable[Viewset]) -> None:
        for viewset in viewsets:
            self._stop(viewset)
            viewset.retry_at, viewset.changed_since_build = None, False
            self._unbuilt[viewset] = None

    def _stop(self, viewset: Viewset) -> None:
        if viewset.chain:
            self._graph.remove(viewset.chain)
        for build in self._builds:
            build.abandon(viewset)
        self._unbuilt.pop(viewset, None)
        viewset.chain = viewset.message = None

    def _close(self, viewset: Viewset) -> None:
        self._stop(viewset)
        del self.all[viewset.wanted.key]

    def _close_unused(self, keep: int) -> None:
        unused = sorted((v for v in self.all.values() if not v.viewers), key=lambda v: -v.unused_since)
        for rank, viewset in enumerate(unused):
            if rank >= keep or viewset.chain is None or viewset.unused_since < time.monotonic() - _GRACE_SECONDS:
                self._close(viewset)
