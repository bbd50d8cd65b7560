"""Objects: groups of parts, their supports and their solids."""
