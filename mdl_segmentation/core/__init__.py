"""Darrell's method: cells, noise, surface models, the network, cooperation and pixel labels."""
