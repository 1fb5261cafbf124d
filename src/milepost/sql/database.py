"""The one door to DuckDB. Behind it are no files, no network, no extensions, and no tables but those handed in."""

import re
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache

import duckdb
import pyarrow as pa

from milepost.errors import Invalid

Cursor = duckdb.DuckDBPyConnection

# The advised alternative binds a prepared statement again at every call.
warnings.filterwarnings("ignore", "Arrow output on a DB-API")

# DuckDB may cut a character in two when it quotes the SQL, and its own message then cannot be decoded.
SQL_ERRORS = (duckdb.Error, pa.ArrowException, UnicodeDecodeError)

_opening = threading.Lock()


def open_database(threads: int = 1, memory_bytes: int | None = None) -> Cursor:
    database = duckdb.connect(
        config={
            "threads": threads,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
        }
    )
    if memory_bytes:
        database.execute(f"SET GLOBAL memory_limit = '{memory_bytes}B'")
    database.execute(
        "SET GLOBAL temp_directory = ''; SET GLOBAL timezone = 'UTC'; SET GLOBAL calendar = 'gregorian';"
        " SET GLOBAL enable_external_access = false; SET GLOBAL allowed_configs = ['TimeZone', 'enable_optimizer'];"
        " SET GLOBAL lock_configuration = true"
    )
    return database


@cache
def _shared() -> Cursor:
    return open_database()


def cursor(zone: str = "UTC", tables: Mapping[str, object] | None = None, database: Cursor | None = None) -> Cursor:
    """A session of its own, which alone sees the tables: anything that gives an Arrow stream."""
    with _opening:
        session = (database or _shared()).cursor()
    if zone != "UTC":
        session.execute(f"SET SESSION timezone = {text_literal(zone)}")
    for name, table in (tables or {}).items():
        session.register(name, table)
    return session


def describe(session: Cursor, sql: str) -> list[tuple[str, str]]:
    """The names and SQL types of a statement's columns. It is bound, not run."""
    relation = session.sql(sql)
    return list(zip(relation.columns, map(str, relation.types), strict=True))


@contextmanager
def as_user_errors() -> Iterator[None]:
    try:
        yield
    except SQL_ERRORS as error:
        raise Invalid(plain_message(error), "invalid_sql") from None


def plain_message(error: Exception) -> str:
    """Without the excerpt, which may be of a statement that the user never wrote."""
    text = error.object.decode(errors="replace") if isinstance(error, UnicodeDecodeError) else str(error)
    return re.split(r"\n+LINE \d+:", text)[0].strip()


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def text_literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
