"""The definitions in force, of all toolboxes together."""

from collections.abc import Mapping
from typing import Any

from milepost.definitions.model import Dashboard, Toolbox, View
from milepost.errors import NotFound, did_you_mean
from milepost.reports.selects import Select


class Deployed:
    """Never changed: a deploy makes a new one."""

    def __init__(self, toolboxes: Mapping[str, Toolbox]) -> None:
        self.toolboxes = toolboxes
        everything = toolboxes.values()
        self.objects = {name: schema for toolbox in everything for name, schema in toolbox.objects.items()}
        self.views = {name: (toolbox, view) for toolbox in everything for name, view in toolbox.views.items()}
        self.dashboards = {name: (toolbox, each) for toolbox in everything for name, each in toolbox.dashboards.items()}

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
