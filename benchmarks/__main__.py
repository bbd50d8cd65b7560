"""Runs one benchmark, as in `python -m benchmarks frames --help`, or else all of them."""

import sys
from importlib import import_module

NAMES = ("frames", "scene", "silhouettes", "offline", "node", "startup")

name, *arguments = sys.argv[1:] or [None]
if name not in (None, *NAMES):
    sys.exit(f"usage: python -m benchmarks [{'|'.join(NAMES)} [OPTION...]]")
for module in [name] if name else NAMES:
    import_module(f"benchmarks.{module}").main(arguments)
