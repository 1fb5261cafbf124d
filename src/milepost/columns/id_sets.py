"""Sets of ids. NumPy's own hash them, which is several times slower than sorting and holds the GIL meanwhile."""

import numpy as np

from milepost.columns.native import Longs, Mask


def distinct(ids: Longs) -> Longs:
    """In rising order."""
    ordered = np.sort(ids)
    return np.compress(np.diff(ordered, prepend=-1) != 0, ordered)


def among(ids: Longs, others: Longs) -> Mask:
    if not len(ids) or not len(others):
        return np.zeros(len(ids), np.bool_)
    ordered = np.sort(others)
    found: Mask = ordered[np.minimum(np.searchsorted(ordered, ids), len(ordered) - 1)] == ids
    return found


def without(ids: Longs, others: Longs) -> Longs:
    return np.compress(~among(ids, others), ids)
