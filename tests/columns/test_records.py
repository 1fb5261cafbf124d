import random
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from milepost.columns.records import Layout

MAKERS = {
    pa.string(): lambda rng: "é" * rng.choice([0, 1, 2, 5, 9, 200]) + "x" * rng.randrange(4),
    pa.binary(): lambda rng: rng.randbytes(rng.randrange(20)),
    pa.int64(): lambda rng: rng.randint(-(2**63), 2**63 - 1),
    pa.float64(): lambda rng: rng.uniform(-1e9, 1e9),
    pa.bool_(): lambda rng: rng.random() < 0.5,
    pa.date32(): lambda rng: date.fromordinal(rng.randint(1, 3_000_000)),
    pa.timestamp("us", "UTC"): lambda rng: datetime.fromtimestamp(rng.randrange(2**31), UTC),
    pa.decimal128(38, 2): lambda rng: Decimal(f"{rng.randint(-(10**37), 10**37)}e-2"),
}


@pytest.mark.parametrize("seed", range(30))
def test_columns_come_back_from_their_records(seed):
    rng = random.Random(seed)
    types = rng.choices(list(MAKERS), k=rng.choice([1, 3, 9, 70]))
    count, skipped, null_share = rng.choice([0, 1, 7, 129, 300]), rng.choice([0, 3, 13]), rng.choice([0, 0.3, 1])
    columns = [
        pa.array([None if rng.random() < null_share else MAKERS[kind](rng) for _ in range(count + skipped)], kind)
        for kind in types
    ]
    columns = [column[skipped:] for column in columns]
    layout = Layout(types)
    records = layout.pack(columns, count)

    unpacked = layout.unpack(records)
    for column in unpacked:
        column.validate(full=True)
    assert unpacked == columns
    chosen = rng.sample(range(len(types)), rng.randint(0, len(types)))
    assert layout.unpack(records, chosen) == [columns[column] for column in chosen]


def test_what_lies_under_a_null_leaves_no_trace():
    layout = Layout([pa.string(), pa.int64()])
    nothing = pa.py_buffer(b"\0")
    hiding = [
        pa.Array.from_buffers(column.type, 1, [nothing, *column.buffers()[1:]])
        for column in (pa.array(["hidden text"]), pa.array([7]))
    ]
    plain = [pa.nulls(1, pa.string()), pa.nulls(1, pa.int64())]
    assert layout.pack(hiding, 1).words.tolist() == layout.pack(plain, 1).words.tolist()


def test_columns_of_another_type_or_length_never_reach_a_kernel():
    for column in (pa.array([1, 2], pa.int32()), pa.array([1])):
        with pytest.raises(TypeError):
            Layout([pa.int64()]).pack([column], 2)
