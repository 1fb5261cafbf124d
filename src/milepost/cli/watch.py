"""`milepost watch`."""

import sys
from contextlib import suppress
from typing import Annotated, Literal

import typer

from milepost.cli.question import Parameters, Sql, View, question
from milepost.cli.tables import aligned_lines, json_text
from milepost.cli.terminal import counted, printable, say
from milepost.client import Client, LiveTable, Subscription

_LINES_AROUND_ROWS = 4  # the header, its rule, the footer and the cursor


def watch(
    sql: Sql = None,
    view: View = None,
    parameters: Parameters = None,
    output: Annotated[
        Literal["table", "json"], typer.Option("--format", help="json prints the table as one line at each change.")
    ] = "table",
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="ROWS", help="Follow this many rows at most. By default 10,000.")
    ] = None,
) -> None:
    """Show a SELECT, or a view, as a live table."""
    asked = question(sql, view, parameters)
    with (
        Client() as client,
        client.subscribe(**asked, limit=limit, typed=False) as subscription,
        suppress(KeyboardInterrupt),
    ):
        if output == "table" and sys.stdout.isatty():
            _redraw(subscription)
        else:
            for table in subscription:
                say(*([_as_json(table)] if output == "json" else [*_lines(table, len(table.rows)), ""]))


def _redraw(subscription: Subscription) -> None:
    """Frames are taken in as fast as they come, and only the latest table is drawn."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    console, table = Console(), subscription.table

    def draw() -> Text:
        *grid, footer = _lines(table, max(console.height - _LINES_AROUND_ROWS, 1))
        header, body = grid[0], "\n".join(grid[1:])
        footer_style = "yellow" if table.stale else "dim"
        parts = (header, "bold"), f"\n{body}\n", (footer, footer_style)
        return Text.assemble(*parts, no_wrap=True, overflow="ellipsis")

    with Live(console=console, get_renderable=draw, refresh_per_second=10):
        for table in subscription:  # noqa: B007 - `draw` reads it
            pass


def _lines(table: LiveTable, most: int) -> list[str]:
    rows = table.rows[:most]
    part = f"{len(rows):,} of " if len(rows) < table.total else ""
    state = f", stale: {printable(table.error or 'the view is behind.')}" if table.stale else ""
    return [
        *aligned_lines(table.columns, rows),
        f"({part}{counted(table.total, 'row')} at commit {table.commit}{state})",
    ]


def _as_json(table: LiveTable) -> str:
    state = {"commit": table.commit, "total": table.total, "stale": table.stale, "error": table.error}
    return json_text({**state, "rows": table.dicts()})
