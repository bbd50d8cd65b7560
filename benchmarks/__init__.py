"""Speed and quality beside a baseline. `python -m benchmarks` runs them all."""
