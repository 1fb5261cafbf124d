"""The WebSocket of the live protocol, with its failures as the SDK's errors."""

import time
from contextlib import ExitStack, suppress
from typing import Any

from milepost.client.discovery import Address
from milepost.client.errors import Unreachable, no_answer, refusal

_SILENT_SECONDS = 15.0  # progress comes every second, so a silence this long is a dead connection
_SESSION_ENDED = 4401


class LiveSocket:
    def __init__(self, address: Address, request: bytes, timeout: float | None) -> None:
        from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
        from websockets.sync.client import connect

        self._url = address.url
        self._exit = ExitStack()
        try:
            connection = connect(
                f"ws{address.url.removeprefix('http')}/api/live",
                additional_headers=address.headers,
                proxy=None if address.is_local else True,
                compression=None,
                open_timeout=_SILENT_SECONDS if timeout is None else min(timeout, _SILENT_SECONDS),
                close_timeout=1,
                ping_interval=None,
                max_size=None,
                legacy=False,
            )
            self._connection = self._exit.enter_context(connection)
        except InvalidStatus as error:
            status, body = error.response.status_code, bytes(error.response.body)
            if status >= 500:
                raise no_answer(self._url, error) from error
            # A handshake that is refused without a reason always has the status 403.
            raise refusal(self._url, 401 if status == 403 and not body else status, body) from None
        except (OSError, WebSocketException) as error:
            raise no_answer(self._url, error) from error
        self._heard_at = time.monotonic()
        with suppress(ConnectionClosed):  # `receive` meets it again, and says why
            self._connection.send(request, text=True)

    def receive(self, timeout: float | None) -> list[dict[str, Any]]:
        """The messages of the next frame, or none if `timeout` passes first."""
        import msgspec
        from websockets.exceptions import ConnectionClosed

        try:
            frame = self._connection.recv(1.0 if timeout is None else min(timeout, 1.0), decode=False)
        except TimeoutError:
            if time.monotonic() - self._heard_at > _SILENT_SECONDS:
                raise Unreachable(f"{self._url} has been silent for {_SILENT_SECONDS:.0f} seconds.") from None
            return []
        except ConnectionClosed as error:
            if error.rcvd and error.rcvd.code == _SESSION_ENDED:
                raise refusal(self._url, 401, b"") from None
            raise Unreachable(f"The connection to {self._url} was lost.") from error
        self._heard_at = time.monotonic()
        messages: list[dict[str, Any]] = msgspec.json.decode(frame)
        return messages

    def close(self) -> None:
        self._exit.close()
