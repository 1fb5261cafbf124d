"""`milepost groups`."""

from typing import Annotated, Any

import typer

from milepost.cli.managing import call, command_group, show_table
from milepost.cli.terminal import say

app = command_group("groups", "List groups, and change their members.")

Group = Annotated[str, typer.Argument(metavar="GROUP")]


@app.command("list")
def list_groups() -> None:
    """List the groups and their members."""
    _show(call("GET", "groups")["groups"])


@app.command()
def add(group: Group, users: Annotated[list[str], typer.Argument(metavar="USER...")]) -> None:
    """Add users to a group, which need not exist yet."""
    _show([call("PATCH", "groups", group, json={"add": users})])


@app.command()
def remove(group: Group, users: Annotated[list[str], typer.Argument(metavar="USER...")]) -> None:
    """Take users out of a group."""
    _show([call("PATCH", "groups", group, json={"remove": users})])


@app.command()
def delete(group: Group) -> None:
    """Take everyone out of a group."""
    call("DELETE", "groups", group)
    say(f"Deleted {group}.")


def _show(groups: list[dict[str, Any]]) -> None:
    show_table(["group", "members"], ((group["name"], ", ".join(group["members"])) for group in groups))
