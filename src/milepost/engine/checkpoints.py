"""Recovery, and the checkpoints that keep it short. They are written from snapshots, beside the writer."""

import logging
import threading
import time
from collections.abc import Iterable, Mapping, Sequence

from milepost.columns.versions import TableSnapshot
from milepost.definitions.schema import ObjectSchema
from milepost.engine.catalog import Catalog
from milepost.limits import Limits
from milepost.repository.interface import Checkpoint, Entry, Repository, StoredObject

log = logging.getLogger(__name__)

_ENTRY_COST = 8 << 10  # replaying an entry takes about as long as reading this many bytes
_RETRY_SECONDS = 10


class Checkpoints:
    def __init__(self, repository: Repository, limits: Limits, problems: dict[str, str]) -> None:
        self._repository, self._limits, self._problems = repository, limits, problems
        self.latest = repository.checkpoint()
        self._changed_at: dict[str, int] = {}
        self._logged = 0  # the cost of replaying the log since the last checkpoint began
        self._thread: threading.Thread | None = None
        self._retry_at: float | None = None

    def recover(self, catalog: Catalog) -> tuple[int, int]:
        """Fills the catalog, and gives the last commit's number and time."""
        commit, commit_time = self.latest.commit, self.latest.time
        for stored in self.latest.objects:
            catalog.define(stored.schema)
            for rows in self._repository.read_rows(stored.file):
                catalog.restore(stored.schema.name, rows)
        catalog.start_afresh()
        for number, entry_time, entry in self._repository.entries_after(commit):
            commit, commit_time = number, entry_time
            catalog.replay(entry)
            self.logged(commit, [entry])
        return commit, commit_time

    def logged(self, commit: int, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self._changed_at[entry.object] = commit
            self._logged += len(entry.body) + _ENTRY_COST

    def start_if_due(self, catalog: Catalog, commit: int, commit_time: int) -> None:
        """Due once the log is twice the size of what must be rewritten, so their cost follows the writes."""
        if self._thread and self._thread.is_alive():
            return
        if self._retry_at is None:
            if self._logged < self._limits.checkpoint_log_bytes:
                return
            if self._logged < 2 * sum(catalog.tables[name].bytes for name in self._changed(catalog)):
                return
        elif time.monotonic() < self._retry_at:
            return
        self._start(catalog, commit, commit_time)

    def finish(self, catalog: Catalog, commit: int, commit_time: int) -> None:
        """At a clean stop: the next start then has no log to replay."""
        if self._thread:
            self._thread.join()
        if commit > self.latest.commit:
            self._start(catalog, commit, commit_time).join()

    def _changed(self, catalog: Catalog) -> Sequence[str]:
        return [name for name in catalog.tables if self._changed_at.get(name, 0) > self.latest.commit]

    def _start(self, catalog: Catalog, commit: int, commit_time: int) -> threading.Thread:
        snapshots = {name: catalog.tables[name].snapshot() for name in self._changed(catalog)}
        self._logged, self._retry_at = 0, None
        arguments = catalog.schemas, snapshots, commit, commit_time
        self._thread = threading.Thread(target=self._write, args=arguments, name="checkpoint", daemon=True)
        self._thread.start()
        return self._thread

    def _write(
        self, schemas: Mapping[str, ObjectSchema], snapshots: dict[str, TableSnapshot], commit: int, commit_time: int
    ) -> None:
        """Files first, then the record that lists them, and only then the trimming: a crash anywhere loses nothing."""
        repository = self._repository
        receipts_before = self._limits.oldest_receipt(commit_time)
        files = {stored.schema.name: stored.file for stored in self.latest.objects}
        try:
            try:
                for name in list(snapshots):
                    files[name] = repository.write_rows(snapshots[name].schema(), snapshots.pop(name).batches())
                objects = tuple(StoredObject(schema, files[name]) for name, schema in schemas.items())
                repository.save_checkpoint(checkpoint := Checkpoint(commit, commit_time, objects))
                self.latest = checkpoint
            finally:
                repository.trim(receipts_before)  # after a failure, this removes the unfinished files
            self._problems.pop("checkpoint", None)
        except Exception as error:
            log.error("A checkpoint failed, and will be tried again: %s", error)
            self._problems["checkpoint"] = f"The last checkpoint failed: {error}. The log still holds every commit."
            self._retry_at = time.monotonic() + _RETRY_SECONDS
