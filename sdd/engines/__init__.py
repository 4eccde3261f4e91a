"""Carry out a flow's steps and record them."""
