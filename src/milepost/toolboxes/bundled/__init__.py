"""Toolboxes that ship with Milepost."""
