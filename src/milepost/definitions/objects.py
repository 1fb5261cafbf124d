"""The `objects:` section."""

from milepost.definitions.fields import check_is_field, read_field
from milepost.definitions.items import Item, Namespace, Shape, named, one_or_more_names, text
from milepost.definitions.model import Calculation, Lookup, ObjectRules
from milepost.definitions.names import name_fault, quoted
from milepost.definitions.schema import Field, FieldType, ObjectSchema


def _read_fields(item: Item) -> dict[str, FieldType | Calculation | Lookup]:
    limits, given = item.reading.limits, item.node.value
    if item.node.is_null or not given:
        item.refuse(f"{item.label} is empty. Give at least one, such as {{id: text}}.")
    if isinstance(given, dict) and len(given) > limits.max_fields:
        item.refuse(
            f"{item.label} has {len(given):,} entries, more than {limits.describe('max_fields')}. Split the object."
        )
    fields = named(item, "field", read_field, Namespace(name_fault))
    if len(fields) == len(given) and not any(isinstance(field, FieldType) for field in fields.values()):
        item.report(f"{item.label} has only calculations and lookups. Add a field with a type, to be stored.")
    return fields


OBJECT = Shape(
    {"key": one_or_more_names, "fields": _read_fields, "row_filter": text},
    required=("fields",),
    unsupported=("online_window",),
)


def read_object(item: Item) -> tuple[ObjectSchema, ObjectRules | None]:
    parts = OBJECT.parts(item)
    values = OBJECT.read_parts(parts)
    fields, key, row_filter = values["fields"], values.get("key", ()), values.get("row_filter")
    stored = tuple(Field(name, field) for name, field in fields.items() if isinstance(field, FieldType))
    derived = {name: field for name, field in fields.items() if not isinstance(field, FieldType)}
    for name in key:
        check_is_field(name, parts["fields"], parts["key"], "for its key")
        if name in derived:
            parts["key"].report(
                f"the key of {item.label} holds {quoted(name)}, which is not stored. Name stored fields."
            )
    rules = ObjectRules(tuple(fields), derived, row_filter) if derived or row_filter else None
    return ObjectSchema(item.name, stored, key), rules
