import sys

from benchmarks.commands import PARTS
from benchmarks.figures import show

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"no part {min(unknown)!r}; choose from {', '.join(PARTS)}")
for name in sys.argv[1:] or PARTS:
    show({name: PARTS[name]()})
