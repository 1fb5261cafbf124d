"""The files of a toolbox to its model. A new kind of definition is a reader, and a line in `_SECTIONS`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files as package_files
from typing import Any

from msgspec.structs import replace

from milepost.definitions.dashboards import read_dashboard
from milepost.definitions.items import Abandoned, Item, NameRule, Namespace, Reader, Reading, Shape, named, text
from milepost.definitions.model import Place, Source, Toolbox
from milepost.definitions.names import addressed_name_fault, quoted, table_name_fault
from milepost.definitions.nodes import Parser
from milepost.definitions.objects import read_object
from milepost.definitions.package import check_yaml_size
from milepost.definitions.problems import Problems, invalid_definition
from milepost.definitions.views import read_view
from milepost.errors import did_you_mean
from milepost.limits import Limits


@dataclass(frozen=True)
class _Section:
    noun: str
    reader: Reader[Any]
    namespace: str


_NAMESPACES: dict[str, NameRule] = {"tables": table_name_fault, "dashboards": addressed_name_fault}
_SECTIONS = {
    "objects": _Section("object", read_object, "tables"),
    "views": _Section("view", read_view, "tables"),
    "dashboards": _Section("dashboard", read_dashboard, "dashboards"),
}
_UNSUPPORTED = ("calendars", "activities", "cubes", "alerts", "queues", "streams", "jobs")


def read_toolbox(files: dict[str, str], limits: Limits, name: str | None = None) -> Source:
    """Merges and checks the files. `name` is the one that it is deployed under, where that is known."""
    check_yaml_size(sum(len(content.encode()) for content in files.values()), limits)
    reading = Reading(limits, Problems(), {(): Place(next(iter(files), "toolbox"), 1)})
    settings: dict[str, str] = {}
    sections: dict[str, dict[str, Any]] = {key: {} for key in _SECTIONS}
    for part, value in _top_level_values(files, reading):
        if part.name in sections:
            sections[part.name].update(value)
        elif settings.setdefault(part.name, value) != value:
            first = f"{quoted(settings[part.name])} at {reading.places[part.path]}"
            part.report(f"{part.label} is {quoted(value)} here, but {first}. Give it once.")
    name = _settled_name(settings.get("toolbox"), name, reading)
    reading.problems.raise_any()
    timezone = settings.get("timezone", "UTC")
    objects = sections.pop("objects")
    schemas = {key: replace(schema, timezone=timezone) for key, (schema, _) in objects.items()}
    rules = {key: own for key, (_, own) in objects.items() if own}
    return Source(Toolbox(name, timezone, schemas, rules=rules, **sections), files, reading.places)


def document_shape() -> Shape:
    """The top level of a YAML document. It remembers the names that it has read, so each toolbox needs its own."""
    namespaces = {key: Namespace(rule) for key, rule in _NAMESPACES.items()}
    readers: dict[str, Reader[Any]] = {"toolbox": text, "timezone": _read_timezone}
    for key, section in _SECTIONS.items():
        readers[key] = partial(named, noun=section.noun, reader=section.reader, namespace=namespaces[section.namespace])
    return Shape(readers, unsupported=_UNSUPPORTED)


def _top_level_values(files: dict[str, str], reading: Reading) -> Iterator[tuple[Item, Any]]:
    parser, shape = Parser(reading.limits, reading.problems), document_shape()
    documents = [document for file, content in files.items() for document in parser.documents(file, content)]
    if not documents:
        raise invalid_definition(
            f'{reading.places[()]}: the toolbox is empty. Start with "toolbox: NAME" and "objects:".'
        )
    for document in documents:
        with suppress(Abandoned):
            parts = shape.parts(Item(reading, document, document.place))
            yield from ((parts[key], value) for key, value in shape.read_parts(parts).items())


def _settled_name(written: str | None, deployed_as: str | None, reading: Reading) -> str:
    place = reading.places.get(("toolbox",), reading.places[()])
    name = written or deployed_as
    if name is None:
        reading.problems.stop(place, 'the toolbox has no name. Add "toolbox: NAME".')
    if fault := addressed_name_fault(name):
        reading.problems.add(place, f"the name of toolbox {quoted(name)} {fault}")
    elif deployed_as not in (None, name):
        names = f"{quoted(name)}, but is being deployed as {quoted(str(deployed_as))}"
        reading.problems.add(place, f"the toolbox calls itself {names}. Use one name for both.")
    return name


def _read_timezone(item: Item) -> str:
    zone = text(item)
    if zone not in _zones():
        by_city = [known for known in _zones() if known.casefold().endswith(f"/{zone.casefold()}")]
        fix = did_you_mean(by_city[0] if by_city else zone, _zones()) or " Give an IANA name, such as Europe/Amsterdam."
        item.refuse(f"{quoted(zone)} is not a time zone.{fix}")
    return zone


@cache
def _zones() -> list[str]:
    """From the tzdata package, because the host's list has `localtime` and may lack others."""
    return [zone for zone in package_files("tzdata").joinpath("zones").read_text("ascii").split() if zone != "Factory"]
