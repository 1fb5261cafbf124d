"""The audit trail: who changed a definition or someone's access, and who signed in. It never holds a secret."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from milepost.definitions.schema import Field, FieldType, ObjectSchema
from milepost.engine.changes import Change, Outcome, RowChange
from milepost.engine.engine import Engine

AUDIT = ObjectSchema(
    "milepost_audit",
    (
        Field("number", FieldType("integer")),
        Field("occurred_at", FieldType("timestamp")),
        *(Field(name, FieldType("text")) for name in ("actor", "address", "action", "subject", "detail")),
    ),
)


class Actor(NamedTuple):
    name: str | None  # none for someone who failed to sign in
    address: str | None


class Act(NamedTuple):
    actor: Actor
    action: str
    subject: str | None
    detail: object = None


class Audit:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._lock = engine, threading.Lock()
        engine.ensure(AUDIT)
        self._entries = engine.row_counts()[AUDIT.name]

    def commit(self, act: Act, changes: Sequence[Change] = ()) -> Outcome:
        """The changes and their entry share one commit, so neither is ever there without the other."""
        detail = None if act.detail is None else msgspec.json.encode(act.detail).decode()
        with self._lock:
            values = self._entries + 1, self._engine.now(), *act.actor, act.action, act.subject, detail
            entry = RowChange.of(AUDIT, "insert", [dict(zip(AUDIT.field_names, values, strict=True))])
            outcome = self._engine.submit([*changes, entry]).result()
            self._entries += 1
        return outcome
