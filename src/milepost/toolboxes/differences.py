"""What a deploy would change, and whether stored data would suffer."""

from collections.abc import Iterator, Mapping
from typing import Literal

from msgspec import Struct

from milepost.definitions.model import Dashboard, Toolbox, View
from milepost.definitions.schema import FieldType, ObjectSchema

Action = Literal["add", "change", "remove"]

_INTEGER_DIGITS = 19


class Difference(Struct, frozen=True):
    action: Action
    kind: Literal["object", "field", "view", "row filter", "dashboard", "timezone"]
    name: str
    detail: str = ""
    loses_data: bool = False


def differences(old: Toolbox | None, new: Toolbox) -> Iterator[Difference]:
    if old and old.timezone != new.timezone:
        yield Difference("change", "timezone", new.name, f"from {old.timezone} to {new.timezone}")
    old = old or Toolbox(new.name)
    for action, name in _compare(old.objects, new.objects):
        if action == "add":
            yield Difference(action, "object", name)
        elif action == "remove":
            yield Difference(action, "object", name, "its rows are deleted", loses_data=True)
        else:
            yield from _of_object(old.objects[name], new.objects[name])
    derived = [
        {f"{n}.{f}": rule for n, rules in t.rules.items() for f, rule in rules.derived.items()} for t in (old, new)
    ]
    yield from (Difference(action, "field", name, "computed when read") for action, name in _compare(*derived))
    filters = [{name: rules.row_filter for name, rules in t.rules.items() if rules.row_filter} for t in (old, new)]
    yield from (Difference(action, "row filter", name, filters[1].get(name, "")) for action, name in _compare(*filters))
    yield from _of_readable("view", old.views, new.views)
    yield from _of_readable("dashboard", old.dashboards, new.dashboards)


def _of_readable(
    kind: Literal["view", "dashboard"], old: Mapping[str, View | Dashboard], new: Mapping[str, View | Dashboard]
) -> Iterator[Difference]:
    for action, name in _compare(old, new):
        before, after = (side[name].readers if name in side else None for side in (old, new))
        readers = "everyone" if after is None else ", ".join(after) or "administrators"
        yield Difference(action, kind, name, f"readers: {readers}" if name in new and before != after else "")


def _of_object(old: ObjectSchema, new: ObjectSchema) -> Iterator[Difference]:
    before, after = ({field.name: field.type for field in schema.fields} for schema in (old, new))
    for action, field in _compare(before, after):
        name = f"{new.name}.{field}"
        if action == "add":
            yield Difference(action, "field", name, str(after[field]))
        elif action == "remove":
            yield Difference(action, "field", name, "its values are deleted", loses_data=True)
        elif _widens(before[field], after[field]):
            yield Difference(action, "field", name, f"from {before[field]} to {after[field]}")
        else:
            detail = f"from {before[field]} to {after[field]}; values that do not fit become null"
            yield Difference(action, "field", name, detail, loses_data=True)
    if old.key != new.key:
        detail = f"key from [{', '.join(old.key)}] to [{', '.join(new.key)}]"
        yield Difference("change", "object", new.name, detail, loses_data=set(old.key) != set(new.key))
    elif [name for name in before if name in after] != [name for name in after if name in before]:
        yield Difference("change", "object", new.name, "order of fields")


def _widens(old: FieldType, new: FieldType) -> bool:
    """True if the new type holds every value of the old."""
    if new.kind != "decimal" or old.kind not in ("integer", "decimal"):
        return new.kind == "text"
    whole_digits = _INTEGER_DIGITS if old.kind == "integer" else old.precision - old.scale
    return new.scale >= old.scale and new.precision - new.scale >= whole_digits


def _compare(old: Mapping[str, object], new: Mapping[str, object]) -> Iterator[tuple[Action, str]]:
    for name in {**new, **old}:
        if old.get(name) != new.get(name):
            yield "add" if name not in old else "remove" if name not in new else "change", name
