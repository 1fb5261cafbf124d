"""The shape of an object: its typed fields and its key."""

from typing import Literal

from msgspec import Struct

Kind = Literal["text", "integer", "float", "decimal", "boolean", "date", "timestamp"]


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
