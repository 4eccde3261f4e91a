"""`python -m benchmarks [NAME]...` prints the figures of docs/benchmarks.md."""

import sys
from importlib import import_module

NAMES = ("controller", "parsing", "limits", "report", "cost", "workers")


def show(figures: dict, indent: str) -> None:
    for name, value in figures.items():
        if isinstance(value, dict):
            print(f"{indent}{name}")
            show(value, indent + "  ")
        else:
            print(f"{indent}{name}: {round(value, 3) if isinstance(value, float) else value}")


if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"no benchmark {min(unknown)!r}; choose from {', '.join(NAMES)}")
for name in sys.argv[1:] or NAMES:
    print(name, flush=True)
    show(import_module(f"benchmarks.{name}").measure(), "  ")
