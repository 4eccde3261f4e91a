"""The commands that only read a run."""
