"""Runs the checks, and tells sdd's own failures from the repository's."""
