"""The routes that write rows."""

import asyncio
import hashlib
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import TypeVar, cast, get_args

import msgspec
import pyarrow as pa
from starlette.requests import Request
from starlette.responses import Response

from milepost.access.audit import AUDIT
from milepost.definitions.schema import ObjectSchema
from milepost.engine.changes import IdempotencyKey, Op, RowChange
from milepost.engine.rejects import REJECTS
from milepost.errors import Forbidden, Invalid, Malformed, MilepostError, NotFound, Unavailable
from milepost.formats.body import read_body
from milepost.formats.json_text import decode_json
from milepost.formats.options import ReadOptions
from milepost.formats.parsed import Parsed, Reject
from milepost.server.callers import caller
from milepost.server.http import check_options, choice, declared_length, read_bytes, reply, services_of, unpacked
from milepost.server.reads import find_object
from milepost.server.services import Services

Result = TypeVar("Result")

_READ_OPTIONS = ("on_error", "timezone", "dates", "nulls", "decimal_mark")
_OPS = ("upsert", *(op for op in get_args(Op) if op != "upsert"))

# A smaller body is read on the event loop, where it takes less time than the way to a thread and back.
_INLINE_BYTES = 64 << 10


class _Part(msgspec.Struct, forbid_unknown_fields=True):
    object: str
    rows: msgspec.Raw
    op: Op = "upsert"


class _Share:
    """One write's part of the bytes that wait. Only what has arrived counts, so an idle upload holds nobody up."""

    def __init__(self, services: Services) -> None:
        self._services, self._held = services, 0

    def check(self, size: int) -> None:
        waiting, limits = self._services.waiting_write_bytes, self._services.limits
        if size > 0 and waiting > self._held and waiting + size > limits.max_waiting_write_bytes:
            limit = limits.describe("max_waiting_write_bytes")
            raise Unavailable(f"The writes that wait have reached {limit}. Try again shortly.", "busy")

    def take(self, size: int) -> None:
        self.check(size)
        self._held += size
        self._services.waiting_write_bytes += size

    def close(self) -> None:
        self._services.waiting_write_bytes -= self._held


async def write_rows(request: Request) -> Response:
    check_options(request, ("op", *_READ_OPTIONS))
    op, options = cast(Op, choice(request, "op", *_OPS)), _read_options(request)

    def changes(body: bytes) -> list[RowChange]:
        schema = _target(request, request.path_params["name"], op)
        parsed = read_body(body, request.headers.get("content-type", ""), schema, options)
        return [RowChange(schema.name, op, parsed, "http" if options.reject else None)]

    return await _write(request, changes, options.reject)


async def write_transaction(request: Request) -> Response:
    check_options(request, _READ_OPTIONS)
    options = _read_options(request)

    def changes(body: bytes) -> list[RowChange]:
        made = []
        for number, part in enumerate(decode_json(body, list[_Part], options.limits), 1):
            where = f'change {number} ("{part.object}")'
            try:
                parsed = read_body(bytes(part.rows), "", _target(request, part.object, part.op), options)
            except MilepostError as error:
                raise type(error)(f"{where}: {error.message}", error.code) from None
            parsed.unit = f"{where}: {parsed.unit}"
            made.append(RowChange(part.object, part.op, parsed, "http" if options.reject else None))
        return made

    return await _write(request, changes, options.reject)


async def write_rejects(request: Request) -> Response:
    check_options(request, ["source"])

    def changes(body: bytes) -> list[RowChange]:
        schema = _target(request, request.path_params["name"], "insert")
        parsed = Parsed(pa.record_batch({}), rejects=decode_json(body, list[Reject], services_of(request).limits))
        return [RowChange(schema.name, "insert", parsed, request.query_params.get("source", "http"))]

    return await _write(request, changes, True)


async def _write(request: Request, make_changes: Callable[[bytes], Sequence[RowChange]], rejects: bool) -> Response:
    services = services_of(request)
    with closing(_Share(services)) as share:
        share.check(declared_length(request) or 0)
        body = await read_bytes(request, share.take)
        if "content-encoding" in request.headers:
            sent, body = len(body), await asyncio.to_thread(unpacked, request, body)
            share.take(len(body) - sent)
        key = await _sized(partial(_idempotency_key, request), body)
        try:
            changes = await _sized(make_changes, body)
        except (Invalid, NotFound):
            # A deploy may have come between a write that was committed and its retry.
            if not key or not (outcome := await asyncio.to_thread(services.engine.receipt, key)):
                raise
        else:
            outcome = await asyncio.wrap_future(services.engine.submit(changes, key=key))
    return reply(outcome if rejects else {"commit": outcome.commit, "accepted": outcome.accepted})


async def _sized(work: Callable[[bytes], Result], body: bytes) -> Result:
    return work(body) if len(body) <= _INLINE_BYTES else await asyncio.to_thread(work, body)


def _target(request: Request, name: str, op: Op) -> ObjectSchema:
    services, user = services_of(request), caller(request)
    if name == AUDIT.name:
        raise Forbidden(f"Only the server writes to {name}, and nothing removes its rows.")
    schema = find_object(services, user, name)
    services.deployer.policy.check_write(user, name)
    if name == REJECTS.name and op != "delete":
        raise Forbidden(f"Rows of {name} can only be deleted.")
    return schema


def _read_options(request: Request) -> ReadOptions:
    given = request.query_params
    return ReadOptions(
        timezone=given.get("timezone"),
        dates=tuple(given.getlist("dates")),
        nulls=tuple(given.getlist("nulls")),
        decimal_mark=given.get("decimal_mark"),
        reject=choice(request, "on_error", "refuse", "reject") == "reject",
        limits=services_of(request).limits,
    )


def _idempotency_key(request: Request, body: bytes) -> IdempotencyKey | None:
    key, limits = request.headers.get("idempotency-key"), services_of(request).limits
    if key is None:
        return None
    if not 0 < len(key) <= limits.max_key_bytes:
        raise Malformed(f"The Idempotency-Key is empty, or has more bytes than {limits.describe('max_key_bytes')}.")
    options = sorted(item for item in request.query_params.multi_items() if item != ("op", "upsert"))
    digest = hashlib.sha256(msgspec.json.encode([request.scope["path"], options]))
    digest.update(body)
    return IdempotencyKey(msgspec.json.encode([caller(request).id, key]).decode(), digest.digest())
