"""Makes commits. Everything here runs on the one writer thread, so nothing needs a lock."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from weakref import WeakSet

import msgspec

from milepost.columns.delta import Delta
from milepost.columns.table import Table
from milepost.columns.versions import net_deltas
from milepost.definitions.names import RESERVED_PREFIX
from milepost.engine.catalog import Catalog
from milepost.engine.changes import Change, Define, Drop, Expect, IdempotencyKey, MoveClock, Outcome, RowChange
from milepost.engine.checkpoints import Checkpoints
from milepost.engine.clock import Clock
from milepost.engine.derivations import Derivations
from milepost.engine.followers import Commit, Follower
from milepost.engine.memory import MemoryGuard, out_of_memory
from milepost.engine.rejects import keep_rejects
from milepost.engine.resolve import apply_rows, check_expected
from milepost.errors import DiskFull, Invalid
from milepost.limits import Limits
from milepost.repository.interface import Entry, Receipt, Repository

log = logging.getLogger(__name__)

Reaction = Callable[[Delta], Sequence[Change]]


@dataclass
class Request:
    changes: Sequence[Change]
    expect: Sequence[Expect] = ()
    key: IdempotencyKey | None = None
    reply: Future[Outcome] = field(default_factory=Future)


class Writer:
    def __init__(self, repository: Repository, clock: Clock, limits: Limits) -> None:
        self._repository, self._clock, self._limits = repository, clock, limits
        self.problems: dict[str, str] = {}
        self.catalog = Catalog()
        self.derivations = Derivations(self.problems)
        self.reactions: list[tuple[str, Reaction]] = []
        self.followers: list[Follower] = []
        self.checkpoints = Checkpoints(repository, limits, self.problems)
        self.commit_number, self.commit_time = self.checkpoints.recover(self.catalog)
        self.schemas = self.catalog.schemas  # as last published
        self.tables: Mapping[str, Table] = self.catalog.tables  # objects and derived tables, likewise
        self.unreclaimed: WeakSet[Table] = WeakSet()  # tables that readers may still keep old rows of
        self._memory = MemoryGuard(limits)
        self._now = self.commit_time
        self._receipts: dict[str, Receipt] = {}

    def commit(self, requests: Sequence[Request]) -> None:
        """One commit for all that waits. Nothing is visible, and no success is told, before it is durable."""
        catalog, start = self.catalog, self.catalog.savepoint()
        self._now = max(self._clock.now(), self.commit_time)
        outcomes = [self._attempt(request) for request in requests]
        if catalog.entries:
            self.derivations.update(catalog.tables, self._now)
            if self._react():
                self.derivations.update(catalog.tables, self._now)
            try:
                self._make_durable()
            except DiskFull as error:
                catalog.roll_back(start)
                self.derivations.forget()
                self.derivations.update(catalog.tables, self.commit_time)
                outcomes = [error] * len(requests)
        self._receipts = {}
        self._publish()
        for request, outcome in zip(requests, outcomes, strict=True):
            if isinstance(outcome, Outcome):
                request.reply.set_result(outcome)
            else:
                request.reply.set_exception(outcome)
        self.checkpoints.start_if_due(catalog, self.commit_number, self.commit_time)

    def _attempt(self, request: Request) -> Outcome | Exception:
        """A request succeeds or fails alone."""
        start, now = self.catalog.savepoint(), self._now
        try:
            if request.key and (earlier := self.earlier_outcome(request.key)):
                return earlier
            for expect in request.expect:
                check_expected(self.catalog, expect)
            outcome = Outcome(self.commit_number + 1)
            for change in request.changes:
                self._apply(change, outcome)
            if not self.catalog.entries:
                self.catalog.entries.append(Entry("tick"))
            if request.key:
                self._receipts[request.key.key] = Receipt(*request.key, msgspec.json.encode(outcome))
            return outcome
        except Exception as error:
            self.catalog.roll_back(start)
            self._now = now
            return out_of_memory(str(error) or "it could get no more") if isinstance(error, MemoryError) else error

    def earlier_outcome(self, key: IdempotencyKey) -> Outcome | None:
        receipt = self._receipts.get(key.key) or self._repository.receipt(
            key.key, self._limits.oldest_receipt(self._now)
        )
        if receipt and receipt.digest != key.digest:
            message = "This Idempotency-Key was used for a different request. Give each request its own key."
            raise Invalid(message, "idempotency_key_reused")
        return msgspec.json.decode(receipt.reply, type=Outcome) if receipt else None

    def _apply(self, change: Change, outcome: Outcome) -> None:
        catalog = self.catalog
        match change:
            case RowChange(name, op, _, source):
                if op != "delete" and not name.startswith(RESERVED_PREFIX):
                    self._memory.check()
                accepted, rejects = apply_rows(catalog, change)
                if rejects:
                    keep_rejects(catalog, rejects, name, source or "", outcome.commit, self._now, self._limits)
                outcome.accepted += accepted
                outcome.rejected += len(rejects)
            case Define(schema, migrate):
                old = catalog.tables.get(schema.name)
                if catalog.define(schema) and old:
                    for rows in migrate(old.snapshot()):
                        catalog.put(schema.name, catalog.table(schema.name).locate(rows), rows)
            case Drop(name):
                catalog.drop(name)
            case MoveClock(to):
                if to < self._now:
                    raise Invalid("The clock cannot move back. Give a time that is not before its present one.")
                self._now = to

    def _react(self) -> bool:
        """One round: every reaction sees the edits that were there before any of them ran."""
        tables = {**self.catalog.tables, **self.derivations.tables} if self.reactions else {}
        due = [(name, react, list(tables[name].edits)) for name, react in self.reactions if name in tables]
        entries = len(self.catalog.entries)
        for number, (name, react, edits) in enumerate(due):
            start = self.catalog.savepoint()
            try:
                for delta in net_deltas(edits):
                    for change in react(delta):
                        self._apply(change, Outcome(self.commit_number + 1))
                    self.problems.pop(f"reaction {number}", None)
            except Exception as error:
                log.exception("A reaction to %s failed", name)
                self.problems[f"reaction {number}"] = f'A reaction to "{name}" failed: {error}'
                self.catalog.roll_back(start)
        return len(self.catalog.entries) > entries

    def _make_durable(self) -> None:
        number, entries = self.commit_number + 1, self.catalog.entries
        try:
            self._repository.append(number, self._now, entries, list(self._receipts.values()))
        except DiskFull:
            raise
        except Exception:
            halt("Writing the log failed, and the disk may or may not hold the commit")
        self.commit_number, self.commit_time = number, self._now
        self.checkpoints.logged(number, entries)

    def _publish(self) -> None:
        catalog, derived = self.catalog, self.derivations.tables
        edits = {name: table.commit() for name, table in (*catalog.touched.items(), *derived.items())}
        self.unreclaimed.update((*catalog.touched.values(), *derived.values()))
        self.derivations.committed()
        if catalog.entries:
            tables = {**catalog.tables, **derived} if derived else catalog.tables
            reshaped = frozenset(
                name
                for name in (
                    () if tables is self.tables and catalog.schemas is self.schemas else {*tables, *self.tables}
                )
                if tables.get(name) is not self.tables.get(name) or catalog.schemas.get(name) != self.schemas.get(name)
            )
            self.tables, self.schemas = tables, catalog.schemas
            size = sum(len(entry.body) + 1024 for entry in catalog.entries)
            commit = Commit(self.commit_number, self.commit_time, edits, reshaped, size)
            for follower in self.followers:
                follower.publish(commit)
        catalog.start_afresh()


def halt(reason: str) -> None:
    """Memory can no longer be trusted to match the log. A new start recovers from the log."""
    log.critical("%s. Stopping; start the server again to recover.", reason, exc_info=True)
    os._exit(70)
