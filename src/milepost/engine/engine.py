"""The engine's calls. Any thread may make them; each becomes a job for the writer thread."""

import heapq
import queue
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

from milepost.definitions.schema import ObjectSchema
from milepost.engine.changes import Change, Define, Expect, IdempotencyKey, Outcome
from milepost.engine.clock import Clock
from milepost.engine.derivations import Operator
from milepost.engine.followers import Follower, Snapshot
from milepost.engine.rejects import REJECTS
from milepost.engine.writer import Reaction, Request, Writer, halt
from milepost.errors import Unavailable
from milepost.limits import Limits
from milepost.repository.interface import Repository

Result = TypeVar("Result")

_RECLAIM_SECONDS = 0.5
_RETRY_SECONDS = 1.0  # for a tick that found the disk full


class Engine:
    def __init__(self, repository: Repository, clock: Clock, limits: Limits) -> None:
        """Recovers what the repository holds."""
        self._clock, self._limits = clock, limits
        self._writer = Writer(repository, clock, limits)
        self._jobs: queue.SimpleQueue[Request | Callable[[], None]] = queue.SimpleQueue()
        self._wake_ups: list[int] = []
        self._stopping = self._stalled = False
        self._thread = threading.Thread(target=self._run, name="writer", daemon=True)
        self._thread.start()
        self.ensure(REJECTS)

    def submit(
        self, changes: Sequence[Change], expect: Sequence[Expect] = (), key: IdempotencyKey | None = None
    ) -> Future[Outcome]:
        """Commits all of the changes or none. The future is done once they are durable."""
        request = Request(changes, expect, key)
        request.reply.set_running_or_notify_cancel()  # a caller that leaves does not take it back
        self._queue(request)
        return request.reply

    def derive(self, name: str, inputs: Sequence[str], make_operator: Callable[[], Operator]) -> None:
        """Adds a table that an operator keeps from others. The operator is made anew if an input is redefined."""
        self._call(lambda: self._writer.derivations.add(name, inputs, make_operator))
        self.submit([]).result()

    def react(self, table: str, function: Reaction) -> None:
        """Calls the function with each delta of a table. The changes that it gives join the same commit."""
        self._call(lambda: self._writer.reactions.append((table, function)))

    def snapshot(self, tables: Iterable[str]) -> Snapshot:
        """Those of the tables that exist, with every write that was acknowledged before this call."""
        writer, names = self._writer, set(tables)

        def take() -> Snapshot:
            current = {**writer.catalog.tables, **writer.derivations.tables}
            taken = {name: current[name].snapshot() for name in names & current.keys()}
            return Snapshot(writer.commit_number, writer.commit_time, taken, writer.schemas)

        return self._call(take)

    def follow(self, since: int, wake: Callable[[], object]) -> Follower:
        """The commits after `since`. The writer calls `wake` when there are some to take."""

        def add() -> Follower:
            follower = Follower(self._limits.max_view_backlog_bytes, wake, missed=since < self._writer.commit_number)
            self._writer.followers.append(follower)
            return follower

        return self._call(add)

    def wake_at(self, time: int) -> None:
        """Asks for a commit at that time, an empty one if need be. Operators and reactions may call this."""
        self._jobs.put(lambda: heapq.heappush(self._wake_ups, time))

    def receipt(self, key: IdempotencyKey) -> Outcome | None:
        """What an earlier request with this key was told."""
        return self._call(lambda: self._writer.earlier_outcome(key))

    def ensure(self, schema: ObjectSchema) -> None:
        """Makes a system object, at the first start."""
        if schema.name not in self.schemas:
            self.submit([Define(schema)]).result()

    def rows(self, table: str) -> list[dict[str, Any]]:
        """A small table, such as a system object, as Python values."""
        return [row for batch in self.snapshot([table]).tables[table].batches() for row in batch.to_pylist()]

    @property
    def schemas(self) -> Mapping[str, ObjectSchema]:
        return self._writer.schemas

    @property
    def commit(self) -> int:
        return self._writer.commit_number

    @property
    def checkpoint(self) -> int:
        return self._writer.checkpoints.latest.commit

    @property
    def problems(self) -> list[str]:
        return list(self._writer.problems.values())

    def now(self) -> int:
        """Never decreases from one commit to the next, whatever the host's clock does."""
        return max(self._clock.now(), self._writer.commit_time)

    def row_counts(self) -> dict[str, int]:
        return self._call(lambda: {name: table.rows for name, table in self._writer.catalog.tables.items()})

    def close(self) -> None:
        """Commits what waits, and writes a checkpoint."""
        self._stopping = True
        self._jobs.put(lambda: None)
        self._thread.join()
        writer = self._writer
        writer.checkpoints.finish(writer.catalog, writer.commit_number, writer.commit_time)

    def _queue(self, job: Request | Callable[[], None]) -> None:
        if self._stopping:
            raise Unavailable("The server is stopping. Try again when it is back.")
        self._jobs.put(job)

    def _call(self, function: Callable[[], Result]) -> Result:
        """Runs it on the writer, between two commits."""
        future: Future[Result] = Future()

        def run() -> None:
            try:
                future.set_result(function())
            except Exception as error:
                future.set_exception(error)

        self._queue(run)
        return future.result()

    def _run(self) -> None:
        try:
            while not (self._stopping and self._jobs.empty()):
                self._take_turn()
        except BaseException:
            halt("The writer failed")

    def _take_turn(self) -> None:
        """Takes all that waits, so commits grow with the load and need no timer."""
        writer, requests = self._writer, []
        try:
            jobs = [self._jobs.get(timeout=self._patience())]
        except queue.Empty:
            jobs = []
            writer.unreclaimed -= {table for table in writer.unreclaimed if table.reclaim()}
        jobs += [self._jobs.get() for _ in range(self._jobs.qsize())]
        for job in jobs:
            if isinstance(job, Request):
                requests.append(job)
            else:
                job()
        if self._wake_ups and self._wake_ups[0] <= self.now():
            requests.append(Request([]))
        if requests:
            before = writer.commit_number
            writer.commit(requests)
            self._stalled = writer.commit_number == before
            while not self._stalled and self._wake_ups and self._wake_ups[0] <= writer.commit_time:
                heapq.heappop(self._wake_ups)

    def _patience(self) -> float | None:
        waits = [_RECLAIM_SECONDS] if self._writer.unreclaimed else []
        if self._wake_ups and self._wake_ups[0] <= self.now():
            waits.append(_RETRY_SECONDS if self._stalled else 0)
        elif self._wake_ups and (seconds := self._clock.seconds_until(self._wake_ups[0])) is not None:
            waits.append(min(seconds, 60))  # the host's clock may be set meanwhile
        return min(waits, default=None)
