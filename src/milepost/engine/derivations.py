"""Tables that follow from other tables. They are kept current on the writer, and never logged."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import pyarrow as pa

from milepost.columns.delta import Delta
from milepost.columns.id_sets import without
from milepost.columns.table import Table
from milepost.columns.versions import net_deltas

log = logging.getLogger(__name__)


class Operator(Protocol):
    schema: pa.Schema

    def step(self, source: str, delta: Delta) -> Delta:
        """Takes a change of one input, with all its columns. The ids that it gives should be dense."""

    def advance(self, now: int) -> Delta | None:
        """What the passing of time changes. Called at each commit, after `step`."""


@dataclass
class _Derivation:
    inputs: Sequence[str]
    make_operator: Callable[[], Operator]
    operator: Operator | None = None  # none once it has failed
    sources: list[Table | None] | None = None  # none until it is built
    seen: dict[str, int] = field(default_factory=dict)  # how many of each input's open edits it has had


class Derivations:
    def __init__(self, problems: dict[str, str]) -> None:
        self.tables: dict[str, Table] = {}
        self._derivations: dict[str, _Derivation] = {}
        self._problems = problems

    def add(self, name: str, inputs: Sequence[str], make_operator: Callable[[], Operator]) -> None:
        """Its inputs are objects, or derived tables that were added before it. It is built by the next `update`."""
        self._derivations[name] = _Derivation(inputs, make_operator)

    def update(self, objects: Mapping[str, Table], now: int) -> None:
        """Catches up with the open edits. One whose input was replaced is built anew; one that fails is taken out."""
        for name, derivation in self._derivations.items():
            sources = [objects.get(source) or self.tables.get(source) for source in derivation.inputs]
            try:
                if sources != derivation.sources:
                    derivation.sources = sources
                    self._build(name, derivation, now)
                elif derivation.operator:
                    self._step(name, derivation, now, lambda table, seen: net_deltas(table.edits[seen:]))
            except Exception as error:
                log.exception("The derived table %s failed", name)
                self._problems[name] = f'The derived table "{name}" failed: {error}'
                derivation.operator = None
                self.tables.pop(name, None)

    def committed(self) -> None:
        for derivation in self._derivations.values():
            derivation.seen.clear()

    def forget(self) -> None:
        """After a commit that was rolled back: operators cannot step back, so the next `update` builds them anew."""
        for derivation in self._derivations.values():
            derivation.sources = None

    def _build(self, name: str, derivation: _Derivation, now: int) -> None:
        if None in (derivation.sources or ()):
            raise LookupError("an input is missing")
        derivation.operator = derivation.make_operator()
        self.tables[name] = Table(derivation.operator.schema)
        self._step(name, derivation, now, lambda table, seen: table.snapshot().deltas())
        self.tables[name].commit()  # what is built in bulk is no change, so nothing reacts to it
        self._problems.pop(name, None)

    def _step(
        self, name: str, derivation: _Derivation, now: int, read: Callable[[Table, int], Iterable[Delta]]
    ) -> None:
        assert derivation.operator
        for source, table in zip(derivation.inputs, derivation.sources or (), strict=True):
            assert table
            for delta in read(table, derivation.seen.get(source, 0)):
                _store(self.tables[name], derivation.operator.step(source, delta))
            derivation.seen[source] = len(table.edits)
        if passed := derivation.operator.advance(now):
            _store(self.tables[name], passed)


def _store(table: Table, delta: Delta) -> None:
    if len(gone := without(delta.old_ids, delta.new_ids)):
        table.remove(gone)
    if len(delta.new_ids):
        table.make_room(int(delta.new_ids.max()) + 1)
        table.put(delta.new_ids, delta.new_columns)
