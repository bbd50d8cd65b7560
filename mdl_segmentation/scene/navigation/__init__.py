"""Ground, obstacles and drops."""
