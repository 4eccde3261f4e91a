"""Validates backends, templates and the sandbox before a run starts."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass

from sdd.backends.base import Backend
from sdd.backends.table import BackendName
from sdd.config.rule_files import TEMPLATES, RuleFiles
from sdd.config.settings import Config
from sdd.domain.roles import Role
from sdd.effects.agents.model_router import ModelRouter
from sdd.effects.agents.prompts import Prompts
from sdd.effects.shell import find_sandbox
from sdd.git.repository import Repository
from sdd.system.sandbox import Sandbox


@dataclass(frozen=True)
class Runtime:
    config: Config
    router: ModelRouter
    sandbox: Sandbox
    backends: dict[BackendName, Backend]
    prompts: Prompts
    before_dispatch: Callable[[], Awaitable[None]] | None = None
    """Awaited between an attempt's record and the start of its agent."""

    @classmethod
    def load(cls, config: Config, roles: Iterable[Role], repository: Repository) -> "Runtime":
        """Creates and spends nothing. Raises UsageError for whatever would stop a run."""
        root = repository.root
        prompts = Prompts(
            root, RuleFiles(root, config.provenance.rules_at).users_version(root / TEMPLATES)
        )
        prompts.require_sound_overrides()
        router = ModelRouter(config, roles)
        sandbox = find_sandbox(config)
        options = router.options(repository.conversations, sandbox, repository.folder)
        return cls(config, router, sandbox, router.load(options), prompts)
