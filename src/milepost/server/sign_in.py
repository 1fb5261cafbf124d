"""The routes that sign a browser in and out, and that change one's own password."""

import asyncio
import re

import msgspec
from msgspec.structs import replace
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from milepost.access.audit import Actor
from milepost.access.credentials import SESSION_SECONDS
from milepost.access.users import User
from milepost.errors import Conflict, Forbidden, Invalid, Unauthenticated
from milepost.server.callers import actor, address_of, caller, credential_of
from milepost.server.gate import check_origin, cookie_name
from milepost.server.http import read_json, read_short_json, reply, services_of

_OWN_PATH = re.compile(r"/(?![/\\])[^\x00-\x1f]{0,2000}")


class _Link(msgspec.Struct, forbid_unknown_fields=True):
    user: str | None = None
    next: str | None = None


class _SignIn(msgspec.Struct, forbid_unknown_fields=True):
    user: str
    password: str


class _PasswordChange(msgspec.Struct, forbid_unknown_fields=True):
    new: str
    old: str | None = None


async def make_link(request: Request) -> Response:
    link, user = await read_json(request, _Link), caller(request)
    if not _OWN_PATH.fullmatch(path := link.next or "/"):
        raise Invalid('"next" must be a path on this server, such as "/dashboards/overview".')
    if (name := link.user or user.name) != user.name and not user.is_administrator:
        raise Forbidden("Only an administrator may make a link for another user.")
    make = services_of(request).credentials.make_link
    code = await asyncio.to_thread(make, actor(request), credential_of(request), name, path)
    return reply({"path": f"/sign-in?code={code}"})


def sign_in_by_link(request: Request) -> Response:
    """A HEAD request, as from a link checker, does not use the link up."""
    code = request.query_params.get("code", "") if request.method == "GET" else ""
    secret, path = services_of(request).credentials.use_link(code, address_of(request)) or (None, "/?sign-in=expired")
    response = RedirectResponse(path, 303, {"Cache-Control": "no-store"})
    return _with_cookie(request, response, secret) if secret else response


async def sign_in_by_password(request: Request) -> Response:
    if "origin" in request.headers:  # or a page on another site could sign its visitors in as someone else
        check_origin(request)
    services, address = services_of(request), address_of(request)
    given = await read_short_json(request, _SignIn)
    user = await services.passwords.check(Actor(None, address), given.user, given.password)
    if not user or not (secret := await asyncio.to_thread(services.credentials.start_session, user, address)):
        raise Unauthenticated("The user name or the password is wrong.")
    return _with_cookie(request, _session_reply(user), secret)


async def show_session(request: Request) -> Response:
    return _session_reply(caller(request))


def sign_out(request: Request) -> Response:
    services_of(request).credentials.sign_out(actor(request), credential_of(request))
    response = reply({})
    response.delete_cookie(cookie_name(request), httponly=True)
    return response


async def change_password(request: Request) -> Response:
    services, credential = services_of(request), credential_of(request)
    given, user = await read_short_json(request, _PasswordChange), caller(request)
    if user.password_hash:
        if not await services.passwords.check(actor(request), user.name, given.old or ""):
            raise Forbidden("The old password is wrong.", "wrong_password")
    elif any(token.token == credential.token for token in services.credentials.tokens(user.name)):
        # Or whoever had the token could keep the account after it was revoked.
        raise Forbidden("A token cannot set its user's first password. Ask an administrator for one, or for a link.")
    password_hash = await services.passwords.hash(given.new)

    def change(current: User) -> User:
        if current.password_hash != user.password_hash:
            raise Conflict("The password was changed meanwhile.")
        return replace(current, password_hash=password_hash)

    await asyncio.to_thread(services.directory.change, actor(request), user.name, change, credential)
    return reply({})


def _session_reply(user: User) -> Response:
    return reply({"user": user.name, "role": user.role, "groups": user.groups})


def _with_cookie(request: Request, response: Response, secret: str) -> Response:
    secure = request.url.scheme == "https"
    response.set_cookie(cookie_name(request), secret, SESSION_SECONDS, secure=secure, httponly=True, samesite="lax")
    return response
