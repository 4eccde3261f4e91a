"""The Python API: a function for each command. `sdd/__init__.py` says which names are public."""
