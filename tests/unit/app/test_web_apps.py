import json

import pytest

from sdd.app.setup.manifests import proposals
from sdd.app.setup.web_apps import web_command


def package(scripts, **dependencies):
    return json.dumps({"scripts": scripts, "dependencies": dependencies})


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"manage.py": "", "requirements.txt": "pytest"}, ".venv/bin/python manage.py runserver"),
        ({"src/shop/__init__.py": "app = Flask(__name__)"}, "flask --app shop run --port"),
        (
            {"app/main.py": "api = FastAPI()", "pyproject.toml": "[project]", "uv.lock": ""},
            "uv run uvicorn app.main:api --port",
        ),
        ({"package.json": package({"dev": "vite"})}, "npm run dev -- --port"),
        ({"package.json": package({"dev": "vite"}), "pnpm-lock.yaml": ""}, "pnpm run dev --port"),
        ({"package.json": "{", "Procfile": "worker: x\nweb: ./serve $PORT\n"}, "./serve"),
    ],
)
def test_a_web_app_is_served_with_the_projects_own_tools(tmp_path, files, command):
    assert proposed(tmp_path, files) == f"{command} $PORT"


def test_only_a_servers_start_script_is_proposed(tmp_path):
    scripts = {"start": "node index.js"}
    assert proposed(tmp_path, {"package.json": package(scripts, express="5")}) == "npm run start"
    assert proposed(tmp_path, {"package.json": package(scripts)}) is None
    assert proposed(tmp_path, {"package.json": package({"dev": "vite build --watch"})}) is None
    assert proposed(tmp_path, {"tests/app.py": "app = Flask(__name__)"}) is None


def proposed(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return web_command(root, proposals(root))
