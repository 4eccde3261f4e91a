"""The commands that change a run: messages, `fix` and `sync`."""
