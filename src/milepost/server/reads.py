"""The routes that read: queries, and what the server holds."""

import asyncio
from decimal import Decimal
from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from milepost.definitions.schema import ObjectSchema
from milepost.engine.catalog import no_such_object
from milepost.errors import Invalid
from milepost.reports.selects import Select, readable
from milepost.server.clock import spelled
from milepost.server.http import read_json, reply, services_of
from milepost.server.services import Services

_EXACT_NUMBERS = msgspec.json.Decoder(float_hook=Decimal)


class Question(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    sql: str | None = None
    view: str | None = None
    parameters: dict[str, msgspec.Raw] | None = None

    def select(self, services: Services) -> Select:
        values = {name: _exact(name, value) for name, value in (self.parameters or {}).items()}
        if self.view is not None and self.sql is None:
            return services.deployer.deployed.select(self.view, values)
        if self.sql is not None and self.view is None:
            return Select(self.sql, values)
        raise Invalid('Give either "sql" or "view".')


def _exact(name: str, value: msgspec.Raw) -> Any:
    """Of a raw value only the syntax has been checked."""
    try:
        return _EXACT_NUMBERS.decode(value)
    except (msgspec.DecodeError, ArithmeticError):
        problem = "it holds a number that is out of range, or text that is not UTF-8."
        raise Invalid(f'Parameter "{name}": {problem}', "invalid_parameter") from None


async def query(request: Request) -> Response:
    services = services_of(request)
    select = (await read_json(request, Question)).select(services)
    return reply(await asyncio.wrap_future(services.queries.submit(select)))


def list_objects(request: Request) -> Response:
    engine = services_of(request).engine
    counts = engine.row_counts()
    return reply({"objects": [_described(schema, counts) for schema in readable(engine.schemas).values()]})


def show_object(request: Request) -> Response:
    engine, name = services_of(request).engine, request.path_params["name"]
    schemas = readable(engine.schemas)
    if name not in schemas:
        raise no_such_object(name, schemas)
    return reply(_described(schemas[name], engine.row_counts()))


def status(request: Request) -> Response:
    services = services_of(request)
    engine, viewsets, counts = services.engine, services.cache.viewsets, services.engine.row_counts()
    failures = [f"The viewset {viewset.id} failed: {viewset.failure}" for viewset in viewsets if viewset.failure]
    return reply(
        {
            "commit": engine.commit,
            "time": spelled(engine.now()),
            "checkpoint": engine.checkpoint,
            "objects": [{"name": name, "rows": counts.get(name, 0)} for name in readable(engine.schemas)],
            "viewsets": [
                {"id": v.id, "sql": v.wanted.select.sql, "viewers": v.viewers, "failure": v.failure} for v in viewsets
            ],
            "problems": engine.problems + failures,
        }
    )


def _described(schema: ObjectSchema, counts: dict[str, int]) -> dict[str, Any]:
    fields = [{"name": field.name, "type": str(field.type)} for field in schema.fields]
    rows = counts.get(schema.name, 0)
    return {"name": schema.name, "timezone": schema.timezone, "key": schema.key, "fields": fields, "rows": rows}
