"""Users and their credentials: rows of two system objects, with a copy in memory for every request to read."""

import threading
from collections.abc import Callable, Mapping
from typing import Literal, TypeVar

import msgspec

from milepost.access.administrator import ADMINISTRATOR
from milepost.access.audit import Act, Audit
from milepost.access.users import User
from milepost.definitions.names import quoted
from milepost.definitions.schema import Field, FieldType, ObjectSchema
from milepost.engine.changes import RowChange
from milepost.engine.engine import Engine
from milepost.errors import NotFound, did_you_mean

Record = TypeVar("Record")
Kind = Literal["token", "link", "session"]

_FIELDS = Field("key", FieldType("text")), Field("record", FieldType("text"))
_USERS = ObjectSchema("milepost_users", _FIELDS, ("key",))
_CREDENTIALS = ObjectSchema("milepost_credentials", _FIELDS, ("key",))


class Credential(msgspec.Struct, frozen=True):
    digest: str
    kind: Kind
    user: str
    created: int
    token: str | None = None
    """A token's id. A link or session has that of the token which it came from, if any, and ends with it."""

    label: str = ""
    next: str = ""
    expires: int | None = None


class Accounts:
    """`users` and `credentials` are replaced, never edited, so reading needs no lock. A change holds `lock`."""

    def __init__(self, engine: Engine, audit: Audit, on_change: Callable[[], object]) -> None:
        self._audit, self._on_change = audit, on_change
        self.lock = threading.Lock()
        built_in = User(ADMINISTRATOR, ADMINISTRATOR, "administrator")
        self.users = {ADMINISTRATOR: built_in} | _load(engine, _USERS, User)
        self.credentials = _load(engine, _CREDENTIALS, Credential)

    def user(self, name: str) -> User:
        users = self.users
        if name not in users:
            hint = did_you_mean(name, users) or " `milepost users list` shows who there is."
            raise NotFound(f"There is no user {quoted(name)}.{hint}")
        return users[name]

    def ending(self, matches: Callable[[Credential], bool]) -> dict[str, Credential | None]:
        """The edit that ends those credentials, and all that came from the tokens among them."""
        everything = self.credentials.values()
        tokens = {each.token for each in everything if each.kind == "token" and matches(each)}
        return {each.digest: None for each in everything if each.token in tokens or matches(each)}

    def commit(
        self, act: Act, users: Mapping[str, User | None] = {}, credentials: Mapping[str, Credential | None] = {}
    ) -> None:
        """Stores each record under its key. `None` removes one."""
        self._audit.commit(act, [*_changes(_USERS, users), *_changes(_CREDENTIALS, credentials)])
        self.credentials = _edited(self.credentials, credentials)
        self.users = _edited(self.users, users)
        self._on_change()


def _load(engine: Engine, schema: ObjectSchema, form: type[Record]) -> dict[str, Record]:
    engine.ensure(schema)
    return {row["key"]: msgspec.json.decode(row["record"], type=form) for row in engine.rows(schema.name)}


def _changes(schema: ObjectSchema, edit: Mapping[str, object]) -> list[RowChange]:
    kept = [{"key": key, "record": msgspec.json.encode(new).decode()} for key, new in edit.items() if new is not None]
    removed = [{"key": key} for key, new in edit.items() if new is None]
    return [RowChange.of(schema, "upsert", kept), RowChange.of(schema, "delete", removed)]


def _edited(records: dict[str, Record], edit: Mapping[str, Record | None]) -> dict[str, Record]:
    return {key: record for key, record in {**records, **edit}.items() if record is not None} if edit else records
