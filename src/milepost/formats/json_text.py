"""JSON documents, decoded under the nesting limit, with errors that give the place."""

import codecs
import re
from typing import Any, TypeVar, overload

import msgspec
import numpy as np

from milepost.errors import Invalid, Malformed
from milepost.formats.faults import printable
from milepost.limits import Limits

T = TypeVar("T")

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_DEPTH_STEPS = np.zeros(256, np.int8)
_DEPTH_STEPS[list(b"[{")], _DEPTH_STEPS[list(b"]}")] = 1, -1


@overload
def decode_json(body: bytes, type: type[T], limits: Limits) -> T: ...
@overload
def decode_json(body: bytes, type: Any, limits: Limits) -> Any: ...
def decode_json(body: bytes, type: Any, limits: Limits) -> Any:
    body = bytes(body).removeprefix(codecs.BOM_UTF8)
    if too_deep(body, limits):
        raise Invalid(f"The JSON {nested_too_deep(limits)}")
    try:
        return msgspec.json.decode(body, type=type)
    except msgspec.ValidationError as error:
        raise Invalid(f"The JSON does not have the expected form: {printable(str(error)[:300])}.") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        reason, offset = explain(error, body)
        line, column = body.count(b"\n", 0, offset) + 1, offset - body.rfind(b"\n", 0, offset)
        raise Malformed(f"line {line}, column {column}: {reason}") from None


def too_deep(body: bytes, limits: Limits) -> bool:
    if len(body) <= limits.max_nesting:
        return False
    if b"\\" in body:
        body = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    # Most strings hold no bracket, and taking out a pair of quotes leaves the rest inside or outside as they were.
    marks = np.frombuffer(body.translate(None, _NOT_STRUCTURE).replace(b'""', b""), np.uint8)
    if len(marks) <= limits.max_nesting:
        return False
    outside = ~np.logical_xor.accumulate(marks == ord('"'))
    return bool(np.cumsum(_DEPTH_STEPS[marks] * outside, dtype=np.int32).max() > limits.max_nesting)


def nested_too_deep(limits: Limits) -> str:
    return f"is nested deeper than {limits.describe('max_nesting')}."


def explain(error: Exception, text: bytes) -> tuple[str, int]:
    """What is wrong with the JSON, and at which byte."""
    try:
        text.decode()
    except UnicodeDecodeError as undecodable:
        return "the JSON is not UTF-8 text.", undecodable.start
    if not text.strip():
        return "there is no JSON. Send an object or an array.", 0
    found = re.search(r"malformed: (.*) \(byte (\d+)\)", str(error))
    if not found:
        return "the JSON ends too soon, or within a \\u escape.", len(text.rstrip())
    offset = int(found[2])
    hint = ' Write NaN and infinities as strings, such as "NaN".' if text.startswith((b"NaN", b"Inf"), offset) else ""
    if found[1] == "trailing characters":
        hint = " For one object on each line, use NDJSON (application/x-ndjson)."
    return f"this is not valid JSON: {found[1]}.{hint}", offset
