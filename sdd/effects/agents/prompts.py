"""Renders the prompt templates. The repository's overrides take precedence."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from jinja2 import (
    ChoiceLoader,
    DictLoader,
    Environment,
    FileSystemLoader,
    StrictUndefined,
    TemplateError,
    meta,
    nodes,
)

from sdd.domain.briefing import Briefing
from sdd.domain.check_output import causes, new_lines
from sdd.domain.errors import UsageError
from sdd.domain.facts import Requested
from sdd.domain.frozen import BlobId, Frozen
from sdd.domain.plan_snapshot import Document
from sdd.domain.results import ImplementerResult
from sdd.domain.roles import RESULTS
from sdd.domain.services import Service
from sdd.domain.steps import Dispatch, WriteBrief
from sdd.domain.text import without_escapes
from sdd.domain.workflows import WORKFLOWS, WorkflowName
from sdd.effects.agents.folder_instructions import FolderInstructions
from sdd.effects.agents.repeats import without_repeats
from sdd.system.files import shipped

SUFFIX = ".md.j2"
_MAX_TEMPLATE_BYTES = 1_000_000
_ATTEMPT_JUDGES = ("judge", "verifier", "evaluator")


class RetryContext(Frozen):
    """Why a prompt is being sent, beyond the dispatch itself."""

    resumed: bool = False
    """The agent still has its conversation about this task."""
    nudge: bool = False
    """The conversation already holds this dispatch's prompt, so the agent only has to continue."""
    interrupted: bool = False
    complaint: str = ""
    """What was wrong with the last attempt."""


class PromptContext(Frozen):
    """What the effects add to a flow's briefing."""

    workflow: WorkflowName = "run"
    folder: Path = Path()
    package: Document | None = None
    instructions: str = ""
    folder_instructions: FolderInstructions = FolderInstructions()
    fetched: tuple[tuple[str, str], ...] = ()
    """Each research source, and the path of its copy."""
    unfetched: tuple[str, ...] = ()
    sandboxed: bool = False
    loopback: bool = False
    """The sandbox lets a judge reach the servers that it starts."""
    has_base: bool = False
    """`$SDD_BASE` is set."""
    takes_images: bool = False
    """`$SDD_EVIDENCE` is set."""
    services: tuple[Service, ...] = ()
    has_browser: bool = False


