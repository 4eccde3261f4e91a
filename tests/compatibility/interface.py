"""Lists what a release lets programs import. `python -m tests.compatibility.interface` saves it.

Never edit a saved list.
"""

import ast
import inspect
import json
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import sdd

SAVED = Path(__file__).with_name("interfaces")
FIXED_SIGNATURES = ("sdd.plan", "sdd.domain", "sdd.store", "sdd.backends.base", "sdd.cli.main")


def defined_in(nodes):
    for node in nodes:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name, node
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            names = (n for target in targets for n in ast.walk(target) if isinstance(n, ast.Name))
            yield from ((name.id, node) for name in names)


def parameters(function):
    """As `name`, `name=`, `*name` or, for a keyword-only one, `:name=`."""
    marks = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**", "KEYWORD_ONLY": ":"}
    return [
        marks.get(p.kind.name, "") + p.name + "=" * (p.default is not p.empty)
        for p in inspect.signature(function).parameters.values()
    ]


def signature(value):
    if inspect.isclass(value) and hasattr(value, "model_fields"):
        fields = value.model_fields.items()
        return [f":{name}" + "=" * (not field.is_required()) for name, field in fields]
    is_own_class = inspect.isclass(value) and inspect.isfunction(value.__init__)
    is_function = inspect.isfunction(value) or inspect.ismethod(value)
    return parameters(value) if is_function or is_own_class else None


def interface(name, file):
    module, found = import_module(name), {}
    for top, node in defined_in(ast.parse(file.read_text()).body):
        if top.startswith("_"):
            continue
        found[top] = None
        if name.startswith(FIXED_SIGNATURES):
            found[top] = signature(value := getattr(module, top))
            for member, inner in defined_in(node.body if isinstance(node, ast.ClassDef) else ()):
                if not member.startswith("_") and isinstance(inner, ast.FunctionDef):
                    found[f"{top}.{member}"] = signature(getattr(value, member))
    return found


if __name__ == "__main__":
    root, lines = Path(sdd.__file__).parents[1], []
    for file in sorted(root.glob("sdd/**/*.py")):
        name = ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
        if name != "sdd.__main__":
            lines.append(f"{json.dumps(name)}: {json.dumps(interface(name, file))}")
    SAVED.mkdir(exist_ok=True)
    with (SAVED / f"{version('smartpowers-sdd')}.json").open("x") as saved:
        saved.write("{\n" + ",\n".join(lines) + "\n}\n")
