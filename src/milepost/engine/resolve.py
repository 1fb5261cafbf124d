"""From what a request says to whole rows: insert, update, upsert and delete, partial rows, and repeated keys."""

from collections.abc import Sequence

import msgspec
import numpy as np
import pyarrow as pa

from milepost.columns.delta import column_of
from milepost.columns.native import Longs, Mask
from milepost.columns.table import Table
from milepost.engine.catalog import Catalog
from milepost.engine.changes import Expect, RowChange
from milepost.errors import Conflict, Invalid
from milepost.formats.parsed import Parsed, Reject
from milepost.formats.replies import reply_column


def apply_rows(catalog: Catalog, change: RowChange) -> tuple[int, list[Reject]]:
    """Gives how many rows were accepted, and the records that were not."""
    table, parsed = catalog.table(change.object), change.parsed
    rows, given, rejects = parsed.rows, parsed.given, parsed.rejects
    if not table.key and change.op in ("update", "delete"):
        raise Invalid(f'"{change.object}" has no key, so it is append-only. Give it a key to {change.op} its rows.')
    if not len(rows):
        return 0, rejects
    whole = rows.schema.equals(table.schema)
    if not whole or any(rows.column(key).null_count for key in table.key):
        _check_shape(change.object, table, rows)
    if change.op == "delete":
        catalog.delete(change.object, rows)
        return len(rows), rejects

    ids = table.locate(rows, add=change.op != "update")
    if table.key and change.op != "upsert":
        refused = ~table.holds(ids) if change.op == "update" else table.holds(ids) | _repeats(ids)
        if refused.any():
            bad = np.flatnonzero(refused)
            if change.reject_as is None:
                (first,) = _key_rejects(change, table, bad[:1])
                raise Invalid(
                    f"{first.place}: {first.reason}", "key_exists" if change.op == "insert" else "key_missing"
                )
            rejects = [*rejects, *_key_rejects(change, table, bad)]
            rows, ids = rows.filter(pa.array(~refused)), ids[~refused]
            given = {name: mask[~refused] for name, mask in given.items()}
    if len(rows) and whole and not given:
        catalog.put(change.object, ids, rows)
    elif len(rows):
        _put_completed(catalog, change.object, ids, rows, given)
    return len(rows), rejects


def check_expected(catalog: Catalog, expect: Expect) -> None:
    table, rows = catalog.table(expect.object), expect.rows
    ids = table.locate(rows, add=False)
    fields = [table.schema.get_field_index(name) for name in rows.schema.names]
    if not table.holds(ids).all() or _as_objects(rows.columns, rows) != _as_objects(table.read(ids, fields), rows):
        raise Conflict(f'A row of "{expect.object}" has changed meanwhile. Read it again.', "not_as_expected")


def _check_shape(name: str, table: Table, rows: pa.RecordBatch) -> None:
    """The rows were typed before they came to the writer, and a deploy may have come between."""
    types = dict(zip(table.schema.names, table.schema.types, strict=True))
    if any(types.get(field.name) != field.type for field in rows.schema) or any(
        key not in rows.schema.names or rows.column(key).null_count for key in table.key
    ):
        raise Conflict(f'"{name}" was redefined while this request waited. Send it again.', "redefined")


def _repeats(ids: Longs) -> Mask:
    repeated = np.ones(len(ids), np.bool_)
    repeated[np.unique(ids, return_index=True)[1]] = False
    return repeated


def _put_completed(catalog: Catalog, name: str, ids: Longs, rows: pa.RecordBatch, given: dict[str, Mask]) -> None:
    """Only each key's last row is made whole, a part at a time: a small request may touch very large rows."""
    table = catalog.table(name)
    by_key = np.argsort(ids, kind="stable")
    sources = {field: _last_given(ids, by_key, mask) for field, mask in given.items()}
    last = np.sort(by_key[np.append(np.diff(ids[by_key]) != 0, True)])
    for part in table.parts(ids[last]):
        chosen = last[part]
        completed = _completed(table, ids[chosen], rows, chosen, {field: own[chosen] for field, own in sources.items()})
        catalog.put(name, ids[chosen], completed)


def _completed(
    table: Table, ids: Longs, rows: pa.RecordBatch, chosen: Longs, sources: dict[str, Longs]
) -> pa.RecordBatch:
    """A field that a row leaves out comes from the last earlier row of its key that names it, else from the table."""
    named = set(rows.schema.names)
    open_fields = [index for index, name in enumerate(table.schema.names) if name in sources or name not in named]
    held = table.holds(ids)
    stored = dict(zip(open_fields, table.read(ids[held], open_fields), strict=True))
    stored_rows = np.cumsum(held) - 1
    columns = []
    for index, name in enumerate(table.schema.names):
        if index not in stored:
            columns.append(rows.column(name).take(chosen))
        elif name not in named:
            columns.append(stored[index].take(column_of(pa.int64(), stored_rows, held)))
        else:
            fresh = sources[name] >= 0
            both = pa.concat_arrays([rows.column(name).take(sources[name][fresh]), stored[index]])
            positions = np.where(fresh, np.cumsum(fresh) - 1, np.count_nonzero(fresh) + stored_rows)
            columns.append(both.take(column_of(pa.int64(), positions, held | fresh)))
    return pa.RecordBatch.from_arrays(columns, schema=table.schema)


def _last_given(ids: Longs, by_key: Longs, given: Mask) -> Longs:
    """For each row, the last row up to it that has its id and names the field, or -1."""
    latest = np.maximum.accumulate(np.where(given[by_key], np.arange(len(ids)), -1))
    candidates = by_key[latest]
    sources = np.empty_like(ids)
    sources[by_key] = np.where((latest >= 0) & (ids[candidates] == ids[by_key]), candidates, -1)
    return sources


def _key_rejects(change: RowChange, table: Table, bad: Longs) -> list[Reject]:
    parsed: Parsed = change.parsed
    rows = parsed.rows.take(bad)
    problem = (
        "already has a row with {}. Use op=upsert to replace it."
        if change.op == "insert"
        else "has no row with {}. Use op=upsert to add it."
    )
    rejects = []
    for row, values in zip(bad.tolist(), _as_objects(rows.columns, rows), strict=True):
        key = ", ".join(f"{name} = {_json(values[name])}" for name in table.key)
        record = {name: value for name, value in values.items() if name not in parsed.given or parsed.given[name][row]}
        rejects.append(Reject(parsed.place(row), _json(record), f'"{change.object}" {problem.format(key)}'))
    return rejects


def _as_objects(columns: Sequence[pa.Array], like: pa.RecordBatch) -> list[dict[str, object]]:
    names = like.schema.names
    return [dict(zip(names, values, strict=True)) for values in zip(*map(reply_column, columns), strict=True)]


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
