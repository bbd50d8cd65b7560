"""Numerical building blocks for kernels, with no domain knowledge."""
