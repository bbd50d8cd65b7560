"""Pixel labels, the part table and the reconstruction."""
