"""sdd as users get it: built, and installed where the checkout cannot be imported."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

UV = str(Path(sys.executable).with_name("uv"))
SHIPPED = ("sdd", "templates", ".smartpowers.example", "pyproject.toml", "README.md", "LICENSE")


@pytest.mark.parametrize("origin", ["wheel", pytest.param("git URL", marks=pytest.mark.exhaustive)])
def test_demo_init_and_run_work_outside_the_checkout(project, pytestconfig, origin):
    def call(*argv, cwd=project.folder):
        env = project.env | {"UV_NO_CONFIG": "1", "TMPDIR": str(project.home)}
        done = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    source, venv = project.folder / "source", project.folder / "venv"
    source.mkdir()
    call("cp", "-R", *SHIPPED, source, cwd=pytestconfig.rootpath)
    call(UV, "venv", "--python", sys.executable, venv)
    # Borrows the dependencies. A folder named here is not searched for the editable install.
    packages = next(venv.glob("lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    if origin == "wheel":
        call(sys.executable, "-m", "hatchling", "build", "--target", "wheel", cwd=source)
        [requirement] = source.glob("dist/*.whl")
    else:
        call("sh", "-c", "git init && git add . && git commit -m Source", cwd=source)
        requirement = f"git+{source.as_uri()}"
    flags = ("--python", venv, "--no-index", "--no-deps", "--no-build-isolation")
    call(UV, "pip", "install", *flags, requirement)
    shutil.rmtree(source)

    sdd = venv / "bin" / "sdd"
    assert str(venv) in call(venv / "bin" / "python", "-c", "import sdd; print(sdd.__file__)")
    assert "Accepted: 3/3 tasks" in call(sdd, "demo")
    project.plan(1)
    call(sdd, "init", cwd=project.repo)
    assert (project.repo / ".smartpowers" / "config.toml").exists()
    assert "Accepted: 1/1 tasks" in call(sdd, "run", "PLAN.md", cwd=project.repo)
    call(sdd, "report", "PLAN.md", "-o", "report.html", cwd=project.repo)
    assert "Step number 1" in (project.repo / "report.html").read_text()
