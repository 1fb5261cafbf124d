"""Numbers as people write them, with a decimal comma or thousands marks, to plain numerals."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from milepost.formats.arrays import filled_values, from_mask, matches, present, text_bytes, text_lengths, to_mask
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
    votes, doubtful = np.zeros((3, len(text)), bool), present(text)
    if is_plain(text):  # as programs write them: only a point before three digits, or two points, need a closer look
        points = filled_values(pc.count_substring(text, "."), np.int32)
        decimals = text_lengths(text) - filled_values(pc.find_substring(text, "."), np.int32) - 1
        votes[0] = (points == 1) & (decimals != 3) & ~to_mask(pc.ends_with(text, "-"))
        doubtful = (points > 0) & ~votes[0]
    if doubtful.any():
        some = text.filter(from_mask(doubtful))
        point, comma = matches(some, _PATTERNS["."]), matches(some, _PATTERNS[","])
        votes[:, doubtful] = point & ~comma, comma & ~point, point & comma & matches(some, "[.,]")
    return votes[0], votes[1], votes[2]


def to_numerals(text: pa.Array, decimal_mark: str, numerals: Mask | None, faults: Faults) -> pa.Array:
    """`numerals` marks the values that are plain already. What is no number under either mark is left as it is."""
    if is_plain(text, b"." if decimal_mark == "." else b"") and not to_mask(pc.ends_with(text, "-")).any():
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
