"""Lets an implementer work in the user's own checkout, and protects the user's files."""
