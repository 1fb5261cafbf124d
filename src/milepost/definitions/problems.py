"""The mistakes in a toolbox, gathered so that one attempt shows them all."""

from typing import NoReturn

from milepost.definitions.model import Place
from milepost.errors import Invalid

_MOST_SHOWN = 20


def invalid_definition(message: str) -> Invalid:
    return Invalid(message, "invalid_definition")


class Problems:
    def __init__(self) -> None:
        self._found: dict[tuple[Place, str], None] = {}

    def add(self, place: Place, message: str) -> None:
        if len(self._found) == _MOST_SHOWN:
            raise invalid_definition(f"{self._listing()}\nThere are more. Fix these first.")
        self._found[place, message] = None

    def stop(self, place: Place, message: str) -> NoReturn:
        """For a problem that nothing can be read past."""
        self.add(place, message)
        raise invalid_definition(self._listing())

    def raise_any(self) -> None:
        if self._found:
            raise invalid_definition(self._listing())

    def _listing(self) -> str:
        in_order = sorted(self._found, key=lambda problem: (problem[0].file, problem[0].line))
        return "\n".join(f"{place}: {message}" for place, message in in_order)
