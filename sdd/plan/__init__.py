"""Markdown text to a Plan. No I/O."""
