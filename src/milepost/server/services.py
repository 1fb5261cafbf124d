"""The parts of a running server, wired together."""

import asyncio
from collections.abc import Sequence
from contextlib import ExitStack

from milepost.access.administrator import stored_token
from milepost.access.sessions import Sessions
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
        self.sessions = Sessions(self.engine, self.token)
        self.deployer = Deployer(self.engine, self.limits)
        self.plans = Plans(self.limits)
        self.queries = Queries(self.engine, self.limits)
        running.callback(self.queries.close)
        self.cache = ReportCache(self.engine, self.limits, lambda viewers: loop.call_soon_threadsafe(_wake, viewers))
        running.callback(self.cache.stop)
        self.deploy_listeners: set[asyncio.Event] = set()
        self.waiting_write_bytes = 0


def _wake(viewers: Sequence[Viewer]) -> None:
    for viewer in viewers:
        viewer.wake()
