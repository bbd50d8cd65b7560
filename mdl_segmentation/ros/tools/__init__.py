"""The demo, its rendered camera and the RViz starter."""
