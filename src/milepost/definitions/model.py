"""A toolbox and what it defines, once its YAML has been read and checked."""

from typing import Literal

from msgspec import Struct

from milepost.definitions.schema import FieldType, ObjectSchema

Chart = Literal["table", "number", "bar", "line", "pie"]
NumberFormat = Literal["auto", "integer", "compact", "percent", "currency", "duration"]
Scalar = str | int | float | bool | None


class Place(Struct, frozen=True):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Parameter(Struct, frozen=True):
    type: FieldType
    default: Scalar = None  # dates, times and decimals as text
    required: bool = False  # true when the YAML gives no default


class Calculation(Struct, frozen=True, tag="calculate"):
    sql: str


class Lookup(Struct, frozen=True, tag="lookup"):
    object: str
    field: str
    match: dict[str, str]  # their field: ours
    unfiltered: bool = False


class ObjectRules(Struct, frozen=True):
    """What SQL sees of an object beyond its stored rows. None of it is stored, so changing it loses nothing."""

    columns: tuple[str, ...]  # stored and derived fields together, in the order of the YAML
    derived: dict[str, Calculation | Lookup] = {}
    row_filter: str | None = None


class View(Struct, frozen=True):
    name: str
    sql: str
    parameters: dict[str, Parameter] = {}
    readers: tuple[str, ...] | None = None  # users and groups; none means every role that may read


class Tile(Struct, frozen=True):
    title: str
    view: str
    chart: Chart = "table"
    x: str | None = None
    y: tuple[str, ...] = ()
    series: str | None = None  # a column whose values split one y into several bars or lines
    width: int | None = None  # of 12 columns
    height: int | None = None  # in grid rows
    format: NumberFormat = "auto"
    currency: str | None = None  # an ISO 4217 code


class Dashboard(Struct, frozen=True):
    name: str
    title: str
    tiles: tuple[Tile, ...]
    description: str | None = None
    readers: tuple[str, ...] | None = None


class Toolbox(Struct, frozen=True):
    name: str
    timezone: str = "UTC"
    objects: dict[str, ObjectSchema] = {}
    views: dict[str, View] = {}
    dashboards: dict[str, Dashboard] = {}
    rules: dict[str, ObjectRules] = {}  # for the objects that have any


class Source(Struct, frozen=True):
    """A toolbox with the text that it came from, so that later checks can still give file and line."""

    toolbox: Toolbox
    files: dict[str, str]
    places: dict[tuple[str | int, ...], Place]

    def place(self, *path: str | int) -> Place:
        """Where a YAML path such as ("views", "revenue", "sql") stands, or else its nearest parent."""
        while path not in self.places:
            path = path[:-1]
        return self.places[path]
