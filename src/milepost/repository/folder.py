"""The data folder: private to its owner, and held by one server."""

import os
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from milepost.errors import Conflict, Invalid


def lock_folder(folder: Path) -> BaseFileLock:
    """The system drops the lock when the process ends, however it ends."""
    lock = FileLock(folder / "lock", thread_local=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o700)
        lock.acquire(blocking=False)
        sync(folder.parent)
    except Timeout:
        raise Conflict(f"Another server is using {folder}. Stop it, or choose another folder with --data.") from None
    except OSError as error:
        raise Invalid(f"Cannot use {folder} for data: {error.strerror}. Choose another folder with --data.") from None
    return lock


def sync(path: Path) -> None:
    """Makes a file's bytes, or a folder's list of names, durable."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