class Prompts:
    def __init__(self, root: Path, source: Path | None = None) -> None:
        """Reads the overrides now, from `source` if given, so that no later edit has an effect."""
        self._overrides = root / ".smartpowers" / "templates"
        source = source or self._overrides
        self._texts = {
            path.relative_to(source).as_posix(): _read(path)
            for path in sorted(source.rglob("[!.]*"))
            if path.is_file()
        }
        self._jinja = Environment(
            loader=ChoiceLoader([DictLoader(self._texts), FileSystemLoader(shipped("templates"))]),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
        )

    def prompt(
        self,
        dispatch: Dispatch,
        context: PromptContext,
        read: Callable[[BlobId], str],
        retry: RetryContext,
    ) -> str:
        def read_plain(blob: BlobId) -> str:
            """An escape in a diff is part of the change, so it is spelt out and not removed."""
            is_diff = context.package and blob == context.package.blob
            return read(blob).replace("\x1b", "\\x1b") if is_diff else without_escapes(read(blob))

        variables = _variables(dispatch, context, read_plain, retry)
        # Apart, so that an override of the role's template cannot leave them out.
        added = (
            ("reproductions", "from-user") if dispatch.role in _ATTEMPT_JUDGES else ("from-user",)
        )
        own = "revise-requirements" if dispatch.briefing.revises else dispatch.role
        names = ("nudge",) if retry.nudge else (own, *added)

        def render(**changes: object) -> str:
            texts = (self._render(name, variables | changes) for name in names)
            return without_escapes("".join(texts))

        return render(**without_repeats(dispatch, retry.resumed, read_plain, render))

    def request_brief(self, request: Requested, constraints: str) -> str:
        return self._render("request", {"request": request, "constraints": constraints})

    def brief(self, step: WriteBrief, read: Callable[[BlobId], str]) -> str:
        lines, texts = read(step.plan.blob).split("\n"), []
        for task in step.tasks:
            texts.append(task.brief or "\n".join(lines[task.line - 1 : task.end_line]).rstrip("\n"))
            if linked := step.linked.get(task.link):
                texts.append(f"The file {task.link} says:\n\n{read(linked.blob).strip()}")
        contexts = list(dict.fromkeys(task.context for task in step.tasks if task.context))
        shared = step.model_dump(include={"constraints", "rules", "is_reading"})
        return self._render("brief", {"tasks": texts, "contexts": contexts, **shared})

    def report(self, earlier: str, round: int, result: ImplementerResult) -> str:
        return self._render("report", {"earlier": earlier, "round": round, "result": result})

    def require_sound_overrides(self) -> None:
        """Finds a broken override now, not after hours of work."""
        if not self._texts:
            return
        document = Document(file="example.md", blob="")
        briefing = Briefing(brief=document, plan=document, report=document)
        sample = Dispatch(role="implementer", tier="sonnet", commit="0" * 40, briefing=briefing)
        variables = _variables(
            sample, PromptContext(package=document), lambda _: "", RetryContext()
        )
        for name in self._texts:
            self._require_known_names(name, set(variables))
        for name in (*RESULTS, "revise-requirements", "reproductions", "from-user"):
            self._render(name, variables)
        self.request_brief(Requested(kind="fix"), "")
        self.brief(WriteBrief(plan=document, tasks=(), constraints=""), lambda _: "")
        self.report("", 0, ImplementerResult(status="DONE", summary=""))

    def _require_known_names(self, name: str, known: set[str]) -> None:
        path = self._overrides / name
        if not (shipped("templates") / name).is_file():
            raise UsageError(
                f"the template {path} overrides nothing; name it like one in {shipped('templates')}"
            )
        try:
            tree = self._jinja.parse(self._texts[name])
            used = meta.find_undeclared_variables(tree)
        except (TemplateError, RecursionError) as error:
            raise _broken(str(path), error) from error
        own = {"tasks", "contexts", "is_reading", "constraints", "rules"}  # of a brief
        own |= {"earlier", "result", "request"}  # of a report, and of a request
        own |= {"show", "finding"}  # a partial gets these from the template that includes it
        # Jinja counts a name that is set inside an `if` as undeclared.
        assigned = {node.name for node in tree.find_all(nodes.Name) if node.ctx == "store"}
        if unknown := used - known - own - assigned:
            raise _broken(str(path), f"it uses the unknown variable {min(unknown)!r}")

    def _render(self, name: str, variables: dict[str, Any]) -> str:
        try:
            return self._jinja.get_template(name + SUFFIX).render(variables)
        except (TemplateError, TypeError, ValueError, ArithmeticError, RecursionError) as error:
            raise _broken(f"{name}{SUFFIX} (overrides are in {self._overrides})", error) from error


def _variables(
    dispatch: Dispatch, context: PromptContext, read: Callable[[BlobId], str], retry: RetryContext
) -> dict[str, Any]:
    names = ("role", "task", "round", "topic", "items", "merging")
    own = {name: getattr(dispatch, name) for name in names}
    commits = {"head": dispatch.commit[:7], "since": (dispatch.since or "")[:7]}
    return {
        **dict(dispatch.briefing),
        **dict(context),
        **dict(retry),
        **own,
        **commits,
        "kind": WORKFLOWS[context.workflow],
        "causes": causes,
        "new_lines": new_lines,
        "read": read,
    }


def _read(path: Path) -> str:
    if path.stat().st_size > _MAX_TEMPLATE_BYTES:
        raise _broken(str(path), "it is over the limit of 1 MB")
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise _broken(str(path), error) from error


def _broken(name: str, cause: object) -> UsageError:
    line = f" at line {cause.lineno}" if hasattr(cause, "lineno") else ""
    return UsageError(f"the template {name} is broken{line}: {cause}. Fix it or delete it.")
