"""An operator in its place: with what it reads, and who reads it."""

import time
from collections.abc import Callable, Iterator
from typing import Protocol

from milepost.columns.delta import Delta
from milepost.dataflow.clock_filter import ClockFilter
from milepost.dataflow.group import Group
from milepost.dataflow.join import Join
from milepost.dataflow.operator import Operator, OverBudget
from milepost.dataflow.project import Project
from milepost.dataflow.regroup import Regroup
from milepost.dataflow.renumber import Renumber
from milepost.dataflow.top_rows import TopRows
from milepost.dataflow.union import Union
from milepost.limits import Limits
from milepost.sql import plan


class Consumer(Protocol):
    @property
    def needs_old_values(self) -> bool: ...

    def push(self, port: int, delta: Delta) -> None: ...

    def fail(self, error: Exception) -> None: ...


class Node:
    """One that has failed takes no more deltas, and has failed all that read it."""

    def __init__(self, step: plan.Step, limits: Limits) -> None:
        self.step, self._limits = step, limits
        self.inputs: list[Node] = []
        self.consumers: list[tuple[Consumer, int]] = []
        self.failure: Exception | None = None
        self.seconds = 0.0
        self.operator = Operator()
        try:
            self.operator = _operator(step, limits)
        except Exception as error:
            self.failure = error

    @property
    def needs_old_values(self) -> bool:
        return not self.operator.passes_ids_alone or self._old_values_are_read()

    def push(self, port: int, delta: Delta) -> None:
        self.operator.gives_old_values = self._old_values_are_read()
        self.run(lambda: self.operator.step(port, delta))

    def run(self, work: Callable[[], Delta | None]) -> None:
        """Passes on what the work gives."""
        if self.failure:
            return
        start = time.thread_time()
        try:
            delta = work()
            self.seconds += (spent := time.thread_time() - start)
            if spent > self._limits.max_step_seconds:
                raise OverBudget(f"a step that took more seconds than {self._limits.describe('max_step_seconds')}")
        except Exception as error:
            self.fail(error)
            return
        if delta is not None and not delta.empty:
            for consumer, port in self.consumers:
                consumer.push(port, delta)

    def fail(self, error: Exception) -> None:
        self.failure = error
        for consumer, _ in self.consumers:
            consumer.fail(error)

    def upstream(self) -> Iterator["Node"]:
        """Itself and all that it reads, each once."""
        seen, pending = {self}, [self]
        for node in pending:
            yield node
            pending += [each for each in dict.fromkeys(node.inputs) if each not in seen]
            seen.update(node.inputs)

    def _old_values_are_read(self) -> bool:
        return any(consumer.needs_old_values for consumer, _ in self.consumers)


def _operator(step: plan.Step, limits: Limits) -> Operator:
    match step:
        case plan.Project():
            return Project(step.projection)
        case plan.Renumber():
            return Renumber()
        case plan.Grouping():
            return Group(step)
        case plan.Join():
            return Join(step, limits)
        case plan.Union():
            return Union(len(step.inputs))
        case plan.TopRows():
            return TopRows(step)
        case plan.Regroup():
            return Regroup(step, limits)
        case plan.ClockFilter():
            return ClockFilter(step)
    return Operator()  # a scan, which its graph evaluates together with the others of its object
