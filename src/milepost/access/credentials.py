"""Tokens, sign-in links and sessions. Each is a random secret that is shown once, and of which only a digest is kept.

The digests of links and sessions are keyed with the server's token, so changing that token ends them all.
"""

import hashlib
import hmac
import secrets
from collections.abc import Mapping

from milepost.access.accounts import Accounts, Credential, Kind
from milepost.access.administrator import ADMINISTRATOR
from milepost.access.audit import Act, Actor
from milepost.access.users import User, check_name
from milepost.definitions.names import quoted
from milepost.engine.clock import SystemClock
from milepost.engine.engine import Engine
from milepost.errors import NotFound
from milepost.limits import Limits

SESSION_SECONDS = 30 * 86_400
_SECONDS = {"link": 600, "session": SESSION_SECONDS}

_SERVER_TOKEN = Credential("", "token", ADMINISTRATOR, 0)

Edit = Mapping[str, Credential | None]


class Credentials:
    def __init__(self, accounts: Accounts, engine: Engine, server_token: str, limits: Limits) -> None:
        self._accounts, self._engine, self._limits = accounts, engine, limits
        self._server_token = server_token.encode()

    def find(self, secret: bytes, kind: Kind) -> Credential | None:
        if kind == "token" and secret and hmac.compare_digest(secret, self._server_token):
            return _SERVER_TOKEN
        found = self._accounts.credentials.get(self._digest(secret, kind))
        return found if found and found.kind == kind and not self._expired(found) else None

    def holder(self, credential: Credential) -> User | None:
        """The user as they are now, unless the credential has ended since it was found."""
        user = self._accounts.users.get(credential.user)
        kept = credential is _SERVER_TOKEN or credential.digest in self._accounts.credentials
        return user if kept and not self._expired(credential) else None

    def tokens(self, user: str | None = None) -> list[Credential]:
        found = (each for each in self._accounts.credentials.values() if each.kind == "token")
        return sorted((each for each in found if user in (None, each.user)), key=lambda each: (each.user, each.created))

    def new_token(self, user: str, label: str) -> tuple[str, Credential]:
        """The secret and its record, which is yet to be stored. The prefix lets a scanner spot one that has leaked."""
        secret = f"mp_{secrets.token_urlsafe(32)}"
        digest = self._digest(secret.encode(), "token")
        return secret, Credential(digest, "token", user, self._engine.now(), secrets.token_hex(6), label)

    def create_token(self, actor: Actor, user: str, label: str) -> tuple[str, Credential]:
        if label:
            check_name("label", label)
        with self._accounts.lock:
            secret, token = self.new_token(self._accounts.user(user).name, label)
            self._store(Act(actor, "create_token", user, {"id": token.token, "label": label}), {token.digest: token})
        return secret, token

    def revoke_token(self, actor: Actor, token_id: str) -> Credential:
        with self._accounts.lock:
            token = next((each for each in self.tokens() if each.token == token_id), None)
            if token is None:
                # What was given is not repeated: it may be the token itself.
                raise NotFound("There is no token with that id. `milepost tokens list` shows the ids.")
            act = Act(actor, "revoke_token", token.user, {"id": token_id, "label": token.label})
            self._store(act, self._accounts.ending(lambda each: each is token))
        return token

    def make_link(self, actor: Actor, maker: Credential, user: str, next_path: str) -> str:
        """Gives the link's secret code."""
        with self._accounts.lock:
            if self.holder(maker) is None:
                raise NotFound(f"The credential of {quoted(maker.user)} has just ended.")
            code, edit = self._new_sign_in("link", self._accounts.user(user).name, maker.token, next_path)
            self._store(Act(actor, "make_link", user), edit)
        return code

    def use_link(self, code: str, address: str | None) -> tuple[str, str] | None:
        """Uses it up. Gives the session's secret, and the path that the link leads to."""
        with self._accounts.lock:
            if not (link := self.find(code.encode(errors="replace"), "link")):
                return None
            secret, edit = self._new_sign_in("session", link.user, link.token)
            act = Act(Actor(link.user, address), "sign_in", link.user, {"by": "link"})
            self._store(act, {**edit, link.digest: None})
        return secret, link.next

    def start_session(self, user: User, address: str | None) -> str | None:
        """For a user whose password was right, unless it has changed meanwhile."""
        with self._accounts.lock:
            current = self._accounts.users.get(user.name)
            if current is None or current.password_hash != user.password_hash:
                return None
            secret, edit = self._new_sign_in("session", user.name, None)
            self._store(Act(Actor(user.name, address), "sign_in", user.name, {"by": "password"}), edit)
        return secret

    def sign_out(self, actor: Actor, session: Credential) -> None:
        with self._accounts.lock:
            if session.kind == "session" and self.holder(session):
                self._store(Act(actor, "sign_out", session.user), {session.digest: None})

    def _new_sign_in(self, kind: Kind, user: str, token: str | None, next_path: str = "") -> tuple[str, Edit]:
        """The edit also clears away all that have expired, and this user's oldest if they have too many."""
        secret, now = secrets.token_urlsafe(24), self._now(kind)
        digest = self._digest(secret.encode(), kind)
        new = Credential(digest, kind, user, now, token, next=next_path, expires=now + _SECONDS[kind] * 10**6)
        edit = self._accounts.ending(self._expired)
        theirs = [each for each in self._accounts.credentials.values() if (each.user, each.kind) == (user, kind)]
        theirs.sort(key=lambda each: each.created)
        excess = max(len(theirs) + 1 - self._limits.max_user_sessions, 0)
        return secret, edit | {each.digest: None for each in theirs[:excess]} | {digest: new}

    def _store(self, act: Act, edit: Edit) -> None:
        self._accounts.commit(act, credentials=edit)

    def _digest(self, secret: bytes, kind: Kind) -> str:
        if kind == "token":
            return hashlib.sha256(secret).hexdigest()
        return hmac.digest(self._server_token, secret, "sha256").hex()

    def _expired(self, credential: Credential) -> bool:
        return credential.expires is not None and credential.expires <= self._now(credential.kind)

    def _now(self, kind: Kind) -> int:
        """A session runs on the host's clock, or else moving a manual clock would sign everyone out."""
        return SystemClock().now() if kind == "session" else self._engine.now()
