"""Values that cannot be taken are marked, not raised, so that one pass over an array finds them all."""

import json

import numpy as np
import numpy.typing as npt

Mask = npt.NDArray[np.bool_]

Faults = list[tuple[Mask, str]]
"""Which values are bad, and why, in words that follow the value. For each value the first reason counts."""

_SHOWN_CHARACTERS = 80


def mark(faults: Faults, bad: Mask, reason: str) -> None:
    if bad.any():
        faults.append((bad, reason))


def any_fault(faults: Faults) -> Mask:
    bad: Mask = np.logical_or.reduce([mask for mask, _ in faults])
    return bad


def quoted(text: str) -> str:
    """A user's text for a message: short, on one line, and with nothing that a terminal would act on."""
    short = text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "…"
    return f'"{printable(short)}"'


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(
        letter if letter.isprintable() else json.dumps(letter)[1:-1].replace("\x7f", r"\u007f") for letter in text
    )
