"""sdd's overrides of the user's Codex configuration. They are never written to the user's files."""

from pathlib import Path

from openai_codex.models import JsonObject
from pydantic import BaseModel

from sdd.backends.base import Options, Request

LOGIN_VARIABLES = (
    "CODEX_ACCESS_TOKEN",
    "OPENAI_API_KEY",
    "AZURE_OPENAI_API_KEY",
    "OPENROUTER_API_KEY",
    "GEMINI_API_KEY",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
)
_ALWAYS = (
    "agents.enabled=false",
    "features.hooks=true",
    'project_doc_fallback_filenames=["CLAUDE.md"]',
    # A shell profile, or a snapshot of one, would set the provider keys again.
    "allow_login_shell=false",
    "features.shell_snapshot=false",
    # What is typed into a terminal is not vetted.
    "features.unified_exec_tty=false",
    # Nobody is there to answer, and sdd decides when to go on and how long to wait.
    "tools.experimental_request_user_input.enabled=false",
    "features.goals=false",
    "features.unbounded_connection_retries=false",
    # A judge must not see what earlier agents remembered.
    "features.memories=false",
)
_NO_PLUGINS = (
    "features.plugins=false",
    "features.apps=false",
    "skills.include_instructions=false",
    "notify=[]",
)
_GIT_IS_READ_ONLY = (
    "Git's own files are read-only here, so do not stage or commit. "
    "Leave your changes in the working tree: they are committed for you."
)


class Provider(BaseModel):
    env_key: str | None = None


class ShellPolicy(BaseModel):
    exclude: list[str] | None = None
    filters: dict[str, str] | None = None


class UserConfig(BaseModel):
    model_provider: str | None = None
    model_providers: dict[str, Provider] = {}
    mcp_servers: dict[str, object] = {}
    shell_environment_policy: ShellPolicy = ShellPolicy()

    @property
    def key_variable(self) -> str | None:
        return self.model_providers.get(self.model_provider or "", Provider()).env_key


class ConfigRead(BaseModel):
    config: UserConfig


def process_settings(request: Request, options: Options) -> list[str]:
    return [
        *_ALWAYS,
        *(() if options.user_plugins else _NO_PLUGINS),
        *(() if options.reads_instructions else ("project_doc_max_bytes=0",)),
        *(() if request.rights.edit else ('web_search="disabled"',)),
    ]


def thread_params(
    request: Request, options: Options, user: UserConfig, hooks: JsonObject, scratch: Path
) -> JsonObject:
    # zsh writes its here-documents under TMPPREFIX, whatever TMPDIR says.
    variables: JsonObject = {"TMPDIR": str(scratch), "TMPPREFIX": str(scratch / "zsh")}
    if is_sandboxed(options):
        variables |= options.sandbox.writable()[1]
    config: JsonObject = {
        "hooks.state": hooks,
        "shell_environment_policy": _hide_keys(user, options) | {"set": variables},
    }
    if not options.user_plugins:
        config["mcp_servers"] = {name: {"enabled": False} for name in user.mcp_servers}
    params: JsonObject = {
        "model": request.model,
        "cwd": str(request.checkout),
        "approvalPolicy": "never",
        # The turn names the real policy. A writable thread would make Codex record the folder
        # as trusted in the user's config.
        "sandbox": "read-only",
        "config": config,
    }
    if request.rights.edit and is_sandboxed(options):
        params["developerInstructions"] = _GIT_IS_READ_ONLY
    if request.is_minimal:  # Codex's own would be much of its cost
        params["baseInstructions"] = "Be brief."
    return params


def _hide_keys(user: UserConfig, options: Options) -> JsonObject:
    names = (*LOGIN_VARIABLES, user.key_variable)
    keys = [name for name in names if name and name not in options.pass_env]
    policy = user.shell_environment_policy
    if policy.filters:  # Codex has two notations, and one overrides the other
        return {"filters": dict.fromkeys(keys, "exclude")}
    return {"exclude": [*(policy.exclude or ()), *keys]}


def is_sandboxed(options: Options) -> bool:
    """Codex has a sandbox of its own, which `sandbox = "off"` turns off too."""
    return options.sandbox.program is not None


def sandbox_policy(request: Request, options: Options, scratch: Path) -> JsonObject:
    """Judges may write too, since test suites do; their checkout is a disposable copy."""
    if not is_sandboxed(options):
        return {"type": "dangerFullAccess"}
    caches, _ = options.sandbox.writable()
    private = request.isolation.writable if request.isolation else ()
    caches += (folder for folder in private if folder != request.checkout)
    return {
        "type": "workspaceWrite",
        "writableRoots": [str(folder) for folder in (scratch, *caches)],
        "networkAccess": request.rights.edit,
        "excludeSlashTmp": True,
        "excludeTmpdirEnvVar": True,
    }
