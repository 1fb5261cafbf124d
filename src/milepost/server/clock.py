"""The route that moves a manual clock."""

import asyncio

import msgspec
import pyarrow as pa
from starlette.requests import Request
from starlette.responses import Response

from milepost.definitions.schema import FieldType
from milepost.engine.changes import MoveClock
from milepost.errors import Conflict, Invalid
from milepost.formats.arrow_types import TIMESTAMP
from milepost.formats.replies import reply_column
from milepost.formats.values import convert_value
from milepost.server.callers import caller
from milepost.server.http import read_json, reply, services_of


class _ClockMove(msgspec.Struct, forbid_unknown_fields=True):
    now: str


async def move_clock(request: Request) -> Response:
    services = services_of(request)
    if not services.settings.manual_clock:
        raise Conflict("The clock is the host's. Start the server with --clock manual to move it.", "real_clock")
    move = await read_json(request, _ClockMove)
    try:
        moment = convert_value(move.now, FieldType("timestamp"), "UTC")
    except Invalid as error:
        raise Invalid(f'"now": {error.message}') from None
    if (micros := moment[0].value) is None:
        raise Invalid('Give "now" a time, such as "2026-04-03T14:00:00Z".')
    caller(request)
    outcome = await asyncio.wrap_future(services.engine.submit([MoveClock(micros)]))
    return reply({"commit": outcome.commit, "now": spelled(micros)})


def spelled(micros: int) -> object:
    return reply_column(pa.array([micros], TIMESTAMP))[0]
