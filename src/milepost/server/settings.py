"""How a server is set up."""

from dataclasses import dataclass, field
from pathlib import Path

from milepost.limits import Limits


@dataclass(frozen=True)
class Settings:
    data: Path
    host: str = "127.0.0.1"
    port: int = 8420
    manual_clock: bool = False
    admin_token: str | None = field(default=None, repr=False)
    allowed_hosts: tuple[str, ...] = ()
    limits: Limits = field(default_factory=Limits)
