"""Takes a run's result and puts the run away: `finish` and `clean`."""
