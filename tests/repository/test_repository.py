"""What the engine relies on in a repository."""

from contextlib import closing

import pyarrow as pa
import pytest

from milepost.definitions.schema import Field, FieldType, ObjectSchema
from milepost.errors import Conflict, Invalid, MilepostError
from milepost.repository.interface import Checkpoint, Entry, Receipt, StoredObject
from milepost.repository.sqlite import SqliteRepository

NOTES = ObjectSchema("notes", (Field("note", FieldType("text")),))
ROWS = pa.record_batch({"note": [str(n) for n in range(1000)]})


@pytest.fixture
def opened(tmp_path):
    return lambda: closing(SqliteRepository(tmp_path / "deep" / "data"))


def test_entries_and_receipts_come_back_in_order_after_reopening(opened):
    entries = [Entry("put", "b", b"\0\xff"), Entry("delete", "a", b"1"), Entry("tick")]
    with opened() as repository:
        assert (repository.checkpoint(), list(repository.entries_after(0))) == (Checkpoint(), [])
        repository.append(1, 10, entries, [Receipt("key", b"digest", b"reply")])
        repository.append(2, 20, [Entry("put", "a", pa.py_buffer(b"2"))], [])
    with opened() as repository:
        last = (2, 20, Entry("put", "a", b"2"))
        assert list(repository.entries_after(0)) == [*((1, 10, entry) for entry in entries), last]
        assert list(repository.entries_after(1)) == [last]
        assert (repository.receipt("key"), repository.receipt("KEY")) == (Receipt("key", b"digest", b"reply"), None)


def test_trimming_removes_just_what_the_saved_checkpoint_covers(opened, tmp_path):
    with opened() as repository:
        for commit in (1, 2, 3):
            repository.append(commit, commit * 10, [Entry("tick")] * 2500, [Receipt(str(commit), b"", b"")])
        repository.trim(0)
        assert len(list(repository.entries_after(0))) == 7500
        listed, _ = (repository.write_rows(ROWS.schema, [ROWS, ROWS]) for _ in range(2))
        repository.save_checkpoint(checkpoint := Checkpoint(2, 20, (StoredObject(NOTES, listed),)))
        repository.trim(receipts_before=20)
    with opened() as repository:
        assert repository.checkpoint() == checkpoint
        assert [commit for commit, *_ in repository.entries_after(0)] == [3] * 2500
        assert [bool(repository.receipt(key)) for key in "123"] == [False, True, True]
        assert pa.Table.from_batches(repository.read_rows(listed)) == pa.Table.from_batches([ROWS, ROWS])
    assert [path.name for path in tmp_path.rglob("*.parquet")] == [listed]


def test_trimming_leaves_files_that_are_not_its_own(opened, tmp_path):
    with opened() as repository:
        (foreign := tmp_path / "deep" / "data" / "checkpoints" / "model.parquet").touch()
        repository.trim(0)
    assert foreign.exists()


@pytest.mark.parametrize("damage", ["changed", "cut", "removed"])
def test_a_damaged_checkpoint_is_named_and_never_read_as_rows(opened, tmp_path, damage):
    with opened() as repository:
        name = repository.write_rows(ROWS.schema, [ROWS])
        (path,) = tmp_path.rglob(name)
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.unlink()
        if damage != "removed":
            path.write_bytes(content if damage == "changed" else content[:-100])
        with pytest.raises(MilepostError, match=name):
            list(repository.read_rows(name))


def test_a_folder_has_one_user_at_a_time(opened):
    with opened(), pytest.raises(Conflict, match="Another server"):
        opened()
    with opened() as repository:
        assert repository.checkpoint() == Checkpoint()


def test_what_is_no_data_folder_is_refused_and_left_alone(tmp_path):
    (file := tmp_path / "milepost.db").write_text("someone's notes " * 100)
    with pytest.raises(Invalid, match="--data"):
        SqliteRepository(file)
    with pytest.raises(MilepostError, match="Cannot open"):
        SqliteRepository(tmp_path)
    assert file.read_text() == "someone's notes " * 100
