"""WHERE, HAVING and the select list, between other operators. Rows keep their ids.

Amid a step its input passes through states that no commit had, such as a count that is still zero. So a row on which
an expression fails is only held back, by id, and the error counts if that row is still there when the step ends.
"""

import numpy as np

from milepost.columns.delta import Delta
from milepost.columns.id_sets import without
from milepost.columns.native import NO_IDS, Longs
from milepost.dataflow.operator import Operator
from milepost.sql.database import SQL_ERRORS
from milepost.sql.evaluator import Evaluator, without_failing_rows
from milepost.sql.plan import Projection


class Project(Operator):
    passes_ids_alone = True

    def __init__(self, projection: Projection) -> None:
        self._projection, self._evaluator = projection, Evaluator([projection])
        self._sieve: Evaluator | None = None
        self._held_back: Longs = NO_IDS

    def step(self, port: int, delta: Delta) -> Delta:
        if len(self._held_back):
            self._held_back = without(self._held_back, delta.old_ids)
            self.standing_error = self.standing_error if len(self._held_back) else None
        try:
            return self.evaluate(delta)
        except SQL_ERRORS as error:
            try:
                self._sieve = self._sieve or Evaluator([without_failing_rows(self._projection)])
            except SQL_ERRORS:
                raise error from None
            (sound,) = self._sieve.run(dict(enumerate(delta.columns)), delta)
            if len(failing := without(delta.new_ids, sound.new_ids)):
                self._held_back, self.standing_error = np.concatenate((self._held_back, failing)), error
            return self.evaluate(sound)

    def evaluate(self, delta: Delta) -> Delta:
        return self._evaluator.run(dict(enumerate(delta.columns)), delta)[0]
