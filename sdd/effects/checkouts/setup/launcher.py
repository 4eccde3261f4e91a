"""The `sdd` that commands find in a private repository.

It has the run's services written into it, so no edit of the config changes them. Its `serve` and
`browser` are copies of scripts, which run although sdd's own installation may be hidden.
"""

import json
import shlex
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from sdd.domain.services import Service
from sdd.effects.checkouts.setup.environment import write_script
from sdd.effects.checkouts.setup.path_rewriting import PathRewriter
from sdd.system import browser, serve, supervisor
from sdd.system.secrets import unmask_command

_SCRIPT = """\
#!/bin/sh
case $1 in
  serve) shift; exec %(serve)s "$@" ;;
  browser) shift; exec %(browser)s "$@" ;;
esac
other=$(PATH=%(path)s command -v sdd) && exec "$other" "$@"
echo "sdd: only sdd serve and sdd browser are available here" >&2
exit 127
"""


def write_launcher(
    folder: Path, checkout: Path, path: str, services: Sequence[Service], rewriter: PathRewriter
) -> None:
    """`folder` is the first on `path`. Any other subcommand goes to the next `sdd` there."""
    scripts = folder.parent / "scripts"
    for module in (serve, browser, supervisor):
        source = Path(str(module.__file__))
        write_script(scripts / source.name, source.read_text("utf-8"))
    python = [serve.PYTHON, "-IS"]
    here = (s.replace(command=rewriter.text(unmask_command(s.command))) for s in services)
    declared = json.dumps([service.model_dump() for service in here])
    words = {
        "serve": [*python, str(scripts / "serve.py"), str(checkout), declared],
        "browser": [*python, str(scripts / "browser.py"), _libraries(), _chromium()],
        "path": [path.removeprefix(f"{folder}:")],
    }
    write_script(folder / "sdd", _SCRIPT % {name: shlex.join(words[name]) for name in words})


def needed_from(hidden: Iterable[Path]) -> tuple[Path, ...]:
    """What the launcher runs from the `hidden` folders or /tmp, which a sandbox has to show."""
    chromium = _chromium() and Path(_chromium()).parent
    needed = (Path(path).resolve() for path in (sys.base_prefix, _libraries(), chromium) if path)
    unseen = {*hidden, Path("/tmp")}
    return tuple(path for path in needed if not unseen.isdisjoint(path.parents))


def has_browser() -> bool:
    return bool(_chromium())


@cache
def _libraries() -> str:
    """The folder in which Playwright is installed, if it is."""
    spec = find_spec("playwright")
    return str(Path(spec.origin).parent.parent) if spec and spec.origin else ""


@cache
def _chromium() -> str:
    return (_libraries() and browser.find_chromium()) or ""
