"""Adding, changing and removing users. A group is a name that users share: it is there while it has a member."""

import secrets
from collections.abc import Callable, Collection, Iterable

from msgspec.structs import replace

from milepost.access.accounts import Accounts, Credential
from milepost.access.administrator import ADMINISTRATOR
from milepost.access.audit import Act, Actor
from milepost.access.credentials import Credentials
from milepost.access.users import User, check_attributes, check_name
from milepost.definitions.names import quoted
from milepost.errors import Conflict, NotFound, TooLarge, did_you_mean
from milepost.limits import Limits


class Directory:
    def __init__(self, accounts: Accounts, credentials: Credentials, limits: Limits) -> None:
        self._accounts, self._credentials, self._limits = accounts, credentials, limits

    def users(self) -> list[User]:
        return sorted(self._accounts.users.values(), key=lambda user: user.name)

    def groups(self) -> dict[str, list[str]]:
        """The members of each."""
        members: dict[str, list[str]] = {}
        for user in self.users():
            for group in user.groups:
                members.setdefault(group, []).append(user.name)
        return dict(sorted(members.items()))

    def members(self, group: str) -> list[str]:
        if group not in (groups := self.groups()):
            raise NotFound(f"There is no group {quoted(group)}.{did_you_mean(group, groups)}")
        return groups[group]

    def add(self, actor: Actor, name: str, fill: Callable[[User], User]) -> tuple[User, str, Credential]:
        """Gives the user, and the secret and record of their first token."""
        with self._accounts.lock:
            if name in self._accounts.users:
                raise Conflict(f"There is already a user {quoted(name)}. Choose another name.", "name_taken")
            user = self._checked(fill(User(name, secrets.token_hex(8), "viewer")))
            self._check_names("user", [name], user.groups)
            self._check_names("group", user.groups)
            secret, token = self._credentials.new_token(name, "")
            act = Act(actor, "add_user", name, user.described() | {"token": token.token})
            self._accounts.commit(act, {name: user}, {token.digest: token})
        return user, secret, token

    def change(self, actor: Actor, name: str, change: Callable[[User], User], spare: Credential) -> User:
        """A new password ends the user's sessions and links, but for `spare`: that of whoever changes it."""
        with self._accounts.lock:
            old = self._accounts.user(name)
            new = self._checked(change(old))
            if name == ADMINISTRATOR and not new.is_administrator:
                raise _built_in("given another role")
            self._check_names("group", new.groups)
            was, now = old.described(), new.described()
            detail: dict[str, object] = {key: {"from": was[key], "to": now[key]} for key in was if was[key] != now[key]}
            ended = {}
            if new.password_hash != old.password_hash:
                detail.pop("has_password", None)
                detail["password"] = "set" if new.password_hash else "removed"
                ended = self._accounts.ending(lambda each: each.user == name and each.kind != "token" and each != spare)
            if detail:
                self._accounts.commit(Act(actor, "change_user", name, detail), {name: new}, ended)
        return new

    def remove(self, actor: Actor, name: str) -> User:
        with self._accounts.lock:
            user = self._accounts.user(name)
            if name == ADMINISTRATOR:
                raise _built_in("removed")
            ended = self._accounts.ending(lambda each: each.user == name)
            self._accounts.commit(Act(actor, "remove_user", name, user.described()), {name: None}, ended)
        return user

    def change_group(self, actor: Actor, group: str, change: Callable[[set[str]], Collection[str]]) -> list[str]:
        with self._accounts.lock:
            self._check_names("group", [group])
            before = set(self.groups().get(group, ()))
            after = set(change(before))
            moved = map(self._accounts.user, sorted(before ^ after))
            edit = {user.name: self._checked(replace(user, groups=tuple({*user.groups} ^ {group}))) for user in moved}
            if edit:
                detail = {"added": sorted(after - before), "removed": sorted(before - after)}
                self._accounts.commit(Act(actor, "change_group", group, detail), edit)
        return sorted(after)

    def _checked(self, user: User) -> User:
        check_attributes(user.attributes, self._limits)
        if len(user.groups) > self._limits.max_fields:
            raise TooLarge(f"{quoted(user.name)} would be in more groups than {self._limits.describe('max_fields')}.")
        return replace(user, groups=tuple(sorted(set(user.groups))))

    def _check_names(self, kind: str, names: Iterable[str], new_groups: Iterable[str] = ()) -> None:
        """`readers` name users and groups alike, so no two may share a name, or differ only by case."""
        taken = {name.casefold(): ("user", name) for name in self._accounts.users}
        taken |= {name.casefold(): ("group", name) for name in (*self.groups(), *new_groups)}
        for name in names:
            check_name(kind, name)
            if (other := taken.setdefault(name.casefold(), (kind, name))) != (kind, name):
                clash = f"The {kind} {quoted(name)} could be taken for the {other[0]} {quoted(other[1])}."
                raise Conflict(f"{clash} Choose another name.", "name_taken")


def _built_in(deed: str) -> Conflict:
    return Conflict(f'"{ADMINISTRATOR}" holds the server\'s token, and cannot be {deed}.', "built_in")
