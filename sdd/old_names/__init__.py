"""Keeps every name of an earlier release importable from where it was, with a warning."""

import sys
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from sdd.old_names.table import MEMBERS, MODULES, NAMES

_WITH_OLD_NAMES = {name.rpartition(".")[0] for name in NAMES}
_WITH_OLD_MEMBERS = {member.rsplit(".", 2)[0] for member in MEMBERS}


def install() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith("sdd."):
            return None
        if (short := _short(name)) in MODULES:
            return ModuleSpec(name, _MovedLoader())  # type: ignore[arg-type]
        if short not in _WITH_OLD_NAMES and short not in _WITH_OLD_MEMBERS:
            return None
        if (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _AliasingLoader(name, spec.origin)
        return spec


class _AliasingLoader(SourceFileLoader):
    """Loads a module that is still there, and adds the old names to it."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        if (short := _short(module.__name__)) in _WITH_OLD_NAMES:
            vars(module)["__getattr__"] = partial(_look_up, short, stacklevel=3)
        for member, new in _inside(short, MEMBERS).items():
            owner, old = member.split(".")
            setattr(getattr(module, owner), old, _OldMember(member, new))


class _MovedLoader:
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return ModuleType(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        _warn(module.__name__, f"sdd.{MODULES[_short(module.__name__)]}", 3)
        module.__class__ = _MovedModule


class _MovedModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        return _look_up(_short(self.__name__), name, stacklevel=4)

    def __setattr__(self, name: str, value: Any) -> None:
        """So that patching the old name still has its effect."""
        if name.startswith("__"):
            super().__setattr__(name, value)
        else:
            setattr(*_home(_short(self.__name__), name), value)

    def __delattr__(self, name: str) -> None:
        delattr(*_home(_short(self.__name__), name))

    def __dir__(self) -> list[str]:
        return _public_names(_short(self.__name__))


class _OldMember:
    def __init__(self, old: str, new: str) -> None:
        self._old, self._new = old, new

    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None and not hasattr(owner, self._new):  # it is set on each instance
            return self
        _warn(self._old, self._new, 3)
        return getattr(owner if instance is None else instance, self._new)

    def __set__(self, instance: object, value: object) -> None:
        setattr(instance, self._new, value)


def _look_up(old_module: str, name: str, stacklevel: int) -> Any:
    if name == "__all__":  # for `import *`
        return _public_names(old_module)
    module, new = _home(old_module, name)
    if name.startswith("__") or new not in vars(module):
        raise AttributeError(f"module 'sdd.{old_module}' has no attribute {name!r}")
    _warn(f"sdd.{old_module}.{name}", f"{module.__name__}.{new}", stacklevel)
    return vars(module)[new]


def _home(old_module: str, name: str) -> tuple[ModuleType, str]:
    """The module that has the name now, and what it is called there."""
    module, _, new = NAMES.get(f"{old_module}.{name}", name).rpartition(".")
    return import_module(f"sdd.{module or MODULES.get(old_module, old_module)}"), new


def _public_names(old_module: str) -> list[str]:
    current = vars(import_module(f"sdd.{MODULES.get(old_module, old_module)}"))
    old = (name for name in _inside(old_module, NAMES) if "." not in name)  # not a submodule's
    return sorted(name for name in {*current, *old} if not name.startswith("_"))


def _inside(module: str, table: Mapping[str, str]) -> dict[str, str]:
    prefix = f"{module}."
    return {old.removeprefix(prefix): new for old, new in table.items() if old.startswith(prefix)}


def _short(module: str) -> str:
    return module.removeprefix("sdd.")


def _warn(old: str, new: str, stacklevel: int) -> None:
    warnings.warn(f"{old} is deprecated; use {new}", DeprecationWarning, stacklevel=stacklevel)
