"""The `objects:` section."""

from milepost.definitions.items import Item, Namespace, Shape, named, one_or_more_names, text
from milepost.definitions.names import name_fault, quoted
from milepost.definitions.schema import Field, FieldType, ObjectSchema, parse_field_type
from milepost.errors import did_you_mean


def read_type(item: Item) -> FieldType:
    if item.node.is_null:
        item.refuse(f'{item.label} is empty. Give a type after ": ", such as text.')
    try:
        return parse_field_type(text(item))
    except ValueError as error:
        item.refuse(f"in {item.label}, {error}")


FIELD = Shape({"type": read_type}, required=("type",), shorthand="type", unsupported=("calculate", "lookup", "match"))


def _read_fields(item: Item) -> tuple[Field, ...]:
    limits, given = item.reading.limits, item.node.value
    if item.node.is_null or not given:
        item.refuse(f"{item.label} is empty. Give at least one, such as {{id: text}}.")
    if isinstance(given, dict) and len(given) > limits.max_fields:
        item.refuse(
            f"{item.label} has {len(given):,} entries, more than {limits.describe('max_fields')}. Split the object."
        )
    fields = named(item, "field", lambda field: Field(field.name, **FIELD.read(field)), Namespace(name_fault))
    return tuple(fields.values())


OBJECT = Shape(
    {"key": one_or_more_names, "fields": _read_fields},
    required=("fields",),
    unsupported=("row_filter", "online_window"),
)


def read_object(item: Item) -> ObjectSchema:
    parts = OBJECT.parts(item)
    values = OBJECT.read_parts(parts)
    # Against the names as written, so that a field with a wrong type is not also reported as missing.
    written = parts["fields"].node.value
    assert isinstance(written, dict)
    for name in values.get("key", ()):
        if name not in written:
            fix = did_you_mean(name, written) or ' Add it under "fields".'
            parts["key"].report(f"{item.label} has no field {quoted(name)} for its key.{fix}")
    return ObjectSchema(item.name, **values)
