"""`milepost audit`."""

from typing import Annotated

import typer

from milepost.cli.tables import aligned_lines
from milepost.cli.terminal import say
from milepost.client import Client

_LATEST = """
SELECT * FROM milepost_audit WHERE $user = '' OR $user IN (actor, subject) ORDER BY number DESC LIMIT {}
"""


def audit(
    user: Annotated[str, typer.Option(metavar="NAME", help="Only what this user did, or what was done to them.")] = "",
    last: Annotated[int, typer.Option(metavar="N", min=1, max=1_000_000, help="How many entries to show.")] = 50,
) -> None:
    """Show the latest deploys, changes of access and sign-ins."""
    with Client() as client:
        table = client.query(_LATEST.format(last), {"user": user}, typed=False)
    say(
        *aligned_lines(
            table.columns, [tuple("" if value is None else value for value in row) for row in table.rows[::-1]]
        )
    )
