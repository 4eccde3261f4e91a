"""The workflows, as straight-line code over steps and facts. No I/O, no clock."""
