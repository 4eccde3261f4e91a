import pytest

from sdd.plans.parse import parse_plan


@pytest.mark.parametrize(
    ("line", "commands"),
    [
        ("**Acceptance:** `pytest -q tests/a.py`", ("pytest -q tests/a.py",)),
        ("- **Acceptance**: `./check.sh` passes.", ("./check.sh",)),
        ("Acceptance: `[ -f a ] && make`", ("[ -f a ] && make",)),
        ("**Acceptance:** `CI=1 make`", ("CI=1 make",)),
        ('**Acceptance:** `"$PWD"/run x`', ('"$PWD"/run x',)),
        ("**Acceptance:** `tests/run.sh`", ("tests/run.sh",)),
        ("**Acceptance:**\n```sh\nmake a\nmake b\n```", ("make a", "make b")),
        ("**Acceptance:**\n\n```bash\nmake a\n```", ("make a",)),
        ("**Acceptance:**\n```text\nHello, Ada\n```", ()),
        ("**Acceptance:** `greet x` prints hello", ()),
        ("**Acceptance:** `make test` fails", ()),
        ("**Acceptance:** `add(2, 3) == 5`", ()),
        ("**Acceptance:** `total == 5`", ()),
        ("**Acceptance:** `GET /health`", ()),
        ("**Acceptance:** `docs/a.md`", ()),
        ("**Acceptance:** `<a command>`", ()),
        ("**Acceptance:** the page loads", ()),
    ],
)
def test_only_a_plain_command_is_run(line, commands):
    [task] = parse_plan(f"# Plan\n\n### Task 1: Greet\n\nDo it.\n\n{line}\n").tasks
    assert task.acceptance == commands
