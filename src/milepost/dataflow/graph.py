"""Runs views. Those over one object share its deltas, and the statement that evaluates their expressions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol

from milepost.columns.delta import Delta
from milepost.dataflow.group import Group
from milepost.dataflow.page import Page
from milepost.dataflow.project import Project
from milepost.dataflow.renumber import Renumber
from milepost.sql.database import plain_message
from milepost.sql.evaluator import Evaluator
from milepost.sql.plan import Grouping, Plan

_VIEWS_A_STATEMENT = 64  # opening or closing a view prepares its statement again


class Step(Protocol):
    def start(self) -> Delta | None: ...

    def step(self, delta: Delta) -> Delta: ...


class Chain:
    """One view's operators, after its scan. Once it has failed it takes no more deltas."""

    def __init__(self, plan: Plan, offset: int, limit: int) -> None:
        self.plan = plan
        self.page = Page(plan, offset, limit)
        self.failure: str | None = None
        self._steps: list[Step] = [Renumber()] if plan.scan.where and _keeps_rows(plan) else []
        self.guarded(self._build)

    def push(self, delta: Delta, first: int = 0) -> None:
        for step in self._steps[first:]:
            if delta.empty:
                return
            delta = step.step(delta)
        if not delta.empty:
            self.page.step(delta)

    def guarded(self, work: Callable[..., object], *arguments: object) -> None:
        """A view fails alone."""
        try:
            if self.failure is None:
                work(*arguments)
        except Exception as error:
            self.failure = plain_message(error) or type(error).__name__

    def _build(self) -> None:
        for position, step in enumerate(self.plan.steps):
            regrouped = any(isinstance(later, Grouping) for later in self.plan.steps[position + 1 :])
            self._steps.append(Group(step, regrouped) if isinstance(step, Grouping) else Project(step, self.plan.zone))
        for position, operator in enumerate(self._steps):
            if rows := operator.start():
                self.push(rows, position + 1)


class _Scan:
    """Some views with the same object and zone."""

    def __init__(self, chains: Sequence[Chain]) -> None:
        self.chains = list(chains)
        self._evaluator: Evaluator | None = None

    def replace(self, chains: Iterable[Chain]) -> None:
        self.chains, self._evaluator = list(chains), None

    def reads(self) -> set[int]:
        scans = [chain.plan.scan for chain in self.chains]
        return {column for scan in scans for each in (scan.where, *scan.outputs) if each for column in each.reads}

    def push(self, columns: Sequence[int], delta: Delta) -> None:
        if any(chain.failure for chain in self.chains):
            self.replace(chain for chain in self.chains if not chain.failure)
        try:
            deltas = self._evaluate(columns, delta)
        except Exception:  # find whose expression it was
            for chain in self.chains:
                chain.guarded(lambda alone: alone.push(_Scan([alone])._evaluate(columns, delta)[0]), chain)
            return
        for chain, own in zip(self.chains, deltas, strict=True):
            chain.guarded(chain.push, own)

    def _evaluate(self, columns: Sequence[int], delta: Delta) -> list[Delta]:
        if not self.chains:
            return []
        if self._evaluator is None:
            self._evaluator = Evaluator([chain.plan.scan for chain in self.chains], self.chains[0].plan.zone)
        return self._evaluator.run(dict(zip(columns, delta.columns, strict=True)), delta)


class Graph:
    def __init__(self) -> None:
        self._scans: dict[str, list[_Scan]] = {}
        self._columns: dict[str, list[int]] = {}

    @property
    def tables(self) -> list[str]:
        return list(self._scans)

    def add(self, chain: Chain) -> None:
        scans = self._scans.setdefault(chain.plan.table, [])
        self._columns.pop(chain.plan.table, None)
        for scan in scans:
            if 0 < len(scan.chains) < _VIEWS_A_STATEMENT and scan.chains[0].plan.zone == chain.plan.zone:
                scan.replace([*scan.chains, chain])
                return
        scans.append(_Scan([chain]))

    def remove(self, chain: Chain) -> None:
        table = chain.plan.table
        for scan in self._scans.get(table, ()):
            if chain in scan.chains:
                scan.replace(other for other in scan.chains if other is not chain)
        self._columns.pop(table, None)
        if scans := [scan for scan in self._scans.pop(table, ()) if scan.chains]:
            self._scans[table] = scans

    def feed(self, table: str, read: Callable[[list[int]], Iterable[Delta]]) -> Iterator[None]:
        """Pushes the deltas that `read` gives for the columns that are needed, and pauses after each."""
        if table not in self._scans:
            return
        if table not in self._columns:
            self._columns[table] = sorted(set().union(*(scan.reads() for scan in self._scans[table])))
        columns = self._columns[table]
        for delta in read(columns):
            for scan in self._scans.get(table, ()):
                scan.push(columns, delta)
            yield


def _keeps_rows(plan: Plan) -> bool:
    """True if something holds a value for each of the scan's rows."""
    if not plan.steps:
        return True
    first = plan.steps[0]
    return isinstance(first, Grouping) and any(each.function in ("min", "max") for each in first.aggregates)
