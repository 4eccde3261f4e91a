"""Parses Markdown text into a Plan. No I/O."""
