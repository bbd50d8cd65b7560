"""Tests of the node, which runs as a separate process."""
