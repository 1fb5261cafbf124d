"""What SQL can name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from milepost.definitions.model import ObjectRules, View
from milepost.definitions.schema import ObjectSchema
from milepost.sql.syntax import folded


class Reader(NamedTuple):
    attributes: Mapping[str, str] | None  # none for an administrator, whom no row filter binds
    hidden_views: frozenset[str] = frozenset()  # those that this reader's own SQL may not name


ADMINISTRATOR = Reader(None)


@dataclass(frozen=True, eq=False)
class Library:
    objects: Mapping[str, ObjectSchema]
    rules: Mapping[str, ObjectRules] = field(default_factory=dict)
    views: Mapping[str, tuple[View, str]] = field(default_factory=dict)  # each with its zone

    @cached_property
    def spellings(self) -> dict[str, str]:
        return {folded(name): name for name in (*self.objects, *self.views)}

    def columns(self, name: str) -> list[str]:
        return list(self.rules[name].columns) if name in self.rules else self.objects[name].field_names

    def zone(self, name: str) -> str:
        return self.objects[name].timezone if name in self.objects else self.views[name][1]
