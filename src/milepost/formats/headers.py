"""Which column fills which field, and which line of a file is its header."""

import unicodedata
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches

from milepost.definitions.schema import ObjectSchema
from milepost.errors import Invalid, did_you_mean
from milepost.formats.faults import quoted

HEADER_SEARCH_ROWS = 50

# Stricter than a suggestion, since it refuses a file: "created_at" is no misspelling of "updated_at".
_MISSPELLING_CLOSENESS = 0.75


def fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def match_names(names: Sequence[str], fields: Collection[str]) -> list[str | None]:
    """The field that each column fills, whatever its case and outer spaces."""
    by_folded = {fold(field): field for field in fields}
    exact = set(fields)
    return [name if name in exact else by_folded.get(fold(name)) for name in names]


def check_distinct(names: Sequence[str], filled: Sequence[str | None]) -> None:
    first: dict[str, str] = {}
    for name, field in zip(names, filled, strict=True):
        if field in first:
            raise Invalid(
                f"Two columns, {quoted(first[field])} and {quoted(name)}, fill the field {quoted(field)}. Remove one."
            )
        if field is not None:
            first[field] = name


def check_key(names: Sequence[str], filled: Collection[str | None], schema: ObjectSchema) -> None:
    for key in schema.key:
        if key not in filled:
            raise Invalid(
                f"No column fills {quoted(key)}, which is in the key of object {quoted(schema.name)}. "
                f"The columns are {listed(names)}."
            )


def no_such_field(name: str, schema: ObjectSchema, suggest: bool = True) -> str:
    nearest = did_you_mean(name[:200], schema.field_names) if suggest else ""
    hint = nearest or f" Its fields are {listed(schema.field_names)}."
    return f"object {quoted(schema.name)} has no field {quoted(name)}.{hint}"


def misspelled(name: str, unfilled: Iterable[str]) -> str | None:
    by_folded = {fold(field): field for field in unfilled}
    close = get_close_matches(fold(name[:200]), by_folded, n=1, cutoff=_MISSPELLING_CLOSENESS)
    return by_folded[close[0]] if close else None


def find_header(rows: Sequence[Sequence[str]], expected: Collection[str]) -> tuple[int, tuple[int, int]]:
    """The first row with the most expected names, or failing any, with the most cells; and how good it is."""
    folded = set(map(fold, expected))

    def score(row: Sequence[str]) -> tuple[int, int]:
        known = len(folded.intersection(map(fold, row)))
        return known, sum(1 for cell in row if cell.strip())

    scores = list(map(score, rows)) or [(0, 0)]
    most = max(known for known, _ in scores)
    # A title may hold one expected name, as in "Region, North", so with just one the width counts too.
    best = scores.index(max(scores)) if most < 2 else [known for known, _ in scores].index(most)
    return best, scores[best]


def listed(names: Sequence[str], most: int | None = 12) -> str:
    more = f" and {len(names) - most:,} more" if most and len(names) > most else ""
    return (", ".join(map(quoted, names[:most])) or "none") + more
