"""Pull requests on GitHub and GitLab, through `gh` and `glab`."""
