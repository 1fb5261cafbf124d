"""Finding a server and its token.

A server keeps a note of its URL in its data folder, and another under XDG_STATE_HOME, and holds a lock on both while it
runs. A token from a data folder goes only to the URL of a locked note, so never to whatever takes the port later.
"""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from milepost.client.errors import ClientError, Unreachable

DEFAULT_PORT = 8420
DEFAULT_DATA = Path("milepost-data")

_DEFAULT_URL = f"http://127.0.0.1:{DEFAULT_PORT}"
_NOTE = "server.json"
_TOKEN = "admin-token"


class Address(NamedTuple):
    url: str
    token: str | None
    noted: bool = False

    @property
    def is_local(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        return self.noted or host in ("localhost", "::1", "0.0.0.0") or host.startswith("127.")

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}


class _Note(NamedTuple):
    url: str
    data: Path


class Locator:
    """Gives the address for each request. Once it has found a data folder, it follows that folder's server alone."""

    def __init__(self, url: str | None, token: str | None) -> None:
        url = url or os.environ.get("MILEPOST_URL")
        self._url = _checked_url(url) if url else None
        self._token = _checked_token(token or os.environ.get("MILEPOST_TOKEN", ""))
        self._named_data = Path(data).absolute() if (data := os.environ.get("MILEPOST_DATA")) else None
        self._data = None if url else self._named_data

    def locate(self) -> Address:
        if self._url and self._token:
            return Address(self._url, self._token)
        note = _running(self._data / _NOTE) if self._data else self._search()
        if note:
            self._data = note.data
            return Address(note.url, self._token or _administrator_token(note.data), noted=True)
        if self._data:
            raise Unreachable(
                f"No server is running on {self._data}. Start one with `milepost serve --data {self._data}`."
            )
        return Address(self._url or _DEFAULT_URL, self._token)

    def _search(self) -> _Note | None:
        here = _running((self._named_data or DEFAULT_DATA) / _NOTE)
        if here and (self._url is None or _is_at(here, self._url)):
            return here
        notes = list(filter(None, map(_running, _state_notes())))
        for note in notes:
            if _is_at(note, self._url or _DEFAULT_URL):
                return note
        if self._url or not notes:
            return None
        if len(notes) > 1:
            servers = ", ".join(f"{note.url} ({note.data})" for note in notes)
            raise ClientError(f"Several servers are running: {servers}. Set MILEPOST_URL to the one that you mean.")
        return notes[0]


@contextmanager
def announced(url: str, data: Path) -> Iterator[None]:
    """Lets clients on this machine find the server that this process runs."""
    text = json.dumps({"url": url, "data": str(data.absolute())})
    with ExitStack() as notes:
        # A full disk, or a service with no home, is no reason not to serve.
        with suppress(OSError):
            notes.enter_context(_locked_note(data / _NOTE, text))
        with suppress(OSError):
            _state_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            for path in _state_notes():
                if not _running(path):
                    path.unlink(missing_ok=True)
            notes.enter_context(_locked_note(_state_folder() / f"{os.urandom(8).hex()}.json", text))
        yield


@contextmanager
def _locked_note(path: Path, text: str) -> Iterator[None]:
    import fcntl

    draft = path.with_suffix(".new")
    with open(draft, "w", encoding="ascii", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        print(text, file=file, flush=True)
        draft.replace(path)
        try:
            yield
        finally:
            # By now the next server on this folder may have put its own note here.
            with suppress(FileNotFoundError):
                if os.path.samestat(path.stat(), os.fstat(file.fileno())):
                    path.unlink()


def _running(path: Path) -> _Note | None:
    with suppress(OSError), path.open("rb") as file:
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            note = json.load(file)
            return _Note(note["url"], Path(note["data"]))
    return None


def _state_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "milepost")  # noqa: PTH111


def _state_notes() -> list[Path]:
    with suppress(OSError):
        return sorted(_state_folder().glob("*.json"))
    return []


def _is_at(note: _Note, url: str) -> bool:
    return url in (note.url, note.url.replace("127.0.0.1", "localhost"), note.url.replace("[::1]", "localhost"))


def _administrator_token(data: Path) -> str | None:
    """By the server's own rule: the variable, else the file."""
    with suppress(OSError):
        return _checked_token(os.environ.get("MILEPOST_ADMIN_TOKEN") or (data / _TOKEN).read_text("utf-8"))
    return None


def _checked_url(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        plain = url.isprintable() and " " not in url and not (parts.query or parts.fragment or parts.username)
        if plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.geturl().rstrip("/")
    raise ClientError(f"The server's URL (MILEPOST_URL) is not valid. Write it like {_DEFAULT_URL}.")


def _checked_token(token: str) -> str | None:
    token = token.strip()
    if not (token.isascii() and token.isprintable()):
        raise ClientError("The token (MILEPOST_TOKEN) holds a character that a token cannot have. Copy it again.")
    return token or None
