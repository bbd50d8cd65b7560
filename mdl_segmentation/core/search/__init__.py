"""The search for the shortest description of a set of cells."""
