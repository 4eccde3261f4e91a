"""Takes a plan from its first draft, through the user's feedback and edits, to their approval."""

from dataclasses import dataclass
from pathlib import Path

from sdd.app.caller import Caller
from sdd.app.inputs import runnable_plan
from sdd.app.records.left_over import note_left_over
from sdd.app.work.checkout_run import CheckoutRun
from sdd.app.work.draft_summary import last_written, saved_drafts, summarize_draft, users_text
from sdd.domain.errors import Paused
from sdd.domain.facts import DocumentSaved, PlanDrafted, PlanFeedback, PlannersAnswer
from sdd.domain.plan_snapshot import Document
from sdd.domain.text import line_diff
from sdd.flows.planning import PlanningOptions, draft_plan, revise_plan
from sdd.git.files import merge_texts
from sdd.store.run import LockedRun
from sdd.system.files import write_atomically
from sdd.system.secrets import mask
from sdd.views.draft import DraftSummary


@dataclass(frozen=True)
class Drafting:
    caller: Caller
    checkout: CheckoutRun
    run: LockedRun
    output: Path

    @property
    def _draft(self) -> PlanDrafted:
        assert self.run.state.draft, "`start` comes first"
        return self.run.state.draft

    def start(self, planning: PlanningOptions) -> None:
        note_left_over(self.caller.repository, self.run)
        self.checkout.run_flow(
            self.run, lambda ctx: draft_plan(ctx, self.checkout.options, planning)
        )

    def add_feedback(self, text: str) -> None:
        """Records it at once, so that the next command acts on it if this one is stopped."""
        self.run.note_numbered("feedback", PlanFeedback(text=text))

    def write_file(self) -> None:
        """Leaves in the user's file a plan that has taken all their feedback."""
        if self._draft.stage == "drafted":
            self._save()
        if self._draft.feedback_taken < len(self.run.state.plan_feedback):
            self._revise()
            self._save()

    def approved(self, needs_approval: bool, discusses: bool) -> PlanDrafted:
        """Goes on from wherever the plan has got to. Raises Paused if the user does not agree."""
        state = self.run.state
        self.write_file()
        is_editable = (state.finished or not state.work.opened) and self.output.exists()
        if self._draft.stage == "approved" and not is_editable:
            return self._draft
        agreed = self._draft.agreed
        if self._draft.stage != "approved":
            agreed = discusses and self._discuss(needs_approval)
        draft, text = self._draft, users_text(self.caller, self.output)
        runnable_plan(self.output, text)
        snapshot = draft.snapshot
        if not state.work.opened:  # the user may have changed more than the plan meanwhile
            snapshot = self.checkout.pinned(self.run, self.checkout.new_snapshot())
        plan = Document(file="plan.md", blob=self.run.blobs.put(text))
        approved = draft.replace(plan=plan, stage="approved", snapshot=snapshot, agreed=agreed)
        if approved != draft:
            self.run.note_numbered("approved", approved)
        for number, question in enumerate(() if agreed else draft.questions, 1):
            self.run.note(f"answer-{draft.feedback_taken}-{number}", PlannersAnswer.to(question))
        return approved

    def summary(self) -> DraftSummary:
        return summarize_draft(self.caller, self.run, self.output)

    def _discuss(self, needs_approval: bool) -> bool:
        """Returns whether a person agreed."""
        while (reply := self.caller.discusses_plan(self, needs_approval)) == "revise":
            self.write_file()
        if reply == "declined" or (needs_approval and reply == "none"):
            other = ", or run it without --approve" if needs_approval else ""
            raise Paused(
                f"{self.output} waits for your approval. Edit it if you like, or have it revised "
                f"with `sdd plan --feedback TEXT`. Then run the same command and answer y{other}."
            )
        return reply == "agreed"

    def _revise(self) -> None:
        run, checkout, text = self.run, self.checkout, users_text(self.caller, self.output)
        blob = run.blobs.put(text)
        users = Document(file=f"plan-before-{blob[5:11]}.md", blob=blob)
        run.note(f"file/{users.file}", DocumentSaved(document=users))
        written = last_written(run, before=len(run.state.plan_feedback))
        edits = "\n".join(line_diff(written, mask(text)))
        note_left_over(self.caller.repository, run)
        files = checkout.pinned(run, checkout.new_snapshot())
        checkout.run_flow(run, lambda ctx: revise_plan(ctx, checkout.options, users, edits, files))

    def _save(self) -> None:
        draft = self._draft
        text = self.run.blobs.get(draft.plan.blob)
        if draft.revises and self.output.exists():
            text = self._with_later_edits(self.run.blobs.get(draft.revises.blob), text)
        mode = self.output.stat().st_mode if self.output.exists() else None
        write_atomically(self.output.resolve(), text)
        if mode:
            self.output.chmod(mode)
        path = self.caller.repository.relative(self.output)
        self.run.note_numbered("saved", draft.replace(stage="saved", path=path))

    def _with_later_edits(self, given: str, revised: str) -> str:
        """The revision, with whatever the user changed after the planner was `given` the file."""
        texts = given, users_text(self.caller, self.output), revised
        whole_lines = (text.removesuffix("\n").encode() + b"\n" for text in texts)
        if merged := merge_texts(self.caller.repository.git, *whole_lines):
            return merged.decode()
        # The draft before this one counts again, and with it the feedback waits again.
        self.run.note_numbered("saved", saved_drafts(self.run)[-1])
        raise Paused(
            f"you edited lines of {self.output} that the planner was changing, so it stays as you "
            "left it. The same command revises it again, from your version."
        )
