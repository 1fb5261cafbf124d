from pathlib import Path

import pytest

from tests.support.server import Server

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture
def shared_data():
    """Public data sets, which are kept beside the checkout and never in it."""
    if not SHARED_DATA.is_dir():
        pytest.skip("../shared/data is absent")
    return SHARED_DATA


@pytest.fixture
def start_server(tmp_path):
    """Starts real server processes, and stops them when the test ends."""
    servers = []

    def start(*arguments, data=None, **environment):
        servers.append(Server(data or tmp_path / f"data{len(servers)}", arguments, environment))
        servers[-1].start()
        return servers[-1]

    yield start
    for server in servers:
        server.kill()


@pytest.fixture
def server(start_server):
    return start_server()
