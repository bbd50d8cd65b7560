"""What robots act on, built from parts: relations, objects, outlines, ground and obstacles."""
