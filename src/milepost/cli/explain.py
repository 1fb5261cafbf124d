"""`milepost explain`."""

import json
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import typer

from milepost.cli.question import Parameters, Sql, View, question
from milepost.cli.terminal import counted, say
from milepost.client import Client


def explain(
    sql: Sql = None,
    view: View = None,
    parameters: Parameters = None,
    output: Annotated[Literal["tree", "json"], typer.Option("--format", help="How to print the plan.")] = "tree",
) -> None:
    """Show how a SELECT, or a view, is kept live, and what that costs."""
    with Client() as client:
        reply = client.explain(**question(sql, view, parameters))
    if output == "json":
        say(*json.dumps(reply, ensure_ascii=False, indent=2).split("\n"))
        return
    say(_verdict(reply), "", *_tree(reply["plan"]))


def _verdict(reply: dict[str, Any]) -> str:
    if reply["mode"] == "incremental":
        return "Incremental. Its work follows each change."
    return f"Rerun. {reply['reason']}"


def _tree(node: dict[str, Any], first: str = "", rest: str = "") -> Iterator[str]:
    """`first` starts the node's own line, and `rest` all the lines under it."""
    inputs = node["inputs"]
    yield f"{first}{node['operator']}{': ' * bool(node['detail'])}{node['detail']}{' (shared)' * node['shared']}"
    for label, text in (("costs", node["cost"]), ("measured", _figures(node))):
        if text:
            yield f"{rest}{'│' if inputs else ' '}  {label}: {text}"
    for number, source in enumerate(inputs, 1):
        corner, rail = ("└─ ", "   ") if number == len(inputs) else ("├─ ", "│  ")
        yield from _tree(source, rest + corner, rest + rail)


def _figures(node: dict[str, Any]) -> str:
    from rich.filesize import decimal

    rows, size, seconds = node["rows"], node["bytes"], node["seconds"]
    figures = [
        "" if rows is None else counted(rows, "row"),
        decimal(size) if size else "",
        "" if seconds is None else f"{seconds * 1000:,.1f} ms",
    ]
    return ", ".join(filter(None, figures))
