"""Everything that starts git or reads a repository."""
