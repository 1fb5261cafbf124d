import random

import numpy as np
import pyarrow as pa
import pytest

from milepost.columns.key_index import KeyIndex
from milepost.columns.table import Table
from milepost.columns.versions import net_deltas

SCHEMA = pa.schema([("key", pa.string()), ("value", pa.string())])


def put(table, pairs):
    rows = pa.record_batch([[key for key, _ in pairs], [value for _, value in pairs]], schema=SCHEMA)
    table.put(table.locate(rows), rows.columns)


def remove(table, keys):
    table.remove(table.locate(pa.record_batch({"key": pa.array(keys, pa.string())}), add=False))


def contents(snapshot):
    return {row["key"]: row["value"] for batch in snapshot.batches() for row in batch.to_pylist()}


@pytest.mark.parametrize("seed", range(6))
def test_snapshots_and_deltas_hold_while_the_table_moves_on(seed):
    """Some values are large, so that the heap grows, reuses its blocks and is compacted under its readers."""
    rng, table, twin = random.Random(seed), Table(SCHEMA, ["key"]), {}
    snapshots, history, follower = [], [], {}
    for _ in range(80):
        before = dict(twin)
        for _ in range(rng.randint(1, 3)):
            keys = [f"key {rng.randrange(500)}" for _ in range(rng.choice([1, 20, 900]))]
            if rng.random() < 0.6:
                pairs = [(key, str(rng.random()) * rng.choice([1, 2, 3000 if seed % 2 else 5])) for key in keys]
                put(table, pairs)
                twin.update(pairs)
            else:
                remove(table, keys)
                twin = {key: value for key, value in twin.items() if key not in keys}
        if rng.random() < 0.2:
            table.roll_back()
            twin = before
        history += table.commit()
        assert table.rows == len(twin)

        snapshots.append((table.snapshot(), dict(twin)))
        while snapshots and rng.random() < 0.6:
            snapshot, expected = snapshots.pop(rng.randrange(len(snapshots)))
            assert contents(snapshot) == expected
        if rng.random() < 0.4:
            for delta in net_deltas(history):
                rows = list(zip(delta.ids.tolist(), *(column.to_pylist() for column in delta.columns), strict=True))
                for row_id, *old in rows[: delta.removed]:
                    assert follower.pop(row_id) == old
                follower.update((row_id, new) for row_id, *new in rows[delta.removed :])
            history = []
            assert dict(follower.values()) == twin


def test_rewriting_rows_and_replacing_keys_takes_no_more_memory():
    table, sizes = Table(SCHEMA, ["key"]), []
    for turn in range(30):
        put(table, [(f"kept {n}", f"value {turn:02}") for n in range(1000)])
        put(table, [(f"passing {turn:02} {n}", "") for n in range(1000)])
        remove(table, [f"passing {turn - 1:02} {n}" for n in range(1000)])
        table.commit()
        snapshot = table.snapshot()
        sizes.append((len(snapshot.addresses), snapshot.version.heap.top))
        del snapshot
    assert sizes[-1] == sizes[5]


def test_deleting_most_rows_gives_their_memory_back():
    table = Table(SCHEMA, ["key"])
    put(table, [(str(n), "x" * 1000) for n in range(10_000)])
    table.commit()
    remove(table, [str(n) for n in range(10, 10_000)])
    table.commit()
    table.reclaim()
    assert table.snapshot().version.heap.top < 2000
    assert contents(table.snapshot()) == {str(n): "x" * 1000 for n in range(10)}


@pytest.mark.parametrize("seed", range(4))
def test_keys_keep_their_ids_while_others_come_and_go(seed):
    rng, index, twin = random.Random(seed), KeyIndex([pa.string(), pa.int64()]), {}
    for _ in range(25):
        keys = [(rng.choice([None, "", "a", "b" * 900]), rng.choice([None, rng.randrange(9000)])) for _ in range(4000)]
        columns = [pa.array([a for a, _ in keys], pa.string()), pa.array([b for _, b in keys], pa.int64())]
        assert index.locate(columns, len(keys), add=False).tolist() == [twin.get(key, -1) for key in keys]
        ids = index.locate(columns, len(keys), add=True)
        assert ids.tolist() == [twin.setdefault(key, own) for key, own in zip(keys, ids.tolist(), strict=True)]
        assert len(set(twin.values())) == len(twin) == len(index)
        assert index.keys(ids) == columns
        leaving = rng.sample(list(twin), int(len(twin) * rng.choice([0, 0.1, 0.1, 0.9])))
        index.release(np.array([twin.pop(key) for key in leaving], np.int64))
