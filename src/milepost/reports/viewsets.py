"""All viewsets, stepped together: shared where equal, rebuilt where need be, and closed when long unused."""

import itertools
import secrets
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from milepost.dataflow.graph import Graph
from milepost.dataflow.operator import OverBudget, Rebuild
from milepost.dataflow.page import Page
from milepost.engine.engine import Engine
from milepost.engine.followers import Commit, Snapshot
from milepost.errors import DiskFull, Unavailable
from milepost.limits import Limits
from milepost.reports.building import Build, check_memory, feed
from milepost.reports.queries import Queries
from milepost.reports.reruns import Reruns
from milepost.reports.results import KeptResult
from milepost.reports.viewset import Viewset, Wanted
from milepost.sql.database import plain_message

_GRACE_SECONDS = 30  # for a viewer to come back and resume
_MOST_UNUSED = 64
_BUILD_SLICE_SECONDS = 0.02


class Viewsets:
    def __init__(self, engine: Engine, queries: Queries, limits: Limits, wake: Callable[[], object]) -> None:
        """`wake` is called, on any thread, when there is reason for a step."""
        self._engine, self._limits = engine, limits
        start = engine.snapshot([])
        self.commit, self._time, self.follower = start.commit, start.time, engine.follow(start.commit, wake)
        self.all: dict[object, Viewset] = {}
        self.reruns = Reruns(queries, wake)
        self._graph = Graph(limits)
        self._pages: dict[Viewset, Page] = {}
        self._unbuilt: dict[Viewset, None] = {}
        self._builds: list[Build] = []
        self._wake_at: int | None = None
        self._memory_checked = 0.0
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
        if not viewset.viewers and viewset.result is None:
            self.close(viewset)

    def close(self, viewset: Viewset) -> None:
        self._stop(viewset)
        del self.all[viewset.wanted.key]

    def step(self) -> None:
        """Brings every running viewset to one commit, leaving in each its `message`."""
        start = time.monotonic()
        self._close_unused(keep=_MOST_UNUSED)
        for viewset in self.all.values():
            viewset.message = None
            if viewset.retry_at is not None and viewset.retry_at <= start and viewset.changed_since_build:
                self._restart([viewset])
        snapshot = self._snapshot()
        commits, missed = self.follower.take(snapshot.commit if snapshot else None)
        edited = self._note_changes(commits, missed)
        for _ in feed(self._graph, commits):
            pass
        if commits:
            self._graph.settle()
            self._advance(start)
        if snapshot and snapshot.commit == self.commit:
            self._start_new(snapshot)
        self.reruns.start(edited, self._time, snapshot if snapshot and snapshot.commit == self.commit else None)
        share = max(time.monotonic() - start, _BUILD_SLICE_SECONDS) / max(len(self._builds), 1)
        self._builds = [build for build in self._builds if not self._continue(build, commits, share)]
        for viewset, message in self.reruns.finish(self.commit):
            self._fail(viewset, message)
        self._ask_for_tick()

    def _snapshot(self) -> Snapshot | None:
        """A view that reads the clock starts from a fresh commit, since the last one may be long ago."""
        if any(viewset.reads_clock for viewset in self._unbuilt) and self._engine.now() > self._time + 100_000:
            with suppress(DiskFull):
                self._engine.submit([]).result()
        tables = self.reruns.tables
        if tables is None and not self._unbuilt:
            return None
        return self._engine.snapshot((tables or set()).union(*(viewset.tables for viewset in self._unbuilt)))

    def _note_changes(self, commits: Sequence[Commit], missed: bool) -> set[str]:
        if commits:
            self.commit, self._time = commits[-1].number, commits[-1].time
        reshaped = {table for commit in commits for table in commit.reshaped}
        edited = {table for commit in commits for table in commit.edits}
        self._restart(v for v in self.all.values() if missed or not v.tables.isdisjoint(reshaped))
        for viewset in self.all.values():
            viewset.changed_since_build |= not viewset.tables.isdisjoint(edited) or viewset.reads_clock
        return edited

    def _start_new(self, snapshot: Snapshot) -> None:
        """One whose object was redefined stays stale, until its viewers ask for its successor."""
        ready = [
            v for v in self._unbuilt if v.tables <= snapshot.tables.keys() or not v.tables <= snapshot.schemas.keys()
        ]
        current = [viewset for viewset in ready if snapshot.holds(viewset.wanted.select.statement.objects)]
        for viewset in ready:
            del self._unbuilt[viewset]
        for viewset in current:
            viewset.changed_since_build = False
            if viewset.mode == "rerun":
                self.reruns.add(viewset)
        if planned := [viewset for viewset in current if viewset.mode == "incremental"]:
            self._builds.append(Build(planned, snapshot, self._graph, self._limits))

    def _advance(self, now: float) -> None:
        weigh, self._memory_checked = (True, now) if now > self._memory_checked + 1 else (False, self._memory_checked)
        for viewset, page in list(self._pages.items()):
            if weigh:
                check_memory(page, self._limits)
            self._guarded(viewset, page, viewset.advance, self.commit)

    def _continue(self, build: Build, commits: Sequence[Commit], seconds: float) -> bool:
        build.follow(commits)
        if build.backlog_size > self._limits.max_view_backlog_bytes:
            limit = self._limits.describe("max_view_backlog_bytes")
            for page in build.pages.values():
                page.fail(RuntimeError(f"Writes outran this view by more than {limit}."))
        elif build.pages and not build.work(seconds):
            return False
        build.graph.settle()
        self._graph.merge(build.graph)
        pages, build.pages = build.pages, {}
        self._pages.update(pages)
        for viewset, page in pages.items():
            viewset.build_seconds = build.seconds
            self._guarded(viewset, page, viewset.adopt, KeptResult(page, viewset.wanted.select), self.commit)
        return True

    def _guarded(self, viewset: Viewset, page: Page, work: Callable[..., None], *arguments: object) -> None:
        """A view fails alone."""
        try:
            if not page.failure:
                work(*arguments)
        except Exception as error:
            page.fail(error)
        if isinstance(page.failure, OverBudget):
            viewset.reason = str(page.failure)
        if isinstance(page.failure, OverBudget | Rebuild):
            self._restart([viewset])
        elif page.failure:
            self._fail(viewset, plain_message(page.failure) or type(page.failure).__name__)

    def _fail(self, viewset: Viewset, message: str) -> None:
        """The row that it failed on may be mended or deleted, so it is tried again after later writes."""
        self._stop(viewset)
        viewset.failure, viewset.retry_at = message, time.monotonic() + 0.25 + 10 * viewset.build_seconds

    def _ask_for_tick(self) -> None:
        due = min((each for each in (self._graph.wake_at, self.reruns.wake_at) if each is not None), default=None)
        if due is not None and (self._wake_at is None or self._wake_at <= self._time or due < self._wake_at):
            self._engine.wake_at(due)
            self._wake_at = due

    def _restart(self, viewsets: Iterable[Viewset]) -> None:
        for viewset in viewsets:
            self._stop(viewset)
            viewset.retry_at = None
            self._unbuilt[viewset] = None

    def _stop(self, viewset: Viewset) -> None:
        if page := self._pages.pop(viewset, None):
            self._graph.remove(page)
        for build in self._builds:
            build.abandon(viewset)
        self.reruns.remove(viewset)
        self._unbuilt.pop(viewset, None)
        viewset.result = viewset.message = viewset.behind_at = None

    def _close_unused(self, keep: int) -> None:
        unused = sorted((v for v in self.all.values() if not v.viewers), key=lambda v: -v.unused_since)
        for rank, viewset in enumerate(unused):
            if rank >= keep or viewset.result is None or viewset.unused_since < time.monotonic() - _GRACE_SECONDS:
                self.close(viewset)
