"""The agent runtimes, each loaded on demand."""
