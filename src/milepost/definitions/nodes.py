"""YAML text to a tree that knows its lines.

The tree is built from the parser's events, without recursion, so the limits act before a document can do harm. Scalars
stay as they were written: what `007` or `true` means depends on the key that it stands under.
"""

import re
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from milepost.definitions.model import Place
from milepost.definitions.names import quoted
from milepost.definitions.problems import Problems
from milepost.errors import TooLarge
from milepost.limits import Limits

_NULLS = ("", "~", "null", "Null", "NULL")
_MERGE_KEY = "<<"
_TEXT_TAG = "tag:yaml.org,2002:str"
_DECIMAL_HEAD = re.compile(r"(?i)(decimal|numeric) *\( *[0-9]+")
_DECIMAL_TAIL = re.compile(r"[0-9]+ *\)")


@dataclass(slots=True)
class Node:
    place: Place
    value: "str | list[Node] | dict[str, Entry]"
    bare: bool = False  # a scalar without quotes, or a collection in brackets

    @property
    def is_null(self) -> bool:
        return self.bare and self.value in _NULLS


@dataclass(slots=True)
class Entry:
    key: Node
    node: Node


@dataclass(slots=True)
class _Extent:
    """How much a node holds once its aliases are expanded."""

    nodes: int = 1
    characters: int = 0
    depth: int = 0


@dataclass(slots=True)
class _Unfinished:
    start: Any
    children: list[Node] = field(default_factory=list)
    extent: _Extent = field(default_factory=_Extent)


