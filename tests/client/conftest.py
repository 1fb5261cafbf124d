import contextlib
import socket
import threading

import pytest

from milepost.client import Client
from tests.support.shop import module_server, shop  # noqa: F401


@pytest.fixture
def client(shop):  # noqa: F811
    with Client(shop.url, shop.token) as connected:
        yield connected


class Relay:
    """A network between the client and the real server, which a test can make fail."""

    def __init__(self, port):
        self._port, self._sockets = port, []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.replies_to_lose, self.down, self.from_server = 0, False, b""
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        for each in self._sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._sockets.append(self._listener)
        self.cut()
        for each in self._sockets:
            each.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                if self.down:
                    near.close()
                    continue
                far = socket.create_connection(("127.0.0.1", self._port))
                self._sockets += [near, far]
                threading.Thread(target=self._copy, args=(near, far, False), daemon=True).start()
                threading.Thread(target=self._copy, args=(far, near, True), daemon=True).start()

    def _copy(self, source, target, is_reply):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if is_reply and self.replies_to_lose:
                    self.replies_to_lose -= 1
                    break
                if is_reply:
                    self.from_server += data
                target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def relay_to():
    with contextlib.ExitStack() as relays:
        yield lambda server: relays.enter_context(contextlib.closing(Relay(server.port)))


@pytest.fixture
def relay(relay_to, shop):  # noqa: F811
    return relay_to(shop)
