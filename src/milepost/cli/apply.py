"""`milepost apply`."""

from pathlib import Path
from typing import Annotated

import typer

from milepost.cli.terminal import counted, say
from milepost.client import Change, Client
from milepost.client.api import dashboard_path

_SIGNS = {"add": "+", "change": "~", "remove": "-"}


def apply(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A YAML file, a folder of them or a .tbox zip.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")] = False,
    allow_data_loss: Annotated[
        bool, typer.Option("--allow-data-loss", help="Go ahead even if stored data is dropped, narrowed or rekeyed.")
    ] = False,
) -> None:
    """Deploy a toolbox of objects, views and dashboards."""
    with Client() as client:
        deployment = client.apply(path, dry_run=dry_run, allow_data_loss=allow_data_loss)
        toolbox, changes = f'Toolbox "{deployment.toolbox}"', counted(len(deployment.changes), "change")
        if not deployment.changes:
            say(f"{toolbox} is up to date: no changes.")
        elif dry_run:
            say(f"{toolbox} would make {changes}. This is a dry run: nothing was changed.")
        else:
            say(f"{toolbox} is deployed, with {changes}.")
        for change in deployment.changes:
            say(_describe(change))
        if not dry_run:
            _list_dashboards(client, deployment.toolbox)


def _describe(change: Change) -> str:
    detail = f": {change.detail}" if change.detail else ""
    warning = " (loses data)" if change.loses_data else ""
    return f"  {_SIGNS[change.action]} {change.kind} {change.name}{detail}{warning}"


def _list_dashboards(client: Client, toolbox: str) -> None:
    dashboards = client.request("GET", "/api/dashboards")["dashboards"]
    urls = [client.url + dashboard_path(each["name"]) for each in dashboards if each["toolbox"] == toolbox]
    if urls:
        say("", "Dashboards (sign in first with `milepost link`):", *(f"  {url}" for url in urls))
