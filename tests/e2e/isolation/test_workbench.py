"""What a judge may do, and that none of it outlives its dispatch."""

import asyncio
import os

import pytest

from sdd.config.settings import Config
from sdd.effects.checkouts.pool import Pool
from sdd.effects.shell import Shell
from sdd.git.repository import Repository
from sdd.system.sandbox import Sandbox
from tests.e2e.acceptance.user import with_venv
from tests.support.project import finding

SHOP = "src/shop/__init__.py"
VERSION = "python -c 'import shop; print(shop.VERSION)'"


@pytest.mark.parametrize(
    "found_by", [pytest.param("editable install", marks=pytest.mark.slow), "PYTHONPATH"]
)
def test_commands_in_sdd_base_import_the_code_from_before_the_change(project, found_by):
    project.commit({SHOP: "VERSION = 'old'\n", ".gitignore": "__pycache__/\n"})
    project.plan(1)
    env = {"PYTHONPATH": f"{project.repo}/src"}
    if found_by == "editable install":
        env = with_venv(project.repo, project.env)
    project.on("implementer", sh=f"echo \"VERSION = 'round $ROUND'\" > {SHOP}")
    seen = project.folder / "seen"
    look = f'({VERSION}; cd "$SDD_BASE/src" && {VERSION}; cd "$OLDPWD"; {VERSION}) >> {seen}'
    spoil = f'; echo "VERSION = 0" > "$SDD_BASE/{SHOP}"'
    project.on("reviewer", sh=look + spoil, result={"findings": [finding("No.")]})
    project.on("re-reviewer", sh=look)

    project.run(env=env)

    first, second = ["round 0", "old", "round 0"], ["round 1", "old", "round 1"]
    assert seen.read_text().splitlines() == first + second
    for role in ("preflight", "implementer", "reviewer", "final-reviewer"):
        call = project.calls(role)[0]
        assert ("SDD_BASE" in call["env"]) == ("$SDD_BASE" in call["prompt"]) == ("review" in role)


@pytest.mark.slow
def test_what_a_judge_leaves_voids_nothing_and_reaches_no_check_agent_or_commit(project):
    project.commit({".gitignore": "deps/\ntarget/\n*.log\n"})
    project.plan(2)
    seen = project.folder / "seen"
    look = f"find . $SDD_BASE -name '*stray*' >> {seen}"
    litter = "mkdir stray-folder; touch stray.py stray.log deps/stray target/stray"
    leave = f'{litter}; git branch stray; cd "$SDD_BASE" && mkdir target && {litter}'
    project.on("implementer", sh=f"{look}; echo $ROUND > task-$TASK.txt")
    project.on("reviewer", sh=f"{look}; ls target $SDD_BASE/deps >> {seen}-kept; {leave}")
    project.on("final-reviewer", sh=look)

    check = f"{look}; mkdir -p target; touch target/built"
    project.run("--check", check, env={"SDD_SETUP": "mkdir deps; touch deps/installed"})

    assert seen.read_text() == ""
    kept = (project.folder / "seen-kept").read_text().split()
    assert kept.count("built") == kept.count("installed") == len(project.calls("reviewer")) == 2
    assert project.files() == [".gitignore", "PLAN.md", "task-1.txt", "task-2.txt"]


def test_a_confined_command_has_scratch_files_loopback_and_the_base_once(sandboxed, monkeypatch):
    base = sandboxed.commit({"answer": "old\n"})
    head = sandboxed.commit({"answer": "new\n"})
    for name in [name for name in os.environ if name.startswith(("XDG_", "VIRTUAL_ENV"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(sandboxed.home))
    repository, config = Repository.around(sandboxed.repo), Config()
    paths = repository.index.named("bench")
    bench = Pool(repository, paths, config, Shell(config, Sandbox.find("on", ()))).workbench(0)
    connect = "import socket as s; a = s.create_server(('127.0.0.1', 0)); "
    connect += "s.create_connection(a.getsockname()); print(*(n for _, n in s.if_nameindex()))"
    command = f"""
        cat answer "$SDD_BASE/answer"; python -c "{connect}" | grep -ow 'lo\\|eth0'
        for file in "$TMPDIR/x" x "$SDD_BASE/x"; do test ! -e "$file" && echo 1 > "$file" || exit 9; done
        echo edited | tee answer > "$SDD_BASE/answer"
        touch "$HOME/../repo/x"; ! touch "$HOME/x" 2>/dev/null
    """  # noqa: E501

    async def twice():
        return [await bench.run(command, head, base, ()) for _ in range(2)]

    for done in asyncio.run(twice()):
        assert (done.code, done.output) == (0, "new\nold\nlo\n")
    assert not (sandboxed.repo / "x").exists()
