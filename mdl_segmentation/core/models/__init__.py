"""Surface models. No other package branches on a surface's kind."""
