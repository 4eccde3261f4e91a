"""Measurements with scripted agents. `python -m benchmarks` runs them; see docs/benchmarks.md."""
