"""What a run may spend if the user names no budget."""

_BASE_USD, _PER_TASK_USD = 25.0, 15.0


def default_budget(tasks: int) -> float:
    return _BASE_USD + _PER_TASK_USD * tasks
