"""Hashing and checking passwords: throttled, on threads of their own, and alike whether or not the user exists.

The event loop makes all of these calls, so the counts need no lock.
"""

import asyncio
import unicodedata
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import argon2

from milepost.access.accounts import Accounts
from milepost.access.audit import Act, Actor, Audit
from milepost.access.throttle import Throttle, network_of
from milepost.access.users import User
from milepost.errors import Invalid, MilepostError, Unavailable
from milepost.limits import Limits

Result = TypeVar("Result")

_SHORTEST, _LONGEST = 8, 1024
_THREADS, _MOST_WAITING = 2, 64

# Argon2id over 19 MiB: the library's default of 64 MiB in four lanes would take every core from the writer.
_HASHER = argon2.PasswordHasher(time_cost=2, memory_cost=19 << 10, parallelism=1)


class Throttled(MilepostError):
    status, code = 429, "too_many_attempts"

    def __init__(self, seconds: int, limit: str) -> None:
        super().__init__(f"Wrong passwords have reached {limit}. Try again in {seconds:,} seconds.")
        self.seconds = seconds


class Passwords:
    def __init__(self, accounts: Accounts, audit: Audit, now: Callable[[], int], limits: Limits) -> None:
        self._accounts, self._audit, self._now, self._limits = accounts, audit, now, limits
        self._by_user = Throttle(limits.max_user_wrong_passwords, limits.wrong_password_seconds)
        self._by_address = Throttle(limits.max_address_wrong_passwords, limits.wrong_password_seconds)
        self._threads = ThreadPoolExecutor(_THREADS, "password")
        self._waiting = 0

    async def hash(self, password: str) -> str:
        if not _SHORTEST <= len(password) <= _LONGEST:
            raise Invalid(f"A password must have from {_SHORTEST} to {_LONGEST:,} characters.", "invalid_password")
        self._check_room()
        return await self._run(lambda: _HASHER.hash(_normal(password)))

    async def check(self, actor: Actor, name: str, password: str) -> User | None:
        """The user, if that is their password. An attempt counts from its start, so many at once gain nothing."""
        network, now = network_of(actor.address or ""), self._now()
        seconds, limit = max(
            (self._by_user.seconds_to_wait(name, now), "max_user_wrong_passwords"),
            (self._by_address.seconds_to_wait(network, now), "max_address_wrong_passwords"),
        )
        if seconds:
            raise Throttled(seconds, self._limits.describe(limit))
        self._check_room()
        self._by_user.count(name, now)
        self._by_address.count(network, now)
        user = self._accounts.users.get(name)
        if await self._run(lambda: _matches(user.password_hash if user else None, _normal(password))):
            self._by_user.clear(name)
            self._by_address.refund(network)
            return user
        # An unknown name is not recorded: it may be a password, typed in the wrong box.
        await asyncio.to_thread(self._audit.commit, Act(actor, "wrong_password", name if user else None))
        return None

    def forgive(self, name: str) -> None:
        self._by_user.clear(name)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _check_room(self) -> None:
        if self._waiting >= _MOST_WAITING:
            raise Unavailable("Too many passwords are being checked. Try again shortly.", "busy")

    async def _run(self, work: Callable[[], Result]) -> Result:
        self._waiting += 1
        try:
            return await asyncio.wrap_future(self._threads.submit(work))
        finally:
            self._waiting -= 1


def _matches(password_hash: str | None, password: str) -> bool:
    if password_hash is None:
        _HASHER.hash(password)  # takes as long as a check would
        return False
    try:
        return _HASHER.verify(password_hash, password)
    except argon2.exceptions.VerifyMismatchError:
        return False


def _normal(password: str) -> str:
    """Keyboards differ in how they spell an accented letter."""
    return unicodedata.normalize("NFKC", password)
