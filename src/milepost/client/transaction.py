"""Writes to several objects that commit together or not at all."""

from collections.abc import Callable
from typing import Literal, Self

from milepost.client.encoding import Rows, encode_json, rows_as_json
from milepost.client.errors import ClientError
from milepost.client.results import Receipt

Op = Literal["insert", "update", "upsert", "delete"]


class Transaction:
    """Gathers writes, and sends them as one request when its `with` block ends without an exception."""

    def __init__(self, send: Callable[[bytes], Receipt]) -> None:
        self._send = send
        self._writes: list[object] = []
        self._open = False
        self.receipt: Receipt | None = None

    def write(self, name: str, rows: Rows, *, op: Op = "upsert") -> None:
        import msgspec

        if not self._open:
            raise ClientError("This transaction is not open. Write inside `with client.transaction() as transaction:`.")
        self._writes.append({"object": name, "op": op, "rows": msgspec.Raw(rows_as_json(rows))})

    def __enter__(self) -> Self:
        self._open, self._writes, self.receipt = True, [], None
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._open = False
        if error_type is None and self._writes:
            self.receipt = self._send(encode_json(self._writes))
