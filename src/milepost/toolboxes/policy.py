"""What the definitions in force let a user read and write. What each role may do at all is in `server/rules.py`."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from milepost.access.users import User
from milepost.definitions.model import Dashboard, Tile, Toolbox
from milepost.definitions.names import quoted
from milepost.errors import Forbidden, NotFound, did_you_mean
from milepost.reports.selects import ADMINISTRATOR, Reader, Select
from milepost.toolboxes.deployed import Deployed
from milepost.toolboxes.filter_inputs import FilterInputs


class Policy:
    """Never changed: a deploy makes a new one."""

    def __init__(self, deployed: Deployed) -> None:
        self.deployed = deployed
        self.rules = {name: rules for toolbox in deployed.toolboxes.values() for name, rules in toolbox.rules.items()}
        self.row_filters = {name: rules.row_filter for name, rules in self.rules.items() if rules.row_filter}
        self.filter_inputs = FilterInputs(deployed, self.rules)
        self._view_readers = _view_readers(deployed)

    @cached_property
    def restrictions(self) -> object:
        """Equal for two policies if no user can see less under one than under the other."""
        inputs = self.filter_inputs
        views = {name: self.deployed.views[name][1] for name in inputs.tables if name in self.deployed.views}
        return self._view_readers, self.rules if self.row_filters else {}, views

    def may_open_view(self, user: User, name: str) -> bool:
        return user.is_administrator or name not in self._view_readers or user.is_among(self._view_readers[name])

    def hidden_views(self, user: User) -> frozenset[str]:
        return frozenset(name for name in self._view_readers if not self.may_open_view(user, name))

    def dashboards(self, user: User) -> dict[str, tuple[Toolbox, Dashboard]]:
        return {name: each for name, each in self.deployed.dashboards.items() if admits(each[1].readers, user)}

    def dashboard(self, user: User, name: str) -> tuple[Toolbox, Dashboard]:
        theirs = self.dashboards(user)
        if name in theirs:
            return theirs[name]
        if name in self.deployed.dashboards:
            raise _not_a_reader(user, "dashboard", name)
        raise NotFound(f'There is no dashboard "{name}".{did_you_mean(name, theirs)}')

    def tiles(self, user: User, dashboard: Dashboard) -> list[Tile]:
        return [tile for tile in dashboard.tiles if self.may_open_view(user, tile.view)]

    def select_view(self, user: User, name: str, values: Mapping[str, Any]) -> Select:
        if name not in self.deployed.views:
            theirs = self.deployed.views.keys() - self.hidden_views(user)
            raise NotFound(f'There is no view "{name}".{did_you_mean(name, theirs)}')
        if not self.may_open_view(user, name):
            raise _not_a_reader(user, "view", name)
        reader = ADMINISTRATOR if user.is_administrator else Reader(user.attributes)
        return self.deployed.select(name, values)._replace(reader=reader)

    def select_sql(self, user: User, sql: str, values: Mapping[str, Any]) -> Select:
        reader = ADMINISTRATOR if user.is_administrator else Reader(user.attributes, self.hidden_views(user))
        return Select(sql, values, reader=reader)

    def sees_every_row(self, user: User, name: str) -> bool:
        return user.is_administrator or (user.role != "publisher" and name not in self.row_filters)

    def check_write(self, user: User, name: str) -> None:
        """A writer who also reads could move a hidden row into view, or alter what a row filter goes by."""
        if user.role in ("administrator", "publisher"):
            return
        if name in self.row_filters or name in self.filter_inputs.tables:
            reason = "has a row filter" if name in self.row_filters else "is read by a row filter"
            raise Forbidden(f"{quoted(name)} {reason}, so only a publisher or an administrator may write to it.")


def admits(readers: tuple[str, ...] | None, user: User) -> bool:
    return readers is None or user.is_administrator or user.is_among(readers)


def _view_readers(deployed: Deployed) -> dict[str, set[str]]:
    """Of each view that names any. Those that a dashboard names join them, but one that names none opens no view."""
    readers = {name: set(view.readers) for name, (_, view) in deployed.views.items() if view.readers is not None}
    for _, dashboard in deployed.dashboards.values():
        for tile in dashboard.tiles:
            if tile.view in readers:
                readers[tile.view].update(dashboard.readers or ())
    return readers


def _not_a_reader(user: User, kind: str, name: str) -> Forbidden:
    return Forbidden(f"{quoted(user.name)} is not a reader of the {kind} {quoted(name)}. Ask an administrator.")
