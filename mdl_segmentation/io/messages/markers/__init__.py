"""RViz markers."""
