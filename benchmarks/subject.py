"""Milepost as users get it: a process of its own, with default settings, over HTTP, and with a viewer attached."""

import http.client
import io
import json
import math
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress

import duckdb
import msgspec
import psutil
import pyarrow as pa
import pyarrow.csv
from servers import free_port
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect
from workload import customers

CUSTOMERS = {"key": ["customer"], "fields": {"customer": "text", "tier": "text"}}
TOKEN = "benchmark"
MEDIA_TYPES = {
    "arrow": "application/vnd.apache.arrow.stream",
    "ndjson": "application/x-ndjson",
    "json": "application/json",
    "csv": "text/csv",
}


def encode(rows: pa.Table, form: str) -> bytes:
    sink = io.BytesIO()
    if form == "arrow":
        with pa.ipc.new_stream(sink, rows.schema) as writer:
            writer.write_table(rows)
    elif form == "csv":
        pyarrow.csv.write_csv(rows, sink)
    else:
        encoder = msgspec.json.Encoder()
        sink.write((encoder.encode_lines if form == "ndjson" else encoder.encode)(_as_dicts(rows)))
    return sink.getvalue()


def _as_dicts(rows: pa.Table) -> list[dict]:
    """As `to_pylist`, but faster."""
    columns = [column.to_pylist() if column.null_count else column.to_numpy().tolist() for column in rows.columns]
    names = rows.column_names
    return [dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True)]


class Viewer:
    """Has the views open on one socket, and applies every change list."""

    def __init__(self, socket, views: Iterable[str]) -> None:
        self._socket, self._names, self._rows = socket, {}, {}
        self._commit, self._arrived, self._views = -1, threading.Condition(), list(views)
        for view in self._views:
            socket.send(json.dumps({"open": view, "view": view, "limit": 10_000}))
        threading.Thread(target=self._read, daemon=True).start()

    def wait_for(self, commit: int) -> None:
        with self._arrived:
            if not self._arrived.wait_for(lambda: self._commit >= commit, timeout=300):
                raise TimeoutError(f"the viewer never got commit {commit}")

    def rows(self, view: str) -> list[list]:
        return list(self._rows[self._names[view]].values())

    def _read(self) -> None:
        with suppress(ConnectionClosed):
            for frame in self._socket:
                for message in msgspec.json.decode(frame):
                    self._apply(message)

    def _apply(self, message: dict) -> None:
        match message["type"]:
            case "opened":
                self._names[message["request"]] = message["viewset"]
            case "snapshot":
                self._rows[message["viewset"]] = dict(message["rows"])
            case "changes":
                rows = self._rows[message["viewset"]]
                for record in message["records"]:
                    if record[0] == "delete":
                        del rows[record[1]]
                    else:
                        rows[record[1]] = record[2]
            case "progress" if len(self._names) == len(self._views) and not message["stale"]:
                with self._arrived:
                    self._commit = message["commit"]
                    self._arrived.notify_all()
            case "error":
                raise RuntimeError(message["message"])


