"""The checks that need SQL, or the other toolboxes. Their errors give file and line, like those of the YAML."""

import re
from collections.abc import Iterator, Mapping

from milepost.definitions.model import Dashboard, Place, Source, Toolbox, View
from milepost.definitions.schema import ObjectSchema
from milepost.errors import Conflict, Invalid, MilepostError, did_you_mean
from milepost.formats.values import convert_value
from milepost.limits import Limits
from milepost.reports.selects import LiveSelect
from milepost.sql.library import Library
from milepost.sql.types import Column
from milepost.toolboxes.deployed import Deployed
from milepost.toolboxes.field_checks import Path, rule_problems

_MOST_PROBLEMS = 20
_NUMBERS = ("integer", "float", "decimal", "interval")


def check_names(source: Source, others: Deployed) -> None:
    """Objects and views share one namespace across all toolboxes, and dashboards another."""
    for kinds in (("objects", "views"), ("dashboards",)):
        owners = {
            name.casefold(): (toolbox.name, name)
            for toolbox in others.toolboxes.values()
            for kind in kinds
            for name in getattr(toolbox, kind)
        }
        for kind in kinds:
            for name in getattr(source.toolbox, kind):
                if owner := owners.get(name.casefold()):
                    message = f'the toolbox "{owner[0]}" already defines "{owner[1]}". Choose another name.'
                    raise Conflict(f"{source.place(kind, name)}: {message}", "name_taken")


def check_views(source: Source, after: Deployed, system: Mapping[str, ObjectSchema], limits: Limits) -> None:
    """Every view and tile must work once the deploy is done, those of other toolboxes too."""
    checker, problems = _Checker(after, after.library(system), limits), []
    found = {name: list(rule_problems(each, after.library(system), limits)) for name, each in after.toolboxes.items()}
    for toolbox in after.toolboxes.values():
        for path, problem in found[toolbox.name] if any(found.values()) else checker.problems(toolbox):
            if toolbox is source.toolbox:
                problems.append(f"{_place(source, path, problem)}: {problem}")
            else:
                problems.append(f'{source.place()}: this would break the toolbox "{toolbox.name}": {problem}')
    if problems:
        raise Invalid("\n".join(problems[:_MOST_PROBLEMS]), "invalid_definition")


def _place(source: Source, path: Path, problem: str) -> Place:
    place, within = source.place(*path), re.search(r"SQL line (\d+)", problem)
    return Place(place.file, place.line + int(within[1]) - 1) if within and path[-1] == "sql" else place


class _Checker:
    def __init__(self, deployed: Deployed, library: Library, limits: Limits) -> None:
        self._deployed, self._library, self._limits = deployed, library, limits
        self._columns: dict[str, tuple[Column, ...] | MilepostError] = {}

    def problems(self, toolbox: Toolbox) -> Iterator[tuple[Path, str]]:
        for name, view in toolbox.views.items():
            bad_defaults = list(self._of_defaults(toolbox, view))
            yield from bad_defaults
            if not bad_defaults and isinstance(error := self._columns_of(name), MilepostError):
                yield ("views", name, "sql"), f'view "{name}": {error.message}'
        for dashboard in toolbox.dashboards.values():
            yield from self._of_tiles(dashboard)

    def _of_defaults(self, toolbox: Toolbox, view: View) -> Iterator[tuple[Path, str]]:
        for name, parameter in view.parameters.items():
            try:
                convert_value(parameter.default, parameter.type, toolbox.timezone)
            except Invalid as error:
                yield ("views", view.name, "parameters", name, "default"), f'the default of "{name}": {error.message}'

    def _of_tiles(self, dashboard: Dashboard) -> Iterator[tuple[Path, str]]:
        for position, tile in enumerate(dashboard.tiles):
            path = ("dashboards", dashboard.name, "tiles", position)
            if tile.view not in self._deployed.views:
                hint = did_you_mean(tile.view, self._deployed.views) or ' Define it under "views".'
                yield (*path, "view"), f'tile "{tile.title}": there is no view "{tile.view}".{hint}'
            elif not isinstance(columns := self._columns_of(tile.view), MilepostError):
                types = {column.name: column.type for column in columns}
                for option, name in [("x", tile.x), ("series", tile.series), *(("y", y) for y in tile.y)]:
                    if name is not None and name not in types:
                        hint = did_you_mean(name, types) or f" It has: {', '.join(types)}."
                        yield (*path, option), f'tile "{tile.title}": view "{tile.view}" has no column "{name}".{hint}'
                    elif (
                        name
                        and option == "y"
                        and tile.chart in ("bar", "line", "pie")
                        and not types[name].startswith(_NUMBERS)
                    ):
                        yield (*path, option), f'tile "{tile.title}": "{name}" is {types[name]}. Choose a number for y.'

    def _columns_of(self, name: str) -> tuple[Column, ...] | MilepostError:
        if name not in self._columns:
            _, view = self._deployed.view(name)
            unknown = {key: None for key, parameter in view.parameters.items() if parameter.required}
            try:
                select = self._deployed.select(name, unknown)
                self._columns[name] = LiveSelect.of(select, self._library, self._limits).columns
            except MilepostError as error:
                self._columns[name] = error
        return self._columns[name]
