import json
import stat
import subprocess
import sys
from contextlib import ExitStack

import pytest

from milepost.client import Client, ClientError, Unreachable
from milepost.client.discovery import Locator, announced

A, B = "http://127.0.0.1:9001", "http://127.0.0.1:9002"


@pytest.fixture
def announce(tmp_path, monkeypatch):
    """Leaves the notes of a server. Nothing here makes a request."""
    for name in ("URL", "TOKEN", "DATA", "ADMIN_TOKEN"):
        monkeypatch.delenv(f"MILEPOST_{name}", raising=False)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.chdir(tmp_path)

    def start(url, folder):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "admin-token").write_text(f"token of {folder}\n")
        one = servers.enter_context(ExitStack())
        one.enter_context(announced(url, tmp_path / folder))
        return one

    with ExitStack() as servers:
        yield start


def found(url=None, token=None):
    return Locator(url, token).locate()[:2]


def test_the_only_server_is_found_from_any_directory(announce, tmp_path):
    announce(A, "a")
    assert found() == (A, "token of a")
    assert [stat.S_IMODE(note.stat().st_mode) for note in tmp_path.glob("**/*.json")] == [0o600, 0o600]


def test_among_several_servers_something_must_choose(announce, monkeypatch):
    announce(A, "a")
    announce(B, "b")
    with pytest.raises(ClientError, match=r"Several servers.*MILEPOST_URL"):
        found()
    assert found("http://localhost:9002/") == (B, "token of b")
    announce("http://127.0.0.1:8420", "default")
    assert found()[1] == "token of default"
    announce("http://127.0.0.1:9003", "milepost-data")
    assert found()[1] == "token of milepost-data"
    monkeypatch.setenv("MILEPOST_DATA", "a")
    assert found() == (A, "token of a")


def test_the_variables_come_first(announce, monkeypatch):
    announce(A, "a")
    monkeypatch.setenv("MILEPOST_ADMIN_TOKEN", "administrator's")
    assert (found(), found(B)) == ((A, "administrator's"), (B, None))
    monkeypatch.setenv("MILEPOST_TOKEN", "mine")
    assert found() == (A, "mine")
    monkeypatch.setenv("MILEPOST_URL", B)
    assert found() == (B, "mine")


@pytest.mark.parametrize("url", [B, "https://127.0.0.1:9001", "http://127.0.0.1.example:9001", f"{A}/other"])
def test_a_token_on_disk_is_for_its_own_server_alone(announce, url):
    announce(A, "milepost-data")
    assert found(url) == (url, None)


def test_the_note_of_a_killed_server_gives_no_token(announce, tmp_path):
    announce(A, "milepost-data").close()
    notes = [tmp_path / "milepost-data" / "server.json", tmp_path / "state" / "milepost" / "old.json"]
    for note in notes:
        note.write_text(json.dumps({"url": A, "data": str(tmp_path / "milepost-data")}))
    assert found(A) == (A, None)
    announce(B, "b")
    assert not notes[1].exists()


def test_a_client_follows_its_folder_and_no_other_server(announce):
    first, locator = announce(A, "a"), Locator(None, None)
    assert locator.locate().url == A
    first.close()
    announce(A, "b")
    with pytest.raises(Unreachable, match="No server is running on"):
        locator.locate()
    announce(B, "a")
    assert locator.locate()[:2] == (B, "token of a")


@pytest.mark.parametrize(
    "url", ["localhost:8420", "ftp://localhost", "http://localhost:port", "http://", "http://[::1"]
)
def test_a_bad_url_is_named(url):
    with pytest.raises(ClientError, match="MILEPOST_URL"):
        Client(url, "token")


@pytest.mark.parametrize("module", ["milepost.client", "milepost.cli.main"])
def test_nothing_heavy_is_imported_before_it_is_needed(module):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    heavy = {"duckdb", "httpx", "msgspec", "numba", "numpy", "pyarrow", "rich", "ruamel", "starlette", "websockets"}
    assert module in loaded
    assert heavy.isdisjoint(loaded)
