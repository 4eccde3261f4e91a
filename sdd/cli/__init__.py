"""The command line: a module per command, settings, wiring and one error boundary."""
