"""What one connection has open, and what it must be told next. Only the views' thread changes it."""

from collections.abc import Callable
from typing import NamedTuple

import msgspec

from milepost.reports.outbox import Outbox
from milepost.reports.viewset import Viewset

RequestId = str | int

_LONE_PROGRESS_SECONDS = 0.05


class Resume(msgspec.Struct, frozen=True):
    viewset: str
    index: int


class Progress(NamedTuple):
    commit: int
    stale: tuple[str, ...]
    viewsets: tuple[Viewset, ...]

    def all_stale(self) -> "Progress":
        return self._replace(stale=tuple(viewset.id for viewset in self.viewsets))

    def encode(self) -> bytes:
        return msgspec.json.encode({"type": "progress", "commit": self.commit, "stale": self.stale})


SharedFrames = dict[object, tuple[str | None, Progress]]


class Viewer:
    def __init__(self, outbox: Outbox, wake: Callable[[], object], commit: int) -> None:
        self.outbox = outbox
        self.wake = wake
        self.progress = Progress(commit, (), ())  # the last that was put in the outbox
        self.requests: dict[RequestId, Viewset] = {}
        self._unanswered: dict[RequestId, Resume | None] = {}
        self._viewsets: tuple[Viewset, ...] = ()  # those that it has been told of
        self._behind: set[Viewset] = set()  # those that it needs a snapshot of
        self._told_failures: dict[RequestId, str] = {}
        self._notices: list[bytes] = []
        self._sent_at = 0.0

    def attach(self, request: RequestId, viewset: Viewset, resume: Resume | None) -> None:
        self.requests[request], self._unanswered[request] = viewset, resume

    def detach(self, request: RequestId) -> Viewset | None:
        self._unanswered.pop(request, None)
        self._told_failures.pop(request, None)
        viewset = self.requests.pop(request, None)
        self._list_viewsets()
        return viewset

    def notify(self, **message: object) -> None:
        self._notices.append(msgspec.json.encode(message))

    def publish(self, commit: int, now: float, shared: SharedFrames) -> bool:
        """Puts this step's frame, if any, in the outbox. `shared` holds frames that other viewers may get too."""
        if self.outbox.congested or self.outbox.overflows():
            self._behind.update(self._viewsets)
            self.progress = self.progress.all_stale()
            return False
        replaceable = True
        if self._notices or self._unanswered or self._behind or self._told_failures or self.progress.stale:
            frame, progress, replaceable = self._own_frame(commit)
        elif self._viewsets in shared:
            frame, progress = shared[self._viewsets]
        elif any(viewset.failure for viewset in self._viewsets):
            frame, progress, replaceable = self._own_frame(commit)
        else:
            frame, progress = shared[self._viewsets] = self._frame(commit, [], set())
        if frame is None:
            same_stale = progress.stale == self.progress.stale
            if same_stale and (commit == self.progress.commit or now < self._sent_at + _LONE_PROGRESS_SECONDS):
                return False
            frame = join([progress.encode()])
        self.outbox.put(frame, replaceable)
        self.progress, self._sent_at = progress, now
        return True

    def _own_frame(self, commit: int) -> tuple[str | None, Progress, bool]:
        resumed = self._answer_requests()
        for request, viewset in self.requests.items():
            if viewset.failure is None:
                self._told_failures.pop(request, None)
            elif self._told_failures.get(request) != viewset.failure:
                self._told_failures[request] = viewset.failure
                self.notify(
                    type="error", request=request, viewset=viewset.id, code="view_failed", message=viewset.failure
                )
        messages, self._notices = self._notices, []
        replaceable = not messages
        ready = {viewset for viewset in self._behind if viewset.result}
        self._behind -= ready
        messages += [viewset.snapshot(commit) for viewset in self._viewsets if viewset in ready]
        for viewset, missed in resumed.items():
            messages += [] if viewset in ready else missed
        return *self._frame(commit, messages, ready | resumed.keys()), replaceable

    def _answer_requests(self) -> dict[Viewset, list[bytes]]:
        """Gives the change lists that those which resume have missed."""
        resumed = {}
        for request, resume in list(self._unanswered.items()):
            viewset = self.requests[request]
            if viewset.result is None and viewset.failure is None:
                continue
            del self._unanswered[request]
            self.notify(type="opened", request=request, viewset=viewset.id)
            may_resume = resume and resume.viewset == viewset.id and viewset not in self._viewsets and viewset.result
            if resume and may_resume and (missed := viewset.since(resume.index)) is not None:
                resumed[viewset] = missed
            else:
                self._behind.add(viewset)
            self._list_viewsets()
        return resumed

    def _frame(self, commit: int, messages: list[bytes], served: set[Viewset]) -> tuple[str | None, Progress]:
        messages += [viewset.message for viewset in self._viewsets if viewset.message and viewset not in served]
        progress = Progress(commit, tuple(v.id for v in self._viewsets if v.stale), self._viewsets)
        return join([*messages, progress.encode()]) if messages else None, progress

    def _list_viewsets(self) -> None:
        told = (viewset for request, viewset in self.requests.items() if request not in self._unanswered)
        self._viewsets = tuple(dict.fromkeys(told))
        self._behind.intersection_update(self._viewsets)


def join(messages: list[bytes]) -> str:
    return (b"[" + b",".join(messages) + b"]").decode()
