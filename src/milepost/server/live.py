"""The WebSocket of the live protocol."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

import msgspec
from starlette.websockets import WebSocket, WebSocketDisconnect

from milepost.errors import Invalid, Malformed, MilepostError
from milepost.formats.json_text import decode_json
from milepost.reports.viewer import RequestId, Resume
from milepost.reports.viewset import Wanted
from milepost.server.http import services_of
from milepost.server.reads import Question

_HEARTBEAT_SECONDS = 0.4
_SESSION_ENDED = 4401
_DEFAULT_PAGE = 10_000

_Count = Annotated[int, msgspec.Meta(ge=0, le=1 << 53)]


class _Addressed(msgspec.Struct):
    open: RequestId | None = None
    close: RequestId | None = None


class _Open(Question, forbid_unknown_fields=True):
    open: RequestId
    offset: _Count = 0
    limit: _Count | None = None
    resume: Resume | None = None


async def live(socket: WebSocket) -> None:
    await socket.accept()
    await _Connection(socket).serve()


class _Connection:
    def __init__(self, socket: WebSocket) -> None:
        self._socket, self._services = socket, services_of(socket)
        self._cache = self._services.cache
        self._has_frames, self._deployed = asyncio.Event(), asyncio.Event()
        self._viewer = self._cache.connect(self._has_frames.set)
        self._requests: dict[RequestId, _Open] = {}
        self._turn = asyncio.Lock()  # requests take effect in the order in which they were planned
        self._sent = self._beat_due = False

    async def serve(self) -> None:
        self._services.deploy_listeners.add(self._deployed)
        jobs = self._read(), self._write(), self._beat(), self._follow_deploys()
        tasks: list[asyncio.Task[Any]] = [asyncio.create_task(job) for job in jobs]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                with suppress(WebSocketDisconnect):
                    task.result()
        finally:
            for task in tasks:
                task.cancel()
            self._services.deploy_listeners.discard(self._deployed)
            self._cache.disconnect(self._viewer)

    async def _read(self) -> None:
        while (message := await self._socket.receive())["type"] != "websocket.disconnect":
            async with self._turn:
                await self._obey(message.get("bytes") or (message.get("text") or "").encode())
            while self._viewer.outbox.congested:  # replies would pile up for a client that does not read
                await asyncio.sleep(_HEARTBEAT_SECONDS)

    async def _obey(self, frame: bytes) -> None:
        limits, request = self._services.limits, None
        try:
            addressed = decode_json(frame, _Addressed, limits)
            if (request := addressed.open) is not None:
                if request not in self._requests and len(self._requests) >= limits.max_connection_viewsets:
                    limit = limits.describe("max_connection_viewsets")
                    raise Invalid(f"This connection's requests are at {limit}. Close some.", "too_many_viewsets")
                await self._open(decode_json(frame, _Open, limits), again=False)
            elif addressed.close is not None:
                self._requests.pop(addressed.close, None)
                self._cache.close(self._viewer, addressed.close)
            else:
                raise Malformed('Send an object with "open" or "close", whose value names the request.')
        except MilepostError as error:
            self._refuse(request, error)

    async def _open(self, request: _Open, again: bool) -> None:
        services = self._services
        limit = min(_DEFAULT_PAGE, services.limits.max_page_rows) if request.limit is None else request.limit
        if limit > services.limits.max_page_rows:
            raise Invalid(
                f'"limit" is over {services.limits.describe("max_page_rows")}. Use "offset" for further pages.'
            )
        select = await asyncio.to_thread(services.plans.get, request.select(services), services.engine.schemas)
        self._requests[request.open] = request
        resume = None if again else request.resume
        ended = partial(asyncio.get_running_loop().call_soon_threadsafe, self._forget, request)
        self._cache.open(self._viewer, request.open, Wanted(select, request.offset, limit), resume, again, ended)

    def _forget(self, request: _Open) -> None:
        if self._requests.get(request.open) is request:
            del self._requests[request.open]

    def _refuse(self, request: RequestId | None, error: MilepostError) -> None:
        if request is not None:
            self._requests.pop(request, None)
        self._cache.refuse(self._viewer, request, error)

    async def _follow_deploys(self) -> None:
        while await self._deployed.wait():
            self._deployed.clear()
            async with self._turn:
                for request in list(self._requests.values()):
                    try:
                        await self._open(request, again=True)
                    except MilepostError as error:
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
        session = self._socket.scope.get("session")
        while session is None or self._services.sessions.user_of_session(session):
            await asyncio.sleep(_HEARTBEAT_SECONDS)
            self._beat_due, self._sent = not self._sent, False
            self._has_frames.set()
        await self._socket.close(_SESSION_ENDED)
