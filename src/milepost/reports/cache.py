"""The report cache: the thread that runs viewsets for screens, off the writer, and makes the viewers' frames."""

import queue
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial

from milepost.engine.engine import Engine
from milepost.engine.writer import halt
from milepost.errors import MilepostError, TooLarge
from milepost.limits import Limits
from milepost.reports.outbox import Outbox
from milepost.reports.queries import Queries
from milepost.reports.viewer import RequestId, Resume, SharedFrames, Viewer, join
from milepost.reports.viewset import Viewset, Wanted
from milepost.reports.viewsets import Viewsets

# After a quiet moment a commit is shown at once. Under load, steps take several commits and leave the writer room.
_REST_FOR_EACH_SECOND, _LONGEST_REST = 3, 0.012
_URGENT_BYTES = 512 << 10
_STALE_SECONDS = 1.0


class ReportCache:
    """Any thread may call it. `wake` is given the viewers that have new frames, once for each step."""

    def __init__(
        self, engine: Engine, limits: Limits, wake: Callable[[Sequence[Viewer]], object], queries: Queries
    ) -> None:
        self._engine, self._limits, self._wake = engine, limits, wake
        self._commands: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._viewsets = Viewsets(engine, queries, limits, self.nudge)
        self._viewers: dict[Viewer, None] = {}
        self._busy_since: float | None = None
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="views", daemon=True)
        self._thread.start()

    @property
    def viewsets(self) -> list[Viewset]:
        return list(self._viewsets.all.values())

    def connect(self, wake: Callable[[], object]) -> Viewer:
        viewer = Viewer(Outbox(self._limits.max_socket_backlog_bytes, self.nudge), wake, self._viewsets.commit)
        self._commands.put(partial(self._viewers.setdefault, viewer))
        return viewer

    def disconnect(self, viewer: Viewer) -> None:
        self._commands.put(partial(self._disconnect, viewer))

    def open(
        self,
        viewer: Viewer,
        request: RequestId,
        wanted: Wanted,
        resume: Resume | None,
        again: bool,
        ended: Callable[[], object],
    ) -> None:
        """Replaces any request with that id. With `again`, as after a deploy, one that is the same is left alone.

        If there is no room for it, `ended` is called, on the views' thread.
        """
        self._commands.put(lambda: self._open(viewer, request, wanted, resume, again) or ended())

    def close(self, viewer: Viewer, request: RequestId) -> None:
        self._commands.put(partial(self._close, viewer, request))

    def refuse(self, viewer: Viewer, request: RequestId | None, error: MilepostError) -> None:
        self._commands.put(partial(self._refuse, viewer, request, error))

    def notify(self, viewer: Viewer, **message: object) -> None:
        self._commands.put(partial(viewer.notify, **message))

    def nudge(self) -> None:
        self._commands.put(lambda: None)

    def heartbeat(self, viewer: Viewer) -> str:
        """For a connection that has had nothing for a while, perhaps because a step is taking long."""
        progress, busy_since, commit = viewer.progress, self._busy_since, self._engine.commit
        if commit > progress.commit and busy_since and busy_since < time.monotonic() - _STALE_SECONDS:
            progress = progress.all_stale()
        return join([progress.encode()])

    def stop(self) -> None:
        self._stopping = True
        self.nudge()
        self._thread.join(5)

    def _run(self) -> None:
        try:
            next_step = 0.0
            while not self._stopping:
                self._obey(next_step)
                self._busy_since = time.monotonic()
                self._viewsets.step()
                self._publish()
                now = time.monotonic()
                next_step = now + min(_REST_FOR_EACH_SECOND * (now - self._busy_since), _LONGEST_REST)
                self._busy_since = None
        except Exception:
            if not self._stopping:
                halt("The views' thread failed")

    def _obey(self, not_before: float) -> None:
        patience = 0 if self._viewsets.building else 0.05 if self._anything_owed() else 5
        try:
            self._commands.get(timeout=patience)()
        except queue.Empty:
            return
        if self._viewsets.follower.size < _URGENT_BYTES and not self._viewsets.building:
            time.sleep(max(not_before - time.monotonic(), 0))
        for _ in range(self._commands.qsize()):
            self._commands.get()()

    def _anything_owed(self) -> bool:
        lagging = any(v.progress.commit < self._viewsets.commit and not v.outbox.congested for v in self._viewers)
        return (
            lagging
            or self._viewsets.reruns.unfinished
            or any(v.retry_at is not None and v.changed_since_build for v in self._viewsets.all.values())
        )

    def _publish(self) -> None:
        shared: SharedFrames = {}
        commit, now = self._viewsets.commit, time.monotonic()
        if woken := [viewer for viewer in self._viewers if self._publish_to(viewer, commit, now, shared)]:
            self._wake(woken)

    def _publish_to(self, viewer: Viewer, commit: int, now: float, shared: SharedFrames) -> bool:
        try:
            return viewer.publish(commit, now, shared)
        except (MemoryError, OverflowError):
            for request in list(viewer.requests):
                self._refuse(viewer, request, TooLarge('These pages are too large to send. Ask for a smaller "limit".'))
            return viewer.publish(commit, now, shared)

    def _open(self, viewer: Viewer, request: RequestId, wanted: Wanted, resume: Resume | None, again: bool) -> bool:
        if again and request in viewer.requests and viewer.requests[request].wanted.key == wanted.key:
            return True
        self._close(viewer, request)
        try:
            viewer.attach(request, self._viewsets.acquire(wanted), resume)
        except MilepostError as error:
            self._refuse(viewer, request, error)
        return request in viewer.requests

    def _close(self, viewer: Viewer, request: RequestId) -> None:
        if viewset := viewer.detach(request):
            self._viewsets.release(viewset)

    def _refuse(self, viewer: Viewer, request: RequestId | None, error: MilepostError) -> None:
        if request is not None:
            self._close(viewer, request)
        viewer.notify(type="error", request=request, code=error.code, message=error.message)

    def _disconnect(self, viewer: Viewer) -> None:
        for request in list(viewer.requests):
            self._close(viewer, request)
        del self._viewers[viewer]
