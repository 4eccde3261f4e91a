"""The operating system: child processes, their environment and their confinement."""
