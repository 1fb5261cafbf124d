"""`milepost link`."""

from typing import Annotated

import typer

from milepost.cli.terminal import say
from milepost.client import Client


def link(
    user: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who the link signs in. By default the token's owner.")
    ] = None,
    dashboard: Annotated[str | None, typer.Option(metavar="NAME", help="The dashboard that it opens.")] = None,
) -> None:
    """Print a link that signs a browser in, once."""
    with Client() as client:
        say(client.link(user=user, dashboard=dashboard))
