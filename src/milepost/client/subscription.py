"""A live table that follows a view, through lost connections and restarts of the server."""

import time
from collections.abc import Callable, Iterator
from typing import Any, Self

from milepost.client.discovery import Locator
from milepost.client.encoding import encode_json
from milepost.client.errors import ClientError, ServerError, Unreachable
from milepost.client.live_socket import LiveSocket
from milepost.client.page import Page
from milepost.client.results import LiveTable
from milepost.client.transport import pauses

_STATUS_OF_CODE = {"malformed": 400, "forbidden": 403, "not_found": 404, "too_large": 413, "unavailable": 503}


class Subscription:
    """Iterating gives the table as it is now, and again after each frame that changes its rows, total or staleness."""

    def __init__(self, locator: Locator, request: dict[str, Any], typed: bool, timeout: float | None) -> None:
        self._locator, self._request, self._typed, self._timeout = locator, request, typed, timeout
        self._socket: LiveSocket | None = None
        self._page: Page | None = None
        self._opened = self._closed = self._stale = self._unseen = False
        self._failure: str | None = None  # of the view
        self._loss: str | None = None  # of the connection
        self._pauses, self._retry_at = pauses(), 0.0
        try:
            self._run_until(lambda: self._page is not None, timeout)
        except BaseException:
            self.close()
            raise

    @property
    def table(self) -> LiveTable:
        """The table as last received. Reading it does not wait, and takes in nothing new."""
        page = self._page
        assert page is not None
        return LiveTable(page.columns, page.rows, page.commit, page.total, self._stale, self._loss or self._failure)

    def next(self, timeout: float | None = None) -> LiveTable:
        """Waits for a table that has not been given yet."""
        return self._wait(lambda: self._unseen, timeout)

    def wait_for(self, commit: int, timeout: float | None = None) -> LiveTable:
        """Waits until the table is current to this commit, or to a later one."""

        def reached() -> bool:
            # Not `stale`: under steady writes a view that is rerun stays a little behind for ever.
            return self._page is not None and self._page.commit >= commit and self._opened and not self._failure

        return self._wait(reached, timeout)

    def close(self) -> None:
        """Ends the subscription. From another thread, this ends an iteration that is waiting."""
        self._closed = True
        self._disconnect()

    def __iter__(self) -> Iterator[LiveTable]:
        while self._run_until(lambda: self._unseen, self._timeout):
            yield self.next()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _wait(self, done: Callable[[], bool], timeout: float | None) -> LiveTable:
        if not self._run_until(done, self._timeout if timeout is None else timeout):
            raise ClientError("The subscription is closed. Subscribe again.")
        self._unseen = False
        return self.table

    def _run_until(self, done: Callable[[], bool], timeout: float | None) -> bool:
        """Takes in frames until `done`, or returns False once closed."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while not self._closed:
            if done():
                return True
            left = None if deadline is None else max(deadline - time.monotonic(), 0.0)
            self._step(left)
            if left == 0 and not done():
                raise TimeoutError(f"The awaited change did not come within {timeout:g} seconds.")
        self._disconnect()
        return False

    def _step(self, timeout: float | None) -> None:
        try:
            if socket := self._socket:
                for message in socket.receive(timeout):
                    self._take(message)
            elif (pause := self._retry_at - time.monotonic()) > 0:
                time.sleep(pause if timeout is None else min(pause, timeout))
            else:
                self._connect(timeout)
        except Unreachable as error:
            if self._page is None:
                raise
            self._disconnect()
            self._retry_at = time.monotonic() + next(self._pauses)
            self._unseen |= self._loss is None
            self._stale, self._loss = True, str(error)
        except ServerError:
            self.close()
            raise

    def _connect(self, timeout: float | None) -> None:
        request = {"open": "table", **self._request}
        if self._page:
            request["resume"] = {"viewset": self._page.viewset, "index": self._page.index}
        # A caller that polls with a short timeout must still leave time for a handshake.
        patience = None if timeout is None else max(timeout, 1.0)
        self._socket = LiveSocket(self._locator.locate(), encode_json(request), patience)

    def _disconnect(self) -> None:
        socket, self._socket, self._opened = self._socket, None, False
        if socket:
            socket.close()

    def _take(self, message: dict[str, Any]) -> None:
        page = self._page
        match message["type"]:
            case "opened":
                self._opened, self._loss, self._pauses = True, None, pauses()
            case "snapshot":
                self._page, self._failure, self._unseen = Page(message, self._typed), None, True
            case "changes" if page:
                if message["since"] != page.index:
                    raise Unreachable("A change list went missing.")
                page.apply(message)
                self._unseen = True
            case "progress" if page and self._opened:
                stale = page.viewset in message["stale"]
                self._unseen |= stale != self._stale
                self._stale = stale
                if not stale:
                    page.commit = max(page.commit, message["commit"])
            case "error" if page and "viewset" in message:
                self._failure, self._stale, self._unseen = message["message"], True, True
            case "error":
                raise ServerError(_STATUS_OF_CODE.get(message["code"], 422), message["code"], message["message"])
