"""Numbers as people write them, with a decimal comma or thousands marks, to plain numerals."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from milepost.formats.arrays import from_mask, matches, text_bytes
from milepost.formats.faults import Faults, Mask, mark
from milepost.formats.numbers import is_plain

_SPACERS = r"\pZ'\x{2019}"
_MINUS = r"\x{2212}"
_OTHER = {".": ",", ",": "."}


def _pattern(decimal_mark: str) -> str:
    # Groups of three, or in India of two before the last three.
    grouped = (
        rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"
        for group in (f"[{_OTHER[decimal_mark]}]", f"[{_SPACERS}]")
    )
    number = rf"(?:(?:\d+|{'|'.join(grouped)})(?:[{decimal_mark}]\d*)?|[{decimal_mark}]\d+)"
    return rf"^[\s\pZ]*(?:[-+{_MINUS}]?{number}(?:[eE][-+]?\d+)?|\({number}\)|{number}-)[\s\pZ]*$"


_PATTERNS = {decimal_mark: _pattern(decimal_mark) for decimal_mark in _OTHER}


def mark_votes(text: pa.Array) -> tuple[Mask, Mask, Mask]:
    """The values that are numbers only with a decimal point, only with a comma, and different numbers either way."""
    if is_plain(text, b""):
        none = np.zeros(len(text), bool)
        return none, none, none
    point, comma = matches(text, _PATTERNS["."]), matches(text, _PATTERNS[","])
    either = point & comma
    if either.any():
        either[either] = matches(text.filter(from_mask(either)), "[.,]")
    return point & ~comma, comma & ~point, either


def to_numerals(text: pa.Array, decimal_mark: str, numerals: Mask | None, faults: Faults) -> pa.Array:
    """`numerals` marks the values that are plain already. What is no number under either mark is left as it is."""
    if is_plain(text, b"." if decimal_mark == "." else b""):
        return text
    written = np.ones(len(text), bool) if numerals is None else ~numerals
    readable = matches(text, _PATTERNS[decimal_mark]) & written
    if not readable.all():
        other = matches(text, _PATTERNS[_OTHER[decimal_mark]]) & written & ~readable
        mark(faults, other, f'is not a number with "{decimal_mark}" as its decimal mark')
    plain = pc.replace_substring(pc.replace_substring(text, _OTHER[decimal_mark], ""), ",", ".")
    if text_bytes(plain).translate(None, b"0123456789.") and matches(plain, r"[^-\d.]|.-").any():
        plain = pc.replace_substring_regex(plain, rf"[\s{_SPACERS}]", "")
        plain = pc.replace_substring_regex(plain, rf"^(?:\((.*)\)|(.*)-|{_MINUS}(.*))$", r"-\1\2\3")
    return pc.if_else(from_mask(readable), plain, text)
