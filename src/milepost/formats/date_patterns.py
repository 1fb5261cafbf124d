"""The spellings of dates and times, as RE2 patterns whose named groups are the parts."""

import re
from functools import lru_cache

from milepost.errors import Invalid
from milepost.formats.faults import quoted

_MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {name[:end]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for end in (3, None)} | {"sept": 9}

_SPACE = r"[\s\pZ]"
_GAP = r"[-/.,\s\pZ]*"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?"
_DAY = r"(?P<day>\d\d?)"
_MONTH = r"(?P<month>\d\d?)"
_MONTH_NAME = r"(?P<month_name>[a-z]{3,9})"
_YEAR = r"(?P<year>\d{4})"
_ANY_YEAR = r"(?P<year>\d{4}|\d\d)"
_HALF = r"(?P<half>[ap])\.?m\.?"
_FRACTION = r"(?P<fraction>\d{1,6})\d*"
_OFFSET = r"(?P<zone>z|utc|gmt|(?:utc|gmt)?(?P<sign>[-+])(?P<zone_hour>\d\d??)(?::?(?P<zone_minute>\d\d))?)"
_CLOCK = rf"(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,]{_FRACTION})?)?)?"
_ANY_TIME = rf"(?:(?:t|,?{_SPACE}+(?:at{_SPACE}+)?){_CLOCK}{_SPACE}*(?:{_HALF})?{_SPACE}*{_OFFSET}?)?"
_COMPACT_TIME = rf"(?:[t ]?(?P<hour>\d\d):?(?P<minute>\d\d):?(?P<second>\d\d)(?:[.,]{_FRACTION})?{_OFFSET}?)?"


def _whole(pattern: str) -> str:
    return rf"(?i)^{_SPACE}*{pattern}{_SPACE}*$"


def _written(date: str) -> str:
    return _whole(rf"(?:{_WEEKDAY},?{_SPACE}+)?{date}{_ANY_TIME}")


UNAMBIGUOUS = (
    _written(rf"{_YEAR}[-/.年] ?{_MONTH}[-/.月] ?{_DAY}[.日]?"),
    _written(rf"{_DAY}(?:st|nd|rd|th)?{_GAP}{_MONTH_NAME}{_GAP}{_ANY_YEAR}"),
    _written(rf"{_MONTH_NAME}{_GAP}{_DAY}(?:st|nd|rd|th)?[-/.,\s\pZ]+{_ANY_YEAR}"),
    _written(rf"{_YEAR}{_GAP}{_MONTH_NAME}{_GAP}{_DAY}"),
    # Eight digits that start otherwise are more likely a day and a month, or a count of something.
    _whole(rf"(?P<year>(?:19|2[01])\d\d)(?P<month>\d\d)(?P<day>\d\d){_COMPACT_TIME}"),
)
DAY_FIRST = _written(rf"{_DAY}[-/.] ?{_MONTH}[-/.] ?{_ANY_YEAR}")
MONTH_FIRST = _written(rf"{_MONTH}[-/.] ?{_DAY}[-/.] ?{_ANY_YEAR}")

_LONGEST_FORMAT = 100
_DIRECTIVES = {
    "Y": _YEAR,
    "y": r"(?P<year>\d\d)",
    "m": _MONTH,
    "b": _MONTH_NAME,
    "B": _MONTH_NAME,
    "d": _DAY,
    "a": _WEEKDAY,
    "A": _WEEKDAY,
    "H": r"(?P<hour>\d\d?)",
    "I": r"(?P<hour>\d\d?)",
    "M": r"(?P<minute>\d\d?)",
    "S": r"(?P<second>\d\d?)",
    "f": _FRACTION,
    "p": _HALF,
    "z": _OFFSET,
    "Z": _OFFSET,
    "%": "%",
}


@lru_cache(maxsize=256)
def format_pattern(date_format: str) -> str:
    """The pattern of a `strptime` format. One that names no hour also takes a time after the date."""

    def refuse(reason: str) -> Invalid:
        return Invalid(f'The date format {quoted(date_format)} {reason}. Write one such as "%d/%m/%Y %H:%M".')

    def translate(token: str) -> str:
        if not token.startswith("%"):
            return f"{_SPACE}+" if token.isspace() else rf"\x{{{ord(token):x}}}"
        if token[1:].lstrip("-") not in _DIRECTIVES:
            raise refuse(f"has {quoted(token)}, which is none of %{' %'.join(_DIRECTIVES)}")
        return _DIRECTIVES[token[-1]]

    if len(date_format) > _LONGEST_FORMAT:
        raise refuse(f"is longer than {_LONGEST_FORMAT} characters")
    pattern = "".join(map(translate, re.findall(r"%-?.?|\s+|.", date_format)))
    parts = [name.removesuffix("_name") for name in re.findall(r"\(\?P<(\w+)>", pattern)]
    if not {"year", "month", "day"} <= set(parts):
        raise refuse("needs a year, a month and a day")
    if len(set(parts)) < len(parts):
        raise refuse("names a part twice")
    if "%I" in date_format and "half" not in parts:
        raise refuse("has %I without %p")
    return _whole(pattern + _ANY_TIME if len(parts) == 3 else pattern)
