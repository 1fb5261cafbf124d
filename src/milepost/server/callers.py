"""Who is behind a request."""

from starlette.requests import HTTPConnection

from milepost.access.accounts import Credential
from milepost.access.audit import Actor
from milepost.access.users import User
from milepost.errors import Unauthenticated
from milepost.server.http import services_of
from milepost.server.rules import authorise


def caller(connection: HTTPConnection) -> User:
    """As they are at this moment, and authorised afresh: a body or a socket may outlast its sender's rights."""
    user = services_of(connection).credentials.holder(credential_of(connection))
    if user is None:
        raise Unauthenticated("The token or session has ended. Sign in again, or ask for a new token.")
    authorise(user, connection.scope["action"])
    return user


def credential_of(connection: HTTPConnection) -> Credential:
    credential: Credential = connection.scope["credential"]
    return credential


def actor(connection: HTTPConnection) -> Actor:
    return Actor(caller(connection).name, address_of(connection))


def address_of(connection: HTTPConnection) -> str | None:
    return connection.client.host[:100] if connection.client else None
