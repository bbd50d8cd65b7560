"""Bag jobs and their executors."""
