"""The repository in a data folder: the log in SQLite, and checkpoints beside it."""

import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import msgspec
import pyarrow as pa

from milepost.errors import Conflict, DiskFull, MilepostError
from milepost.repository.folder import lock_folder
from milepost.repository.interface import FORMAT_VERSION, Checkpoint, Entry, Receipt
from milepost.repository.parquet_files import ParquetFiles

_TABLES = f"""
BEGIN;
CREATE TABLE log (id INTEGER PRIMARY KEY, commit_number INTEGER, time INTEGER, action TEXT, object TEXT, body BLOB);
CREATE TABLE receipts (id INTEGER PRIMARY KEY, key TEXT UNIQUE, time INTEGER, digest BLOB, reply BLOB);
CREATE TABLE checkpoint (id INTEGER PRIMARY KEY CHECK (id = 1), manifest BLOB);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""

# These come before the commit record reaches the write-ahead log, so the transaction is surely not there.
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)

_TRIM_ROWS, _TRIM_BYTES = 2_000, 8 << 20


class SqliteRepository:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "milepost.db"
        self._turn = threading.Lock()
        with ExitStack() as opened:
            opened.callback(lock_folder(folder).release)
            self._db = opened.enter_context(
                closing(sqlite3.connect(self._path, isolation_level=None, check_same_thread=False))
            )
            try:
                self._prepare()
            except sqlite3.DatabaseError as error:
                raise MilepostError(f"Cannot open {self._path}: {error}. Restore a copy of the folder.") from None
            self._files = ParquetFiles(folder / "checkpoints")
            self._opened = opened.pop_all()

    def _prepare(self) -> None:
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise Conflict(
                f"{self._path} has format version {version}, and this Milepost reads up to {FORMAT_VERSION}."
                " Upgrade Milepost."
            )
        for pragma in ("page_size=16384", "journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "secure_delete=OFF"):
            self._db.execute(f"PRAGMA {pragma}")
        self._db.execute(f"PRAGMA journal_size_limit={64 << 20}")
        if version == 0:
            self._db.executescript(_TABLES)

    def append(self, commit: int, time: int, entries: Sequence[Entry], receipts: Sequence[Receipt]) -> None:
        with self._transaction():
            self._db.executemany(
                "INSERT INTO log VALUES (NULL, ?, ?, ?, ?, ?)", [(commit, time, *entry) for entry in entries]
            )
            if receipts:
                self._db.executemany(
                    "INSERT OR REPLACE INTO receipts VALUES (NULL, ?, ?, ?, ?)",
                    [(receipt.key, time, receipt.digest, receipt.reply) for receipt in receipts],
                )

    def entries_after(self, commit: int) -> Iterator[tuple[int, int, Entry]]:
        select = "SELECT commit_number, time, action, object, body FROM log WHERE commit_number > ? ORDER BY id"
        for number, commit_time, *entry in self._db.execute(select, (commit,)):
            yield number, commit_time, Entry(*entry)

    def receipt(self, key: str, not_before: int = 0) -> Receipt | None:
        select = "SELECT key, digest, reply FROM receipts WHERE key = ? AND time >= ?"
        with self._turn:
            row = self._db.execute(select, (key, not_before)).fetchone()
        return Receipt(*row) if row else None

    def checkpoint(self) -> Checkpoint:
        with self._turn:
            row = self._db.execute("SELECT manifest FROM checkpoint").fetchone()
        return msgspec.json.decode(row[0], type=Checkpoint) if row else Checkpoint()

    def read_rows(self, file: str) -> Iterator[pa.RecordBatch]:
        return self._files.read(file)

    def write_rows(self, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> str:
        return self._files.write(schema, batches)

    def save_checkpoint(self, checkpoint: Checkpoint) -> None:
        with self._transaction():
            self._db.execute("INSERT OR REPLACE INTO checkpoint VALUES (1, ?)", (msgspec.json.encode(checkpoint),))

    def trim(self, receipts_before: int) -> None:
        checkpoint = self.checkpoint()
        self._files.keep_only({stored.file for stored in checkpoint.objects})
        self._delete_oldest("log", "commit_number", checkpoint.commit + 1, "body")
        self._delete_oldest("receipts", "time", receipts_before, "reply")

    def close(self) -> None:
        self._opened.close()

    def _delete_oldest(self, table: str, rising: str, below: int, bulk: str) -> None:
        while True:
            with self._transaction():
                last, size = None, 0
                oldest = self._db.execute(
                    f"SELECT id, {rising}, length({bulk}) FROM {table} ORDER BY id LIMIT {_TRIM_ROWS}"
                )
                for row_id, value, length in oldest.fetchall():
                    if value >= below or size > _TRIM_BYTES:
                        break
                    last, size = row_id, size + length
                if last is None:
                    return
                self._db.execute(f"DELETE FROM {table} WHERE id <= ?", (last,))
            time.sleep(0.002)  # Python's locks are not fair: this gives a waiting commit its turn

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._turn:
            try:
                with self._db:
                    self._db.execute("BEGIN")
                    yield
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode in _NO_ROOM:
                    raise DiskFull("The server's disk is full, so nothing was written. Free some space.") from error
                raise
