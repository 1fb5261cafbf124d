import pytest

from tests.support.server import Server


@pytest.fixture(scope="module")
def module_server(request, tmp_path_factory):
    """One server for a module, which may give it `ARGUMENTS` and an `ENVIRONMENT`."""
    settings = getattr(request.module, "ARGUMENTS", ()), getattr(request.module, "ENVIRONMENT", {})
    server = Server(tmp_path_factory.mktemp("server") / "data", *settings)
    server.start()
    yield server
    server.kill()
    assert "Traceback" not in server.log.read_text(), server.log.read_text()


@pytest.fixture
def shop(request, module_server):
    """That server, with the module's `TOOLBOX` and no rows."""
    module_server.apply("toolbox: test", allow_data_loss=True)
    module_server.apply(request.module.TOOLBOX)
    module_server.write(
        "milepost_rejects",
        [{"id": key} for (key,) in module_server.query("SELECT id FROM milepost_rejects")],
        op="delete",
    )
    return module_server
