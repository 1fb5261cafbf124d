"""The routes that read: queries, and what the server holds."""

import asyncio
from decimal import Decimal
from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from milepost.access.users import User
from milepost.definitions.schema import ObjectSchema
from milepost.engine.catalog import no_such_object
from milepost.engine.rejects import REJECTS
from milepost.errors import Forbidden, Invalid
from milepost.reports.explain import explain
from milepost.reports.selects import Filter, Select, Sort
from milepost.server.callers import caller
from milepost.server.clock import spelled
from milepost.server.http import read_json, reply, services_of, unless_abandoned
from milepost.server.rules import authorise
from milepost.server.services import Services
from milepost.toolboxes.policy import Policy

_EXACT_NUMBERS = msgspec.json.Decoder(float_hook=Decimal)
_EXACT_FILTERS = msgspec.json.Decoder(tuple[Filter, ...], float_hook=Decimal)


class Question(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    sql: str | None = None
    view: str | None = None
    parameters: dict[str, msgspec.Raw] | None = None
    order: tuple[Sort, ...] = ()
    filter: msgspec.Raw = msgspec.Raw(b"[]")

    def select(self, policy: Policy, user: User) -> Select:
        values = {name: _exact(name, value) for name, value in (self.parameters or {}).items()}
        if self.view is not None and self.sql is None:
            select = policy.select_view(user, self.view, values)
        elif self.sql is not None and self.view is None:
            authorise(user, "sql")
            select = policy.select_sql(user, self.sql, values)
        else:
            raise Invalid('Give either "sql" or "view".')
        return select._replace(order=self.order, filters=self._filters())

    def _filters(self) -> tuple[Filter, ...]:
        try:
            return _EXACT_FILTERS.decode(self.filter)
        except (msgspec.DecodeError, ArithmeticError, UnicodeError) as error:
            raise Invalid(f'"filter" does not have the expected form: {str(error)[:300]}.') from None


def _exact(name: str, value: msgspec.Raw) -> Any:
    """Of a raw value only the syntax has been checked."""
    try:
        return _EXACT_NUMBERS.decode(value)
    except (msgspec.DecodeError, ArithmeticError):
        problem = "it holds a number that is out of range, or text that is not UTF-8."
        raise Invalid(f'Parameter "{name}": {problem}', "invalid_parameter") from None


async def query(request: Request) -> Response:
    services, question = services_of(request), await read_json(request, Question)
    policy = services.deployer.policy
    select, library = question.select(policy, caller(request)), policy.deployed.library(services.engine.schemas)
    return reply(await unless_abandoned(request, services.queries.submit(select, library)))


async def explain_query(request: Request) -> Response:
    services, question = services_of(request), await read_json(request, Question)
    policy, user = services.deployer.policy, caller(request)
    select, library = question.select(policy, user), policy.deployed.library(services.engine.schemas)
    live_select = await asyncio.to_thread(services.plans.get, select, library)
    return reply(explain(live_select, services.cache.viewsets, measured=user.is_administrator))


def list_objects(request: Request) -> Response:
    services, user = services_of(request), caller(request)
    counts = _row_counts(services, user)
    return reply({"objects": [_described(schema, counts) for schema in _objects(services, user).values()]})


def show_object(request: Request) -> Response:
    services, user = services_of(request), caller(request)
    return reply(_described(find_object(services, user, request.path_params["name"]), _row_counts(services, user)))


def find_object(services: Services, user: User, name: str) -> ObjectSchema:
    if schema := services.deployer.deployed.objects.get(name):
        return schema
    if name != REJECTS.name:
        raise no_such_object(name, services.deployer.deployed.objects)
    if not user.is_administrator:
        raise Forbidden(f"{name} is for administrators.")
    return REJECTS


def status(request: Request) -> Response:
    services = services_of(request)
    engine, viewsets, counts = services.engine, services.cache.viewsets, services.engine.row_counts()
    failures = [f"The viewset {viewset.id} failed: {viewset.failure}" for viewset in viewsets if viewset.failure]
    return reply(
        {
            "commit": engine.commit,
            "time": spelled(engine.now()),
            "checkpoint": engine.checkpoint,
            "objects": [{"name": name, "rows": counts.get(name, 0)} for name in _objects(services, caller(request))],
            "viewsets": [
                {"id": v.id, "sql": v.wanted.select.sql, "viewers": v.viewers, "failure": v.failure} for v in viewsets
            ],
            "problems": engine.problems + failures,
        }
    )


def _objects(services: Services, user: User) -> dict[str, ObjectSchema]:
    return ({REJECTS.name: REJECTS} if user.is_administrator else {}) | services.deployer.deployed.objects


def _row_counts(services: Services, user: User) -> dict[str, int]:
    counts, policy = services.engine.row_counts(), services.deployer.policy
    return {name: count for name, count in counts.items() if policy.sees_every_row(user, name)}


def _described(schema: ObjectSchema, counts: dict[str, int]) -> dict[str, Any]:
    fields = [{"name": field.name, "type": str(field.type)} for field in schema.fields]
    shape = {"name": schema.name, "timezone": schema.timezone, "key": schema.key, "fields": fields}
    return shape | ({"rows": counts[schema.name]} if schema.name in counts else {})
