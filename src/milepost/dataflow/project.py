"""WHERE, HAVING and the select list, in the middle of a chain. It keeps nothing, and rows keep their ids."""

from milepost.columns.delta import Delta
from milepost.sql.evaluator import Evaluator
from milepost.sql.plan import Projection


class Project:
    def __init__(self, plan: Projection, zone: str) -> None:
        self._evaluator = Evaluator([plan], zone)

    def start(self) -> Delta | None:
        return None

    def step(self, delta: Delta) -> Delta:
        return self._evaluator.run(dict(enumerate(delta.columns)), delta)[0]
