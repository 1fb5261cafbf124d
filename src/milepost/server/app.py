"""Every route. Each needs its line in `rules.py`."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route, WebSocketRoute
from starlette.types import ASGIApp

from milepost.errors import Malformed, MilepostError, NotFound
from milepost.server import clock, definitions, pages, reads, sign_in, users, writes
from milepost.server.gate import Gate
from milepost.server.http import own_error, refusal, reply
from milepost.server.live import live
from milepost.server.services import Services


async def health(request: Request) -> Response:
    return reply({"role": "writer"})


ROUTES: list[BaseRoute] = [
    Route("/api/objects/{name}/rows", writes.write_rows, methods=["POST"]),
    Route("/api/transactions", writes.write_transaction, methods=["POST"]),
    Route("/api/query", reads.query, methods=["POST"]),
    Route("/api/explain", reads.explain_query, methods=["POST"]),
    WebSocketRoute("/api/live", live),
    Route("/api/objects", reads.list_objects),
    Route("/api/objects/{name}", reads.show_object),
    Route("/api/objects/{name}/rejects", writes.write_rejects, methods=["POST"]),
    Route("/api/toolboxes/{name}", definitions.deploy, methods=["PUT"]),
    Route("/api/dashboards", definitions.list_dashboards),
    Route("/api/dashboards/{name}", definitions.show_dashboard),
    Route("/api/status", reads.status),
    Route("/api/clock", clock.move_clock, methods=["POST"]),
    Route("/api/users", users.list_users),
    Route("/api/users", users.add_user, methods=["POST"]),
    Route("/api/users/{name}", users.show_user),
    Route("/api/users/{name}", users.change_user, methods=["PATCH"]),
    Route("/api/users/{name}", users.remove_user, methods=["DELETE"]),
    Route("/api/groups", users.list_groups),
    Route("/api/groups/{name}", users.change_group, methods=["PATCH"]),
    Route("/api/groups/{name}", users.remove_group, methods=["DELETE"]),
    Route("/api/tokens", users.list_tokens),
    Route("/api/tokens", users.create_token, methods=["POST"]),
    Route("/api/tokens/{id}", users.revoke_token, methods=["DELETE"]),
    Route("/api/links", sign_in.make_link, methods=["POST"]),
    Route("/api/session", sign_in.show_session),
    Route("/api/session", sign_in.sign_out, methods=["DELETE"]),
    Route("/api/session", sign_in.sign_in_by_password, methods=["POST"]),
    Route("/api/session/password", sign_in.change_password, methods=["PUT"]),
    Route("/healthz", health),
    Route("/sign-in", sign_in.sign_in_by_link),
    Route("/", pages.page),
    Route("/dashboards/{name}", pages.page),
    Mount("/assets", pages.assets()),
]


def application(services: Services) -> ASGIApp:
    handlers = dict.fromkeys((MilepostError, HTTPException, ClientDisconnect, Exception), _on_error)
    return Gate(Starlette(routes=ROUTES, exception_handlers=handlers), ROUTES, services)


async def _on_error(request: Request, error: Exception) -> Response:
    if isinstance(error, MilepostError):
        return refusal(error)
    if isinstance(error, ClientDisconnect):
        return refusal(Malformed("The connection closed before the body was whole."))
    if not isinstance(error, HTTPException):
        return refusal(own_error())
    path = request.scope["path"]
    if error.status_code == 405:
        content = {"code": "method_not_allowed", "message": f"{path} does not take {request.method}."}
        return reply({"error": content}, 405, dict(error.headers or {}))
    if path.startswith(("/api", "/assets")):
        return refusal(NotFound(f"There is no route {path}."))
    return pages.page(request, 404)
