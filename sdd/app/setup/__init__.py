"""The commands that come before a first run: `init`, `doctor` and `demo`."""
