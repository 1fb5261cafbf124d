"""HTTP requests, and the one rule for repeating them."""

import threading
import time
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from milepost.client.discovery import Address, Locator
from milepost.client.errors import ClientError, Unreachable, no_answer, refusal

if TYPE_CHECKING:
    import httpx

IDEMPOTENCY_KEY = "Idempotency-Key"

_TRY_AGAIN = (502, 503, 504)
_CONNECT_SECONDS = 10.0


def pauses() -> Iterator[float]:
    """Growing waits between attempts, uneven so that clients do not all return at once."""
    import random

    pause = 0.05
    while True:
        yield pause * random.uniform(0.5, 1)
        pause = min(pause * 2, 2.0)


class Transport:
    def __init__(self, locator: Locator, timeout: float | None, retry_for: float) -> None:
        self._locator, self._timeout, self._retry_for = locator, timeout, retry_for
        self._pool: httpx.Client | None = None
        self._lock = threading.Lock()

    def request(
        self,
        method: str,
        path: str,
        params: Mapping[str, Any] | None,
        content: bytes | None,
        headers: Mapping[str, str],
    ) -> Any:
        """Only a request with an idempotency key is repeated: the server counts it once, whatever became of a try."""
        repeatable = IDEMPOTENCY_KEY.lower() in map(str.lower, headers)
        deadline, waits = None, pauses()
        while True:
            failure: ClientError
            pause = next(waits)
            try:
                address = self._locator.locate()
                response = self._send(address, method, path, params, content, headers)
            except Unreachable as error:
                failure = error
            else:
                if response.status_code not in _TRY_AGAIN:
                    return _reply(address, response)
                failure = refusal(address.url, response.status_code, response.content)
                if (asked := response.headers.get("Retry-After", "")).isdecimal():
                    pause = max(pause, float(asked))
            deadline = deadline or time.monotonic() + self._retry_for
            if not repeatable or time.monotonic() + pause > deadline:
                raise failure
            time.sleep(pause)

    def close(self) -> None:
        with self._lock:
            if self._pool:
                self._pool.close()
            self._pool = None

    def _send(
        self,
        address: Address,
        method: str,
        path: str,
        params: Mapping[str, Any] | None,
        content: bytes | None,
        headers: Mapping[str, str],
    ) -> "httpx.Response":
        import httpx

        with self._lock:
            if self._pool is None:
                timeout = httpx.Timeout(self._timeout, connect=min(self._timeout or _CONNECT_SECONDS, _CONNECT_SECONDS))
                # A transport of our own takes no proxy from the environment, but still its certificates.
                direct = httpx.HTTPTransport() if address.is_local else None
                self._pool = httpx.Client(timeout=timeout, transport=direct)
            pool = self._pool
        given = {name: value for name, value in (params or {}).items() if value is not None}
        try:
            return pool.request(
                method,
                address.url + path,
                params=given or None,
                content=content,
                headers={**address.headers, **headers},
            )
        except (httpx.InvalidURL, httpx.LocalProtocolError) as error:
            raise ClientError(f"The request cannot be sent: {error}") from error
        except httpx.RequestError as error:
            raise no_answer(address.url, error) from error


def _reply(address: Address, response: "httpx.Response") -> Any:
    import msgspec

    if response.is_success:
        try:
            return msgspec.json.decode(response.content) if response.content else None
        except msgspec.DecodeError:
            pass
    raise refusal(address.url, response.status_code, response.content)
