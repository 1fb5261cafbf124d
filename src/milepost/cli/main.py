"""The `milepost` command. Each command imports what is heavy only when it runs, so that `--help` is instant."""

import sys
from typing import Annotated

import typer

from milepost.cli import apply, audit, demo, explain, groups, link, load, query, serve, status, tokens, users, watch
from milepost.cli.terminal import complain
from milepost.client import ClientError
from milepost.errors import MilepostError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    demo.demo,
    serve.serve,
    apply.apply,
    load.load,
    query.query,
    watch.watch,
    explain.explain,
    link.link,
    status.status,
    audit.audit,
):
    app.command()(command)
for group in (users.app, groups.app, tokens.app):
    app.add_typer(group)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"milepost {version('milepost')}")
        raise typer.Exit


@app.callback()
def _milepost(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Business activity monitoring: business events in, live dashboards out.

    Commands find a server that runs on this machine. For another, set MILEPOST_URL and MILEPOST_TOKEN.
    """


def main() -> None:
    try:
        app(prog_name="milepost")
    except (MilepostError, ClientError) as error:
        complain(str(error))
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except UnicodeEncodeError as error:
        complain(
            f"{error.object[error.start : error.end]!a} cannot be written as {error.encoding}. Use UTF-8 throughout."
        )
    sys.exit(1)
