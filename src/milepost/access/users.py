"""A user, and what may be part of one."""

from collections.abc import Iterable, Mapping
from typing import Literal

from msgspec import Struct

from milepost.definitions.names import addressed_name_fault, quoted
from milepost.errors import Invalid, TooLarge
from milepost.limits import Limits

Role = Literal["administrator", "architect", "creator", "viewer", "publisher"]


class User(Struct, frozen=True):
    name: str
    id: str  # never given again, so that a namesake inherits no idempotency keys
    role: Role
    groups: tuple[str, ...] = ()
    attributes: dict[str, str] = {}
    password_hash: str | None = None

    @property
    def is_administrator(self) -> bool:
        return self.role == "administrator"

    @property
    def rights(self) -> tuple[object, ...]:
        """All that decides what the user may see."""
        return self.role, self.groups, self.attributes

    def is_among(self, readers: Iterable[str]) -> bool:
        return any(reader == self.name or reader in self.groups for reader in readers)

    def described(self) -> dict[str, object]:
        """Without any secret."""
        return {
            "name": self.name,
            "role": self.role,
            "groups": self.groups,
            "attributes": self.attributes,
            "has_password": self.password_hash is not None,
        }


def check_name(kind: str, name: str) -> None:
    if fault := addressed_name_fault(name):
        raise Invalid(f"The {kind} {quoted(name)} {fault}")


def check_attributes(attributes: Mapping[str, str], limits: Limits) -> None:
    if len(attributes) > limits.max_fields:
        raise TooLarge(f"The user would have more attributes than {limits.describe('max_fields')}.")
    for name, value in attributes.items():
        check_name("attribute", name)
        if len(value.encode()) > limits.max_key_bytes:
            raise TooLarge(f"The attribute {quoted(name)} has more bytes than {limits.describe('max_key_bytes')}.")
        if "\0" in value:
            raise Invalid(f"The attribute {quoted(name)} holds a NUL character. Take it out.")
