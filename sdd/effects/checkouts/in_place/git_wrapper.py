"""Sends the git commands of an agent in the user's checkout to a private git folder."""

import os
import shlex
from pathlib import Path

from sdd.effects.checkouts.setup.environment import write_script

_ROUTE = """\
verb() (
  while :; do
    case $1 in
      -C) cd "${2:-.}" && shift 2 || exit ;;
      -c) shift 2 || exit ;;
      init | clone | --git-dir*) exit 1 ;;
      -*) shift ;;
      *) break ;;
    esac
  done
  [ "$("$git" rev-parse --absolute-git-dir)" = %(users)s ] && echo "$1 $2"
)
if verb=$(verb "$@" 2>/dev/null); then
  case $verb in
    %(refused)s)
      echo "sdd: git ${verb%%%% *} could remove the user's own files here; edit them instead" >&2
      exit 1 ;;
  esac
  exec "$git" --git-dir=%(private)s --work-tree=%(checkout)s "$@"
fi
"""
_ALWAYS_REFUSED = ("'clean '*", "'stash '", "'stash -'*", "'stash push'", "'stash save'")
_REFUSED_IF_UNCOMMITTED = ("'reset '*", "'checkout '*", "'switch '*", "'restore '*")
# git tells a hook its private folder, and a `git clean` in the hook's own temporary repository
# would then act on the checkout.
_HOOK = """\
#!/bin/sh
unset GIT_DIR GIT_WORK_TREE
PATH=%(wrapper)s:$PATH exec %(hook)s "$@"
"""


def routing(users: Path, private: Path, checkout: Path, commits: bool) -> str:
    """Shell code for the `git` wrapper. Other repositories, such as a test's, are not affected."""
    refused = _ALWAYS_REFUSED if commits else _ALWAYS_REFUSED + _REFUSED_IF_UNCOMMITTED
    paths = {"users": users.resolve(), "private": private, "checkout": checkout}
    quoted = {name: shlex.quote(str(path)) for name, path in paths.items()}
    return _ROUTE % (quoted | {"refused": " | ".join(refused)})


def wrap_hooks(users: Path, private: Path, wrapper: Path) -> None:
    for hook in users.glob("*"):
        if hook.is_file() and not hook.suffix and os.access(hook, os.X_OK):
            names = {"wrapper": shlex.quote(str(wrapper)), "hook": shlex.quote(str(hook))}
            write_script(private / hook.name, _HOOK % names)
