"""Seeded random opening, closing, resuming, failing and redeploying, against one-off SQL."""

import random
from contextlib import ExitStack

import pytest

from tests.server.calls import ask, status
from tests.support.live import Live

TOOLBOX = "objects: {things: {key: [id], fields: {id: integer, n: integer}}}"
SELECTS = [
    "SELECT * FROM things ORDER BY n, id",
    "SELECT n, count(*) FROM things GROUP BY n ORDER BY n",
    "SELECT max(n) FROM things",
    "SELECT sum(CASE WHEN n = 0 THEN error('zero') ELSE n END) FROM things",
]


class Viewer:
    def __init__(self, server, sockets):
        self.server, self.sockets, self.wanted = server, sockets, {}
        self.live = sockets.enter_context(Live(server))

    def open(self, request, sql):
        self.wanted[request] = sql
        self.live.send(open=request, sql=sql)

    def close(self, request):
        self.wanted.pop(request, None)
        self.live.send(close=request)

    def reconnect(self):
        old = self.live
        old.socket.close()
        self.live = self.sockets.enter_context(Live(self.server, pages=old.pages))
        for request, sql in self.wanted.items():
            viewset = old.viewsets.get(request)
            resume = {"viewset": viewset, "index": old.pages[viewset].index} if viewset in old.pages else None
            self.live.send(open=request, sql=sql, resume=resume)

    def settle(self, commit, answers):
        """Ends only if every request comes to show its answer, or to be stale where its SQL fails."""
        live = self.live

        def agrees(request, sql):
            viewset = live.viewsets.get(request)
            if answers[sql] is None:
                return viewset in live.stale
            return viewset in live.pages and viewset not in live.stale and live.rows(request) == answers[sql]

        frames = live.frames()
        while live.commit < commit or not all(agrees(*each) for each in self.wanted.items()):
            next(frames)
        assert all(error["code"] == "view_failed" for error in live.of_type("error"))


@pytest.mark.parametrize("seed", [1, 2])
def test_every_request_comes_to_equal_its_sql(shop, seed):
    chance = random.Random(seed)
    with ExitStack() as sockets:
        viewers = [Viewer(shop, sockets) for _ in range(3)]
        for step in range(1, 301):
            viewer, request = chance.choice(viewers), chance.choice("abc")
            match chance.choices(["write", "open", "close", "reconnect", "deploy"], [10, 8, 3, 2, 1])[0]:
                case "write":
                    rows = [{"id": chance.randrange(8), "n": chance.randrange(12)} for _ in range(2)]
                    shop.write("things", rows, op=chance.choice(["upsert", "upsert", "delete"]))
                case "open":
                    viewer.open(request, chance.choice(SELECTS))
                case "close":
                    viewer.close(request)
                case "reconnect":
                    viewer.reconnect()
                case "deploy":
                    extra = chance.choice(["", ", extra: text"])
                    shop.apply(TOOLBOX.replace("n: integer", f"n: integer{extra}"), allow_data_loss=True)
            if step % 20 == 0:
                commit, answers = status(shop)["commit"], {sql: ask(shop, sql).json().get("rows") for sql in SELECTS}
                for viewer in viewers:
                    viewer.settle(commit, answers)
