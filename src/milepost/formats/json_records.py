"""JSON and NDJSON of any shape to columns of text. Numbers keep the digits that they were written with."""

from collections.abc import Iterable, Iterator
from itertools import chain, compress
from operator import methodcaller
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Raw

from milepost.errors import Invalid
from milepost.formats.arrays import TEXT, Integers, from_mask, from_pieces, null_where, text_offsets, to_mask
from milepost.formats.faults import Faults, Mask, mark, quoted
from milepost.formats.json_text import decode_json, explain, nested_too_deep, too_deep
from milepost.formats.records import BATCH_ROWS, Broken, Column, Records, check_cells, rows_per_batch
from milepost.limits import Limits

_decode_object = msgspec.json.Decoder(dict[str, Raw]).decode
_decode_strings = msgspec.json.Decoder(list[str]).decode
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def read_document(document: bytes, limits: Limits) -> Iterator[tuple[Records, float]]:
    """The records of a JSON array, or the one record that an object is. With each batch comes the share read."""
    if document.lstrip().startswith(b"["):
        texts = decode_json(document, list[Raw], limits)
    else:
        texts = [decode_json(document, Raw, limits)]
        if not document.lstrip().startswith(b"{"):
            raise Invalid(f"The JSON is {quoted(document.decode())}. It must be an object, or an array of objects.")
    step = rows_per_batch(len(texts), len(document))
    for start in range(0, len(texts), step):
        end = min(start + step, len(texts))
        yield _records(texts[start:end], np.arange(start + 1, end + 1), "row", limits), end / len(texts)


def read_lines(blocks: Iterable[bytes], limits: Limits) -> Iterator[Records]:
    first = 1
    for block in blocks:
        lines = block.splitlines()
        filled = np.fromiter(map(bool, map(bytes.strip, lines)), bool, len(lines))
        lines, numbers = list(compress(lines, filled.tolist())), np.flatnonzero(filled) + first
        first += len(filled)
        for start in range(0, len(lines), BATCH_ROWS):
            yield _records(lines[start : start + BATCH_ROWS], numbers[start : start + BATCH_ROWS], "line", limits)


def _records(texts: list[Any], numbers: Integers, unit: str, limits: Limits) -> Records:
    """`texts` holds each record's JSON, in UTF-8."""
    broken = []
    try:
        objects = list(map(_decode_object, texts))
        suspect = too_deep(b"".join(texts), limits)
    except _UNREADABLE:
        suspect = True
    if suspect:
        outcomes = [
            _read_one(bytes(text), number, limits) for text, number in zip(texts, numbers.tolist(), strict=True)
        ]
        readable = np.array([isinstance(outcome, dict) for outcome in outcomes], bool)
        objects = [outcome for outcome in outcomes if isinstance(outcome, dict)]
        broken = [outcome for outcome in outcomes if isinstance(outcome, Broken)]
        texts, numbers = list(compress(texts, readable)), numbers[readable]
    names = dict.fromkeys(chain.from_iterable(objects))
    check_cells(len(objects), len(names), limits)
    columns = [_column(name, list(map(methodcaller("get", name, b""), objects))) for name in names]
    return Records(columns, len(objects), unit, numbers, from_pieces(texts), broken, has_header=False)


def _read_one(text: bytes, number: int, limits: Limits) -> dict[str, Raw] | Broken:
    if too_deep(text, limits):
        return Broken(number, text.decode(), f"the record {nested_too_deep(limits)}")
    try:
        return _decode_object(text)
    except _UNREADABLE as error:
        if isinstance(error, msgspec.ValidationError):
            return Broken(number, text.decode(), f"{quoted(text.decode())} is not a JSON object.")
        return Broken(number, text.decode(), explain(error, text)[0].split(" For one")[0])


def _column(name: str, tokens: list[Any]) -> Column:
    """`tokens` has each record's JSON for this name, or nothing. A token's first byte tells its kind."""
    values = from_pieces(tokens)
    offsets, content = text_offsets(values), np.frombuffer(values.buffers()[2], np.uint8)
    given = offsets[1:] > offsets[:-1]
    first = content.take(offsets[:-1], mode="clip") * given
    strings = first == ord('"')
    if strings.any():
        values = _unquoted(values, strings, escapes=bool((content == ord("\\")).any()))
    faults: Faults = []
    mark(faults, (first == ord("[")) | (first == ord("{")), "holds several values, and a field holds one")
    values = null_where(values, ~given | (first == ord("n")))
    return Column(name, values, None if given.all() else given, ~strings, faults=faults)


def _unquoted(tokens: pa.Array, strings: Mask, escapes: bool) -> pa.Array:
    inner = pc.binary_slice(tokens.view(pa.binary()), 1, -1).view(TEXT)
    values = inner if strings.all() else pc.if_else(from_mask(strings), inner, tokens)
    if not escapes:
        return values
    escaped = from_mask(strings & to_mask(pc.match_substring(tokens, "\\")))
    decoded = _decode_strings(f"[{','.join(tokens.filter(escaped).to_pylist())}]")
    return pc.replace_with_mask(values, escaped, pa.array(decoded, TEXT))
