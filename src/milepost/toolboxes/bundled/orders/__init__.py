"""The demo: a web shop's orders, with simulated traffic."""

from pathlib import Path

from milepost.toolboxes.bundled.orders.simulator import simulate

TOOLBOX = Path(__file__).with_name("orders.yaml")
DASHBOARD = "orders"

__all__ = ["DASHBOARD", "TOOLBOX", "simulate"]
