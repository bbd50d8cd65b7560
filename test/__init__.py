"""The tests. This file keeps Python's own `test` package from hiding their helpers."""
