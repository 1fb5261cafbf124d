"""The arguments that `query`, `watch` and `explain` share."""

from typing import Annotated, Any

import typer

from milepost.errors import Invalid

Sql = Annotated[str | None, typer.Argument(metavar="SQL", help="One SELECT, in DuckDB's dialect.")]
View = Annotated[str | None, typer.Option(metavar="NAME", help="A deployed view, in place of SQL.")]
Parameters = Annotated[
    list[str] | None, typer.Option("--param", metavar="NAME=VALUE", help="A value for $NAME. May be repeated.")
]


def question(sql: str | None, view: str | None, assignments: list[str] | None) -> dict[str, Any]:
    """The arguments for `Client.query`, `Client.subscribe` or `Client.explain`."""
    if (sql is None) == (view is None):
        raise Invalid('Give either SQL, such as "SELECT * FROM orders", or --view NAME.')
    parameters: dict[str, str] = {}
    for assignment in assignments or ():
        name, equals, value = assignment.partition("=")
        if not name or not equals:
            raise Invalid(f'--param "{assignment}" lacks a name or a value. Write it as --param NAME=VALUE.')
        if name in parameters:
            raise Invalid(f'--param gives "{name}" twice. Keep one.')
        parameters[name] = value
    return {"sql": sql, "view": view, "parameters": parameters}
