"""The definitions in force, of all toolboxes together."""

from collections.abc import Mapping
from typing import Any

from milepost.definitions.model import Dashboard, Toolbox, View
from milepost.definitions.names import RESERVED_PREFIX
from milepost.definitions.schema import ObjectSchema
from milepost.errors import NotFound, did_you_mean
from milepost.reports.selects import Select, readable
from milepost.sql.library import Library


class Deployed:
    """Never changed: a deploy makes a new one."""

    def __init__(self, toolboxes: Mapping[str, Toolbox]) -> None:
        self.toolboxes = toolboxes
        everything = toolboxes.values()
        self.objects = {name: schema for toolbox in everything for name, schema in toolbox.objects.items()}
        self.views = {name: (toolbox, view) for toolbox in everything for name, view in toolbox.views.items()}
        self.dashboards = {name: (toolbox, each) for toolbox in everything for name, each in toolbox.dashboards.items()}
        self._library: tuple[object, Library] | None = None

    def library(self, schemas: Mapping[str, ObjectSchema]) -> Library:
        """`schemas` gives the system objects. The others are as deployed, so no object is ever without its filter."""
        if self._library is None or self._library[0] is not schemas:
            system = {name: each for name, each in readable(schemas).items() if name.startswith(RESERVED_PREFIX)}
            rules = {name: each for toolbox in self.toolboxes.values() for name, each in toolbox.rules.items()}
            views = {name: (view, toolbox.timezone) for name, (toolbox, view) in self.views.items()}
            self._library = schemas, Library({**system, **self.objects}, rules, views)
        return self._library[1]

    def view(self, name: str) -> tuple[Toolbox, View]:
        if name not in self.views:
            raise NotFound(f'There is no view "{name}".{did_you_mean(name, self.views)}')
        return self.views[name]

    def dashboard(self, name: str) -> tuple[Toolbox, Dashboard]:
        if name not in self.dashboards:
            raise NotFound(f'There is no dashboard "{name}".{did_you_mean(name, self.dashboards)}')
        return self.dashboards[name]

    def select(self, name: str, values: Mapping[str, Any]) -> Select:
        toolbox, view = self.view(name)
        return Select(view.sql, values, view.parameters, toolbox.timezone)
