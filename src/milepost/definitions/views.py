"""The `views:` section. The SQL itself, and whether a default fits its type, are checked at deploy."""

import re

from milepost.definitions.fields import read_type
from milepost.definitions.items import Item, Namespace, Shape, named, one_or_more_names, text
from milepost.definitions.model import Parameter, Scalar, View
from milepost.definitions.names import name_fault
from milepost.definitions.schema import FieldType

_INTEGER = re.compile(r"[-+]?[0-9]{1,19}")
_FLOAT = re.compile(r"[-+]?([0-9]{1,99}(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_WORDS: dict[str, dict[str, Scalar]] = {
    "boolean": {"true": True, "false": False},
    "float": {".inf": "Infinity", "+.inf": "Infinity", "-.inf": "-Infinity", ".nan": "NaN"},
}


def _read_default(item: Item) -> str | None:
    if not isinstance(item.node.value, str):
        item.mismatch("one value. Put quotes around text that starts with { or [.")
    return None if item.node.is_null else item.node.value


def _typed(written: str, field_type: FieldType) -> Scalar:
    """A default as JSON would hold it. The parameter's type decides, so the text `007` keeps its zeros."""
    if field_type.kind == "integer" and _INTEGER.fullmatch(written):
        return int(written)
    if field_type.kind == "float" and _FLOAT.fullmatch(written):
        return float(written)
    return _WORDS.get(field_type.kind, {}).get(written.lower(), written)


PARAMETER = Shape({"type": read_type, "default": _read_default}, required=("type",), shorthand="type")


def _read_parameter(item: Item) -> Parameter:
    values = PARAMETER.read(item)
    written = values.get("default")
    default = None if written is None else _typed(written, values["type"])
    return Parameter(values["type"], default, required="default" not in values)


VIEW = Shape(
    {
        "sql": text,
        "parameters": lambda item: named(item, "parameter", _read_parameter, Namespace(name_fault)),
        "readers": one_or_more_names,
    },
    required=("sql",),
    shorthand="sql",
)


def read_view(item: Item) -> View:
    return View(item.name, **VIEW.read(item))
