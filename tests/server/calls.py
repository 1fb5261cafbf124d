"""Requests and checks that several modules share."""

import time

from tests.support.server import succeeded


def refused(response, status, *words, code=None):
    """Asserts a JSON error of that status, whose message holds the words."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/json"
    error = response.json()["error"]
    assert set(error) == {"code", "message"}, error
    assert code in (None, error["code"]), error
    assert all(word in error["message"] for word in words), error
    return error["message"]


def post_rows(server, name, rows, key=None, **options):
    headers = {} if key is None else {"Idempotency-Key": key}
    return server.http.post(f"/api/objects/{name}/rows", json=rows, params=options, headers=headers)


def post_body(server, name, body, content_type, **options):
    headers = {"Content-Type": content_type}
    return server.http.post(f"/api/objects/{name}/rows", content=body, params=options, headers=headers)


def transact(server, *parts, key=None, **options):
    """Each part is an object, an op and rows."""
    body = [{"object": name, "op": op, "rows": rows} for name, op, rows in parts]
    headers = {} if key is None else {"Idempotency-Key": key}
    return server.http.post("/api/transactions", json=body, params=options, headers=headers)


def ask(server, sql, **parameters):
    return server.http.post("/api/query", json={"sql": sql, "parameters": parameters})


def deploy(server, yaml, name="test", **options):
    return server.http.put(f"/api/toolboxes/{name}", content=yaml, params=options)


def status(server):
    return succeeded(server.http.get("/api/status"))


def move_clock(server, now):
    return succeeded(server.http.post("/api/clock", json={"now": now}))


def restart(server, cleanly=False, **environment):
    """A clean stop writes a checkpoint. Otherwise the new process has to replay the log."""
    server.stop() if cleanly else server.kill()
    server.environment |= environment
    server.start()


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "what was waited for did not happen"
        time.sleep(0.01)
    return result
