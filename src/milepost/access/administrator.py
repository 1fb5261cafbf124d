"""The administrator's token."""

import os
import secrets
from pathlib import Path

from milepost.repository.folder import sync

ADMINISTRATOR = "admin"


def stored_token(folder: Path) -> str:
    """Made at the first start, and kept where only the folder's owner can read it."""
    path = folder / "admin-token"
    if not (path.exists() and path.read_text().strip()):
        draft = path.with_suffix(".new")
        with open(draft, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(secrets.token_urlsafe(32) + "\n")
        sync(draft)
        draft.rename(path)
        sync(folder)
    return path.read_text().strip()
