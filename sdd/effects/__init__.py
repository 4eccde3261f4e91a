"""The side effects of steps: agents, checks, git and checkouts."""
