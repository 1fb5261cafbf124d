"""Runs views. Equal steps of their plans are one node, so they share its work and its state.

New views are built in a graph of their own, which reads the running graph's nodes through taps, and is then merged in.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from milepost.columns.delta import Delta
from milepost.dataflow.node import Consumer, Node
from milepost.dataflow.page import Page
from milepost.dataflow.scans import Scans
from milepost.limits import Limits
from milepost.sql import plan


class Tap:
    """Keeps a running node's rows, and then its deltas, until the new nodes that read it can take them."""

    needs_old_values = True

    def __init__(self, running: Node, stand_in: Node) -> None:
        self.running, self.stand_in = running, stand_in
        self.waiting = deque(running.operator.replay())
        running.consumers.append((self, 0))

    def push(self, port: int, delta: Delta) -> None:
        self.waiting.append(delta)

    def fail(self, error: Exception) -> None:
        self.stand_in.fail(error)


class Graph:
    def __init__(self, limits: Limits, running: "Graph | None" = None) -> None:
        self._limits, self._running = limits, running
        self._nodes: dict[Node, None] = {}  # each after those that it reads
        self._by_step: dict[plan.Step, Node] = {}
        self._scans: dict[str, Scans] = {}
        self._clocked: dict[Node, None] = {}
        self._taps: dict[Node, Tap] = {}

    @property
    def tables(self) -> list[str]:
        return list(self._scans)

    @property
    def wake_at(self) -> int | None:
        return min((n.operator.wake_at for n in self._clocked if n.operator.wake_at is not None), default=None)

    @property
    def has_tapped_deltas(self) -> bool:
        return any(tap.waiting for tap in self._taps.values())

    def add(self, page: Page) -> None:
        page.root = self._node(page.plan.root)
        _connect(page.root, page, 0)

    def start(self, now: int) -> None:
        """Once its views are added, and before any rows. Readers start first, to be ready for their inputs' rows."""
        for node in reversed(self._nodes):
            node.run(partial(node.operator.advance, now))
            node.run(node.operator.start)

    def remove(self, page: Page) -> None:
        if page.root:
            self._disconnect(page.root, page)

    def advance(self, now: int) -> None:
        for node in reversed(self._clocked):
            node.run(partial(node.operator.advance, now))

    def settle(self) -> None:
        """Once everything of a commit has been pushed."""
        for node in self._nodes:
            if node.operator.standing_error and not node.failure:
                node.fail(node.operator.standing_error)

    def feed(self, table: str, read: Callable[[list[int]], Iterable[Delta]]) -> Iterator[None]:
        """Pushes the deltas that `read` gives for the columns that are needed, and pauses after each."""
        if scans := self._scans.get(table):
            for delta in read(columns := scans.columns):
                scans.push(columns, delta)
                yield

    def drain_taps(self) -> Iterator[None]:
        while tap := next((tap for tap in self._taps.values() if tap.waiting), None):
            tap.stand_in.run(tap.waiting.popleft)
            yield

    def merge(self, built: "Graph") -> None:
        """Both must be at the same commit."""
        for stand_in, tap in built._taps.items():
            tap.running.consumers.remove((tap, 0))
            for consumer, port in stand_in.consumers:
                tap.running.consumers.append((consumer, port))
                if isinstance(consumer, Node):
                    consumer.inputs[port] = tap.running
                elif isinstance(consumer, Page):
                    consumer.root = tap.running
        for node in built._nodes:
            self._register(node)

    def _node(self, step: plan.Step) -> Node:
        if node := self._by_step.get(step):
            return node
        running = self._running and self._running._by_step.get(step)
        if running and running.operator.can_replay and not running.failure:
            node = self._by_step[step] = Node(plan.Step((), step.types), self._limits)
            try:
                self._taps[node] = Tap(running, node)
                return node
            except Exception:  # it cannot give all its rows at once, so the new view gets a node of its own
                del self._by_step[step]
        node = Node(step, self._limits)
        node.inputs = [self._node(each) for each in step.inputs]
        for port, source in enumerate(node.inputs):
            _connect(source, node, port)
        self._register(node)
        return node

    def _register(self, node: Node) -> None:
        self._nodes[node] = None
        if (known := self._by_step.get(node.step)) is None or known.failure:
            self._by_step[node.step] = node
        if isinstance(node.step, plan.Scan):
            self._scans.setdefault(node.step.object.name, Scans(self._limits)).add(node)
        elif isinstance(node.step, plan.ClockFilter):
            self._clocked[node] = None

    def _disconnect(self, node: Node, consumer: Consumer) -> None:
        node.consumers = [each for each in node.consumers if each[0] is not consumer]
        if node.consumers:
            return
        if (tap := self._taps.pop(node, None)) and self._running:
            self._running._disconnect(tap.running, tap)
        if node not in self._nodes:
            return
        del self._nodes[node]
        self._clocked.pop(node, None)
        if self._by_step.get(node.step) is node:
            del self._by_step[node.step]
        if isinstance(node.step, plan.Scan):
            self._scans[table := node.step.object.name].remove(node)
            if not self._scans[table]:
                del self._scans[table]
        for source in node.inputs:
            self._disconnect(source, node)


def _connect(source: Node, consumer: Consumer, port: int) -> None:
    source.consumers.append((consumer, port))
    if source.failure:
        consumer.fail(source.failure)
