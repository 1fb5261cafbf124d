"""What every request passes first: its host is checked, its caller found, and its route's rule applied."""

import ipaddress
import socket
from collections.abc import Sequence
from functools import lru_cache

from starlette.requests import HTTPConnection
from starlette.routing import BaseRoute, Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from milepost.access.accounts import Credential
from milepost.errors import Forbidden, MilepostError, Unauthenticated
from milepost.server.callers import caller
from milepost.server.http import refusal
from milepost.server.rules import PUBLIC, RULES
from milepost.server.services import Services

_POLICY = b"default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'"
_ALWAYS = [(b"x-content-type-options", b"nosniff")]
_API_HEADERS = [*_ALWAYS, (b"cache-control", b"no-store")]
_PAGE_HEADERS = [*_ALWAYS, (b"content-security-policy", _POLICY), (b"referrer-policy", b"same-origin")]


class Gate:
    def __init__(self, app: ASGIApp, routes: Sequence[BaseRoute], services: Services) -> None:
        self._app, self._routes, self._services = app, routes, services
        settings = services.settings
        self._hosts = {
            name.lower() for name in ("localhost", socket.gethostname(), settings.host, *settings.allowed_hosts)
        }
        self._local_only = settings.host in ("localhost", "::1") or settings.host.startswith("127.")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_api = scope["path"].startswith("/api")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *(_API_HEADERS if is_api else _PAGE_HEADERS)]
            await send(message)

        scope["services"] = self._services
        try:
            self._admit(HTTPConnection(scope), is_api)
        except MilepostError as error:
            await refusal(error)(scope, receive, send_with_headers)
        else:
            await self._app(scope, receive, send if scope["type"] == "websocket" else send_with_headers)

    def _admit(self, connection: HTTPConnection, is_api: bool) -> None:
        scope, headers, credentials = connection.scope, connection.headers, self._services.credentials
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        token = credentials.find(secret.strip().encode("latin-1"), "token") if scheme.lower() == "bearer" else None
        if scope["path"] != "/healthz" and (self._local_only or not token):
            self._check_host(headers.get("host", "").lower())
        action = scope["action"] = self._action(scope)
        if RULES.get(action) is PUBLIC if action else not is_api:
            return
        if scheme and not token:
            raise Unauthenticated("The token is not known, or was revoked. Send `Authorization: Bearer TOKEN`.")
        scope["credential"] = token or self._session(connection)
        if action:
            caller(connection)

    def _action(self, scope: Scope) -> str | None:
        """The route's name in the table of rules. Without one, the router will answer 404 or 405."""
        for route in self._routes:
            if route.matches(scope)[0] is Match.FULL:
                return f"{scope.get('method', 'GET').replace('HEAD', 'GET')} {getattr(route, 'path', '')}"
        return None

    def _session(self, connection: HTTPConnection) -> Credential:
        secret = connection.cookies.get(cookie_name(connection), "")
        if not (session := self._services.credentials.find(secret.encode(errors="replace"), "session")):
            raise Unauthenticated("Send `Authorization: Bearer TOKEN`, or sign in by password or `milepost link`.")
        if connection.scope.get("method") not in ("GET", "HEAD"):
            check_origin(connection)
        return session

    def _check_host(self, host: str) -> None:
        """A page on another site can reach this server under a name of its own, but not under an address."""
        name = _without_port(host)
        if name not in self._hosts and not _is_address(name):
            raise Forbidden(f'This server does not answer as "{name}". Add it to MILEPOST_ALLOWED_HOSTS.', "bad_host")


def check_origin(connection: HTTPConnection) -> None:
    headers = connection.headers
    if headers.get("origin", "").lower().partition("://")[2] != headers.get("host", "").lower():
        raise Forbidden("This request uses a browser's session, so its Origin must be this server.", "bad_origin")


def cookie_name(connection: HTTPConnection) -> str:
    """Browsers share cookies between the ports of a host, and each server has its own sessions."""
    return f"milepost_session_{connection.scope['server'][1]}"


def _without_port(host: str) -> str:
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


@lru_cache(maxsize=64)
def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
