"""How parse time grows with the number of tasks, and how fast an oversized plan is refused."""

import json
import time
from collections.abc import Callable

from sdd.plans.parse import MAX_TASKS, parse_plan

SIZES = (500, 1_000, 2_500, MAX_TASKS)
REPEATS = 3


def heading_task(n: int) -> str:
    return f"""### Task {n}: Add handler {n}

**Depends on:** {f"Task {n - 1}" if n > 1 else "none"}
**Files:** `src/handler_{n}.py`, `tests/test_handler_{n}.py`

- [ ] Write a failing test for request {n}.
- [ ] Make it pass:

```python
def handle_{n}(request):
    return request.reply({n})
```

"""


def unclosed_fence_task(n: int) -> str:
    return heading_task(n).removesuffix("```\n\n") + "\n"


def speckit_task(n: int) -> str:
    phase = f"\n## Phase {n // 50 + 1}: Handlers\n\n" if n % 50 == 1 else ""
    return f"{phase}- [ ] T{n:04} [P] [US1] Add handler {n} in src/handler_{n}.py\n"


def kiro_task(n: int) -> str:
    return f"- [ ] {n}. Add handler {n}\n  - [ ] {n}.1 Test it\n  - _Requirements: 1.2_\n\n"


def openspec_task(n: int) -> str:
    return f"## {n}. Add handler {n}\n\n- [ ] {n}.1 Test it\n- [ ] {n}.2 Write it\n\n"


FORMS = {
    "headings": heading_task,
    "unclosed fences": unclosed_fence_task,
    "spec-kit": speckit_task,
    "Kiro": kiro_task,
    "OpenSpec": openspec_task,
}


def cpu_seconds(task: Callable[[int], str], size: int) -> float:
    text = "# Plan\n\n" + "".join(task(n) for n in range(1, size + 1))
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        found = len(parse_plan(text).tasks)
        times.append(time.process_time() - start)
        if found != (size if size <= MAX_TASKS else 0):
            raise RuntimeError(f"{task.__name__}: found {found} of {size} tasks")
    return round(min(times), 3)


def measure() -> dict[str, object]:
    """CPU seconds, best of three. `growth` is 1 when time per task does not depend on size."""
    seconds = {name: {n: cpu_seconds(task, n) for n in SIZES} for name, task in FORMS.items()}
    small, large = SIZES[1], SIZES[-1]
    return {
        "seconds": seconds,
        "growth": {
            name: round(times[large] / large / (times[small] / small), 2)
            for name, times in seconds.items()
        },
        "refusal_seconds": cpu_seconds(heading_task, MAX_TASKS + 1),
    }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
