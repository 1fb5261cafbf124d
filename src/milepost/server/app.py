"""Every route."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route, WebSocketRoute
from starlette.types import ASGIApp

from milepost.errors import Malformed, MilepostError, NotFound
from milepost.server import clock, definitions, pages, reads, sign_in, writes
from milepost.server.gate import Gate
from milepost.server.http import refusal, reply
from milepost.server.live import live
from milepost.server.services import Services


async def health(request: Request) -> Response:
    return reply({"role": "writer"})


ROUTES: list[BaseRoute] = [
    Route("/api/objects/{name}/rows", writes.write_rows, methods=["POST"]),
    Route("/api/transactions", writes.write_transaction, methods=["POST"]),
    Route("/api/query", reads.query, methods=["POST"]),
    WebSocketRoute("/api/live", live),
    Route("/api/objects", reads.list_objects),
    Route("/api/objects/{name}", reads.show_object),
    Route("/api/objects/{name}/rejects", writes.write_rejects, methods=["POST"]),
    Route("/api/toolboxes/{name}", definitions.deploy, methods=["PUT"]),
    Route("/api/dashboards", definitions.list_dashboards),
    Route("/api/dashboards/{name}", definitions.show_dashboard),
    Route("/api/status", reads.status),
    Route("/api/clock", clock.move_clock, methods=["POST"]),
    Route("/api/links", sign_in.make_link, methods=["POST"]),
    Route("/api/session", sign_in.show_session),
    Route("/api/session", sign_in.sign_out, methods=["DELETE"]),
    Route("/healthz", health),
    Route("/sign-in", sign_in.sign_in),
    Route("/", pages.page),
    Route("/dashboards/{name}", pages.page),
    Mount("/assets", pages.assets()),
]


def application(services: Services) -> ASGIApp:
    handlers = dict.fromkeys((MilepostError, HTTPException, ClientDisconnect, Exception), _on_error)
    return Gate(Starlette(routes=ROUTES, exception_handlers=handlers), services)


async def _on_error(request: Request, error: Exception) -> Response:
    if isinstance(error, MilepostError):
        return refusal(error)
    if isinstance(error, ClientDisconnect):
        return refusal(Malformed("The connection closed before the body was whole."))
    if not isinstance(error, HTTPException):
        return refusal(MilepostError("The server met an error of its own. Its log has the details."))
    path = request.scope["path"]
    if error.status_code == 405:
        content = {"code": "method_not_allowed", "message": f"{path} does not take {request.method}."}
        return reply({"error": content}, 405, dict(error.headers or {}))
    if path.startswith(("/api", "/assets")):
        return refusal(NotFound(f"There is no route {path}."))
    return pages.page(request, 404)
