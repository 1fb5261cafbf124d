"""The routes that manage users, groups and tokens."""

import asyncio
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import UNSET, UnsetType
from msgspec.structs import replace
from starlette.requests import Request
from starlette.responses import Response

from milepost.access.accounts import Credential
from milepost.access.users import Role, User
from milepost.server.callers import actor, credential_of
from milepost.server.clock import spelled
from milepost.server.http import check_options, read_json, reply, services_of


class _UserChange(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    role: Role | UnsetType = UNSET
    groups: tuple[str, ...] | UnsetType = UNSET
    attributes: dict[str, str | int | None] = {}
    password: str | UnsetType | None = UNSET


class _NewUser(_UserChange, forbid_unknown_fields=True):
    name: str


class _GroupChange(msgspec.Struct, forbid_unknown_fields=True):
    add: frozenset[str] = frozenset()
    remove: frozenset[str] = frozenset()


class _NewToken(msgspec.Struct, forbid_unknown_fields=True):
    user: str
    label: str = ""


async def list_users(request: Request) -> Response:
    return reply({"users": [user.described() for user in services_of(request).directory.users()]})


async def show_user(request: Request) -> Response:
    return reply(services_of(request).accounts.user(request.path_params["name"]).described())


async def add_user(request: Request) -> Response:
    new = await read_json(request, _NewUser)
    fill = await _as_function(request, new)
    user, secret, token = await asyncio.to_thread(services_of(request).directory.add, actor(request), new.name, fill)
    services_of(request).passwords.forgive(user.name)
    return reply(user.described() | {"token": secret, "token_id": token.token})


async def change_user(request: Request) -> Response:
    services, name = services_of(request), request.path_params["name"]
    asked = await read_json(request, _UserChange)
    change = await _as_function(request, asked)
    user = await asyncio.to_thread(services.directory.change, actor(request), name, change, credential_of(request))
    if asked.password:
        services.passwords.forgive(name)
    return reply(user.described())


def remove_user(request: Request) -> Response:
    return reply(services_of(request).directory.remove(actor(request), request.path_params["name"]).described())


async def list_groups(request: Request) -> Response:
    groups = services_of(request).directory.groups()
    return reply({"groups": [{"name": name, "members": members} for name, members in groups.items()]})


async def change_group(request: Request) -> Response:
    services, name = services_of(request), request.path_params["name"]
    asked = await read_json(request, _GroupChange)

    def change(members: set[str]) -> set[str]:
        return (members | asked.add) - {services.accounts.user(leaver).name for leaver in asked.remove}

    members = await asyncio.to_thread(services.directory.change_group, actor(request), name, change)
    return reply({"name": name, "members": members})


def remove_group(request: Request) -> Response:
    directory, name = services_of(request).directory, request.path_params["name"]
    members = directory.members(name)
    directory.change_group(actor(request), name, lambda _: ())
    return reply({"name": name, "members": members})


async def list_tokens(request: Request) -> Response:
    check_options(request, ["user"])
    services, name = services_of(request), request.query_params.get("user")
    tokens = services.credentials.tokens(None if name is None else services.accounts.user(name).name)
    return reply({"tokens": list(map(_described, tokens))})


async def create_token(request: Request) -> Response:
    new, credentials = await read_json(request, _NewToken), services_of(request).credentials
    secret, token = await asyncio.to_thread(credentials.create_token, actor(request), new.user, new.label)
    return reply(_described(token) | {"token": secret})


def revoke_token(request: Request) -> Response:
    return reply(_described(services_of(request).credentials.revoke_token(actor(request), request.path_params["id"])))


async def _as_function(request: Request, change: _UserChange) -> Callable[[User], User]:
    """What is left out keeps its value, and null removes an attribute or the password."""
    password: Any = change.password
    if isinstance(password, str):
        password = await services_of(request).passwords.hash(password)
    given: dict[str, Any] = {"role": change.role, "groups": change.groups, "password_hash": password}

    def apply(user: User) -> User:
        merged = {**user.attributes, **change.attributes}
        attributes = {name: str(value) for name, value in sorted(merged.items()) if value is not None}
        return replace(user, attributes=attributes, **{key: new for key, new in given.items() if new is not UNSET})

    return apply


def _described(token: Credential) -> dict[str, object]:
    return {"id": token.token, "user": token.user, "label": token.label, "created_at": spelled(token.created)}
