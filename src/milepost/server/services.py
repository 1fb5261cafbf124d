"""The parts of a running server, wired together."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from milepost.access.accounts import Accounts
from milepost.access.administrator import stored_token
from milepost.access.audit import Audit
from milepost.access.credentials import Credentials
from milepost.access.directory import Directory
from milepost.access.passwords import Passwords
from milepost.engine.clock import ManualClock, SystemClock
from milepost.engine.engine import Engine
from milepost.reports.cache import ReportCache
from milepost.reports.queries import Queries
from milepost.reports.selects import Plans
from milepost.reports.viewer import Viewer
from milepost.repository.interface import Repository
from milepost.server.settings import Settings
from milepost.toolboxes.deployer import Deployer


class Services:
    def __init__(
        self, settings: Settings, repository: Repository, loop: asyncio.AbstractEventLoop, running: ExitStack
    ) -> None:
        self.settings, self.limits = settings, settings.limits
        self.token = settings.admin_token or stored_token(settings.data)
        self.engine = Engine(repository, ManualClock() if settings.manual_clock else SystemClock(), self.limits)
        running.callback(self.engine.close)
        self.listeners: set[Callable[[], object]] = set()
        audit = Audit(self.engine)
        self.accounts = Accounts(self.engine, audit, lambda: loop.call_soon_threadsafe(self.announce_change))
        self.credentials = Credentials(self.accounts, self.engine, self.token, self.limits)
        self.directory = Directory(self.accounts, self.credentials, self.limits)
        self.passwords = Passwords(self.accounts, audit, self.engine.now, self.limits)
        running.callback(self.passwords.close)
        self.deployer = Deployer(self.engine, audit, self.limits)
        self.plans = Plans(self.limits)
        self.queries = Queries(self.engine, self.limits)
        running.callback(self.queries.close)
        self.cache = ReportCache(
            self.engine, self.limits, lambda viewers: loop.call_soon_threadsafe(_wake, viewers), self.queries
        )
        running.callback(self.cache.stop)
        self.waiting_write_bytes = 0

    def announce_change(self) -> None:
        """Tells every socket, on the event loop, that definitions or accounts have changed."""
        for listener in self.listeners:
            listener()


def _wake(viewers: Sequence[Viewer]) -> None:
    for viewer in viewers:
        viewer.wake()
