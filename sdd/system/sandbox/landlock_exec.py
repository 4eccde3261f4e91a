"""A script: `landlock_exec.py LIBRARIES RULES PROGRAM ARG...` execs PROGRAM under Landlock.

RULES is JSON: for each path, 0 to hide it, 1 to read it or 2 to write it.
"""

import json
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_HIDDEN, _READ = 0, 1


def grants(path: Path, level: int, rules: dict[Path, int]) -> Iterator[Path]:
    """Landlock can only grant, so a folder that holds a stricter rule is granted entry by entry."""
    stricter = [rule for rule in rules if rules[rule] < level and path in rule.parents]
    if not stricter:
        yield path
        return
    on_the_way = {rule.parts[len(path.parts)] for rule in stricter}
    with suppress(OSError):
        for inner in path.iterdir():
            if inner in rules or inner.is_symlink():  # a link is judged by its target
                continue
            yield from grants(inner, level, rules if inner.name in on_the_way else {})


def main(libraries: str, rules_text: str, *argv: str) -> None:
    sys.path.append(libraries)  # it starts without `site`, which would run `.pth` files
    from landlockpy import AccessFS, AccessNet, Ruleset, Scope

    reading = AccessFS.READ_FILE | AccessFS.EXECUTE | AccessFS.RESOLVE_UNIX
    for_files = reading | AccessFS.WRITE_FILE | AccessFS.TRUNCATE | AccessFS.IOCTL_DEV
    rules = {Path(name): level for name, level in json.loads(rules_text).items()}
    with Ruleset(handled_net=AccessNet.NONE, scoped=Scope.SIGNAL) as ruleset:
        ruleset.allow_path("/", AccessFS.READ_DIR)  # tools list the folders above their own
        writing = ruleset.handled_fs & ~(AccessFS.MAKE_BLOCK | AccessFS.MAKE_CHAR)
        for top, level in rules.items():
            for path in grants(top, level, rules) if level != _HIDDEN else ():
                access = reading if level == _READ else writing
                with suppress(OSError):  # what is missing or closed to the user stays so
                    ruleset.allow_path(path, access if path.is_dir() else access & for_files)
        ruleset.restrict()
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(argv[0], argv)


if __name__ == "__main__":
    main(*sys.argv[1:])
