"""A policy as arguments for macOS's sandbox-exec."""

from dataclasses import replace
from pathlib import Path

from sdd.system.sandbox.policy import SandboxPolicy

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
    paths = dict.fromkeys(_SYSTEM_TEMP, True) | dict.fromkeys(policy.hidden, False)
    policy = replace(policy, writable=paths | policy.writable)
    # Paths are passed as parameters, so that none of their characters is read as a rule.
    for index, (path, writable) in enumerate([*policy.outermost_first(), (policy.temp, True)]):
        parameters += ["-D", f"PATH{index}={path}"]
        verb = "allow" if writable else "deny"
        rules.append(f'({verb} file-write* (subpath (param "PATH{index}")))')
    if not policy.network:
        rules.append(_LOOPBACK_ONLY)
    return ["-p", "\n".join(rules), *parameters, "/usr/bin/env", f"TMPDIR={policy.temp}"]
