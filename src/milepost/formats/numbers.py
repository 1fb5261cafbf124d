"""Numerals and Arrow's number types to integers, floats and decimals. What would change a value is a fault.

Arrow's casts are fast but take "0x1F" for 31 and let long decimals wrap around, so they see only text that is plain.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from milepost.formats.arrays import (
    TEXT,
    Integers,
    filled_values,
    from_values,
    joined,
    literal,
    matches,
    null_where,
    present,
    raw_values,
    text_bytes,
    text_lengths,
    to_mask,
    whole_numbers,
)
from milepost.formats.faults import Faults, Mask, mark

_INTEGER, _FLOAT, _UNSCALED = pa.int64(), pa.float64(), pa.decimal128(38, 0)
_NOT_A_NUMBER = "is not a number"
_NOT_WHOLE = "is not a whole number"
_PAST_64_BITS = "does not fit in a 64-bit integer"
_NOT_FINITE = r"(?i)^[-+]?(?:nan|inf|infinity)$"
_NUMERAL = r"^[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?0*\d{1,9})?$"
_PARTS = r"^(?:(?P<sign>-)|\+)?(?P<whole>\d*)\.?(?P<fraction>\d*)(?:[eE](?:(?P<down>-)|\+)?0*(?P<exponent>\d+))?$"
_EXACT_IN_A_FLOAT = 1e15


class _Digits(NamedTuple):
    """A number as sign, digits and a power of ten. The digits neither start nor end with 0, so zero has none."""

    sign: pa.Array
    digits: pa.Array
    power: Integers


def is_plain(text: pa.Array, also: bytes = b".") -> bool:
    return not text_bytes(text).translate(None, b"0123456789-" + also)


def integers_from_text(text: pa.Array, faults: Faults) -> pa.Array:
    if is_plain(text, b""):
        with suppress(pa.ArrowInvalid):
            return text.cast(_INTEGER)
    wide = _unscaled(text, 19, 0, faults, _NOT_WHOLE, _PAST_64_BITS)
    limbs = raw_values(wide, np.dtype((np.int64, 2)))
    mark(faults, (limbs[:, 0] >> 63 != limbs[:, 1]) & present(wide), _PAST_64_BITS)
    return from_values(limbs[:, 0].copy(), _INTEGER, wide)


def integers_from_floats(floats: pa.Array, faults: Faults) -> pa.Array:
    values = filled_values(floats.cast(_FLOAT), np.float64)
    whole = np.isfinite(values) & (np.trunc(values) == values)
    fits = whole & (values >= -(2.0**63)) & (values < 2.0**63)
    mark(faults, ~whole, _NOT_WHOLE)
    mark(faults, ~fits, _PAST_64_BITS)
    return from_values(np.where(fits, values, 0).astype(np.int64), _INTEGER, floats)


def decimals_from_text(text: pa.Array, target: pa.DataType, faults: Faults) -> pa.Array:
    if is_plain(text) and text_lengths(text).max(initial=0) + target.scale <= _UNSCALED.precision:
        with suppress(pa.ArrowInvalid):
            return text.cast(target)
    name = f"decimal({target.precision},{target.scale})"
    too_fine, too_large = f"has more decimals than the {target.scale} of {name}", f"does not fit in {name}"
    return _unscaled(text, target.precision, target.scale, faults, too_fine, too_large).view(target)


def decimals_from_floats(floats: pa.Array, target: pa.DataType) -> pa.Array | None:
    """A shortcut past text, for when every float is the nearest to some decimal of at most 15 digits."""
    if floats.type != _FLOAT or target.scale > 15:
        return None
    values, factor = filled_values(floats, np.float64), 10.0**target.scale
    if not np.abs(values).max(initial=0) < min(_EXACT_IN_A_FLOAT, 10.0**target.precision) / factor:
        return None
    unscaled = np.rint(values * factor)
    if (unscaled / factor != values).any():
        return None
    limbs = np.empty((len(values), 2), np.int64)
    limbs[:, 0] = unscaled
    limbs[:, 1] = limbs[:, 0] >> 63
    return from_values(limbs, target, floats)


def floats_from_text(text: pa.Array, faults: Faults) -> pa.Array:
    """The nearest float to each numeral, which is what a numeral means to a float."""
    if is_plain(text, b".eE+"):
        with suppress(pa.ArrowInvalid):
            floats = text.cast(_FLOAT)
            if np.isfinite(raw_values(floats, np.float64)).all():
                return floats
    text = pc.utf8_trim_whitespace(text)
    numeral = matches(text, _NUMERAL)
    bad = present(text) & ~numeral & ~matches(text, _NOT_FINITE)
    mark(faults, bad, _NOT_A_NUMBER)
    floats = null_where(text, bad).cast(_FLOAT)
    mark(faults, numeral & np.isinf(filled_values(floats, np.float64)), "does not fit in a float")
    return floats


def floats_from_integers(integers: pa.Array, faults: Faults) -> pa.Array:
    floats = integers.cast(_FLOAT, safe=False)
    back = floats.cast(_UNSCALED, safe=False)
    mark(faults, to_mask(pc.not_equal(back, integers.cast(_UNSCALED))), "has more digits than a float holds")
    return floats


def rounded_in_floats(text: pa.Array, floats: pa.Array) -> Mask:
    """The numerals that their floats would not give back."""
    before, after = (_take_apart(side, []) for side in (text, floats.cast(TEXT)))
    return to_mask(pc.not_equal(before.digits, after.digits))


def _unscaled(text: pa.Array, precision: int, scale: int, faults: Faults, too_fine: str, too_large: str) -> pa.Array:
    """Each number times ten to the `scale`, as a whole decimal."""
    sign, digits, power = _take_apart(text, faults)
    lengths = text_lengths(digits)
    zeros = np.where(lengths > 0, power + scale, 0)
    fine, large = zeros < 0, lengths + zeros > precision
    mark(faults, fine, too_fine)
    mark(faults, large, too_large)
    padding = pc.binary_repeat(literal("0"), pa.array(np.clip(zeros, 0, precision), _INTEGER))
    return null_where(joined(sign, literal("0"), digits, padding), fine | large).cast(_UNSCALED)


def _take_apart(text: pa.Array, faults: Faults) -> _Digits:
    text = pc.utf8_trim_whitespace(text)
    bad = present(text) & ~matches(text, _NUMERAL)
    mark(faults, bad, _NOT_A_NUMBER)
    sign, whole, fraction, down, exponent = pc.extract_regex(null_where(text, bad), _PARTS).flatten()
    padded = pc.ascii_ltrim(joined(whole, fraction), "0")
    digits = pc.ascii_rtrim(padded, "0")
    power = whole_numbers(exponent) * np.where(text_lengths(down) > 0, -1, 1)
    power += text_lengths(padded) - text_lengths(digits) - text_lengths(fraction)
    return _Digits(sign, digits, power)
