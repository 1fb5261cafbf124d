"""Which roles may use each route and each live message. What is not in this table is refused, to administrators too.

Within a route, `toolboxes/policy.py` and `toolboxes/permission.py` decide by readers and row filters.
"""

from typing import get_args

from milepost.access.users import Role, User
from milepost.errors import Forbidden

PUBLIC = frozenset({"anyone"})  # needs no token or session

_ADMINISTRATORS = frozenset({"administrator"})
_AUTHORS = _ADMINISTRATORS | {"architect", "creator"}
_READERS = _AUTHORS | {"viewer"}
_WRITERS = _ADMINISTRATORS | {"architect", "publisher"}
_USERS = frozenset(get_args(Role))

RULES: dict[str, frozenset[str]] = {
    "POST /api/objects/{name}/rows": _WRITERS,
    "POST /api/objects/{name}/rejects": _WRITERS,
    "POST /api/transactions": _WRITERS,
    "GET /api/objects": _AUTHORS,
    "GET /api/objects/{name}": _AUTHORS | _WRITERS,
    "POST /api/query": _READERS,
    "POST /api/explain": _AUTHORS,
    "GET /api/live": _READERS,
    "open": _READERS,
    "close": _READERS,
    "sql": _AUTHORS,  # in a query or an `open`, in place of a view's name
    "PUT /api/toolboxes/{name}": _AUTHORS,
    "GET /api/dashboards": _READERS,
    "GET /api/dashboards/{name}": _READERS,
    "GET /api/status": _ADMINISTRATORS,
    "POST /api/clock": _ADMINISTRATORS,
    "GET /api/users": _ADMINISTRATORS,
    "POST /api/users": _ADMINISTRATORS,
    "GET /api/users/{name}": _ADMINISTRATORS,
    "PATCH /api/users/{name}": _ADMINISTRATORS,
    "DELETE /api/users/{name}": _ADMINISTRATORS,
    "GET /api/groups": _ADMINISTRATORS,
    "PATCH /api/groups/{name}": _ADMINISTRATORS,
    "DELETE /api/groups/{name}": _ADMINISTRATORS,
    "GET /api/tokens": _ADMINISTRATORS,
    "POST /api/tokens": _ADMINISTRATORS,
    "DELETE /api/tokens/{id}": _ADMINISTRATORS,
    "POST /api/links": _READERS,
    "GET /api/session": _USERS,
    "DELETE /api/session": _USERS,
    "PUT /api/session/password": _USERS,
    "POST /api/session": PUBLIC,
    "GET /sign-in": PUBLIC,
    "GET /healthz": PUBLIC,
    "GET /": PUBLIC,
    "GET /dashboards/{name}": PUBLIC,
    "GET /assets": PUBLIC,
}


def authorise(user: User, action: str) -> None:
    if action not in RULES:
        raise Forbidden(f"No rule allows {action}, so it is refused to everyone.")
    if user.role not in RULES[action]:
        what = "SQL. Name a view instead" if action == "sql" else f"{action}. Ask an administrator"
        raise Forbidden(f"The role {user.role} may not use {what}.")
