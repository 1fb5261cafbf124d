"""A socket whose planning goes wrong or takes long, on a real server whose planner the test can trip or hold up."""

import sys

import pytest

from tests.server.calls import eventually, status
from tests.server.people import add_user, change_user
from tests.support.live import Live
from tests.support.server import Server

SERVE = """
import os, time
from milepost.cli.main import main
from milepost.reports.selects import Plans

def get(self, select, library, get=Plans.get):
    while os.path.exists(os.environ["HOLD"]):
        time.sleep(0.01)
    return 1 / 0 if "fault" in select.sql else get(self, select, library)

Plans.get = get
main()
"""
TOOLBOX = """
objects: {orders: {fields: {region: text, amount: integer}, row_filter: region = user_attribute('region')}}
views: {total: {sql: SELECT sum(amount) FROM orders}}
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planning")
    server = Server(folder / "data", (), {"HOLD": str(folder / "hold")}, (sys.executable, "-c", SERVE))
    server.hold = folder / "hold"
    server.start()
    yield server
    server.kill()


def test_a_fault_of_the_servers_ends_only_its_request(server):
    with Live(server) as live:
        assert live.open("a", sql="SELECT 'fault'")["code"] == "internal"
        assert live.open("b", sql="SELECT 1")["type"] == "opened"
    assert "ZeroDivisionError" in server.log.read_text()


def test_lost_rights_do_not_wait_for_the_new_plan(server):
    server.apply(TOOLBOX)
    server.write("orders", [{"region": "north", "amount": 10}, {"region": "south", "amount": 7}])
    with Live(add_user(server, "nora", region="north")) as live:
        live.open("a", view="total")
        server.hold.touch()
        change_user(server, "nora", attributes={"region": "south"})
        eventually(lambda: not any(viewset["viewers"] for viewset in status(server)["viewsets"]))
        live.reach(server.write("orders", {"region": "north", "amount": 1})["commit"])
        assert live.rows("a") == [[10]]
        server.hold.unlink()
        live.wait_for(lambda message: message["type"] == "opened")
        assert live.rows("a") == [[7]]
