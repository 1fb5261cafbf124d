"""A plain client of the live protocol, which shares no code with the SDK and asserts the protocol on every frame."""

import json
import time
from dataclasses import dataclass

from websockets.sync.client import connect

PATIENCE_SECONDS = 60


@dataclass
class Page:
    """What a client holds of one viewset."""

    index: int
    commit: int
    total: int
    ordered: bool
    columns: list
    order: list
    values: dict

    @classmethod
    def of(cls, snapshot):
        values = dict(snapshot["rows"])
        assert len(values) == len(snapshot["rows"]), "a row id is twice in a snapshot"
        facts = (snapshot[name] for name in ("index", "commit", "total", "ordered", "columns"))
        return cls(*facts, list(values), values)

    @property
    def rows(self):
        rows = [self.values[row] for row in self.order]
        return rows if self.ordered else sorted(rows, key=json.dumps)

    def apply(self, changes):
        assert changes["since"] == self.index, f"since is {changes['since']} after index {self.index}"
        assert changes["index"] > self.index and changes["commit"] >= self.commit, changes
        records = changes["records"]
        assert len({record[1] for record in records}) == len(records), "a row id is twice in a change list"
        for kind, row, *rest in records:
            assert (row in self.values) == {"insert": False, "update": True, "delete": True}[kind], (kind, row)
            assert len(rest) == (0 if kind == "delete" else 1 + self.ordered), (kind, row, rest)
            if kind == "delete":
                del self.values[row]
            else:
                self.values[row] = rest[0]
        if self.ordered:
            touched = {record[1] for record in records}
            self.order = [row for row in self.order if row not in touched]
            for position, row in sorted((record[3], record[1]) for record in records if record[0] != "delete"):
                assert 0 <= position <= len(self.order), f"position {position} is outside the page"
                self.order.insert(position, row)
        else:
            self.order = list(self.values)
        self.index, self.commit, self.total = changes["index"], changes["commit"], changes["total"]


class Live:
    """One connection. To resume, pass the `pages` of an earlier one."""

    def __init__(self, server, headers=None, pages=None, **options):
        self.pages = pages or {}
        self.viewsets, self.failures = {}, {}  # by request
        self.commit, self.stale = 0, []
        self.messages = []
        self._connecting = connect(
            f"ws://127.0.0.1:{server.port}/api/live",
            additional_headers={"Authorization": f"Bearer {server.token}"} if headers is None else headers,
            proxy=None,
            max_size=None,
            close_timeout=1,
            **options,
        )

    def __enter__(self):
        self.socket = self._connecting.__enter__()
        return self

    def __exit__(self, *failure):
        self.socket.close()

    def send(self, **message):
        self.socket.send(json.dumps(message))

    def open(self, request, **question):
        """Gives the `opened` or `error` message that answers it."""
        self.send(open=request, **question)
        return self.wait_for(lambda message: message.get("request") == request)

    def close(self, request):
        self.send(close=request)
        del self.viewsets[request]

    def page(self, request):
        return self.pages[self.viewsets[request]]

    def rows(self, request):
        """Sorted by their JSON, unless the view has an order."""
        return self.page(request).rows

    def of_type(self, kind):
        return [message for message in self.messages if message["type"] == kind]

    def wait_for(self, wanted):
        for frame in self.frames():
            for message in filter(wanted, frame):
                return message
        raise AssertionError("unreachable")

    def reach(self, commit, stale=()):
        """Reads until all viewsets but those of the `stale` requests are current to that commit."""
        frames = self.frames()
        while self.commit < commit or set(self.stale) != {self.viewsets[request] for request in stale}:
            next(frames)

    def frames(self):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            yield self.read()
        raise AssertionError(f"what was waited for did not come; the last messages: {self.messages[-5:]}"[:2000])

    def read(self, timeout=PATIENCE_SECONDS):
        *messages, progress = frame = json.loads(self.socket.recv(timeout))
        assert progress["type"] == "progress", "a frame does not end with progress"
        assert progress["commit"] >= self.commit, "progress went back"
        for message in messages:
            assert message.get("commit", 0) <= progress["commit"], "a message is ahead of its frame's progress"
            self._apply(message)
        for viewset in {message["viewset"] for message in messages if "viewset" in message} - {*progress["stale"]}:
            assert viewset in self.pages, "a viewset was opened with no snapshot, and is not stale"
            page = self.pages[viewset]
            assert len(page.order) <= page.total, "a page has more rows than its view"
            assert all(len(values) == len(page.columns) for values in page.values.values())
        self.commit, self.stale = progress["commit"], progress["stale"]
        self.messages += frame
        return frame

    def _apply(self, message):
        match message["type"]:
            case "opened":
                self.viewsets[message["request"]] = message["viewset"]
            case "snapshot":
                self.pages[message["viewset"]] = Page.of(message)
            case "changes":
                self.pages[message["viewset"]].apply(message)
            case "error":
                assert message["code"] and message["message"], message
                self.failures[message["request"]] = message
                if "viewset" not in message:
                    self.viewsets.pop(message["request"], None)
            case other:
                assert other == "deployed", message
