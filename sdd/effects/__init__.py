"""What steps do to the world: agents, checks, git and checkouts."""
