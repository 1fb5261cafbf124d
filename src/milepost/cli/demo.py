"""`milepost demo`."""

import os
import signal
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from milepost.cli.serve import Host, run_server
from milepost.cli.terminal import say
from milepost.client import Client
from milepost.client.discovery import DEFAULT_PORT


def demo(
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the data in this folder, not in a temporary one.")
    ] = None,
    host: Host = "127.0.0.1",
    port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, metavar="PORT", help=f"By default {DEFAULT_PORT}, or a free one if that is taken."
        ),
    ] = None,
) -> None:
    """Serve a dashboard of simulated orders."""
    from tempfile import TemporaryDirectory

    stop = threading.Event()
    failures: list[Exception] = []

    def on_ready(url: str, token: str) -> None:
        try:
            _run_shop(url, token, stop)
        except Exception as error:
            if not stop.is_set():
                failures.append(error)
                os.kill(os.getpid(), signal.SIGTERM)

    with ExitStack() as cleanup:
        folder = data or Path(cleanup.enter_context(TemporaryDirectory(prefix="milepost-demo-")))
        cleanup.callback(stop.set)
        run_server(folder, host, _default_port(host) if port is None else port, on_ready)
    if failures:
        raise failures[0]


def _run_shop(url: str, token: str, stop: threading.Event) -> None:
    from milepost.toolboxes.bundled import orders

    with Client(url, token) as client:
        client.apply(orders.TOOLBOX)
        say(
            "The Milepost demo is running. Open its dashboard:",
            "",
            client.link(dashboard=orders.DASHBOARD),
            "",
            "The link works once; `milepost link` prints another. Ctrl-C stops the demo.",
        )
        orders.simulate(client.write, stop)


def _default_port(host: str) -> int:
    import socket

    try:
        socket.create_server((host, DEFAULT_PORT), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError:
        return 0
    return DEFAULT_PORT