class Parser:
    """Reads the files of one toolbox, which share the limits."""

    def __init__(self, limits: Limits, problems: Problems) -> None:
        self._limits, self._problems = limits, problems
        self._total = _Extent(nodes=0)
        self._place = Place("", 1)
        self._anchors: dict[str, tuple[Node, _Extent]] = {}
        self._unfinished: list[_Unfinished] = []

    def documents(self, file: str, text: str) -> list[Node]:
        root = _Unfinished(None)
        self._place, self._unfinished = Place(file, 1), [root]
        try:
            for event in YAML(typ="safe", pure=True).parse(text):
                self._place = Place(file, event.start_mark.line + 1)
                self._take(event)
        except MarkedYAMLError as error:
            self._problems.stop(*_syntax_problem(file, error))
        except ReaderError as error:
            place = Place(file, text.count("\n", 0, error.position) + 1)
            self._problems.stop(place, f"YAML cannot hold the character U+{error.character:04X}. Take it out.")
        except (ValueError, OverflowError, AssertionError):  # ruamel's answers to "\U99999999" and to `%YAML 1.9`
            self._problems.stop(self._place, "an escape or directive here is not valid in YAML 1.2. Take it out.")
        return [document for document in root.children if not document.is_null]

    def _take(self, event: Any) -> None:
        if isinstance(event, events.DocumentStartEvent):
            self._anchors = {}
        elif isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                self._problems.stop(
                    self._place, f"the alias {quoted(event.anchor)} has no anchor that ends before it. Add one with &."
                )
            node, extent = self._anchors[event.anchor]
            self._count(extent)
            self._attach(node, extent)
        elif isinstance(event, events.ScalarEvent):
            extent = _Extent(characters=len(event.value))
            self._count(extent)
            self._finish(event, self._scalar(event), extent)
        elif isinstance(event, events.CollectionStartEvent):
            self._count(_Extent(depth=1))
            self._unfinished.append(_Unfinished(event))
        elif isinstance(event, events.CollectionEndEvent):
            done = self._unfinished.pop()
            done.extent.depth += 1
            value = self._mapping(done.children) if isinstance(event, events.MappingEndEvent) else done.children
            place = Place(self._place.file, done.start.start_mark.line + 1)
            self._finish(done.start, Node(place, value, bool(done.start.flow_style)), done.extent)

    def _count(self, extent: _Extent) -> None:
        self._total.nodes += extent.nodes
        self._total.characters += extent.characters
        limits = self._limits
        if len(self._unfinished) - 1 + extent.depth > limits.max_nesting:
            self._problems.stop(
                self._place, f"the YAML nests deeper than {limits.describe('max_nesting')}. Flatten it."
            )
        if self._total.nodes > limits.max_yaml_nodes:
            excess = f"more nodes than {limits.describe('max_yaml_nodes')}"
        elif self._total.characters > limits.max_decompressed_bytes:
            excess = f"more text than {limits.describe('max_decompressed_bytes')}"
        else:
            return
        raise TooLarge(f"{self._place}: with its aliases expanded, the YAML has {excess}. Split the toolbox.")

    def _scalar(self, event: Any) -> Node:
        # JSON writes a character beyond U+FFFF as two escapes. This joins them, and raises on half a pair.
        text = event.value.encode("utf-16", "surrogatepass").decode("utf-16")
        starts_below = event.style in ("|", ">") and text != ""
        place = Place(self._place.file, self._place.line + 1) if starts_below else self._place
        return Node(place, text, bare=not event.style and event.tag is None)

    def _finish(self, start: Any, node: Node, extent: _Extent) -> None:
        if start.tag not in (None, _TEXT_TAG):
            self._problems.add(
                node.place, f"the tag {quoted(start.tag)} has no meaning here. Quote the value, or drop the tag."
            )
        if start.anchor:
            self._anchors[start.anchor] = node, extent
        self._attach(node, extent)

    def _attach(self, node: Node, extent: _Extent) -> None:
        parent = self._unfinished[-1]
        parent.children.append(node)
        parent.extent.nodes += extent.nodes
        parent.extent.characters += extent.characters
        parent.extent.depth = max(parent.extent.depth, extent.depth)

    def _mapping(self, children: list[Node]) -> dict[str, Entry]:
        merged: dict[str, Entry] = {}
        own: dict[str, Entry] = {}
        previous = None
        for key, node in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key.value, str):
                self._problems.add(key.place, "a key must be text. Put quotes around text that starts with { or [.")
            elif key.bare and key.value == _MERGE_KEY:
                self._merge(node, into=merged)
            elif previous and (whole := _split_decimal(previous.node, key.value)):
                self._problems.add(key.place, f'inside {{ }}, YAML splits {whole} at its comma. Quote it: "{whole}".')
                previous.node = Node(key.place, whole)
            elif key.value in own:
                first = own[key.value].key.place.line
                self._problems.add(
                    key.place, f"{quoted(key.value)} is already given on line {first}. Remove or rename one."
                )
            else:
                previous = own[key.value] = Entry(key, node)
        return merged | own

    def _merge(self, node: Node, into: dict[str, Entry]) -> None:
        for source in node.value if isinstance(node.value, list) else [node]:
            if not isinstance(source.value, dict):
                self._problems.stop(node.place, "only mappings can be merged with <<. Give an alias of one.")
            for key, entry in source.value.items():
                into.setdefault(key, entry)


def _split_decimal(previous: Node, key: str) -> str | None:
    """The type that was meant, where `{amount: decimal(12,2)}` was read as `amount: decimal(12` and a key `2)`."""
    if isinstance(previous.value, str) and _DECIMAL_HEAD.fullmatch(previous.value) and _DECIMAL_TAIL.fullmatch(key):
        return f"{previous.value},{key}"
    return None


def _syntax_problem(file: str, error: MarkedYAMLError) -> tuple[Place, str]:
    mark, began = error.problem_mark or error.context_mark, error.context_mark
    problem = str(error.problem or error.context)
    if "'\\t'" in problem:
        fix = "Indent with spaces, not tabs."
    elif "mapping values" in problem:
        fix = 'Check the indentation. Text that holds ": " needs quotes, or | and lines of its own.'
    elif began and began.line != mark.line:
        fix = f"Check the indentation, quotes and brackets from line {began.line + 1} on."
    else:
        fix = "Check the indentation, quotes and brackets."
    return Place(file, mark.line + 1), f"this is not valid YAML: {problem}. {fix}"
