"""Private virtual environments, so that Python imports the copy and installs nothing for the user.

An editable install names the user's checkout, and `pip install -e .` through the user's
environment would point it at sdd's copy.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlparse

from sdd.system import folders
from sdd.system.environment import child_environment

Rewrite = Callable[[str], str]

_PRINT_PATHS = (
    "import json, site, sys, sysconfig as c; print(json.dumps([sys.executable, "
    "'python%d.%d' % sys.version_info[:2], [site.getusersitepackages()] + site.getsitepackages(), "
    "[site.getuserbase() + '/bin', c.get_path('scripts')]]))"
)
_EDITABLE_FILES = ("*.pth", "*.egg-link", "_*editable*.py")
_LINK = "~sdd.pth"  # sorted last, so that what `setup` installs comes first
_PYTHON = re.compile(r"(python|pypy)[\d.]*t?")
_SHEBANG = re.compile(rb"#!(?!/usr/bin/env)\S*python[^\n]*\n|#!/bin/sh\n'''exec' .*\n' '''\n")
_MAX_SCRIPT_BYTES, _MAX_SHEBANG_LENGTH = 100_000, 127


@dataclass(frozen=True)
class Python:
    """An interpreter, and where its packages and their commands are."""

    executable: Path
    version: str
    """As in `lib/python3.11`."""
    sites: tuple[Path, ...]
    scripts: tuple[Path, ...]
    venv: Path | None = None

    @classmethod
    def in_venv(cls, venv: Path) -> "Python | None":
        sites = tuple(venv.glob("lib/*/site-packages"))
        if not (sites and (venv / "pyvenv.cfg").is_file()):
            return None
        return cls(venv / "bin/python", sites[0].parent.name, sites, (venv / "bin",), venv)

    @classmethod
    def active_venv(cls) -> "Python | None":
        program = shutil.which("python") or shutil.which("python3")
        homes = (os.environ.get("VIRTUAL_ENV"), program and Path(program).parent.parent)
        return next(filter(None, (cls.in_venv(Path(h).resolve()) for h in homes if h)), None)

    @classmethod
    def on_path(cls, cwd: Path) -> "Python | None":
        """Asks the interpreter, since it may be one of pyenv's shims."""
        if not (program := shutil.which("python") or shutil.which("python3")):
            return None
        with suppress(OSError, ValueError, subprocess.SubprocessError):
            output = subprocess.check_output(
                [program, "-I", "-c", _PRINT_PATHS],
                cwd=cwd,
                env=child_environment(),
                stderr=subprocess.DEVNULL,
            )
            executable, version, sites, scripts = json.loads(output.splitlines()[-1])
            commands = dict.fromkeys(map(Path, (*scripts, Path(executable).parent)))
            return cls.in_venv(Path(executable).parent.parent) or cls(
                Path(executable), version, tuple(map(Path, sites)), tuple(commands)
            )
        return None

    def pointers(self) -> list[Path]:
        """The files through which editable installs find their sources."""
        return [
            file
            for site in self.sites
            for name in _EDITABLE_FILES
            for file in sorted(site.glob(name))
        ]

    def leads_to(self, is_mentioned: Callable[[str], bool]) -> bool:
        own = str(self.venv or "")
        texts = (_read(file) for file in self.pointers() if file.name != _LINK)
        return any(is_mentioned(text.replace(own, "") if own else text) for text in texts)

    def fixed_installs_from(self, checkout: Path) -> Iterator[str]:
        """Packages that were built from the checkout, and do not follow changes to it."""
        for file in (f for site in self.sites for f in site.glob("*.dist-info/direct_url.json")):
            with suppress(ValueError, KeyError, AttributeError):
                origin = json.loads(file.read_bytes())
                source = Path(unquote(urlparse(origin["url"]).path))
                if source.is_relative_to(checkout) and not origin["dir_info"].get("editable"):
                    yield file.parent.name.partition("-")[0]


def copy_venv(python: Python, target: Path, rewrite: Rewrite) -> None:
    assert python.venv, "only a virtual environment can be copied"
    folders.copy(python.venv, target)
    repoint_venv(target, python.venv, rewrite)


def repoint_venv(venv: Path, original: Path, rewrite: Rewrite) -> None:
    """Makes a copied environment use itself, and the copy of the checkout."""
    if not (python := Python.in_venv(venv)):
        return

    def moved(text: str) -> str:
        return str(venv).join(map(rewrite, text.split(str(original))))

    for file in python.pointers():
        _replace(file, os.fsencode(moved(_read(file))))
    for file in (venv / "bin").iterdir():
        if script := _as_script(file, python.executable):
            _replace(file, script)
        elif file.name.lower().startswith("activate"):
            _replace(file, os.fsencode(moved(_read(file))))


def link_venv(python: Python, target: Path, rewrite: Rewrite) -> None:
    """An empty environment that also sees the packages of `python`. Far quicker than a copy."""
    folders.remove(target)
    site, commands = target / "lib" / python.version / "site-packages", target / "bin"
    for folder in (site, commands):
        folder.mkdir(parents=True)
    real = python.executable.resolve()
    config = _read(python.venv / "pyvenv.cfg") if python.venv else f"home = {real.parent}\n"
    (target / "pyvenv.cfg").write_bytes(os.fsencode(config))
    for name in {"python", "python3", python.version}:
        (commands / name).symlink_to(real)
    for file in (f for folder in python.scripts if folder.is_dir() for f in folder.iterdir()):
        if os.path.lexists(link := commands / file.name) or _PYTHON.fullmatch(file.name):
            continue
        if script := _as_script(file, commands / "python"):
            link.write_bytes(script)
            link.chmod(0o755)
        elif python.venv and not file.name.lower().startswith("activate"):
            link.symlink_to(file)

    paths, code = list(map(str, python.sites)), []
    for file in python.pointers():
        if file.suffix == ".py":
            (site / file.name).write_bytes(os.fsencode(rewrite(_read(file))))
        for line in _read(file).splitlines() if file.suffix == ".pth" else ():
            if line.startswith(("import ", "import\t")):
                code.append(rewrite(line))
            elif line.strip() and not line.startswith("#"):
                path = file.parent / line.rstrip()
                paths.append(str(path) if path.is_relative_to(file.parent) else rewrite(str(path)))
    (site / _LINK).write_bytes(os.fsencode("\n".join((*paths, *code, ""))))


def _as_script(file: Path, interpreter: Path) -> bytes | None:
    """The text of a Python command, made to start `interpreter`. None for any other file."""
    if not (file.is_file() and os.access(file, os.R_OK)) or file.stat().st_size > _MAX_SCRIPT_BYTES:
        return None
    if not (match := _SHEBANG.match(text := file.read_bytes())):
        return None
    first = f"#!{interpreter}\n"
    if len(first) > _MAX_SHEBANG_LENGTH or " " in first:  # pip uses the same workaround
        first = f"#!/bin/sh\n'''exec' {shlex.quote(str(interpreter))} \"$0\" \"$@\"\n' '''\n"
    return os.fsencode(first) + text[match.end() :]


def _read(file: Path) -> str:
    return os.fsdecode(file.read_bytes()) if file.is_file() else ""


def _replace(file: Path, content: bytes) -> None:
    """Replaces the file without following a link, which may point to the user's own file."""
    mode = file.stat().st_mode
    file.unlink()
    file.write_bytes(content)
    file.chmod(mode)
