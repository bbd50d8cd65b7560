"""Pentland's method: part decomposition of a silhouette."""
