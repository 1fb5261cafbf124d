"""How to read an input: the settings that `load` takes as flags and HTTP as query parameters."""

from dataclasses import dataclass, field

from milepost.errors import Invalid
from milepost.formats.date_patterns import format_pattern
from milepost.formats.faults import quoted
from milepost.formats.zones import check_zone
from milepost.limits import Limits


@dataclass(frozen=True)
class ReadOptions:
    timezone: str | None = None
    """The zone of times without an offset, in place of the object's."""

    dates: tuple[str, ...] = ()
    """Formats such as `%d/%m/%Y`, tried in order."""

    nulls: tuple[str, ...] = ()
    decimal_mark: str | None = None

    reject: bool = False
    """Set bad records aside, where otherwise the first one refuses the whole input."""

    limits: Limits = field(default_factory=Limits)

    flags: bool = False
    """Whether messages name these settings as flags of the command line."""

    def __post_init__(self) -> None:
        if self.timezone:
            check_zone(self.timezone)
        for date_format in self.dates:
            format_pattern(date_format)
        if self.decimal_mark not in (None, ".", ","):
            raise Invalid(f'The decimal mark is {quoted(self.decimal_mark)}. It must be "." or ",".')

    def setting(self, name: str, value: str) -> str:
        """A setting as its user would write it."""
        if not self.flags:
            return f"{name}={value.replace('%', '%25')}"
        return f"--{name.replace('_', '-')} {value if value.isalnum() else repr(value)}"
