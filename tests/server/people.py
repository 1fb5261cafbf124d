"""Users, each of whom can stand in for the server in `Live` and the helpers of `calls`."""

import copy

import httpx

from tests.support.server import succeeded

PASSWORD = "correct horse"


def client(server, **headers):
    """It keeps cookies, and no connection, so it needs no closing."""
    limits = httpx.Limits(max_keepalive_connections=0)
    return httpx.Client(base_url=server.url, headers=headers, limits=limits, verify=False, timeout=60)


def holding(server, token):
    person = copy.copy(server)
    person.token, person.http = token, client(server, Authorization=f"Bearer {token}")
    person.environment = server.environment | {"MILEPOST_TOKEN": token}
    return person


def add_user(server, name, role="viewer", groups=(), password=None, **attributes):
    """In the place of any earlier test's user of that name."""
    server.http.delete(f"/api/users/{name}")
    user = {"name": name, "role": role, "groups": groups, "attributes": attributes, "password": password}
    added = succeeded(server.http.post("/api/users", json=user))
    person = holding(server, added["token"])
    person.token_id = added["token_id"]
    return person


def change_user(server, name, **changes):
    return succeeded(server.http.patch(f"/api/users/{name}", json=changes))


def view(person, name, **question):
    return person.http.post("/api/query", json={"view": name, **question})


def rows_of(person, name, **question):
    return succeeded(view(person, name, **question))["rows"]


def socket_headers(server, browser):
    return {"Cookie": "; ".join(f"{name}={value}" for name, value in browser.cookies.items()), "Origin": server.url}
