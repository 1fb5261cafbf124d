"""The calls of the SDK."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import quote

from milepost.client.arranging import Filters, Order, arrangement
from milepost.client.discovery import Locator
from milepost.client.encoding import JSON, Rows, encode_json, encode_rows, question
from milepost.client.results import Change, Deployment, Receipt, Table, read_columns, read_receipt, row_reader
from milepost.client.subscription import Subscription
from milepost.client.transaction import Op, Transaction
from milepost.client.transport import IDEMPOTENCY_KEY, Transport


class Client:
    """A connection to a Milepost server, which threads may share.

    Without arguments it reads MILEPOST_URL and MILEPOST_TOKEN, or finds a server that runs on this machine. `timeout`
    bounds the wait for one reply. A write is repeated for up to `retry_for` seconds while the server is away or busy.
    """

    def __init__(
        self, url: str | None = None, token: str | None = None, *, timeout: float | None = 120, retry_for: float = 30
    ) -> None:
        self._locator = Locator(url, token)
        self._transport = Transport(self._locator, timeout, retry_for)

    @property
    def url(self) -> str:
        return self._locator.locate().url

    def write(
        self,
        name: str,
        rows: Rows,
        *,
        op: Op = "upsert",
        on_error: Literal["refuse", "reject"] = "refuse",
        timezone: str | None = None,
        idempotency_key: str | None = None,
    ) -> Receipt:
        """Commits a dict, dicts or an Arrow table to an object. Once it returns, the rows are durable."""
        params = {"op": op, "on_error": None if on_error == "refuse" else on_error, "timezone": timezone}
        return self._commit(f"/api/objects/{quote(name, safe='')}/rows", *encode_rows(rows), idempotency_key, params)

    def transaction(self, *, idempotency_key: str | None = None) -> Transaction:
        """Writes to several objects in one commit: `with client.transaction() as t: t.write(...)`."""
        return Transaction(lambda body: self._commit("/api/transactions", body, JSON, idempotency_key))

    def query(
        self,
        sql: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        *,
        view: str | None = None,
        order: Order = (),
        filter: Filters = (),
        typed: bool = True,
    ) -> Table:
        """Runs a SELECT or a view once. Without `typed`, values stay as JSON holds them."""
        reply = self.request("POST", "/api/query", json=question(sql, view, parameters) | arrangement(order, filter))
        columns = read_columns(reply["columns"])
        return Table(columns, list(map(row_reader(columns, typed), reply["rows"])), reply["commit"])

    def subscribe(
        self,
        sql: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        *,
        view: str | None = None,
        order: Order = (),
        filter: Filters = (),
        offset: int = 0,
        limit: int | None = None,
        typed: bool = True,
        timeout: float | None = None,
    ) -> Subscription:
        """Opens a live table, and returns once it has its snapshot. A wait beyond `timeout` raises TimeoutError."""
        page = {"offset": offset} if limit is None else {"offset": offset, "limit": limit}
        request = question(sql, view, parameters) | arrangement(order, filter) | page
        return Subscription(self._locator, request, typed, timeout)

    def explain(
        self,
        sql: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        *,
        view: str | None = None,
        order: Order = (),
        filter: Filters = (),
    ) -> dict[str, Any]:
        """How a SELECT or a view is kept live: its `mode`, the `reason` for a rerun, and its `plan` as a tree."""
        return dict(
            self.request("POST", "/api/explain", json=question(sql, view, parameters) | arrangement(order, filter))
        )

    def apply(
        self, path: str | os.PathLike[str], *, dry_run: bool = False, allow_data_loss: bool = False
    ) -> Deployment:
        """Deploys a toolbox from a YAML file, a folder of them or a .tbox zip."""
        from milepost.client.toolbox import read_upload

        upload = read_upload(Path(path))
        reply = self.request(
            "PUT",
            f"/api/toolboxes/{quote(upload.name, safe='')}",
            params={"dry_run": dry_run, "allow_data_loss": allow_data_loss, "file": upload.file_name},
            content=upload.body,
            headers={"Content-Type": upload.content_type},
        )
        changes = [Change(*(change[key] for key in Change._fields)) for change in reply["changes"]]
        return Deployment(reply["toolbox"], reply["commit"], reply["dry_run"], changes)

    def link(self, *, user: str | None = None, dashboard: str | None = None) -> str:
        """A URL that signs a browser in, once, within ten minutes."""
        wishes = {"user": user, "next": dashboard and dashboard_path(dashboard)}
        reply = self.request(
            "POST", "/api/links", json={key: value for key, value in wishes.items() if value is not None}
        )
        return f"{self.url}{reply['path']}"

    def request(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, Any] | None = None,
        content: bytes | None = None,
        json: object = None,
        headers: Mapping[str, str] | None = None,
    ) -> Any:
        """The decoded reply of any HTTP route. With an Idempotency-Key header it retries as `write` does."""
        if json is not None:
            content, headers = encode_json(json), {"Content-Type": JSON, **(headers or {})}
        return self._transport.request(method, path, params, content, headers or {})

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _commit(
        self, path: str, body: bytes, content_type: str, key: str | None, params: Mapping[str, Any] | None = None
    ) -> Receipt:
        headers = {"Content-Type": content_type, IDEMPOTENCY_KEY: key or os.urandom(16).hex()}
        return read_receipt(self.request("POST", path, params=params, content=body, headers=headers))


def dashboard_path(name: str) -> str:
    return f"/dashboards/{quote(name, safe='')}"