class Milepost(ExitStack):
    """An object named `orders`, and one of `customers`."""

    def __init__(
        self, fields: dict[str, str], key: list[str], views: dict[str, str], zone: str = "UTC", **environment
    ) -> None:
        super().__init__()
        self.views, self._key, self._zone, self._sent = views, key, zone, []
        self.folder, self.port = self.enter_context(tempfile.TemporaryDirectory()), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = os.environ | {
            "MILEPOST_ADMIN_TOKEN": TOKEN,
            "MILEPOST_TOKEN": TOKEN,
            "MILEPOST_URL": self.url,
            "XDG_STATE_HOME": self.folder,
            **environment,
        }
        self.start_seconds = self.start()
        self.callback(self.kill)
        toolbox = {
            "timezone": zone,
            "objects": {"orders": {"key": key, "fields": fields}, "customers": CUSTOMERS},
            "views": views,
        }
        self.commit = self.request("PUT", "/api/toolboxes/benchmark", json.dumps(toolbox).encode())["commit"]
        self.request("POST", "/api/objects/customers/rows", encode(customers(), "arrow"), "arrow")
        self.viewer: Viewer | None = None

    def start(self) -> float:
        began = time.perf_counter()
        command = [sys.executable, "-m", "milepost", "serve", "--data", f"{self.folder}/data", "--port", str(self.port)]
        self.process = subprocess.Popen(command, env=self.environment, stdout=subprocess.PIPE)
        self.process.stdout.readline()
        self._http = http.client.HTTPConnection("127.0.0.1", self.port)
        self.request("GET", "/healthz")
        return time.perf_counter() - began

    def restart(self) -> None:
        self.kill()
        self.start()

    def kill(self) -> None:
        self._http.close()
        self.process.kill()
        self.process.communicate()

    def request(self, method: str, path: str, body: bytes | None = None, form: str = "json") -> dict:
        self._http.request(method, path, body, {"Authorization": f"Bearer {TOKEN}", "Content-Type": MEDIA_TYPES[form]})
        response = self._http.getresponse()
        content = response.read()
        if response.status != 200:
            raise RuntimeError(content.decode())
        return msgspec.json.decode(content)

    def open_viewer(self, views: Iterable[str]) -> Viewer:
        address, headers = f"ws://127.0.0.1:{self.port}/api/live", {"Authorization": f"Bearer {TOKEN}"}
        viewer = Viewer(
            self.enter_context(connect(address, additional_headers=headers, max_size=None, proxy=None)), views
        )
        viewer.wait_for(self.commit)
        return viewer

    def preload(self, rows: pa.Table) -> None:
        """Then attaches the viewer."""
        step = max(len(rows) * (16 << 20) // rows.nbytes, 1)
        self.rate([rows.slice(first, step) for first in range(0, len(rows), step)], "arrow")
        self.viewer = self.open_viewer(self.views)

    def rate(self, batches: Iterable[pa.Table], form: str) -> float:
        """Rows a second, from the first request until the viewer has the last commit. Each request awaits its reply."""
        batches = list(batches)
        bodies = [encode(batch, form) for batch in batches]
        self._http.close()  # the server may have closed it, after a long wait
        self._http.connect()
        start = time.perf_counter()
        for body in bodies:
            self.commit = self.request("POST", "/api/objects/orders/rows", body, form)["commit"]
        if self.viewer:
            self.viewer.wait_for(self.commit)
        seconds = time.perf_counter() - start
        self._sent.append(pa.concat_tables(batches).combine_chunks())
        return sum(map(len, batches)) / seconds

    def memory_mb(self) -> int:
        """Resident, of the server and its workers together."""
        server = psutil.Process(self.process.pid)
        return sum(process.memory_info().rss for process in (server, *server.children(recursive=True))) // 10**6

    def check_views(self, but: str = "") -> None:
        """What the viewer holds must be what DuckDB makes of the same rows."""
        sent = pa.concat_tables(self._sent)
        with duckdb.connect() as database:
            database.execute(f"SET timezone = '{self._zone}'")
            database.register("sent", sent.append_column("position", pa.arange(0, len(sent))))
            database.execute(
                "CREATE TABLE orders AS SELECT * EXCLUDE (position) FROM sent"
                f" WHERE position IN (SELECT max(position) FROM sent GROUP BY {', '.join(self._key)})"
            )
            database.register("customers", customers())
            for name, sql in (item for item in self.views.items() if item[0] != but):
                expected = msgspec.json.decode(
                    msgspec.json.encode(_in_utc(database.sql(sql).to_arrow_table()).to_pylist())
                )
                wanted = sorted(([_plain(value) for value in row.values()] for row in expected), key=_exact_part)
                got = sorted(([_plain(value) for value in row] for row in self.viewer.rows(name)), key=_exact_part)
                if len(got) != len(wanted) or not all(all(map(_same, *pair)) for pair in zip(got, wanted, strict=True)):
                    raise AssertionError(f"the view {name} differs from DuckDB")


def _in_utc(table: pa.Table) -> pa.Table:
    instant = pa.timestamp("us", "UTC")
    return table.cast(pa.schema([f.with_type(instant) if pa.types.is_timestamp(f.type) else f for f in table.schema]))


def _plain(value: object) -> object:
    """A sum of integers comes from DuckDB as a decimal."""
    return int(value) if isinstance(value, str) and value.lstrip("-").isdigit() else value


def _exact_part(row: list) -> str:
    return repr([value for value in row if not isinstance(value, float)])


def _same(got: object, wanted: object) -> bool:
    both_floats = isinstance(got, float) and isinstance(wanted, float)
    return math.isclose(got, wanted, rel_tol=1e-9) if both_floats else got == wanted
