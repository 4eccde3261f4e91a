"""A policy as arguments for macOS's sandbox-exec."""

from dataclasses import replace
from pathlib import Path

from sdd.system.sandbox.policy import Access, SandboxPolicy

PROGRAM = "sandbox-exec"
NOT_INSTALLED = "sandbox-exec was not found. Put /usr/bin on the PATH"
REMEDY = "Start sdd outside any other sandbox"
TRIAL = ("-p", "(version 1) (allow default)")

# Of the rules that match, the last one decides.
_NO_WRITES = """(version 1)
(allow default)
(deny file-write*)
(allow file-write* (regex #"^/dev/(null|zero|tty.*|ptmx|dtracehelper|stdout|stderr|fd/.*)$"))"""
# Compilers and mktemp write there whatever $TMPDIR says.
_SYSTEM_TEMP = (Path("/private/tmp"), Path("/private/var/folders"))
_LOOPBACK_ONLY = """(deny network-outbound (remote ip "*:*"))
(allow network-outbound (remote ip "localhost:*"))"""


def arguments(policy: SandboxPolicy) -> list[str]:
    rules, parameters = [_NO_WRITES], []
    paths = dict.fromkeys(_SYSTEM_TEMP, Access.WRITE) | policy.paths | {policy.temp: Access.WRITE}
    # Paths are passed as parameters, so that none of their characters is read as a rule.
    for index, (path, access) in enumerate(replace(policy, paths=paths).outermost_first()):
        parameters += ["-D", f"PATH{index}={path}"]
        below = f'(subpath (param "PATH{index}"))'
        reading = "deny" if access == Access.HIDDEN else "allow"
        writing = "allow" if access == Access.WRITE else "deny"
        # Metadata stays readable, or no path through a hidden folder could be resolved.
        rules.append(f"({reading} file-read-data {below})")
        rules.append(f"({reading} network-outbound (remote unix-socket {below}))")
        rules.append(f"({writing} file-write* {below})")
    if not policy.network:
        rules.append(_LOOPBACK_ONLY)
    return ["-p", "\n".join(rules), *parameters, "/usr/bin/env", f"TMPDIR={policy.temp}"]
