"""Starts a server, and stops it cleanly. The heavy imports come after the checks that may refuse the start."""

import asyncio
import logging
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

import uvicorn
import uvloop

from milepost.errors import Invalid
from milepost.repository.sqlite import SqliteRepository
from milepost.server import process
from milepost.server.settings import Settings


def serve(settings: Settings, on_ready: Callable[[str, str], None]) -> None:
    """Blocks until SIGINT or SIGTERM. Once it serves, it calls `on_ready` with the URL and token, on another thread."""
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("milepost").setLevel(logging.INFO)
    process.tune_memory()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner,
        ExitStack() as running,
    ):
        repository = running.enter_context(closing(SqliteRepository(settings.data)))
        listener = running.enter_context(_bind(settings))

        from milepost.server.app import application
        from milepost.server.services import Services

        services = Services(settings, repository, runner.get_loop(), running)
        config = uvicorn.Config(
            application(services),
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            ws_per_message_deflate=False,
            ws_max_size=4 * settings.limits.max_sql_bytes,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=5,
        )
        process.settle()
        listener.listen(config.backlog)
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        url = f"http://{host}:{listener.getsockname()[1]}"
        threading.Thread(target=on_ready, args=(url, services.token), daemon=True).start()
        runner.get_loop().run_until_complete(uvicorn.Server(config).serve([listener]))


def _bind(settings: Settings) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in settings.host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((settings.host, settings.port))
    except OSError as error:
        listener.close()
        place = f"{settings.host}, port {settings.port}"
        raise Invalid(f"Cannot listen on {place}: {error.strerror}. Choose another --port or --host.") from None
    return listener
