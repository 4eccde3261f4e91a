"""Engines execute a flow's steps and record the results."""
