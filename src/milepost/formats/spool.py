"""A list that lives in a temporary file, so that memory does not follow the size of an input."""

import pickle
from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import Generic, TypeVar

T = TypeVar("T")


class Spool(Generic[T]):
    def __init__(self) -> None:
        # The file has no name, so only this process writes what it later unpickles.
        self._file, self._count = TemporaryFile(), 0  # noqa: SIM115

    def close(self) -> None:
        self._file.close()

    def append(self, item: T) -> None:
        pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
        self._count += 1

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[T]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))
