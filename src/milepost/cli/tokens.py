"""`milepost tokens`."""

from typing import Annotated

import typer

from milepost.cli.managing import call, command_group, show_table, show_token
from milepost.cli.terminal import say

app = command_group("tokens", "Create, list and revoke tokens.")


@app.command()
def create(
    user: Annotated[str, typer.Argument(metavar="USER")],
    label: Annotated[str, typer.Option(metavar="TEXT", help="What the token is for.")] = "",
) -> None:
    """Print a new token for a user."""
    made = call("POST", "tokens", json={"user": user, "label": label})
    show_token(made["token"], f"Made the token {made['id']} for {user}.")


@app.command("list")
def list_tokens(user: Annotated[str | None, typer.Argument(metavar="[USER]")] = None) -> None:
    """List the tokens of one user, or of all."""
    tokens, headings = call("GET", "tokens", params={"user": user})["tokens"], ["id", "user", "label", "created_at"]
    show_table(headings, (tuple(token[heading] for heading in headings) for token in tokens))


@app.command()
def revoke(token_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """End a token, its sockets, and the sessions that came from it."""
    revoked = call("DELETE", "tokens", token_id)
    say(f"Revoked the token {revoked['id']} of {revoked['user']}.")
