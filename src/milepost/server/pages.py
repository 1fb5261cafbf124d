"""The browser application. Its files hold no data, so anyone may fetch them."""

from pathlib import Path

from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

_STATIC = Path(__file__).parent / "static"


def page(request: Request, status: int = 200) -> Response:
    index = _STATIC / "index.html"
    if not index.exists():
        return PlainTextResponse("The web application is not built. In web/, run: npm ci && npm run build", 500)
    return FileResponse(index, status, {"Cache-Control": "no-cache"})


def assets() -> ASGIApp:
    return GZipMiddleware(StaticFiles(directory=_STATIC / "assets", check_dir=False), compresslevel=5)
