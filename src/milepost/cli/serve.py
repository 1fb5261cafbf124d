"""`milepost serve`."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal

import typer

from milepost.cli.terminal import say
from milepost.client.discovery import DEFAULT_DATA, DEFAULT_PORT, announced

Host = Annotated[str, typer.Option(metavar="HOST", help="The address to listen on.")]


def serve(
    data: Annotated[
        Path,
        typer.Option(envvar="MILEPOST_DATA", metavar="DIR", help="The data folder. It is made if it is not there."),
    ] = DEFAULT_DATA,
    host: Host = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="PORT", help="0 takes any free port.")] = DEFAULT_PORT,
    clock: Annotated[
        Literal["real", "manual"], typer.Option(help="A manual clock moves only by POST /api/clock.")
    ] = "real",
) -> None:
    """Run the server."""

    def greet(url: str, _token: str) -> None:
        say(f"Milepost is serving {data} at {url}", "To sign in with a browser, run: milepost link")

    run_server(data, host, port, greet, manual_clock=clock == "manual")


def run_server(
    data: Path, host: str, port: int, on_ready: Callable[[str, str], None], *, manual_clock: bool = False
) -> None:
    """Serves until interrupted. Meanwhile client commands on this machine can find the server."""
    from milepost.limits import Limits
    from milepost.server import run
    from milepost.server.settings import Settings

    settings = Settings(
        data=data,
        host=host,
        port=port,
        manual_clock=manual_clock,
        admin_token=os.environ.get("MILEPOST_ADMIN_TOKEN") or None,
        allowed_hosts=tuple(os.environ.get("MILEPOST_ALLOWED_HOSTS", "").replace(",", " ").split()),
        limits=Limits.from_environment(),
    )
    with ExitStack() as while_serving:

        def announce(url: str, token: str) -> None:
            url = url.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")
            while_serving.enter_context(announced(url, data))
            on_ready(url, token)

        run.serve(settings, announce)
