"""Three small objects, and random writes to them. Few distinct values make rows meet, and NULLs are everywhere."""

from datetime import UTC, date, datetime, timedelta

from tests.support.views import cents

DECIMAL = "decimal(12,2)"
OBJECTS = {
    "t": {"k": "integer", "g": "text", "n": "integer", "x": "float", "d": DECIMAL, "b": "boolean", "ts": "timestamp"},
    "u": {"k": "integer", "g": "text", "y": "float", "e": DECIMAL, "due": "date"},
    "v": {"k": "integer", "s": "text", "m": "integer", "seen": "timestamp"},
}
KEYS = 14
TEXTS = ["", "a", "ab", "B", "é, and longer than twelve bytes"]
START = datetime(2026, 3, 28, 21, tzinfo=UTC)  # four hours before Europe's clocks change
HALF_HOUR = timedelta(minutes=30)


def _value(rng, kind, now):
    match kind:
        case "integer":
            return rng.randint(-1, 4)
        case "text":
            return rng.choice(TEXTS)
        case "float":
            return rng.choice([1, -1]) * (rng.randint(0, 12) / 8)  # eighths add up exactly, in any order; -0.0 too
        case "boolean":
            return rng.random() < 0.5
        case "date":
            return date(2026, 3, 27) + timedelta(rng.randrange(5))
        case "timestamp":
            return now + HALF_HOUR * rng.randint(-6, 4)  # so that the clock lands on the very edges of windows
    return cents(rng.choice([100 * rng.randint(-1, 4), rng.randint(-300, 900)]))


def random_write(rng, table, held, now):
    """Upserts and deletes for an object whose rows by id are `held`: new rows, and old ones with one field changed."""
    fields, upserts = OBJECTS[table], []
    for _ in range(rng.choice([1, 2, 4, KEYS]) if len(held) > 3 else KEYS):
        row = {"id": rng.randrange(KEYS)}
        changed = list(fields)
        if row["id"] in held and rng.random() < 0.5:
            row, changed = dict(held[row["id"]]), [rng.choice(changed)]
        upserts.append(
            row | {name: _value(rng, fields[name], now) if rng.random() > 0.15 else None for name in changed}
        )
    return upserts, rng.sample(range(KEYS), KEYS if rng.random() < 0.05 else rng.choice([0, 0, 1, 3]))
