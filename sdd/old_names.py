"""Keeps every name of release 0.1.0 importable from where it was, with a DeprecationWarning."""

import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

# For each old module: under "" its new path, if it has moved; then each name that was renamed or
# went elsewhere. Paths are relative to `sdd`.
TABLE: dict[str, dict[str, str]] = {}
# For each of today's modules: the renamed members of its classes.
MEMBERS: dict[str, dict[str, str]] = {}


def install() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith("sdd."):
            return None
        if "" in TABLE.get(_short(name), ()):
            return ModuleSpec(name, _MovedLoader())  # type: ignore[arg-type]
        if not (_short(name) in TABLE or _short(name) in MEMBERS):
            return None
        if (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _AliasingLoader(name, spec.origin)
        return spec


class _AliasingLoader(SourceFileLoader):
    """Adds the old names to a module of today's."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        if (short := _short(module.__name__)) in TABLE:
            vars(module)["__getattr__"] = lambda name: _look_up(short, name)
        for member, new in MEMBERS.get(short, {}).items():
            owner, old = member.split(".")
            setattr(getattr(module, owner), old, _OldMember(member, new))


class _MovedLoader:
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return ModuleType(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        _warn(module.__name__, f"sdd.{TABLE[_short(module.__name__)]['']}", 3)
        module.__class__ = _MovedModule


class _MovedModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return [name for name in dir(self) if not name.startswith("_")]
        return _look_up(_short(self.__name__), name)

    def __setattr__(self, name: str, value: Any) -> None:
        """So that patching the old name still has its effect."""
        if name.startswith("__"):
            super().__setattr__(name, value)
        else:
            setattr(*_home(_short(self.__name__), name), value)

    def __dir__(self) -> list[str]:
        names = TABLE[_short(self.__name__)]
        return sorted({*vars(import_module(f"sdd.{names['']}")), *filter(str.isidentifier, names)})


class _OldMember:
    def __init__(self, old: str, new: str) -> None:
        self._old, self._new = old, new

    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None and not hasattr(owner, self._new):  # it is set on each instance
            return self
        _warn(self._old, self._new, 3)
        return getattr(owner if instance is None else instance, self._new)


def _home(old_module: str, name: str) -> tuple[ModuleType, str]:
    names = TABLE[old_module]
    module, _, new = names.get(name, name).rpartition(".")
    return import_module(f"sdd.{module or names.get('', old_module)}"), new


def _look_up(old_module: str, name: str) -> Any:
    module, new = _home(old_module, name)
    if name.startswith("__") or new not in vars(module):
        raise AttributeError(f"module 'sdd.{old_module}' has no attribute {name!r}")
    _warn(f"sdd.{old_module}.{name}", f"{module.__name__}.{new}", 4)
    return vars(module)[new]


def _short(module: str) -> str:
    return module.removeprefix("sdd.")


def _warn(old: str, new: str, stacklevel: int) -> None:
    warnings.warn(f"{old} is deprecated; use {new}", DeprecationWarning, stacklevel=stacklevel)
