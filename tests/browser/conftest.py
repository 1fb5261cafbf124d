import pytest

from tests.support.browser import browser, page  # noqa: F401
from tests.support.server import Server


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("browser") / "data")
    server.start()
    yield server
    server.kill()


@pytest.fixture
def deploy(shared_server):
    """Applies a toolbox to the module's server, and empties it again when the test ends."""

    def apply(yaml):
        shared_server.apply(yaml, allow_data_loss=True)
        return shared_server

    yield apply
    apply("toolbox: test")
