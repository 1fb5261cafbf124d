import math
import random
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest

from milepost.columns.sums import FloatSums, IntegerSums

GROUP = np.zeros(1, np.int64)


@pytest.mark.parametrize("seed", range(10))
def test_a_float_sum_is_the_exact_sum_rounded(seed):
    rng, sums, held = random.Random(seed), FloatSums(), []
    reach = rng.choice([3, 60, 1000])
    for _ in range(100):
        leaving = [held.pop(rng.randrange(len(held))) for _ in range(rng.randint(0, len(held)))]
        coming = [math.ldexp(rng.uniform(-1, 1), rng.randint(-reach - 70, reach)) for _ in range(rng.randint(1, 4))]
        held += coming
        sums.add(np.zeros(len(leaving + coming), np.int64), pa.array(leaving + coming), len(leaving))
        exact = float(sum(map(Fraction, held)))
        assert abs(sums.floats(GROUP)[0] - exact) <= (math.ulp(exact) if len(held) > 1 else 0)


@pytest.mark.parametrize(("kind", "bits"), [(pa.int64(), 63), (pa.decimal128(38, 0), 120)])
def test_an_integer_sum_is_exact(kind, bits):
    rng, sums, total = random.Random(1), IntegerSums(kind), 0
    for _ in range(100):
        old, new = (rng.randrange(-(2**bits), 2**bits) >> rng.choice([0, 50]) for _ in range(2))
        sums.add(np.zeros(2, np.int64), pa.array([old, new], kind), removed=1)
        total += new - old
        assert int.from_bytes(sums.integers(GROUP).tobytes(), "little", signed=True) == total
        assert math.isclose(sums.floats(GROUP)[0], total, rel_tol=1e-15)


def test_a_sum_past_128_bits_is_an_error():
    sums = IntegerSums(pa.decimal128(38, 0))
    sums.add(np.zeros(2, np.int64), pa.array([Decimal("9" * 38)] * 2), removed=0)
    with pytest.raises(OverflowError):
        sums.integers(GROUP)
