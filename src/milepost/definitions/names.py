"""What may be a name, and how users' text is shown in a message."""

import json
import re

RESERVED_PREFIX = "milepost_"
MAX_ADDRESSED_NAME = 200

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_SHOWN = 80


def quoted(text: str) -> str:
    """Text in quotes, on one line and of a bounded length."""
    shown = json.dumps(text[:_SHOWN] + "…" * (len(text) > _SHOWN), ensure_ascii=False)
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", shown)


def name_fault(name: str) -> str | None:
    """Why a field or parameter cannot have this name, with the fix."""
    if not name.strip():
        return "is empty. Give it a name."
    if _CONTROL.search(name):
        return "holds a control character. Take it out."
    if name != name.strip():
        return "starts or ends with a space. Take it out."
    return None


def addressed_name_fault(name: str) -> str | None:
    """The same for a name that goes in the path of a URL."""
    if "/" in name or name in (".", ".."):
        return 'cannot be part of a URL. Choose one without a slash, other than "." and "..".'
    if len(name) > MAX_ADDRESSED_NAME:
        return f"is too long for a URL. Shorten it to {MAX_ADDRESSED_NAME} characters."
    return name_fault(name)


def table_name_fault(name: str) -> str | None:
    """The same for a name that SQL can select from."""
    if name.casefold().startswith(RESERVED_PREFIX):
        return f'starts with "{RESERVED_PREFIX}", which is reserved for system objects. Choose another.'
    return addressed_name_fault(name)


def title_of(name: str) -> str:
    """`open_orders` as a heading: `Open orders`."""
    words = name.replace("_", " ").strip() or name
    return words[:1].upper() + words[1:]
