"""derive and react."""

import random

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from milepost.columns.delta import Delta
from milepost.engine.changes import Define, Drop, MoveClock
from milepost.errors import DiskFull, Invalid
from milepost.formats.arrow_types import arrow_schema
from tests.engine.rig import AUDIT, ORDERS, change


class Inverse:
    """60 divided by n, so 0 makes it fail."""

    schema = arrow_schema(ORDERS)

    def step(self, source, delta):
        return delta._replace(columns=[delta.columns[0], pc.divide(60, delta.columns[1])])

    def advance(self, now):
        return None


class Total:
    """One row, with the time and the sum of n. It keeps state, so a delta that it gets twice or never shows."""

    schema = arrow_schema(ORDERS)

    def __init__(self):
        self.total = 0

    def step(self, source, delta):
        values = delta.columns[1].to_pylist()
        self.total += sum(values[delta.removed :]) - sum(values[: delta.removed])
        return Delta(delta.columns, delta.ids[:0])

    def advance(self, now):
        return Delta([pa.array([now]), pa.array([self.total])], pa.array([0]).to_numpy().copy())


def auditing(delta):
    keys, values = (column.to_pylist() for column in delta.new_columns)
    return [change(dict(zip(keys, values, strict=True)), schema=AUDIT)]


def test_derived_tables_follow_random_writes_and_each_other(rig):
    chance, model = random.Random(1), {0: 1}
    rig.commit(change(model))
    rig.engine.derive("inverse", ["orders"], Inverse)
    rig.engine.derive("total", ["orders", "inverse"], Total)
    for _ in range(100):
        rows = {chance.randrange(20): chance.randrange(1, 7) for _ in range(4)}
        gone = dict.fromkeys(chance.sample(range(20), 3))
        rig.commit(change(rows), change(gone, "delete"))
        model = {key: n for key, n in (model | rows).items() if key not in gone}
        assert dict(rig.rows("inverse")) == {key: 60 // n for key, n in model.items()}
        assert rig.rows("total") == [(0, sum(n + 60 // n for n in model.values()))]


def test_a_derived_table_follows_the_clock_even_without_inputs_and_is_not_stored(rig):
    rig.engine.derive("time", [], Total)
    rig.commit(MoveClock(77))
    assert rig.rows("time") == [(77, 0)]
    rig.restart()
    assert rig.engine.snapshot(["time"]).tables == {}


def test_a_failing_derivation_stays_alone_and_is_built_again_with_its_input(rig):
    rig.engine.derive("inverse", ["orders"], Inverse)
    rig.engine.derive("downstream", ["inverse"], Total)
    rig.engine.derive("total", ["orders"], Total)
    rig.commit(change({1: 0, 2: 5}))
    assert (rig.rows(), rig.rows("total")) == ([(1, 0), (2, 5)], [(0, 5)])
    assert rig.engine.snapshot(["inverse", "downstream"]).tables == {} and len(rig.engine.problems) == 2
    rig.commit(Drop("orders"), Define(ORDERS), change({1: 6}))
    assert (rig.rows("downstream"), rig.rows("total"), rig.engine.problems) == ([(0, 10)], [(0, 6)], [])


def test_derived_tables_and_reactions_keep_nothing_of_a_commit_that_the_disk_refused(rig):
    rig.engine.derive("total", ["orders"], Total)
    rig.engine.react("orders", auditing)
    rig.commit(change({1: 1}))
    follower = rig.engine.follow(rig.engine.commit, lambda: None)
    with rig.full_disk(), pytest.raises(DiskFull):
        rig.commit(change({1: 10, 2: 20}))
    assert (rig.rows("total"), rig.rows("audit"), follower.take()) == ([(0, 1)], [(1, 1)], ([], False))
    rig.commit(change({3: 300}))
    assert (rig.rows("total"), rig.rows("audit")) == ([(0, 301)], [(1, 1), (3, 300)])
    assert follower.take()[0][0].reshaped == {"total"}


def test_a_reaction_joins_the_same_commit_and_derived_tables_see_its_changes(rig):
    rig.commit(change({1: 1}))
    rig.engine.derive("inverse", ["orders"], Inverse)
    rig.engine.derive("audited", ["audit"], Total)
    rig.engine.react("inverse", auditing)
    commit = rig.commit(change({2: 2}))
    assert (rig.rows("audit"), rig.rows("audited"), rig.engine.commit) == ([(2, 30)], [(0, 30)], commit)
    rig.restart()
    assert rig.rows("audit") == [(2, 30)]


def test_reactions_have_one_round(rig):
    rig.engine.react("orders", lambda delta: [change({key + 1: 0 for key in delta.new_columns[0].to_pylist()})])
    rig.engine.react("orders", auditing)
    rig.commit(change({1: 1}))
    rig.commit()
    assert (rig.rows(), rig.rows("audit")) == ([(1, 1), (2, 0)], [(1, 1)])


def test_a_reaction_never_sees_a_refused_request(rig):
    rig.engine.react("orders", auditing)
    with rig.one_turn():
        failing = rig.engine.submit([change({1: 1}), change({2: 2}, "update")])
        good = rig.engine.submit([change({3: 3})])
    assert isinstance(failing.exception(), Invalid) and good.result()
    assert rig.rows("audit") == [(3, 3)]


@pytest.mark.parametrize("faulty", [lambda delta: 1 / 0, lambda delta: [change({8: 8}), change({9: 9}, "update")]])
def test_a_failing_reaction_is_undone_and_stays_alone(rig, faulty):
    rig.engine.react("orders", faulty)
    rig.engine.react("orders", auditing)
    rig.commit(change({1: 1}))
    assert rig.rows() == rig.rows("audit") == [(1, 1)]
    (problem,) = rig.engine.problems
    assert '"orders"' in problem
