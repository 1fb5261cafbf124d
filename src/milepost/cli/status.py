"""`milepost status`."""

from milepost.cli.tables import aligned_lines
from milepost.cli.terminal import counted, say
from milepost.client import Client, Column


def status() -> None:
    """Show the server's commit, objects and problems."""
    with Client() as client:
        reply = client.request("GET", "/api/status")
        say(
            f"{client.url}: commit {reply['commit']:,} at {reply['time']}, {counted(len(reply['viewsets']), 'viewset')}"
        )
    if objects := [(each["name"], each["rows"]) for each in reply["objects"]]:
        say("", *aligned_lines([Column("object", "text"), Column("rows", "integer")], objects))
    say("", *([f"Problem: {problem}" for problem in reply["problems"]] or ["No problems."]))
