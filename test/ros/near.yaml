max_range: 1.2
