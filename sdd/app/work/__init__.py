"""Work without a plan: `do`, `plan`, `auto`, `ticket`, `evaluate` and `review`."""
