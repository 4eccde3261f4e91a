"""`python -m benchmarks [NAME]...` prints the figures of docs/benchmarks.md."""

import sys
from importlib import import_module

from benchmarks.figures import show

NAMES = ("chain", "controller", "commands", "parsing", "limits", "cost", "workers")

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"no benchmark {min(unknown)!r}; choose from {', '.join(NAMES)}")
for name in sys.argv[1:] or NAMES:
    print(name, flush=True)
    show(import_module(f"benchmarks.{name}").measure(), "  ")
