"""Bag readers and writers."""
