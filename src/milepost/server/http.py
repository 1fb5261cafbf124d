"""Reading requests and writing replies, the same way on every route."""

import asyncio
from collections.abc import Callable, Collection
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, TypeVar

import msgspec
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import Response

from milepost.access.passwords import Throttled
from milepost.errors import Malformed, MilepostError, TooLarge, did_you_mean
from milepost.formats.body import decompress
from milepost.formats.json_text import decode_json
from milepost.server.services import Services

Body = TypeVar("Body")

_SHORT_BYTES = 16 << 10
_ERROR_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def services_of(connection: HTTPConnection) -> Services:
    services: Services = connection.scope["services"]
    return services


def reply(content: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    body = content if isinstance(content, bytes) else msgspec.json.encode(content)
    return Response(body, status, headers, "application/json")


def refusal(error: MilepostError) -> Response:
    content = {"error": {"code": error.code, "message": error.message.encode(errors="replace").decode()}}
    headers = {"Retry-After": str(error.seconds)} if isinstance(error, Throttled) else _ERROR_HEADERS.get(error.status)
    return reply(content, error.status, headers)


def own_error() -> MilepostError:
    return MilepostError("The server met an error of its own. Its log has the details.")


def declared_length(request: Request) -> int | None:
    limits, header = services_of(request).limits, request.headers.get("content-length")
    if header and int(header) > limits.max_body_bytes:
        raise _too_large(request)
    return int(header) if header else None


async def read_bytes(request: Request, on_chunk: Callable[[int], object] = lambda size: None) -> bytes:
    """As sent, so perhaps compressed. `on_chunk` is told the size of each part as it arrives, and may refuse it."""
    declared_length(request)
    chunks, room = [], services_of(request).limits.max_body_bytes
    async for chunk in request.stream():
        chunks.append(chunk)
        room -= len(chunk)
        if room < 0:
            raise _too_large(request)
        on_chunk(len(chunk))
    return b"".join(chunks)


def unpacked(request: Request, body: bytes) -> bytes:
    return decompress(body, request.headers.get("content-encoding", ""), services_of(request).limits)


async def read_json(request: Request, form: type[Body]) -> Body:
    """It is unpacked and decoded on the event loop, so it has a limit of its own."""
    limits = services_of(request).limits
    too_large = TooLarge(f"The body has more bytes than {limits.describe('max_json_bytes')}.")
    body = await _read_at_most(request, limits.max_json_bytes, too_large)
    try:
        tighter = replace(limits, max_decompressed_bytes=limits.max_json_bytes)
        body = decompress(body, request.headers.get("content-encoding", ""), tighter)
    except TooLarge:
        raise too_large from None
    return decode_json(body or b"{}", form, limits)


async def read_short_json(request: Request, form: type[Body]) -> Body:
    """For a route that strangers may call: they get to make the server hold and unpack next to nothing."""
    too_large = TooLarge(f"The body has more than the {_SHORT_BYTES:,} bytes that this route takes.")
    return decode_json(await _read_at_most(request, _SHORT_BYTES, too_large), form, services_of(request).limits)


async def _read_at_most(request: Request, room: int, too_large: TooLarge) -> bytes:
    def take(size: int) -> None:
        nonlocal room
        if (room := room - size) < 0:
            raise too_large

    return await read_bytes(request, take)


async def unless_abandoned(request: Request, work: Future[Body]) -> Body:
    """Waits for the work, after the request's body was read. If the client leaves first, it is cancelled."""
    result, leaving = asyncio.wrap_future(work), asyncio.ensure_future(request.receive())
    either: list[asyncio.Future[Any]] = [result, leaving]
    try:
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not result.done():
            raise ClientDisconnect
        return result.result()
    finally:
        result.cancel()
        leaving.cancel()


def check_options(request: Request, known: Collection[str]) -> None:
    """A misspelt option would otherwise be ignored, and the request would do something else than was meant."""
    for name in request.query_params:
        if name not in known:
            hint = did_you_mean(name, known) or f" The options are: {', '.join(known)}."
            raise Malformed(f'There is no option "{name}".{hint}')


def choice(request: Request, name: str, *choices: str) -> str:
    """The first choice is the default."""
    value, *others = request.query_params.getlist(name) or choices[:1]
    if others:
        raise Malformed(f"The option {name} is given more than once. Keep one.")
    if value.lower() not in choices:
        raise Malformed(f'The option {name} is "{value}". It must be one of: {", ".join(choices)}.')
    return value.lower()


def _too_large(request: Request) -> TooLarge:
    limit = services_of(request).limits.describe("max_body_bytes")
    return TooLarge(f"The body has more bytes than {limit}. Send it in parts, or use `milepost load`.")
