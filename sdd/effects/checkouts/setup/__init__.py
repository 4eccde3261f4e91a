"""Gives a private repository what a fresh clone lacks: `copy`, `setup` and an environment."""
