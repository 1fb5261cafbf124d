"""Reading requests and writing replies, the same way on every route."""

from collections.abc import Collection
from typing import TypeVar

import msgspec
from starlette.requests import HTTPConnection, Request
from starlette.responses import Response

from milepost.errors import Malformed, MilepostError, TooLarge, did_you_mean
from milepost.formats.body import decompress
from milepost.formats.json_text import decode_json
from milepost.server.services import Services

Body = TypeVar("Body")

_ERROR_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def services_of(connection: HTTPConnection) -> Services:
    services: Services = connection.scope["services"]
    return services


def reply(content: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    body = content if isinstance(content, bytes) else msgspec.json.encode(content)
    return Response(body, status, headers, "application/json")


def refusal(error: MilepostError) -> Response:
    content = {"error": {"code": error.code, "message": error.message.encode(errors="replace").decode()}}
    return reply(content, error.status, _ERROR_HEADERS.get(error.status))


def declared_length(request: Request) -> int | None:
    limits, header = services_of(request).limits, request.headers.get("content-length")
    if header and int(header) > limits.max_body_bytes:
        raise _too_large(request)
    return int(header) if header else None


async def read_bytes(request: Request) -> bytes:
    """As sent, so perhaps compressed."""
    declared_length(request)
    chunks, room = [], services_of(request).limits.max_body_bytes
    async for chunk in request.stream():
        chunks.append(chunk)
        room -= len(chunk)
        if room < 0:
            raise _too_large(request)
    return b"".join(chunks)


def unpacked(request: Request, body: bytes) -> bytes:
    return decompress(body, request.headers.get("content-encoding", ""), services_of(request).limits)


async def read_json(request: Request, form: type[Body]) -> Body:
    return decode_json(unpacked(request, await read_bytes(request)) or b"{}", form, services_of(request).limits)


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
