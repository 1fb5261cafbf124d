"""The commit loop, the clock and the catalog."""
