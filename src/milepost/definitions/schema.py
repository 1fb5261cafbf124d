"""The shape of an object: its typed fields and its key."""

import re
from typing import Literal, get_args

from msgspec import Struct

from milepost.definitions.names import quoted
from milepost.errors import nearest

Kind = Literal["text", "integer", "float", "decimal", "boolean", "date", "timestamp"]

MAX_PRECISION = 38

_KINDS: dict[str, Kind] = {kind: kind for kind in get_args(Kind)}
_DECIMAL = re.compile(r"decimal *\( *([0-9]{1,9}) *, *([0-9]{1,9}) *\)")
_OTHER_SPELLINGS = {
    "text": "string str varchar char nvarchar uuid json enum",
    "integer": "int int32 int64 bigint smallint tinyint long serial",
    "float": "double float32 float64 real number",
    "decimal(12,2)": "decimal numeric money currency",
    "boolean": "bool bit",
    "date": "day",
    "timestamp": "datetime timestamptz instant time",
}
_OURS = {other: ours for ours, others in _OTHER_SPELLINGS.items() for other in (ours, *others.split())}


class FieldType(Struct, frozen=True, omit_defaults=True):
    kind: Kind
    precision: int = 0
    scale: int = 0

    def __str__(self) -> str:
        return f"decimal({self.precision},{self.scale})" if self.kind == "decimal" else self.kind


class Field(Struct, frozen=True):
    name: str
    type: FieldType


class ObjectSchema(Struct, frozen=True):
    name: str
    fields: tuple[Field, ...]
    key: tuple[str, ...] = ()  # empty: append-only
    timezone: str = "UTC"

    @property
    def field_names(self) -> list[str]:
        return [field.name for field in self.fields]


def parse_field_type(text: str) -> FieldType:
    """The inverse of `str(field_type)`. The ValueError for any other text holds the fix."""
    spelling = text.strip().lower()
    if spelling in _KINDS and spelling != "decimal":
        return FieldType(_KINDS[spelling])
    if match := _DECIMAL.fullmatch(spelling):
        return _decimal(int(match[1]), int(match[2]))
    if spelling.startswith("decimal"):
        raise ValueError(
            'a decimal needs its precision and scale. Write "decimal(12,2)" for 12 digits, 2 after the point.'
        )
    closest = nearest(spelling.partition("(")[0], _OURS)
    fix = f'Did you mean "{_OURS[closest]}"?' if closest else f"Use one of {', '.join(_OTHER_SPELLINGS)}."
    raise ValueError(f"{quoted(text)} is not a type. {fix}")


def _decimal(precision: int, scale: int) -> FieldType:
    field_type = FieldType("decimal", precision, scale)
    if not 1 <= precision <= MAX_PRECISION:
        raise ValueError(f"{field_type} has {precision} digits. Give a precision from 1 to {MAX_PRECISION}.")
    if scale > precision:
        raise ValueError(
            f"{field_type} has more digits after the point than in all. Give a scale of at most {precision}."
        )
    return field_type
