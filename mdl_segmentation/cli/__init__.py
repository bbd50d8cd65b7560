"""Argument parsing and exit status of the commands."""
