"""Starts the servers that the benchmarks time, each on loopback and in a folder of its own."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def postgres() -> Iterator[str]:
    """Gives the address of an empty database. PostgreSQL refuses to run as root."""
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin")) or [Path(shutil.which("initdb") or "").parent]
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        quiet = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(
            [programs[-1] / "initdb", "-D", folder, "-A", "trust", "-E", "UTF8", "-U", "postgres"], check=True, **quiet
        )
        address = ["-h", "127.0.0.1", "-p", str(port := free_port())]
        tuning = ["-c", "shared_buffers=2GB", "-c", "max_wal_size=8GB"]
        with subprocess.Popen(
            [programs[-1] / "postgres", "-D", folder, "-k", folder, *address, *tuning], **quiet
        ) as server:
            try:
                while (
                    server.poll() is None
                    and subprocess.run([programs[-1] / "pg_isready", *address], **quiet).returncode
                ):
                    time.sleep(0.1)
                yield f"postgresql://postgres@127.0.0.1:{port}/postgres"
            finally:
                server.send_signal(signal.SIGQUIT)
