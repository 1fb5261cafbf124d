"""`milepost users`."""

import sys
from typing import Annotated, Any, Literal

import typer

from milepost.cli.managing import call, command_group, show_table, show_token
from milepost.cli.terminal import say
from milepost.errors import Invalid

app = command_group("users", "Add, list, change and remove users.")

Name = Annotated[str, typer.Argument(metavar="NAME")]
Role = Literal["administrator", "architect", "creator", "viewer", "publisher"]
Attributes = Annotated[
    list[str] | None,
    typer.Option("--attribute", metavar="NAME=VALUE", help="What user_attribute('NAME') gives. May be repeated."),
]


@app.command()
def add(
    name: Name,
    role: Annotated[Role, typer.Option(help="What the user may do.")] = "viewer",
    groups: Annotated[
        list[str] | None, typer.Option("--group", metavar="NAME", help="A group to join. May be repeated.")
    ] = None,
    attributes: Attributes = None,
) -> None:
    """Add a user, and print their first token."""
    new = {"name": name, "role": role, "groups": groups or [], "attributes": _assigned(attributes)}
    show_token(call("POST", "users", json=new)["token"], f"Added the {role} {name}.")


@app.command("list")
def list_users() -> None:
    """List the users."""
    _show(call("GET", "users")["users"])


@app.command("set")
def change(
    name: Name,
    role: Annotated[Role | None, typer.Option(help="What the user may do.")] = None,
    attributes: Attributes = None,
    unset: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="An attribute to remove. May be repeated.")
    ] = None,
) -> None:
    """Change a user's role or attributes."""
    if not (role or attributes or unset):
        raise Invalid("Say what to change, with --role, --attribute or --unset.")
    changes = {"attributes": dict.fromkeys(unset or ()) | _assigned(attributes)}
    _show([call("PATCH", "users", name, json=changes | ({"role": role} if role else {}))])


@app.command()
def remove(name: Name) -> None:
    """Remove a user, and end their tokens and sessions."""
    call("DELETE", "users", name)
    say(f"Removed {name}.")


@app.command()
def password(
    name: Name, clear: Annotated[bool, typer.Option("--clear", help="Remove the password instead.")] = False
) -> None:
    """Set a user's password, from a prompt or the first line of standard input."""
    call("PATCH", "users", name, json={"password": None if clear else _read_password()})
    say(f"{'Removed' if clear else 'Set'} the password of {name}.")


def _read_password() -> str:
    """Never a flag, which the shell's history and the list of processes would show."""
    if sys.stdin.isatty():
        return str(typer.prompt("New password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline().rstrip("\r\n")


def _assigned(assignments: list[str] | None) -> dict[str, str | None]:
    attributes: dict[str, str | None] = {}
    for assignment in assignments or ():
        name, equals, value = assignment.partition("=")
        if not equals or name in attributes:
            raise Invalid(
                f'--attribute "{assignment}" lacks a value, or repeats a name. Give each once, as NAME=VALUE.'
            )
        attributes[name] = value
    return attributes


def _show(users: list[dict[str, Any]]) -> None:
    rows = (
        (
            user["name"],
            user["role"],
            ", ".join(user["groups"]),
            ", ".join(f"{name}={value}" for name, value in user["attributes"].items()),
            "yes" if user["has_password"] else "no",
        )
        for user in users
    )
    show_table(["user", "role", "groups", "attributes", "password"], rows)
