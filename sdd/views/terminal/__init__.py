"""Lays results out as text for a terminal."""
