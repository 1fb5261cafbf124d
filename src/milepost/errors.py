"""Failures that a user can act on. Each message names the thing, the place and the fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class MilepostError(Exception):
    """A refusal: `status` is its HTTP status, and `code` a stable word for programs."""

    status = 500
    code = "internal"

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        if code:
            self.code = code


class Malformed(MilepostError):
    status, code = 400, "malformed"


class Unauthenticated(MilepostError):
    status, code = 401, "unauthenticated"


class Forbidden(MilepostError):
    status, code = 403, "forbidden"


class NotFound(MilepostError):
    status, code = 404, "not_found"


class Conflict(MilepostError):
    status, code = 409, "conflict"


class TooLarge(MilepostError):
    status, code = 413, "too_large"


class UnsupportedMedia(MilepostError):
    status, code = 415, "unsupported_media_type"


class Invalid(MilepostError):
    status, code = 422, "invalid"


class Unavailable(MilepostError):
    status, code = 503, "unavailable"


class DiskFull(MilepostError):
    status, code = 507, "disk_full"


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` most likely misspells."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    matches = get_close_matches(name.casefold(), by_folded, n=1)
    return by_folded[matches[0]] if matches else None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing when no known name is close."""
    match = nearest(name, known)
    return f' Did you mean "{match}"?' if match else ""
