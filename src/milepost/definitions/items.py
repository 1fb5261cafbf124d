"""A value of the YAML on its way to the model, and the readers that every kind of definition is made of.

A reader takes an `Item` and gives its value in the model. Where it cannot, it calls `refuse`, which notes the problem
and abandons that item alone: its siblings are still read, so that their problems show in the same attempt.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

from milepost.definitions.model import Place
from milepost.definitions.names import quoted
from milepost.definitions.nodes import Node
from milepost.definitions.problems import Problems
from milepost.errors import did_you_mean
from milepost.limits import Limits

T = TypeVar("T")
Reader = Callable[["Item"], T]
YamlPath = tuple[str | int, ...]
NameRule = Callable[[str], str | None]


class Abandoned(Exception):
    """An item has no value. Its problem has been noted."""


@dataclass
class Reading:
    limits: Limits
    problems: Problems
    places: dict[YamlPath, Place]


@dataclass(slots=True)
class Item:
    reading: Reading
    node: Node
    place: Place  # of its key, where it has one
    path: YamlPath = ()
    label: str = "the toolbox"  # what messages call it
    parent: "Item | None" = None

    @property
    def name(self) -> str:
        return str(self.path[-1])

    def report(self, message: str) -> None:
        self.reading.problems.add(self.place, message)

    def refuse(self, message: str) -> NoReturn:
        self.report(message)
        raise Abandoned

    def child(self, step: str | int, node: Node, place: Place, label: str) -> "Item":
        path = (*self.path, step)
        has_text = isinstance(node.value, str) and node.value != ""
        self.reading.places.setdefault(path, node.place if has_text else place)
        return Item(self.reading, node, place, path, label, self)

    def within(self, label: str) -> str:
        """What to call a part of this item."""
        return f"{label} of {self.label}" if self.path else label

    def entries(self, label: Callable[[str], str], example: str) -> Iterator["Item"]:
        if isinstance(self.node.value, dict):
            for key, entry in self.node.value.items():
                yield self.child(key, entry.node, entry.key.place, label(key))
        elif not self.node.is_null:
            self.mismatch(f"a mapping. Write it as {example}.")

    def elements(self, label: Callable[[int], str]) -> Iterator["Item"]:
        if not isinstance(self.node.value, list):
            self.mismatch('a list. Start each entry with "- ".')
        for index, node in enumerate(self.node.value):
            yield self.child(index, node, node.place, label(index + 1))

    def mismatch(self, wanted: str) -> NoReturn:
        value = self.node.value
        if isinstance(value, str):
            found = "empty" if self.node.is_null else quoted(value)
        else:
            found = "a list" if isinstance(value, list) else "a mapping"
        self.refuse(f"{self.label} is {found}, but must be {wanted}")


@dataclass(frozen=True)
class Shape:
    """A mapping with fixed keys."""

    readers: Mapping[str, Reader[Any]]
    required: tuple[str, ...] = ()
    shorthand: str | None = None  # the key that a lone scalar stands for
    unsupported: tuple[str, ...] = ()

    def parts(self, item: Item) -> dict[str, Item]:
        """The known keys that are there. Unknown and missing ones are reported."""
        if self.shorthand and isinstance(item.node.value, str):
            return {self.shorthand: item.child(self.shorthand, item.node, item.place, item.label)}
        example = f"{{{next(iter(self.required or self.readers))}: ...}}"
        given = {part.name: part for part in item.entries(lambda key: item.within(quoted(key)), example)}
        strangers = [part for key, part in given.items() if key not in self.readers]
        for part in strangers:
            part.report(self._unknown(item, part))
        for key in self.required:
            if key not in given and not strangers:  # else it is most likely one of them, misspelt
                item.report(f'{item.label} has no "{key}". Add it.')
        return {key: part for key, part in given.items() if key in self.readers}

    def read_parts(self, parts: Mapping[str, Item]) -> dict[str, Any]:
        """The value of each part that has no problem, provided that the required ones are among them."""
        values = _each(parts.values(), lambda part: self.readers[part.name](part))
        if any(key not in values for key in self.required):
            raise Abandoned
        return values

    def read(self, item: Item) -> dict[str, Any]:
        return self.read_parts(self.parts(item))

    def _unknown(self, item: Item, part: Item) -> str:
        key = quoted(part.name)
        if part.name in self.unsupported:
            return f"{item.within(key)} is not supported by this version of Milepost. Remove it."
        fix = did_you_mean(part.name, self.readers)
        if not fix and item.node.bare and part.node.value == "":
            fix = " Inside { }, a comma ends a value: put quotes around text that holds one."
        return f"{item.label} has the unknown key {key}.{fix or ' Use one of ' + ', '.join(self.readers) + '.'}"


class Namespace:
    """Names that SQL, or a file's header, could not tell apart if they differed only by case."""

    def __init__(self, rule: NameRule) -> None:
        self._rule = rule
        self._taken: dict[str, Item] = {}

    def claim(self, item: Item) -> None:
        if fault := self._rule(item.name):
            item.report(f"the name of {item.label} {fault}")
        first = self._taken.setdefault(item.name.casefold(), item)
        if first is not item:
            clash = "has the same name as" if first.name == item.name else "differs only by case from"
            item.report(f"{item.label} {clash} {first.label} at {first.place}. Rename or remove one.")


def named(item: Item, noun: str, reader: Reader[T], namespace: Namespace) -> dict[str, T]:
    """A mapping whose keys are names that the user chose."""
    owner = item.parent or item

    def claim_and_read(member: Item) -> T:
        namespace.claim(member)
        return reader(member)

    members = item.entries(lambda name: owner.within(f"{noun} {quoted(name)}"), "{NAME: ..., NAME: ...}")
    return _each(members, claim_and_read)


def listed(item: Item, noun: str, reader: Reader[T]) -> tuple[T, ...]:
    owner = item.parent or item
    return tuple(_each(item.elements(lambda number: owner.within(f"{noun} {number}")), reader).values())


def text(item: Item) -> str:
    if not isinstance(item.node.value, str):
        item.mismatch("text. Put quotes around text that starts with { or [.")
    if item.node.is_null or not item.node.value.strip():
        item.refuse(f"{item.label} is empty. Give it a value.")
    return item.node.value


def one_or_more_names(item: Item) -> tuple[str, ...]:
    if not isinstance(item.node.value, list):
        return (text(item),)
    names: dict[str, None] = {}
    for element in item.elements(lambda number: f"name {number} in {item.label}"):
        name = text(element)
        if name in names:
            element.refuse(f"{item.label} names {quoted(name)} twice. Remove one.")
        names[name] = None
    return tuple(names)


def choice(options: tuple[str, ...]) -> Reader[str]:
    def read(item: Item) -> str:
        if (value := text(item)) not in options:
            item.mismatch(f"one of {', '.join(options)}.{did_you_mean(value, options)}")
        return value

    return read


def boolean(item: Item) -> bool:
    return matching("(?i)true|false", "true or false.")(item).lower() == "true"


def matching(pattern: str, wanted: str) -> Reader[str]:
    def read(item: Item) -> str:
        if not re.fullmatch(pattern, value := text(item)):
            item.mismatch(wanted)
        return value

    return read


def whole_number(least: int, most: int) -> Reader[int]:
    allowed = "|".join(map(str, range(least, most + 1)))
    read_text = matching(allowed, f"a whole number from {least} to {most}.")
    return lambda item: int(read_text(item))


def _each(items: Iterable[Item], reader: Reader[T]) -> dict[str, T]:
    values = {}
    for item in items:
        with suppress(Abandoned):
            values[item.name] = reader(item)
    return values
