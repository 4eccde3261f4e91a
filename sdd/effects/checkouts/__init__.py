"""Where agents and checks work: private repositories, and the user's own checkout."""
