"""`milepost load`: checks a whole file, then writes it to an object in chunks."""

import io
import re
import secrets
import sys
from contextlib import closing
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from milepost.cli.terminal import complain, counted, say
from milepost.client import Client, ClientError, ServerError
from milepost.errors import Invalid, MilepostError
from milepost.limits import Limits

if TYPE_CHECKING:
    from rich.progress import Progress

    from milepost.definitions.schema import ObjectSchema
    from milepost.formats.loading import CheckedFile


class OnError(StrEnum):
    REFUSE = "refuse"
    REJECT = "reject"


def _option(metavar: str, words: str) -> object:
    return typer.Option(metavar=metavar, help=words, show_default=False)


def load(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The object to load into.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV, JSON, NDJSON, Parquet or Excel, maybe gzipped.")],
    on_error: Annotated[
        OnError, typer.Option(help="Refuse the whole file at a bad record, or keep those in milepost_rejects.")
    ] = OnError.REFUSE,
    timezone: Annotated[
        str | None, _option("ZONE", "The zone of times without an offset, if not the toolbox's.")
    ] = None,
    dates: Annotated[list[str] | None, _option("FORMAT", "A date format such as %d/%m/%Y. May be repeated.")] = None,
    nulls: Annotated[list[str] | None, _option("TEXT", "Text that stands for no value. May be repeated.")] = None,
    decimal_mark: Annotated[str | None, _option("MARK", 'The decimal mark: "." or ",".')] = None,
    rename: Annotated[
        list[str] | None, _option("COLUMN=FIELD", "Fill a field from this column. May be repeated.")
    ] = None,
    skip: Annotated[list[str] | None, _option("COLUMN", "Leave a column out. May be repeated.")] = None,
    sheet: Annotated[str | None, _option("NAME", "The sheet of a workbook.")] = None,
    encoding: Annotated[str | None, _option("NAME", "The text's encoding, such as windows-1250.")] = None,
    separator: Annotated[str | None, _option("CHARACTER", 'What separates the cells of a CSV, or "tab".')] = None,
    resume: Annotated[str | None, _option("ID", "Finish a load that was cut off, without duplicates.")] = None,
) -> None:
    """Load a file into an object.

    The whole file is checked before anything is written. Rows with a key that exists are updated.
    """
    from milepost.formats.file_columns import FileColumns
    from milepost.formats.files import FileOptions, FileReader
    from milepost.formats.headers import listed
    from milepost.formats.loading import check_file
    from milepost.formats.options import ReadOptions

    limits, reject = Limits.from_environment(), on_error is OnError.REJECT
    options = ReadOptions(timezone, tuple(dates or ()), tuple(nulls or ()), decimal_mark, reject, limits, flags=True)
    file_options = FileOptions(sheet, encoding, "\t" if separator in ("tab", r"\t") else separator)
    route = f"/api/objects/{quote(name, safe='')}"
    with Client() as client, _progress() as progress:
        schema = _schema(client, route)
        columns = FileColumns(schema, dict(map(_pair, rename or ())), skip or (), limits)
        reader, task = FileReader(file, file_options, columns.expected, limits), progress.add_task("Checking", total=1)
        try:
            checked = check_file(reader, columns, schema, options, lambda share: progress.update(task, completed=share))
        except MilepostError as error:
            raise Invalid(f"{file}: {error.message}\nNothing was written.") from None
        with closing(checked):
            _send(client, route, file.name, checked, _load_id(checked, resume), progress)
    skipped = [f"Skipped columns: {listed(columns.skipped, None)}."] if columns.skipped else []
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that cannot be shown must not make the load look failed
        sys.stdout.reconfigure(errors="backslashreplace")
    say(*reader.notes, *skipped, _outcome(checked, name))
    if first := checked.first_reject:
        say(f"The rejects are in milepost_rejects. The first is {first.place}: {first.reason}")


def _progress() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    return Progress(console=console, transient=True, disable=not console.is_terminal)


def _schema(client: Client, route: str) -> "ObjectSchema":
    from milepost.definitions.schema import Field, ObjectSchema, parse_field_type

    about = client.request("GET", route)
    fields = tuple(Field(field["name"], parse_field_type(field["type"])) for field in about["fields"])
    return ObjectSchema(about["name"], fields, tuple(about["key"]), about["timezone"])


def _pair(rename: str) -> tuple[str, str]:
    column, equals, field = rename.rpartition("=")
    if not equals:
        raise Invalid(f'--rename is "{rename}". Write it as COLUMN=FIELD.')
    return column, field


def _load_id(checked: "CheckedFile", resume: str | None) -> str:
    """The idempotency keys come from it. Its second half ties it to exactly these chunks."""
    checksum = f"{checked.checksum:08x}"
    if resume is None:
        return f"{secrets.token_hex(6)}-{checksum}"
    if not re.fullmatch(f"[0-9a-f]{{12}}-{checksum}", resume):
        raise Invalid(
            f'The load "{resume}" was not of these rows. Resume it with the same file, options and fields.\n'
            "Nothing was written."
        )
    return resume


def _send(client: Client, route: str, source: str, checked: "CheckedFile", load_id: str, progress: "Progress") -> None:
    from milepost.formats.body import ARROW_STREAM

    if len(checked.row_chunks) + len(checked.reject_chunks) > 1:
        # Said beforehand, because a process that is killed says nothing afterwards.
        complain(f"Writing in several parts. If this is cut off, run it again with --resume {load_id}")
    task, written = progress.add_task("Writing", total=checked.accepted + checked.rejected), []
    for noun, chunks, total, content_type, params in (
        ("row", checked.row_chunks, checked.accepted, ARROW_STREAM, None),
        ("reject", checked.reject_chunks, checked.rejected, "application/json", {"source": source}),
    ):
        done, place = 0, ""
        try:
            for index, chunk in enumerate(chunks):
                headers = {"Content-Type": content_type, "Idempotency-Key": f"load-{load_id}-{noun}s-{index}"}
                client.request("POST", f"{route}/{noun}s", params=params, content=chunk.body, headers=headers)
                done, place = done + chunk.records, f", up to {chunk.last_place}"
                progress.advance(task, chunk.records)
        except (ClientError, KeyboardInterrupt) as error:
            written.append(f"{done:,} of {counted(total, noun)}{place}")
            refused = isinstance(error, ServerError) and error.status < 500
            doubt = "" if refused else " The next part may have been written too."
            raise MilepostError(
                f"{str(error) or 'Interrupted.'}\nWritten: {' and '.join(written)}.{doubt}\n"
                f"To finish without duplicates, run the same command with --resume {load_id}"
            ) from None
        written.append(f"all {counted(total, noun)}")


def _outcome(checked: "CheckedFile", name: str) -> str:
    read = counted(checked.accepted + checked.rejected, "record")
    return f"Read {read} into {name}: {checked.accepted:,} accepted, {checked.rejected:,} rejected."
