import json
import socket
import subprocess
from contextlib import ExitStack, suppress

import httpx

from tests.support.running import MILEPOST, bare_environment, running

URL = r"http://127\.0\.0\.1:\d+"


def run(home, *arguments, **variables):
    """From the root directory, so that only the note under XDG_STATE_HOME can lead to the server."""
    environment = bare_environment(home) | variables
    return subprocess.run(
        [*MILEPOST, *arguments], cwd="/", env=environment, capture_output=True, text=True, timeout=180
    )


def test_commands_find_the_server_that_serve_started(tmp_path):
    environment = bare_environment(tmp_path) | {"MILEPOST_ALLOWED_HOSTS": "a.example, b.example"}
    with running([*MILEPOST, "serve", "--port", "0", "--clock", "manual"], tmp_path, environment) as server:
        url = server.wait_for(URL)
        assert run(tmp_path, "query", "SELECT year(now()) AS y", "--format", "csv").stdout == "y\n1970\n"
        token = (tmp_path / "milepost-data" / "admin-token").read_text().strip()
        headers = {"Authorization": f"Bearer {token}", "Host": "b.example"}
        assert httpx.get(f"{url}/api/status", headers=headers, trust_env=False).status_code == 200

        rivals = [("--data", tmp_path / "milepost-data", "--port", "0"), ("--data", tmp_path / "b", "--port", url[17:])]
        for rival in rivals:
            refused = run(tmp_path, "serve", *rival)
            assert (refused.returncode, "Traceback" in refused.stderr) == (1, False)
        assert run(tmp_path, "link").stdout.startswith(f"{url}/sign-in?")
        assert server.interrupt() == 0
    assert token not in server.output
    assert "Traceback" not in server.output
    assert list(tmp_path.glob("state/milepost/*")) == []


def test_a_bad_setting_is_a_message(tmp_path):
    result = run(tmp_path, "serve", "--data", tmp_path / "data", "--port", "0", MILEPOST_MAX_FIELDS="many")
    assert (result.returncode, result.stderr) == (
        1,
        'MILEPOST_MAX_FIELDS is "many". Set it to a whole number, such as 2000.\n',
    )


def test_the_demo_avoids_a_busy_port_makes_traffic_and_leaves_nothing(tmp_path):
    with ExitStack() as stack:
        with suppress(OSError):  # then it is busy already
            stack.enter_context(socket.create_server(("127.0.0.1", 8420)))
        demo = stack.enter_context(running([*MILEPOST, "demo"], tmp_path, bare_environment(tmp_path)))
        assert ":8420/" not in demo.wait_for(rf"^{URL}/sign-in\?\S+$")
        command = [*MILEPOST, "watch", "SELECT max(epoch(placed_at)) AS latest FROM orders", "--format", "json"]
        with running(command, tmp_path, bare_environment(tmp_path)) as watch:
            _, first, last = map(json.loads, watch.wait_for(r"\A(.*\n){3}").splitlines())
        assert first["rows"][0]["latest"] < last["rows"][0]["latest"]
        assert len(list(tmp_path.glob("milepost-demo-*"))) == 1
        assert demo.interrupt() == 0
    assert "Traceback" not in demo.output
    assert list(tmp_path.glob("milepost-d*")) == []


def test_a_demo_that_cannot_deploy_stops_and_says_why(tmp_path):
    result = run(tmp_path, "demo", "--port", "0", MILEPOST_MAX_FIELDS="2")
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    assert "MILEPOST_MAX_FIELDS" in result.stderr
