"""Text for a terminal. Users' text stays text: it can neither move the cursor nor start a line of its own."""

import json
import re
import sys

_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Control characters, and those that reverse the text after them, as JSON's escapes."""
    return _UNSAFE.sub(lambda match: json.dumps(match[0])[1:-1].replace("\x7f", r"\u007f"), text)


def say(*lines: str) -> None:
    print(*map(printable, lines), sep="\n", flush=True)


def complain(message: str) -> None:
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr, flush=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
