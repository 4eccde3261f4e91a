"""The data types of a run: findings, results, steps and facts. No I/O."""
