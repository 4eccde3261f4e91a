"""Read-only presentations of a run."""
