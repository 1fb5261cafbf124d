"""The routes that write rows."""

import asyncio
import hashlib
from collections.abc import Callable, Sequence
from typing import cast, get_args

import msgspec
import pyarrow as pa
from starlette.requests import Request
from starlette.responses import Response

from milepost.definitions.schema import ObjectSchema
from milepost.engine.catalog import no_such_object
from milepost.engine.changes import IdempotencyKey, Op, RowChange
from milepost.engine.rejects import REJECTS
from milepost.errors import Forbidden, Malformed, MilepostError, Unavailable
from milepost.formats.body import read_body
from milepost.formats.json_text import decode_json
from milepost.formats.options import ReadOptions
from milepost.formats.parsed import Parsed, Reject
from milepost.reports.selects import readable
from milepost.server.http import check_options, choice, declared_length, read_bytes, reply, services_of, unpacked

_READ_OPTIONS = ("on_error", "timezone", "dates", "nulls", "decimal_mark")
_OPS = ("upsert", *(op for op in get_args(Op) if op != "upsert"))

# A smaller body is read on the event loop, where it takes less time than the way to a thread and back.
_INLINE_BYTES = 64 << 10


class _Part(msgspec.Struct, forbid_unknown_fields=True):
    object: str
    rows: msgspec.Raw
    op: Op = "upsert"


async def write_rows(request: Request) -> Response:
    check_options(request, ("op", *_READ_OPTIONS))
    op, options = cast(Op, choice(request, "op", *_OPS)), _read_options(request)
    schema = _target(request, request.path_params["name"], op)

    def changes(body: bytes) -> list[RowChange]:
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
    schema = _target(request, request.path_params["name"], "insert")

    def changes(body: bytes) -> list[RowChange]:
        parsed = Parsed(pa.record_batch({}), rejects=decode_json(body, list[Reject], services_of(request).limits))
        return [RowChange(schema.name, "insert", parsed, request.query_params.get("source", "http"))]

    return await _write(request, changes, True)


async def _write(request: Request, make_changes: Callable[[bytes], Sequence[RowChange]], rejects: bool) -> Response:
    services, length = services_of(request), declared_length(request)
    limits, compressed = services.limits, "content-encoding" in request.headers
    held = limits.max_body_bytes if length is None else length
    if services.waiting_write_bytes and services.waiting_write_bytes + held > limits.max_waiting_write_bytes:
        limit = limits.describe("max_waiting_write_bytes")
        raise Unavailable(f"The writes that wait have reached {limit}. Try again shortly.", "busy")

    def prepare(body: bytes) -> tuple[Sequence[RowChange], IdempotencyKey | None]:
        body = unpacked(request, body) if compressed else body
        return make_changes(body), _idempotency_key(request, body)

    services.waiting_write_bytes += held
    try:
        body = await read_bytes(request)
        inline = len(body) <= _INLINE_BYTES and not compressed
        changes, key = prepare(body) if inline else await asyncio.to_thread(prepare, body)
        outcome = await asyncio.wrap_future(services.engine.submit(changes, key=key))
    finally:
        services.waiting_write_bytes -= held
    return reply(outcome if rejects else {"commit": outcome.commit, "accepted": outcome.accepted})


def _target(request: Request, name: str, op: Op) -> ObjectSchema:
    schemas = services_of(request).engine.schemas
    schema = schemas.get(name)
    if schema is None or not readable({name: schema}):
        raise no_such_object(name, schemas)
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
    return IdempotencyKey(msgspec.json.encode([request.scope["user"], key]).decode(), digest.digest())
