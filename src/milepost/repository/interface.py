"""What the engine needs of durable storage."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, Protocol

import pyarrow as pa
from msgspec import Struct

from milepost.definitions.schema import ObjectSchema

FORMAT_VERSION = 1

Action = Literal["put", "delete", "define", "drop", "tick"]


class Entry(NamedTuple):
    """One step of a commit. The body is an Arrow IPC batch (whole rows to put, keys to delete) or a schema in JSON."""

    action: Action
    object: str = ""
    body: bytes | pa.Buffer = b""


class Receipt(Struct, frozen=True):
    """What a request with an idempotency key was told."""

    key: str
    digest: bytes
    reply: bytes


class StoredObject(Struct, frozen=True):
    schema: ObjectSchema
    file: str


class Checkpoint(Struct, frozen=True):
    commit: int = 0
    time: int = 0
    objects: tuple[StoredObject, ...] = ()


class Repository(Protocol):
    def append(self, commit: int, time: int, entries: Sequence[Entry], receipts: Sequence[Receipt]) -> None:
        """Durable on return. After `DiskFull` nothing was stored; after any other error nobody knows."""

    def entries_after(self, commit: int) -> Iterator[tuple[int, int, Entry]]:
        """Each with its commit's number and time."""

    def receipt(self, key: str, not_before: int = 0) -> Receipt | None: ...

    def checkpoint(self) -> Checkpoint: ...

    def read_rows(self, file: str) -> Iterator[pa.RecordBatch]: ...

    def write_rows(self, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> str:
        """Gives the name of a new, durable file, which counts only once a saved checkpoint lists it."""

    def save_checkpoint(self, checkpoint: Checkpoint) -> None: ...

    def trim(self, receipts_before: int) -> None:
        """Removes what the saved checkpoint makes needless, and old receipts, without holding up `append`."""

    def close(self) -> None: ...
