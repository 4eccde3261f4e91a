import pytest

from sdd.app.setup.manifests import proposals

NODE = '{"scripts": {"test": "vitest run", "lint": "eslint --fix .", "typecheck": "tsc"}}'
PYTHON = '[project]\nname = "a"\n[dependency-groups]\ndev = ["pytest"]\n'
EXTRAS = '[project.optional-dependencies]\ndocs = []\ntest = ["pytest"]\n'


@pytest.mark.parametrize(
    ("files", "setup", "checks"),
    [
        (
            {"package.json": NODE, "package-lock.json": ""},
            ["npm ci"],
            ["npm run typecheck", "npm test"],
        ),
        ({"pyproject.toml": PYTHON, "uv.lock": ""}, ["uv sync --locked"], ["uv run pytest"]),
        (
            {"requirements.txt": "pytest"},
            ["python3 -m venv .venv", ".venv/bin/pip install -r requirements.txt pytest"],
            [".venv/bin/pytest"],
        ),
        (
            {"pyproject.toml": EXTRAS, "requirements/tests.txt": "", "requirements/docs.txt": ""},
            [
                "python3 -m venv .venv",
                ".venv/bin/pip install -r requirements/tests.txt -e '.[test]' pytest",
            ],
            [".venv/bin/pytest"],
        ),
        (
            {"pyproject.toml": EXTRAS, "uv.lock": ""},
            ["uv sync --locked --extra test"],
            ["uv run pytest"],
        ),
        (
            {"pyproject.toml": PYTHON.replace('"pytest"', '"pytest", "attrs>=2"')},
            ["python3 -m venv .venv", ".venv/bin/pip install -e . pytest 'attrs>=2'"],
            [".venv/bin/pytest"],
        ),
        (
            {"go.mod": "", "Makefile": "lint:\n\ttrue\ntest: lint\n"},
            [],
            ["make lint", "make test"],
        ),
        ({"package.json": "{", "pyproject.toml": "[", "Cargo.toml": ""}, [], ["cargo test"]),
        (
            {"pyproject.toml": PYTHON.replace("dev", "test") + 'lint = ["ruff>=1"]', "uv.lock": ""},
            ["uv sync --locked --group test --group lint"],
            ["uv run ruff check --no-fix .", "uv run pytest"],
        ),
        (
            {"pyproject.toml": '[tool.poetry.group.dev.dependencies]\npytest = "^8"'},
            ["poetry install"],
            ["poetry run pytest"],
        ),
        (
            {"package.json": '{"packageManager": "pnpm@9.1.0", "scripts": {"test": "ng test"}}'},
            ["pnpm install --no-lockfile"],
            ["pnpm run test --watch=false"],
        ),
        (
            {"package.json": '{"scripts": {"test": "ng test"}}', "package-lock.json": ""},
            ["npm ci"],
            ["npm test -- --watch=false"],
        ),
        ({}, [], []),
    ],
)
def test_what_the_manifests_suggest(tmp_path, files, setup, checks):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    found = proposals(tmp_path)
    assert [command for proposal in found for command in proposal.setup] == setup
    assert [command for proposal in found for command in proposal.checks] == checks
