"""Pixel tiles, block moments, quadtree cells and the noise model."""
