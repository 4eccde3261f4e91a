"""The proof tells tests that fail without the change from tests that could not run."""

import os
import shutil
from pathlib import Path

import pytest

NEW = "its tests could not run (they need `{}`, which it adds), so `{}` shows only that they use "
NEW += "the new code"
NOTHING = "its tests could not run ({}), so `{}` proves nothing"


def prove(project, before, after, *checks, env=None):
    """The ledger's proof lines and the reviewer's prompt, for a change to the files in `after`."""
    project.commit({".gitignore": "__pycache__/\ntarget/\ndeps/\nCargo.lock\n", **before})
    project.plan(1)
    for name, text in after.items():
        (path := project.folder / "change" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    project.on("implementer", sh=f"cp -r '{project.folder}/change/.' .")
    project.run(*(word for check in checks for word in ("--check", check)), env=env)
    lines = [line.removeprefix("Task 1: proof: ") for line in project.lines("Task 1: proof")]
    said = [line.removeprefix("without the change, ") for line in lines]
    return said, project.calls("reviewer")[0]["prompt"]


@pytest.mark.slow
def test_pytest_in_checks_that_name_new_test_files(project):
    after = {
        "shop.py": "def total(): return 2\ndef net(): return 1\n",
        "tax.py": "RATE = 1\n",
        "tests/test_total.py": "import shop\nprint('user: not found')\n"
        "def test_a(): assert shop.total() == 2\n",
        "tests/test_module.py": "import tax\ndef test_b(): assert tax.RATE\n",
        "tests/test_name.py": "import shop\ndef test_c(): assert shop.net()\n",
    }
    run = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest --color=yes tests/test_{}.py".format
    total, module, name = map(run, ("total", "module", "name"))
    said, prompt = prove(
        project, {"shop.py": "def total(): return 1\n"}, after, total, module, name
    )
    assert said == [f"its tests fail `{total}`", NEW.format("tax", module), NEW.format("net", name)]
    assert prompt.count("That shows the tests need the change") == 1
    assert prompt.count("not that they check what it does") == 2


def test_a_root_test_file_keeps_the_manifests_and_a_missing_dependency_is_no_proof(project):
    before = {"shop.py": "N = 1\n", "requirements.txt": "", "test.py": "", "install.sh": ""}
    after = {
        "shop.py": "N = 2\n",
        "requirements.txt": "listed\n",
        "install.sh": "touch deps/unlisted.py\n",
        "test.py": "import sys, listed, shop\n[*map(__import__, sys.argv[1:])]\nassert shop.N == 2",
    }
    setup = "mkdir deps; sh install.sh; for n in $(cat requirements.txt); do touch deps/$n.py; done"
    checks = "PYTHONPATH=deps python test.py", "PYTHONPATH=deps python test.py unlisted"
    said, prompt = prove(project, before, after, *checks, env={"SDD_SETUP": setup})
    missing = NOTHING.format("`unlisted` is missing", checks[1])
    assert said == [f"its tests fail `{checks[0]}`", missing]
    assert "That proves nothing." in prompt


@pytest.mark.slow
def test_a_test_for_a_hang_is_ended_early_and_is_no_proof(project):
    before = {"run.sh": "sleep 600\n", "tests/a.sh": "true\n"}
    after = {"run.sh": "true\n", "tests/a.sh": "sh run.sh\n"}
    said, prompt = prove(project, before, after, "sh tests/a.sh")
    assert said == [NOTHING.format("a time-out", "sh tests/a.sh")]
    assert "need the change" not in prompt and "would pass without" not in prompt


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("node"), reason="node is not on PATH")
def test_node(project):
    uses = "require('node:test')('it', () => require('node:assert').equal({}, 2))".format
    after = {
        "shop.js": "exports.total = () => 2; exports.net = () => 2",
        "tax.js": "exports.rate = 2",
        "total.test.js": uses("require('./shop').total()"),
        "name.test.js": uses("require('./shop').net()"),
        "module.test.js": uses("require('./tax.js').rate"),
        "rates.json": "2",
        "file.test.js": uses("+require('fs').readFileSync('rates.json')"),
        "load.test.js": "require('./shop').net.name",
    }
    checks = [f"node --test {n}.test.js" for n in ("total", "name", "module", "file", "load")]
    said, _ = prove(project, {"shop.js": "exports.total = () => 1"}, after, *checks)
    assert said == [
        f"its tests fail `{checks[0]}`",
        *map(NEW.format, ("net", "tax.js", "rates.json"), checks[1:4]),
        NOTHING.format("an error while loading them", checks[4]),
    ]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("cargo"), reason="cargo is not on PATH")
def test_cargo(project):
    before = {
        "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "pub fn total() -> u8 { 1 }\npub fn id(n: u8) -> u8 { n }\n",
    }
    calls = {"total": "total()", "name": "net()", "types": 'id("2")'}
    after = {
        f"tests/{n}.rs": f"#[test] fn t() {{ assert_eq!(shop::{c}, 2) }}" for n, c in calls.items()
    }
    after["src/lib.rs"] = "".join(
        f"pub fn {head} -> u8 {{ 2 }}\n" for head in ("total()", "net()", "id(_: &str)")
    )
    total, name, types = (f"cargo test --offline --test {name}" for name in calls)
    env = {"RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))}
    said, _ = prove(project, before, after, total, name, types, env=env)
    mismatch = NOTHING.format("a type or compile error", types)
    assert said == [f"its tests fail `{total}`", NEW.format("net", name), mismatch]
