import shutil

from milepost.engine.changes import Drop
from tests.engine.rig import AUDIT, Rig, change
from tests.server.calls import eventually


def files(rig):
    return {stored.schema.name: stored.file for stored in rig.disk.checkpoint().objects}


def rows_after_a_crash(rig, tmp_path):
    """Nothing writes to the folder meanwhile, so its copy is what a crash would leave."""
    recovered = Rig(shutil.copytree(rig.folder, tmp_path / "copy"))
    try:
        return recovered.rows()
    finally:
        recovered.stop()


def test_writes_go_on_during_a_checkpoint_which_holds_just_its_own_commit(rig, tmp_path):
    rig.restart(checkpoint_log_bytes=1)
    with rig.held_at("write_rows", lambda: rig.commit(change({1: 1, 2: 2}))) as commit:
        for n in range(20):
            rig.commit(change({1: n}), change({2: 0}, "delete"))
        assert rig.engine.checkpoint < commit
        assert rows_after_a_crash(rig, tmp_path) == rig.rows() == [(1, 19)]
    eventually(lambda: rig.engine.checkpoint == commit)
    (batch,) = rig.disk.read_rows(files(rig)["orders"])
    assert batch.to_pydict() == {"id": [1, 2], "n": [1, 2]}


def test_only_objects_that_changed_are_written_again_and_no_other_file_is_kept(rig):
    rig.commit(change({1: 1}), change({1: 1}, schema=AUDIT))
    rig.restart()
    before = files(rig)
    rig.commit(change({2: 2}, schema=AUDIT))
    rig.restart()
    assert [name for name, file in files(rig).items() if file != before[name]] == ["audit"]
    assert (rig.rows(), rig.rows("audit")) == ([(1, 1)], [(1, 1), (2, 2)])
    rig.commit(Drop("audit"))
    rig.restart()
    assert "audit" not in files(rig) and list(rig.disk.entries_after(0)) == []
    assert {path.name for path in (rig.folder / "checkpoints").iterdir()} == set(files(rig).values())


def test_a_failed_checkpoint_is_reported_and_the_log_keeps_everything(rig):
    rig.restart(checkpoint_log_bytes=1)
    with rig.full_disk("write_rows"):
        commit = rig.commit(change({1: 1}))
        assert "checkpoint failed" in eventually(lambda: rig.engine.problems)[0]
        rig.commit(change({2: 2}))
        rig.restart()
    assert rig.engine.checkpoint < commit and rig.rows() == [(1, 1), (2, 2)]
