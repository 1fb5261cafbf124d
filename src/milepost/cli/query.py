"""`milepost query`."""

import sys
from collections.abc import Iterable
from typing import Annotated, Literal

import typer

from milepost.cli.question import Parameters, Sql, View, question
from milepost.cli.tables import aligned_lines, csv_lines, json_lines
from milepost.cli.terminal import counted, printable
from milepost.client import Client


def query(
    sql: Sql = None,
    view: View = None,
    parameters: Parameters = None,
    output: Annotated[
        Literal["table", "json", "csv"], typer.Option("--format", help="How to print the rows.")
    ] = "table",
    verbatim: Annotated[
        bool, typer.Option("--verbatim", help="In CSV, put no ' before text that a spreadsheet would run as a formula.")
    ] = False,
) -> None:
    """Answer one SELECT, or a view."""
    with Client() as client:
        table = client.query(**question(sql, view, parameters), typed=False)
    lines: Iterable[str]
    if output == "table":
        lines = [*aligned_lines(table.columns, table.rows), f"({counted(len(table.rows), 'row')})"]
    elif output == "json":
        lines = json_lines(table)
    else:
        lines = map(printable if sys.stdout.isatty() else str, csv_lines(table, verbatim))
    sys.stdout.writelines(f"{line}\n" for line in lines)
    sys.stdout.flush()
