"""A field of an object: stored, calculated or looked up. SQL, and the looked-up object, are checked at deploy."""

from milepost.definitions.items import Abandoned, Item, Shape, boolean, text
from milepost.definitions.model import Calculation, Lookup
from milepost.definitions.names import quoted
from milepost.definitions.schema import FieldType, parse_field_type
from milepost.errors import did_you_mean

_KINDS = ("type", "calculate", "lookup")


def read_type(item: Item) -> FieldType:
    if item.node.is_null:
        item.refuse(f'{item.label} is empty. Give a type after ": ", such as text.')
    try:
        return parse_field_type(text(item))
    except ValueError as error:
        item.refuse(f"in {item.label}, {error}")


def _read_target(item: Item) -> tuple[str, str]:
    if isinstance(item.node.value, list):
        names = [text(name) for name in item.elements(lambda number: f"name {number} in {item.label}")]
    else:
        names = text(item).split(".")
    if len(names) != 2 or not all(names):
        item.mismatch("OBJECT.FIELD, such as customers.tier. Where a name holds a dot, write [OBJECT, FIELD].")
    return names[0], names[1]


def _read_match(item: Item) -> dict[str, str]:
    pairs = item.entries(lambda theirs: f"{quoted(theirs)} in {item.label}", "{THEIR_FIELD: OUR_FIELD}")
    if not (match := {pair.name: text(pair) for pair in pairs}):
        item.refuse(f"{item.label} is empty. Write it as {{THEIR_FIELD: OUR_FIELD}}.")
    return match


FIELD = Shape(
    {"type": read_type, "calculate": text, "lookup": _read_target, "match": _read_match, "unfiltered": boolean},
    shorthand="type",
)


def read_field(item: Item) -> FieldType | Calculation | Lookup:
    parts = FIELD.parts(item)
    values = FIELD.read_parts(parts)
    if len(values) < len(parts) or (isinstance(item.node.value, dict) and len(parts) < len(item.node.value)):
        raise Abandoned  # a key that is misspelt, or could not be read, would make the others look wrong
    kinds = [kind for kind in _KINDS if kind in values]
    if not kinds:
        item.refuse(f'{item.label} has no "type", "calculate" or "lookup". Add one.')
    if len(kinds) > 1:
        fix = 'Remove "type": it follows from the other.' if kinds[0] == "type" else "Keep either."
        item.refuse(f'{item.label} has both "{kinds[0]}" and "{kinds[1]}". {fix}')
    if "lookup" in values:
        target, theirs = values["lookup"]
        return _lookup(item, parts, Lookup(target, theirs, values.get("match", {}), values.get("unfiltered", False)))
    for key in ("match", "unfiltered"):
        if key in parts:
            parts[key].refuse(f'{item.label} has "{key}", which belongs to a lookup. Remove it.')
    field: FieldType | Calculation = values["type"] if "type" in values else Calculation(values["calculate"])
    return field


def _lookup(item: Item, parts: dict[str, Item], lookup: Lookup) -> Lookup:
    if not lookup.match:
        item.refuse(f'{item.label} has no "match". Add "match: {{THEIR_FIELD: OUR_FIELD}}".')
    assert item.parent
    for ours in lookup.match.values():
        check_is_field(ours, item.parent, parts["match"], f"for {quoted(item.name)} to match")
    return lookup


def check_is_field(name: str, fields: Item, user: Item, purpose: str) -> None:
    """Against the names as written, so that a field with a wrong type is not also reported as missing."""
    written = fields.node.value
    assert isinstance(written, dict) and fields.parent
    if name not in written:
        fix = did_you_mean(name, written) or ' Add it under "fields".'
        user.report(f"{fields.parent.label} has no field {quoted(name)} {purpose}.{fix}")
