"""A program written against a release still imports and calls what that release offered."""

import ast
import json
import pickle
import subprocess
import sys
import warnings
from collections import Counter
from functools import reduce
from importlib import import_module
from pathlib import Path

import pytest

import sdd
from sdd.domain import facts, steps
from sdd.domain.usage import Usage
from tests.compatibility.interface import SAVED, signature

RELEASES = sorted(SAVED.glob("*.json"))


def accepts_every_call(old, new):
    """The old parameters are there, in their order, and any new one is optional."""
    plain = [parameter.rstrip("=") for parameter in new]
    positional = [p.rstrip("=") for p in old if not p.startswith((":", "*"))]
    return (
        plain[: len(positional)] == positional
        and all(p in new or f"{p}=" in new for p in old)
        and all(p in old or p.endswith("=") or p.startswith("*") for p in new)
    )


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_every_released_name_imports_and_the_fixed_ones_keep_their_signatures(release):
    changed = {}
    for module, names in json.loads(release.read_text()).items():
        imported = import_module(module)
        for name, old in names.items():
            value = reduce(getattr, name.split("."), imported)
            if old is not None and not accepts_every_call(old, signature(value)):
                changed[f"{module}.{name}"] = old, signature(value)
    assert changed == {}


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)


@pytest.mark.parametrize(
    ("statement", "advice"),
    [
        ("import sdd.effects.git", "sdd.effects.git is deprecated; use sdd.git.command"),
        ("from sdd.domain.outline import Card", "use sdd.domain.plan_snapshot.PlannedTask"),
        ("from sdd.domain.facts import Opened", "use sdd.domain.facts.WorkStarted"),
        ("from sdd.domain.facts import *; Stopped", "use sdd.domain.facts.RunPaused"),
        ("from sdd.domain.usage import Usage; Usage().but()", "but is deprecated; use replace"),
    ],
)
def test_an_old_name_warns_at_the_users_line_and_names_its_successor(statement, advice):
    lines = python(statement).stderr.splitlines()
    assert any(
        line.startswith("<string>:1: DeprecationWarning") and advice in line for line in lines
    )


@pytest.mark.slow
def test_sdd_itself_uses_no_old_name():
    python(
        "import pkgutil, warnings, importlib, sdd\n"
        "warnings.filterwarnings('error', 'sdd', DeprecationWarning)\n"
        "for found in pkgutil.walk_packages(sdd.__path__, 'sdd.'):\n"
        "    if not found.name.endswith('__main__'): importlib.import_module(found.name)\n"
    )


def test_an_old_name_is_the_same_object_and_an_unknown_one_is_still_an_error():
    with warnings.catch_warnings(action="ignore"):
        assert facts.Stopped is facts.RunPaused
        assert pickle.loads(b"csdd.domain.steps\nSite\n.") is steps.CheckoutSlot
        with pytest.raises(ImportError):
            from sdd.domain.outline import Cards  # noqa: F401


def test_facts_keep_the_tags_that_release_0_1_0_stored():
    with warnings.catch_warnings(action="ignore"):
        names = json.loads(RELEASES[0].read_text())["sdd.domain.facts"]
        classes = {name: getattr(facts, name) for name in names if "." not in name}
    tags = {name: vars(c)["tag"] for name, c in classes.items() if c in facts.KINDS.values()}
    assert len(tags) > 20
    assert tags == {name: name for name in tags}


def test_the_copy_method_rejects_an_unknown_field():
    with pytest.raises(TypeError, match="has no field 'reviewd'"):
        Usage().replace(reviewd=None)


def test_no_class_name_is_defined_twice():
    modules = (ast.parse(file.read_text()) for file in Path(sdd.__file__).parent.rglob("*.py"))
    names = Counter(n.name for m in modules for n in ast.walk(m) if isinstance(n, ast.ClassDef))
    assert [name for name, times in names.items() if times > 1] == []
