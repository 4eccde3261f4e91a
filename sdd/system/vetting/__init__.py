"""Decides whether a role may run a shell command.

This stops an agent's honest mistakes, and tells it why. It reads only the command line, so it
cannot see what a script or an interpreter goes on to do: that is the sandbox's job.
"""

import re

from sdd.domain.text import one_line
from sdd.system.rights import Rights
from sdd.system.vetting.programs import Effect, effect_of
from sdd.system.vetting.shell import Action, Call, Redirection, Unreadable, actions

_NO_FILE = re.compile(r"/dev/(null|stdout|stderr|fd/\d+)")
_READ_ONLY = "This role may only inspect and test"
_CHANGES_GIT = (
    "changes git's state, which this role may not do. "
    "Commands that read, such as status, diff, log and show, are allowed."
)
_REASONS: dict[Effect, str] = {
    "push": "publishes work, which only the user does. Leave your work in this checkout.",
    "users": "speaks for the user. Put what you need in your result.",
    "hidden": "does not say which git command it runs. Spell the subcommand out.",
    "unhooked": "skips the repository's hooks. Mend what they object to.",
    "git": _CHANGES_GIT,
    "install": f"installs software. {_READ_ONLY}: use what is there, and report what is missing.",
    "fetch": f"uses the network. {_READ_ONLY}, with what is on disk.",
    "pull": f"uses the network. {_READ_ONLY}, with what is on disk.",
    "edit": f"changes files. {_READ_ONLY}: put what should change in your result.",
}
_FOR_WRITERS = frozenset[Effect](("push", "users", "hidden", "unhooked"))
_BEYOND_THE_SANDBOX = frozenset[Effect](("push", "users", "pull"))
"""A confined judge has no network, and all that it can write is thrown away."""


def denial(command: str, rights: Rights) -> str | None:
    """Why `command` may not run, worded for the agent; None when it may."""
    denied = _denied_effects(rights)
    objections = (_objection(action, denied) for action in actions(command))
    return next((f"Denied: {objection}" for objection in objections if objection), None)


def _denied_effects(rights: Rights) -> frozenset[Effect]:
    if not rights.edit:
        return _BEYOND_THE_SANDBOX if rights.confined else frozenset(_REASONS)
    return _FOR_WRITERS


def _objection(action: Action, denied: frozenset[Effect]) -> str | None:
    match action:
        case Call(words) if (effect := effect_of(words)) and effect in denied:
            return f"`{one_line(' '.join(words), 80)}` {_REASONS[effect]}"
        case Redirection(target) if "edit" in denied and not _NO_FILE.fullmatch(target):
            return (
                f"output redirection to `{one_line(target, 80)}` writes a file. {_READ_ONLY}: "
                "let the command print, or pipe it. `2>&1` and `>/dev/null` are allowed."
            )
        case Unreadable(script) if _could_hide_something(script, denied):
            return "the command could not be parsed. Check its quoting, or split it up."
    return None


def _could_hide_something(script: str, denied: frozenset[Effect]) -> bool:
    """If not, the shell's own message says best what is wrong."""
    return "edit" in denied or bool(re.search(r"\bpush\b", script))
