"""The WebSocket of the live protocol."""

import asyncio
import logging
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, NamedTuple

import msgspec
from starlette.websockets import WebSocket, WebSocketDisconnect

from milepost.access.users import User
from milepost.errors import Invalid, Malformed, MilepostError, Unauthenticated
from milepost.formats.json_text import decode_json
from milepost.reports.viewer import RequestId, Resume
from milepost.reports.viewset import Wanted
from milepost.server.callers import caller
from milepost.server.http import own_error, services_of
from milepost.server.reads import Question
from milepost.server.rules import authorise
from milepost.toolboxes.policy import Policy

log = logging.getLogger(__name__)

_HEARTBEAT_SECONDS = 0.4
_REPLANNING_SECONDS = 0.5
_CREDENTIAL_ENDED, _ROLE_MAY_NOT_READ = 4401, 4403
_DEFAULT_PAGE = 10_000

_Count = Annotated[int, msgspec.Meta(ge=0, le=1 << 53)]


class Addressed(msgspec.Struct):
    """Each field is a type of message, and needs its line in `rules.py`."""

    open: RequestId | None = None
    close: RequestId | None = None


class _Open(Question, forbid_unknown_fields=True):
    open: RequestId
    offset: _Count = 0
    limit: _Count | None = None
    resume: Resume | None = None


class _Terms(NamedTuple):
    """What a request is authorised and planned under."""

    user: User
    policy: Policy

    def same_as(self, other: "_Terms") -> bool:
        return self.policy is other.policy and self.user.rights == other.user.rights

    def may_show_more_than(self, other: "_Terms") -> bool:
        if self.user.is_administrator and other.user.is_administrator:
            return False
        return (self.user.rights, self.policy.restrictions) != (other.user.rights, other.policy.restrictions)


async def live(socket: WebSocket) -> None:
    terms = _Terms(caller(socket), services_of(socket).deployer.policy)
    await socket.accept()
    if code := await _Connection(socket, terms).serve():
        with suppress(WebSocketDisconnect):
            await socket.close(code)


