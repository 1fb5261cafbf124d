"""What the commands for users, groups and tokens share."""

from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import quote

import typer

from milepost.cli.tables import aligned_lines
from milepost.cli.terminal import complain, say
from milepost.client import Client, Column
from milepost.definitions.names import addressed_name_fault, quoted
from milepost.errors import Invalid


def command_group(name: str, summary: str) -> typer.Typer:
    return typer.Typer(name=name, help=summary, no_args_is_help=True, rich_markup_mode=None)


def call(method: str, collection: str, name: str | None = None, **options: Any) -> Any:
    if name is not None and (fault := addressed_name_fault(name)):
        raise Invalid(f"The name {quoted(name)} {fault}")
    path = f"/api/{collection}" if name is None else f"/api/{collection}/{quote(name, safe='')}"
    with Client() as client:
        return client.request(method, path, **options)


def show_table(headings: Sequence[str], rows: Iterable[tuple[Any, ...]]) -> None:
    say(*aligned_lines([Column(heading, "text") for heading in headings], list(rows)))


def show_token(token: str, about: str) -> None:
    """Only the token goes to standard output, so that a script can take it."""
    complain(f"{about} The token is shown only this once:")
    say(token)
