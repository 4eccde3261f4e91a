"""Makes programs that start in the copy of the base use that copy's environment.

A judge has one environment, made for the change. An editable install or a PYTHONPATH in it would
have `cd "$SDD_BASE" && pytest` import the change's code.
"""

import os
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from sdd.effects.checkouts.setup.environment import write_script
from sdd.system import folders

# Both copies share these, but they find code through variables such as NODE_PATH.
_INTERPRETERS = ("node", "ruby", "perl", "php", "java", "lua")
_SCRIPT = """\
#!/bin/sh
case $(pwd -P)/ in
  %(base)s/*) %(inside)s ;;
  *) %(outside)s ;;
esac
set -f; IFS=:
for sdd_folder in $sdd_search; do
  sdd_program=$sdd_folder/${0##*/}
  [ -f "$sdd_program" ] && [ -x "$sdd_program" ] && exec "$sdd_program" "$@"
done
echo "${0##*/}: command not found" >&2
exit 127
"""


def write_switch(
    folder: Path, base: Path, inside: Mapping[str, str], outside: Mapping[str, str]
) -> None:
    """Fills `folder`, which goes first on the PATH, with a link for each program that differs."""
    script = folder / ".switch"
    cases = {"inside": _entering(inside, outside), "outside": _entering(outside, inside)}
    write_script(script, _SCRIPT % (cases | {"base": shlex.quote(str(base))}))
    differing = {*inside["PATH"].split(os.pathsep)} ^ {*outside["PATH"].split(os.pathsep)}
    names = {name for entry in differing for name in _programs_in(entry)}
    if _differences(inside, outside):
        names.update(filter(shutil.which, _INTERPRETERS))
    linked = {link.name for link in folder.iterdir() if link != script}
    for name in linked - names:
        folders.remove(folder / name)
    for name in names - linked:
        (folder / name).symlink_to(script.name)


def _entering(wanted: Mapping[str, str], other: Mapping[str, str]) -> str:
    """Shell code that sets the variables of `wanted`, except those that the command set itself."""
    exports = (
        f'[ "${name}" != {shlex.quote(was)} ] || export {name}={shlex.quote(value)}; '
        for name, value, was in _differences(wanted, other)
    )
    return f"{''.join(exports)}sdd_search={shlex.quote(wanted['PATH'])}"


def _differences(one: Mapping[str, str], other: Mapping[str, str]) -> list[tuple[str, str, str]]:
    names = (name for name in one.keys() & other.keys() if name.isidentifier() and name != "PATH")
    return [(name, one[name], other[name]) for name in sorted(names) if one[name] != other[name]]


def _programs_in(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            files = [entry for entry in entries if entry.is_file() and entry.name[0] != "."]
    except OSError:
        return []
    return [file.name for file in files if os.access(file, os.X_OK)]