class _Connection:
    def __init__(self, socket: WebSocket, terms: _Terms) -> None:
        self._socket, self._services, self._terms = socket, services_of(socket), terms
        self._cache, self._loop = self._services.cache, asyncio.get_running_loop()
        self._has_frames, self._terms_changed = asyncio.Event(), asyncio.Event()
        self._viewer = self._cache.connect(self._has_frames.set)
        self._requests: dict[RequestId, tuple[_Open, _Terms]] = {}
        self._turn = asyncio.Lock()  # requests take effect in the order in which they were planned
        self._sent = self._beat_due = False
        self._dismissal: asyncio.Future[int] = self._loop.create_future()

    async def serve(self) -> int | None:
        """Gives the code to close the socket with, if its caller may no longer use it."""
        self._services.listeners.add(self._review)
        self._review()
        jobs = self._read(), self._write(), self._beat(), self._follow_terms()
        tasks: list[asyncio.Future[Any]] = [self._dismissal, *map(asyncio.create_task, jobs)]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                with suppress(WebSocketDisconnect):
                    task.result()
            return self._dismissal.result() if len(done) == 1 and self._dismissal in done else None
        finally:
            for task in tasks:
                task.cancel()
            self._services.listeners.discard(self._review)
            self._requests.clear()
            self._cache.disconnect(self._viewer)

    def _review(self) -> None:
        """Looks at the caller and the definitions as they are now."""
        try:
            terms = _Terms(caller(self._socket), self._services.deployer.policy)
        except MilepostError as error:
            if not self._dismissal.done():
                ended = isinstance(error, Unauthenticated)
                self._dismissal.set_result(_CREDENTIAL_ENDED if ended else _ROLE_MAY_NOT_READ)
            return
        if not terms.same_as(self._terms):
            if self._terms.may_show_more_than(terms):
                self._loop.call_later(_REPLANNING_SECONDS, self._suspend_outdated)
            self._terms = terms
            self._terms_changed.set()

    def _suspend_outdated(self) -> None:
        """However long planning takes, no request runs on under rights that are gone. Its new plan opens it again."""
        for request, terms in self._requests.values():
            if terms.may_show_more_than(self._terms):
                self._cache.close(self._viewer, request.open)

    async def _read(self) -> None:
        while (message := await self._socket.receive())["type"] != "websocket.disconnect":
            async with self._turn:
                await self._obey(message.get("bytes") or (message.get("text") or "").encode())
            while self._viewer.outbox.congested:  # replies would pile up for a client that does not read
                await asyncio.sleep(_HEARTBEAT_SECONDS)

    async def _obey(self, frame: bytes) -> None:
        limits, request = self._services.limits, None
        try:
            addressed = decode_json(frame, Addressed, limits)
            if (request := addressed.open) is not None:
                authorise(self._terms.user, "open")
                if request not in self._requests and len(self._requests) >= limits.max_connection_viewsets:
                    limit = limits.describe("max_connection_viewsets")
                    raise Invalid(f"This connection's requests are at {limit}. Close some.", "too_many_viewsets")
                await self._open(decode_json(frame, _Open, limits), again=False)
            elif addressed.close is not None:
                authorise(self._terms.user, "close")
                self._requests.pop(addressed.close, None)
                self._cache.close(self._viewer, addressed.close)
            else:
                raise Malformed('Send an object with "open" or "close", whose value names the request.')
        except Exception as error:
            self._refuse(request, error)

    async def _open(self, request: _Open, again: bool) -> None:
        services = self._services
        limit = min(_DEFAULT_PAGE, services.limits.max_page_rows) if request.limit is None else request.limit
        if limit > services.limits.max_page_rows:
            raise Invalid(
                f'"limit" is over {services.limits.describe("max_page_rows")}. Use "offset" for further pages.'
            )
        terms = None
        while terms is not self._terms:  # they may change while it is planned
            terms = self._terms
            library = terms.policy.deployed.library(services.engine.schemas)
            select = await asyncio.to_thread(services.plans.get, request.select(terms.policy, terms.user), library)
        self._requests[request.open] = request, self._terms
        resume = None if again else request.resume
        ended = partial(self._loop.call_soon_threadsafe, self._forget, request)
        self._cache.open(self._viewer, request.open, Wanted(select, request.offset, limit), resume, again, ended)

    def _forget(self, request: _Open) -> None:
        if request.open in self._requests and self._requests[request.open][0] is request:
            del self._requests[request.open]

    def _refuse(self, request: RequestId | None, error: Exception) -> None:
        """Whatever went wrong, the connection's other requests go on."""
        if not isinstance(error, MilepostError):
            log.error("A live request failed", exc_info=error)
            error = own_error()
        if request is not None:
            self._requests.pop(request, None)
        self._cache.refuse(self._viewer, request, error)

    async def _follow_terms(self) -> None:
        while await self._terms_changed.wait():
            self._terms_changed.clear()
            async with self._turn:
                for request, _ in list(self._requests.values()):
                    try:
                        await self._open(request, again=True)
                    except Exception as error:
                        self._refuse(request.open, error)
                self._cache.notify(self._viewer, type="deployed")

    async def _write(self) -> None:
        outbox = self._viewer.outbox
        while await self._has_frames.wait():
            self._has_frames.clear()
            # Made before the outbox is looked at, so that it never speaks of a frame that is still to be sent.
            heartbeat = self._cache.heartbeat(self._viewer) if self._beat_due else None
            while frame := outbox.take():
                await self._socket.send_text(frame)
                heartbeat, self._sent = None, True
            if heartbeat:
                await self._socket.send_text(heartbeat)
            self._beat_due = False

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(_HEARTBEAT_SECONDS)
            self._review()  # a session also ends by time alone
            self._beat_due, self._sent = not self._sent, False
            self._has_frames.set()
