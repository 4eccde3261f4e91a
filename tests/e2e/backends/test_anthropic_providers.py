"""Every endpoint, token services included, is a loopback server of the test's own."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from sdd.domain.errors import UsageError
from tests.support import messages_agent
from tests.support.messages_agent import DONE, bash
from tests.support.messages_server import KEY, Failure, Reply

bench = messages_agent.bench


@pytest.fixture
def cloud(bench, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(bench.project.home / "google.json"))
    monkeypatch.setenv("ANTHROPIC_BEDROCK_BASE_URL", bench.server.url)
    monkeypatch.setenv("ANTHROPIC_VERTEX_BASE_URL", bench.server.url)
    monkeypatch.setenv("ANTHROPIC_FOUNDRY_BASE_URL", f"{bench.server.url}/anthropic")
    bench.server.models = None

    def dispatch(provider, **variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        outcome = bench.run(Reply(bash("env")), backend=bench.backend(provider=provider))
        assert outcome.result == DONE
        return bench.server.calls[-1]

    return dispatch


def test_foundry_works_with_its_own_key(cloud):
    call = cloud("foundry", ANTHROPIC_FOUNDRY_API_KEY=KEY)
    assert call.path.startswith("/anthropic/v1/messages")
    assert "ANTHROPIC_FOUNDRY_API_KEY" not in call.results[0]


@pytest.mark.parametrize(
    "credentials",
    [
        {"AWS_BEARER_TOKEN_BEDROCK": KEY},
        {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": "dummy-secret"},
    ],
)
def test_bedrock_works_and_keeps_to_the_regions_geography(cloud, credentials):
    pytest.importorskip("boto3")
    call = cloud("bedrock", AWS_REGION="eu-west-1", **credentials)
    assert call.model == "eu.anthropic.claude-sonnet-5-6"
    assert list(credentials)[-1] not in call.results[0]


class Tokens(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": KEY, "expires_in": 3600}).encode())


@pytest.mark.slow
def test_vertex_works_with_default_credentials_and_names_the_regions(cloud, bench, monkeypatch):
    pytest.importorskip("google.auth")
    from google.oauth2.credentials import Credentials

    with HTTPServer(("127.0.0.1", 0), Tokens) as tokens:
        threading.Thread(target=tokens.handle_request, daemon=True).start()
        # A credentials file cannot name its own token service, so the look-up is stood in for.
        dummy = dict.fromkeys(("refresh_token", "client_id", "client_secret"), "dummy")
        found = Credentials(None, token_uri=f"http://127.0.0.1:{tokens.server_port}", **dummy)
        monkeypatch.setattr("google.auth.default", lambda **_: (found, None))
        call = cloud("vertex", CLOUD_ML_REGION="global", ANTHROPIC_VERTEX_PROJECT_ID="mine")
        assert call.path.startswith("/projects/mine/locations/global/")
        threading.Thread(target=tokens.handle_request, daemon=True).start()
        bench.server.models = ()
        with pytest.raises(UsageError, match="CLOUD_ML_REGION=global, us or eu, not us-east5"):
            cloud("vertex", CLOUD_ML_REGION="us-east5")


@pytest.mark.parametrize(
    ("provider", "module", "variables", "advice"),
    [
        ("anthropic", "anthropic", {}, "no API key. Set ANTHROPIC_API_KEY"),
        ("anthropic", "anthropic", {"ANTHROPIC_API_KEY": " "}, "no API key"),
        ("anthropic", "anthropic", {"ANTHROPIC_API_KEY": "“dummy”"}, "stray character"),
        ("anthropic", "anthropic", {"ANTHROPIC_PROFILE": "absent"}, "not set up.*absent"),
        ("foundry", "anthropic", {}, "Set ANTHROPIC_FOUNDRY_API_KEY"),
        ("bedrock", "boto3", {}, "Set AWS_REGION"),
        ("bedrock", "boto3", {"AWS_PROFILE": "absent"}, "absent.*sign in to AWS"),
        ("bedrock", "boto3", {"AWS_REGION": "ap-south-1"}, "sign in to AWS"),
        ("vertex", "google.auth", {}, "Set CLOUD_ML_REGION"),
        (
            "vertex",
            "google.auth",
            {"CLOUD_ML_REGION": "eu", "ANTHROPIC_VERTEX_PROJECT_ID": "p"},
            "google.json.*gcloud auth",
        ),
    ],
)
def test_missing_credentials_say_what_to_set(cloud, bench, provider, module, variables, advice):
    pytest.importorskip(module)
    with pytest.raises(UsageError, match=advice):
        cloud(provider, **variables)
    assert bench.server.calls == []


@pytest.mark.parametrize(("provider", "module"), [("bedrock", "boto3"), ("vertex", "google")])
def test_a_missing_extra_is_named(cloud, monkeypatch, provider, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(UsageError, match=rf"\[{provider}\]"):
        cloud(provider)


@pytest.mark.parametrize("name", ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"])
def test_a_key_with_its_line_ending_works(cloud, name):
    headers = cloud("anthropic", **{name: f"{KEY}\r\n"}).headers
    assert headers["authorization"] == f"Bearer {KEY}"
    assert headers.get("x-api-key") == (KEY if name == "ANTHROPIC_API_KEY" else None)


@pytest.mark.parametrize("url", ["", "127.0.0.1:{port}", "http://127.0.0.1:x", "{url}/v1"])
def test_a_mistyped_base_url_is_refused_before_any_request(bench, monkeypatch, url):
    typed = url.format(port=bench.server.server_port, url=bench.server.url)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", typed)
    with pytest.raises(UsageError, match="ANTHROPIC_BASE_URL must"):
        bench.backend()


def test_a_key_for_several_workspaces_names_one(bench, monkeypatch):
    with pytest.raises(UsageError, match="Set ANTHROPIC_WORKSPACE_ID"):
        bench.run(Failure(400, "anthropic-workspace-id is required for this key"))
    monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", "wrkspc_01\n")
    bench.run()
    sent = [call.headers.get("anthropic-workspace-id") for call in bench.server.calls]
    assert sent == [None, "wrkspc_01"]
