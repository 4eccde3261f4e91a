"""What a run may spend if the user names no budget."""

BASE_USD, PER_TASK_USD = 25.0, 15.0


def default_budget(tasks: int) -> float:
    return BASE_USD + PER_TASK_USD * tasks
