"""Products and sums of floats together with their rounding errors, which doubles their precision."""

from milepost.columns.native import Floats

_SPLITTER = 2.0**27 + 1


def exact_product(left: Floats, right: Floats) -> tuple[Floats, Floats]:
    """Dekker's method."""
    (a, a_low), (b, b_low), product = _halves(left), _halves(right), left * right
    return product, ((a * b - product) + a * b_low + a_low * b) + a_low * b_low


def exact_sum(left: Floats, right: Floats) -> tuple[Floats, Floats]:
    """Knuth's method."""
    total = left + right
    of_right = total - left
    return total, (left - (total - of_right)) + (right - of_right)


def _halves(values: Floats) -> tuple[Floats, Floats]:
    scaled = values * _SPLITTER
    high = scaled - (scaled - values)
    return high, values - high
