"""The Parquet files that checkpoints list."""

import secrets
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from milepost.errors import MilepostError
from milepost.repository.folder import sync

_NAME_BYTES = 8


class ParquetFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(exist_ok=True)
        sync(folder.parent)

    def write(self, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> str:
        path = self._folder / f"{secrets.token_hex(_NAME_BYTES)}.parquet"
        # Dictionaries and statistics would double the time, for a file that is only ever read whole.
        options = {"use_dictionary": False, "write_statistics": False, "write_page_checksum": True}
        with pq.ParquetWriter(path, schema, compression="lz4", **options) as writer:
            for batch in batches:
                writer.write_batch(batch)
        sync(path)
        sync(self._folder)
        return path.name

    def read(self, name: str) -> Iterator[pa.RecordBatch]:
        path = self._folder / name
        try:
            with pq.ParquetFile(path, page_checksum_verification=True, pre_buffer=False) as file:
                for group in range(file.num_row_groups):
                    yield from file.read_row_group(group, use_threads=False).to_batches()
        except (OSError, pa.ArrowInvalid) as error:
            raise MilepostError(f"Cannot read the checkpoint {path}: {error}. Restore a copy of the folder.") from None

    def keep_only(self, names: Collection[str]) -> None:
        """Leaves alone any file that is not named as ours are: the folder may have been someone's before."""
        for path in self._folder.glob("[0-9a-f]" * 2 * _NAME_BYTES + ".parquet"):
            if path.name not in names:
                path.unlink()
