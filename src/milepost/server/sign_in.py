"""The routes that sign a browser in and out."""

import asyncio
import re

import msgspec
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from milepost.access.administrator import ADMINISTRATOR
from milepost.access.sessions import SESSION_SECONDS
from milepost.errors import Invalid
from milepost.server.gate import cookie_name
from milepost.server.http import read_json, reply, services_of

_OWN_PATH = re.compile(r"/(?![/\\])[^\x00-\x1f]{0,2000}")


class _Link(msgspec.Struct, forbid_unknown_fields=True):
    user: str | None = None
    next: str | None = None


async def make_link(request: Request) -> Response:
    link = await read_json(request, _Link)
    if not _OWN_PATH.fullmatch(path := link.next or "/"):
        raise Invalid('"next" must be a path on this server, such as "/dashboards/overview".')
    code = await asyncio.to_thread(services_of(request).sessions.make_link, link.user or ADMINISTRATOR, path)
    return reply({"path": f"/sign-in?code={code}"})


def sign_in(request: Request) -> Response:
    """A HEAD request, as from a link checker, does not use the link up."""
    code = request.query_params.get("code", "") if request.method == "GET" else ""
    secret, path = services_of(request).sessions.sign_in(code) or (None, "/?sign-in=expired")
    response = RedirectResponse(path, 303, {"Cache-Control": "no-store"})
    if secret:
        secure = request.url.scheme == "https"
        response.set_cookie(cookie_name(request), secret, SESSION_SECONDS, secure=secure, httponly=True, samesite="lax")
    return response


async def show_session(request: Request) -> Response:
    return reply({"user": request.scope["user"], "role": "administrator"})


def sign_out(request: Request) -> Response:
    services_of(request).sessions.sign_out(request.scope.get("session", ""))
    response = reply({})
    response.delete_cookie(cookie_name(request), httponly=True)
    return response
