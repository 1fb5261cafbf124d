"""UNION ALL. It keeps nothing: the inputs' ids are dealt in turn, like cards."""

from milepost.columns.delta import Delta
from milepost.dataflow.operator import Operator


class Union(Operator):
    passes_ids_alone = True

    def __init__(self, inputs: int) -> None:
        self._inputs = inputs

    def step(self, port: int, delta: Delta) -> Delta:
        return delta._replace(ids=delta.ids * self._inputs + port, dropped=delta.dropped * self._inputs + port)
