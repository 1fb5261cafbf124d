"""WHERE, HAVING and the select list, between other operators. It keeps nothing, and rows keep their ids."""

from milepost.columns.delta import Delta
from milepost.dataflow.operator import Operator
from milepost.sql.evaluator import Evaluator
from milepost.sql.plan import Projection


class Project(Operator):
    passes_ids_alone = True

    def __init__(self, projection: Projection) -> None:
        self._evaluator = Evaluator([projection])

    def step(self, port: int, delta: Delta) -> Delta:
        return self._evaluator.run(dict(enumerate(delta.columns)), delta)[0]
