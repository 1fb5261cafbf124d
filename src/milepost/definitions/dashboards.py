"""The `dashboards:` section. Whether a tile's view and columns exist is checked at deploy."""

from typing import get_args

from milepost.definitions.items import Item, Shape, choice, listed, matching, one_or_more_names, text, whole_number
from milepost.definitions.model import Chart, Dashboard, NumberFormat, Tile
from milepost.definitions.names import quoted, title_of

TILE = Shape(
    {
        "title": text,
        "view": text,
        "chart": choice(get_args(Chart)),
        "x": text,
        "y": one_or_more_names,
        "series": text,
        "width": whole_number(1, 12),
        "height": whole_number(1, 24),
        "format": choice(get_args(NumberFormat)),
        "currency": matching("[A-Z]{3}", "an ISO 4217 code in capitals, such as EUR."),
    },
    required=("view",),
)

_CHARTS_THAT_TAKE = {
    "x": ("bar", "line", "pie"),
    "series": ("bar", "line"),
}
_CHARTS_OF_ONE_Y = ("number", "pie")


def _read_tile(item: Item) -> Tile:
    parts = TILE.parts(item)
    values = TILE.read_parts(parts)
    all_read = len(values) == len(parts)
    values.setdefault("title", title_of(values["view"]))
    if "currency" in values:
        values.setdefault("format", "currency")
    tile = Tile(**values)
    if all_read:  # an option that could not be read would make others look wrong
        _check_options(tile, item.label, parts)
    return tile


def _check_options(tile: Tile, label: str, parts: dict[str, Item]) -> None:
    for option, charts in _CHARTS_THAT_TAKE.items():
        if option in parts and tile.chart not in charts:
            fix = f'Remove it, or set "chart" to one of {", ".join(charts)}.'
            parts[option].report(f'{label} is a {tile.chart} tile, which takes no "{option}". {fix}')
    if len(tile.y) > 1 and tile.chart in _CHARTS_OF_ONE_Y:
        parts["y"].report(
            f'{label} is a {tile.chart} tile, which shows one "y". Name one column, or add a tile for each.'
        )
    elif len(tile.y) > 1 and tile.series:
        parts["series"].report(f'{label} has "series", which splits one "y", and {len(tile.y)} of those. Keep either.')
    if tile.series and tile.series in (tile.x, *tile.y):
        parts["series"].report(f'{label} already draws {quoted(tile.series)} on an axis. Give "series" another column.')
    if tile.format == "currency" and not tile.currency:
        parts["format"].report(
            f'{label} has the format currency, but does not say which. Add "currency: EUR" or the like.'
        )
    if tile.currency and tile.format != "currency":
        parts["currency"].report(f"{label} has the format {tile.format}, which shows no currency. Remove either.")


DASHBOARD = Shape(
    {
        "title": text,
        "description": text,
        "tiles": lambda item: listed(item, "tile", _read_tile),
        "readers": one_or_more_names,
    },
    required=("tiles",),
)


def read_dashboard(item: Item) -> Dashboard:
    values = DASHBOARD.read(item)
    values.setdefault("title", title_of(item.name))
    return Dashboard(item.name, **values)
