"""What the graph knows of an operator."""

from collections.abc import Iterator

from milepost.columns.delta import Delta


class Rebuild(Exception):
    """The operator's state cannot follow this change, though a new one could start from the result."""


class OverBudget(Exception):
    """The view asks too much of the server's own process, so it is rerun in a worker, under that one's limits."""


class Operator:
    can_replay = False
    passes_ids_alone = False  # true if it can pass on old rows that come without their values
    gives_old_values = True  # set by the graph: false while nobody reads them
    standing_error: Exception | None = None  # one that counts only if it is still there when the step ends
    wake_at: int | None = None  # when the clock alone will next change its rows

    @property
    def rows(self) -> int | None:
        """How many it keeps something for."""
        return None

    @property
    def bytes(self) -> int:
        return 0

    def start(self) -> Delta | None:
        """Its rows before any input."""
        return None

    def step(self, port: int, delta: Delta) -> Delta:
        """`port` is the input that has changed."""
        raise NotImplementedError

    def advance(self, now: int) -> Delta | None:
        return None

    def replay(self) -> Iterator[Delta]:
        """All its present rows, as inserts, for a view that starts to share it."""
        raise NotImplementedError
