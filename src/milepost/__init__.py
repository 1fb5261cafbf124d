"""Milepost: business events in, live dashboards out."""
