"""Incremental operators, and the graph that runs them."""
