"""Who is calling: the holder of the token, or a browser that signed in by a link.

Links and sessions are rows of a system object, so they outlive a restart. A row holds only a digest of its secret,
keyed with the administrator's token: changing the token ends them all.
"""

import hmac
import secrets
import threading
from typing import Literal, NamedTuple

from milepost.access.administrator import ADMINISTRATOR
from milepost.definitions.schema import Field, FieldType, ObjectSchema
from milepost.engine.changes import RowChange
from milepost.engine.clock import SystemClock
from milepost.engine.engine import Engine
from milepost.errors import NotFound

_LINK_SECONDS = 600
SESSION_SECONDS = 30 * 86_400

_SIGN_INS = ObjectSchema(
    "milepost_sign_ins",
    (
        *(Field(name, FieldType("text")) for name in ("digest", "kind", "user", "next")),
        Field("expires", FieldType("integer")),
    ),
    key=("digest",),
)


class _SignIn(NamedTuple):
    digest: str
    kind: Literal["link", "session"]
    user: str
    next: str
    expires: int


class Sessions:
    def __init__(self, engine: Engine, token: str) -> None:
        self._engine, self._token = engine, token.encode()
        self._lock = threading.Lock()
        engine.ensure(_SIGN_INS)
        self._sign_ins = {row["digest"]: _SignIn(**row) for row in engine.rows(_SIGN_INS.name)}

    def user_of_token(self, token: bytes) -> str | None:
        return ADMINISTRATOR if token and hmac.compare_digest(token, self._token) else None

    def user_of_session(self, secret: str) -> str | None:
        session = self._find(secret, "session")
        return session.user if session else None

    def make_link(self, user: str, next_path: str) -> str:
        """Gives the link's secret code."""
        if user != ADMINISTRATOR:
            raise NotFound(f'There is no user "{user}". The only user is "{ADMINISTRATOR}".')
        with self._lock:
            return self._add("link", user, next_path, _LINK_SECONDS, [])

    def sign_in(self, code: str) -> tuple[str, str] | None:
        """Uses up a link. Gives the session's secret, and the path that the link leads to."""
        with self._lock:
            link = self._find(code, "link")
            return (self._add("session", link.user, "", SESSION_SECONDS, [link]), link.next) if link else None

    def sign_out(self, secret: str) -> None:
        with self._lock:
            if session := self._find(secret, "session"):
                self._store([], [session])

    def _find(self, secret: str, kind: str) -> _SignIn | None:
        found = self._sign_ins.get(self._digest(secret))
        return found if found and found.kind == kind and found.expires > self._now(kind) else None

    def _add(self, kind: Literal["link", "session"], user: str, path: str, seconds: int, used: list[_SignIn]) -> str:
        secret = secrets.token_urlsafe(24)
        expired = [each for each in self._sign_ins.values() if each.expires <= self._now(each.kind)]
        self._store(
            [_SignIn(self._digest(secret), kind, user, path, self._now(kind) + seconds * 10**6)], used + expired
        )
        return secret

    def _store(self, added: list[_SignIn], ended: list[_SignIn]) -> None:
        changes = [
            RowChange.of(_SIGN_INS, "insert", [each._asdict() for each in added]),
            RowChange.of(_SIGN_INS, "delete", [each._asdict() for each in ended]),
        ]
        self._engine.submit(changes).result()
        self._sign_ins.update((each.digest, each) for each in added)
        for each in ended:
            self._sign_ins.pop(each.digest, None)

    def _digest(self, secret: str) -> str:
        return hmac.digest(self._token, secret.encode(errors="replace"), "sha256").hex()

    def _now(self, kind: str) -> int:
        """A session runs on the host's clock, or else moving a manual clock would sign everyone out."""
        return SystemClock().now() if kind == "session" else self._engine.now()
