"""Rows in memory, their indexes and accumulators. The only home of Numba kernels."""
