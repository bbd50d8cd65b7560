"""`python -m benchmarks.experiments`."""

from . import main

main()
