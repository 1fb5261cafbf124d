"""Seeded random writes, against plain dictionaries."""

import copy
import random

import pytest

from tests.server.calls import post_rows, restart, transact

TOOLBOX = """
objects:
  single: {key: [k], fields: {k: text, a: integer, b: text, c: boolean}}
  double: {key: [k, j], fields: {k: text, j: integer, a: integer, b: text, c: boolean}}
  diary: {fields: {a: integer, b: text, c: boolean}}
"""
KEYS = {"single": ["k"], "double": ["k", "j"], "diary": []}


def random_part(chance):
    name = chance.choice(list(KEYS))
    op = chance.choice(["upsert", "upsert", "upsert", "insert", "update", "delete"] if KEYS[name] else ["insert"])
    rows, completeness = [], chance.choice([0.5, 1])
    for _ in range(chance.choice([0, 1, 1, 2, 3, 30])):
        key = {"k": "k" * chance.randrange(25), "j": chance.randrange(3)}
        values = {"a": chance.randrange(100), "b": "é" * chance.randrange(60), "c": chance.random() < 0.5}
        row = {field: None if chance.random() < 0.2 else value for field, value in values.items()}
        row = {field: value for field, value in row.items() if chance.random() < completeness}
        rows.append({field: key[field] for field in KEYS[name]} | row)
    return name, op, rows


def applied(model, parts):
    """The model after them, and how many rows could not be taken."""
    model, bad = copy.deepcopy(model), 0
    for name, op, rows in parts:
        table = model[name]
        for row in rows:
            key = tuple(row[field] for field in KEYS[name]) or len(table)
            if op == "delete":
                table.pop(key, None)
            elif op == ("insert" if key in table else "update"):
                bad += 1
            else:
                table[key] = table.get(key, {}) | row
    return model, bad


def check(server, model):
    for name, key in KEYS.items():
        table = model[name]
        expected = [[table[each].get(field) for field in (*key, "a", "b", "c")] for each in sorted(table)]
        assert server.query(f"FROM {name} {'ORDER BY ALL' if key else ''}") == expected


@pytest.mark.parametrize("seed", [1, 2])
def test_random_writes_match_a_dictionary_across_restarts(start_server, seed):
    server, chance = start_server(MILEPOST_CHECKPOINT_LOG_BYTES="400000"), random.Random(seed)
    server.apply(TOOLBOX)
    model = {name: {} for name in KEYS}
    for step in range(1, 301):
        parts = [random_part(chance) for _ in range(chance.choice([1, 1, 2, 4]))]
        on_error = chance.choice(["refuse", "refuse", "reject"])
        if len(parts) == 1:
            ((name, op, rows),) = parts
            reply = post_rows(server, name, rows, op=op, on_error=on_error)
        else:
            reply = transact(server, *parts, on_error=on_error)
        after, bad = applied(model, parts)
        assert reply.status_code == (422 if bad and on_error == "refuse" else 200), (step, reply.text)
        if reply.is_success:
            counts = reply.json()["accepted"], reply.json().get("rejected", 0)
            assert counts == (sum(len(rows) for *_, rows in parts) - bad, bad), step
            model = after
        if step % 140 == 0:
            restart(server, cleanly=step == 140 * seed)
        if step % 10 == 0:
            check(server, model)
