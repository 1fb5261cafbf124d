"""The reference pages hold what the code has."""

import dataclasses
import re
from pathlib import Path

from starlette.routing import Mount

from milepost.limits import GIB, KIB, MIB, Limits
from milepost.repository.interface import FORMAT_VERSION
from milepost.server.app import ROUTES

DOCS = Path(__file__).parents[2] / "docs"
UNITS = {"": 1, "KiB": KIB, "MiB": MIB, "GiB": GIB}


def test_the_table_of_routes_is_the_servers():
    served = {
        f"{method} {route.path.format(name='NAME', id='ID')}{'/FILE' * isinstance(route, Mount)}"
        for route in ROUTES
        for method in getattr(route, "methods", {"GET"}) - {"HEAD"}
    }
    table = "".join(line for line in (DOCS / "http.md").read_text().splitlines() if line.startswith("|"))
    assert set(re.findall(r"`([A-Z]+ /[^`]*)`", table)) == served


def test_the_table_of_limits_gives_every_setting_and_its_default():
    rows = re.findall(r"\| `MILEPOST_(\w+)` \| ([\d,]+) ?(\w*) \|", (DOCS / "operation.md").read_text())
    documented = {name.lower(): int(number.replace(",", "")) * UNITS[unit] for name, number, unit in rows}
    assert documented == dataclasses.asdict(Limits())


def test_the_format_version_is_given():
    assert f"format version is {FORMAT_VERSION}," in (DOCS / "operation.md").read_text()
