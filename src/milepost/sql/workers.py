"""The pool of processes that run one-off SQL."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress

import msgspec
import psutil
import pyarrow as pa

from milepost.errors import Invalid
from milepost.limits import Limits
from milepost.sql.worker import Answer, Job, receive, send, too_much_memory

# A waiting worker is ended if it holds over so many bytes after so many seconds. One small one stays.
_KEPT_AT_ONCE, _KEPT_FOR_GOOD, _IDLE_SECONDS = 400 << 20, 160 << 20, 3


class _Worker:
    def __init__(self, limits: Limits) -> None:
        # It needs none of the server's secrets, and a Ctrl-C is for the server.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("MILEPOST_")}
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "milepost.sql.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment | {"OPENBLAS_NUM_THREADS": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"},
            start_new_session=True,
        )
        assert self.process.stdin and self.process.stdout
        self._jobs, self._answers = self.process.stdin, self.process.stdout
        self.idle_since = 0.0
        send(self._jobs, limits)

    @property
    def bytes(self) -> int:
        return psutil.Process(self.process.pid).memory_info().rss if self.process.poll() is None else 0

    def run(self, job: Job, tables: Mapping[str, pa.RecordBatchReader]) -> Answer:
        send(self._jobs, msgspec.structs.replace(job, tables=list(tables)))
        for table in tables.values():
            with pa.ipc.new_stream(self._jobs, table.schema) as stream:
                for batch in table:
                    stream.write_batch(batch)
        self._jobs.flush()
        return msgspec.msgpack.decode(receive(self._answers), type=Answer)

    def end(self) -> int:
        self.process.kill()
        with suppress(BrokenPipeError):
            self._jobs.close()
        self._answers.close()
        return self.process.wait()


class Workers:
    """Call `run` from a few threads only. Processes start when needed, and one is kept waiting."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._idle: list[_Worker] = []
        self._all: set[_Worker] = set()
        self._lock, self._closed = threading.Lock(), threading.Event()
        threading.Thread(target=self._reap, name="workers", daemon=True).start()

    def run(self, job: Job, tables: Mapping[str, pa.RecordBatchReader]) -> Answer:
        worker = self._take()
        try:
            answer = worker.run(job, tables)
        except (EOFError, BrokenPipeError):
            answer = self._explain(worker)
        except BaseException:
            self._end(worker)
            raise
        else:
            self._give_back(worker, answer)
        if answer.error:
            raise Invalid(answer.error, answer.code)
        return answer

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            for worker in list(self._all):
                worker.process.kill()
            while self._idle:
                self._end(self._idle.pop())

    def _take(self) -> _Worker:
        with self._lock:
            while self._idle:
                if (worker := self._idle.pop()).process.poll() is None:
                    return worker
                self._end(worker)
            self._all.add(worker := _Worker(self._limits))
            return worker

    def _give_back(self, worker: _Worker, answer: Answer) -> None:
        with self._lock:
            if not (self._closed.is_set() or answer.code == "query_too_large" or worker.bytes > _KEPT_AT_ONCE):
                worker.idle_since = time.monotonic()
                self._idle.append(worker)
                return
        self._end(worker)

    def _reap(self) -> None:
        while not self._closed.wait(1):
            with self._lock:
                unused = [each for each in self._idle if each.idle_since < time.monotonic() - _IDLE_SECONDS]
                ending = [each for each in unused if each is not self._idle[-1] or each.bytes > _KEPT_FOR_GOOD]
                self._idle = [each for each in self._idle if each not in ending]
            for worker in ending:
                self._end(worker)

    def _explain(self, worker: _Worker) -> Answer:
        """It stopped reading or answering, so it has ended or is about to."""
        with suppress(subprocess.TimeoutExpired):
            worker.process.wait(1)
        if self._end(worker) == -signal.SIGALRM:
            message = f"The query ran for more seconds than {self._limits.describe('max_query_seconds')}."
            return Answer(error=message, code="query_too_slow")
        return too_much_memory(self._limits)

    def _end(self, worker: _Worker) -> int:
        self._all.discard(worker)
        return worker.end()
