"""A real `milepost serve` in a process of its own."""

import os
import socket
import subprocess
import sys
import time

import httpx

TOKEN = "test-administrator-token"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    def __init__(self, data, arguments=(), environment=None, command=(sys.executable, "-m", "milepost")):
        self.data, self.arguments, self.command = data, arguments, command
        self.port, self.token = free_port(), TOKEN
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = data.with_suffix(".log")
        self.environment = {
            **os.environ,
            "MILEPOST_ADMIN_TOKEN": TOKEN,
            "MILEPOST_TOKEN": TOKEN,
            "MILEPOST_URL": self.url,
            "XDG_STATE_HOME": str(data.with_suffix(".state")),
            **(environment or {}),
        }
        self.process = self.http = None

    def start(self):
        serve = [*self.command, "serve", "--data", str(self.data), "--port", str(self.port), *self.arguments]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(serve, env=self.environment, stdout=log, stderr=log)
        self.http = httpx.Client(base_url=self.url, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60)
        deadline = time.monotonic() + 180
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                self.http.get("/healthz").raise_for_status()
                return
            except httpx.TransportError:
                time.sleep(0.02)
        self.kill()
        raise AssertionError(f"the server did not start:\n{self.log.read_text()}")

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.http.close()

    def stop(self):
        self.process.terminate()
        self.process.wait(60)
        self.http.close()

    def run(self, *arguments, **options):
        """Runs a client command against this server."""
        command = [*self.command, *map(str, arguments)]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, timeout=120, **options)

    def apply(self, yaml, name="test", **flags):
        return succeeded(self.http.put(f"/api/toolboxes/{name}", content=yaml, params=flags))

    def write(self, name, rows, **flags):
        return succeeded(self.http.post(f"/api/objects/{name}/rows", json=rows, params=flags))

    def query(self, sql, **parameters):
        return succeeded(self.http.post("/api/query", json={"sql": sql, "parameters": parameters}))["rows"]


def succeeded(response):
    assert response.status_code == 200, response.text
    return response.json()
