"""Commands that keep running, as a user would start them: in a directory of their own, with no settings."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

MILEPOST = (sys.executable, "-m", "milepost")


def bare_environment(home):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("MILEPOST_", "PYTHON"))}
    return {**inherited, "XDG_STATE_HOME": str(home / "state"), "TMPDIR": str(home)}


class Running:
    def __init__(self, process, output):
        self.process, self._output = process, output

    @property
    def output(self):
        return self._output.read_text()

    def wait_for(self, pattern):
        deadline = time.monotonic() + 180
        while True:
            ended = self.process.poll() is not None or time.monotonic() > deadline
            if match := re.search(pattern, self.output, re.MULTILINE):
                return match[0]
            assert not ended, f"no {pattern} in:\n{self.output}"
            time.sleep(0.02)

    def interrupt(self):
        """Ctrl-C, which a terminal sends to the whole process group."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(60)


@contextmanager
def running(command, directory, environment):
    output = directory / f"output-{os.urandom(4).hex()}.txt"
    with output.open("wb") as file:
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=directory,
            env=environment,
            stdout=file,
            stderr=file,
            start_new_session=True,
            preexec_fn=_heed_interrupts,
        )
    try:
        yield Running(process, output)
    finally:
        process.kill()
        process.wait()


def _heed_interrupts():
    """A shell starts background jobs, such as a test run, with SIGINT ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
