"""Task state: the edits that commands and panes share, and the notes given with --pin."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from amos_tui.agent.intake import feedback
from amos_tui.agent.spec import RunSpec
from amos_tui.evidence.answers import last_answer
from amos_tui.evidence.references import REFERENCE, resolve
from amos_tui.schema.live import Announcement, Changed
from amos_tui.schema.messages import Attachment, Prompt
from amos_tui.schema.ports import Question
from amos_tui.schema.tasks import Category, Note, TaskState, Verdict
from amos_tui.schema.text import one_line, plural
from amos_tui.tasks import edits, plan
from amos_tui.tools.builtin.checklist import checklist, checklist_view
from amos_tui.tools.builtin.propose import task_propose
from amos_tui.tools.tool import Tool
from amos_tui.workbench.feature import Feature, RunRequest

Spans = tuple[tuple[str, str], ...]  # a line of (text, role), as the screen draws it
NOT_A_GUARD = "A pin is words to the model, not a guard: AMOS enforces only the mode, approvals and limits."


class Tasks(Feature):
    """Makes the user's edits of the task state, and offers the checklist and proposal tools.

    An edit's `revision` is the one that the user saw: if the task has moved on, the edit is refused.
    """

    @cached_property
    def guest_lines(self) -> dict[str, Sequence[Spans]]:
        return {}

    def show_lines(self, title: str, lines: Sequence[Spans]) -> None:
        """Show another feature's live state in the Task pane and view. No lines takes it away."""
        if lines:
            self.guest_lines[title] = lines
        else:
            self.guest_lines.pop(title, None)
        self.bench.channel.publish(Changed(topic="task lines"))

    def tools(self) -> Iterable[Tool]:
        return (checklist, task_propose)

    def configure_run(self, spec: RunSpec, request: RunRequest) -> None:
        spec.state_messages["checklist"] = checklist_view

    async def start(self) -> None:
        await self.add_new([("constraint", text.strip()) for text in self.bench.launch.pins])

    async def session_opened(self) -> None:
        """Warn of unresolved actions in the conversation, since a narrow screen has no Task pane."""
        if unresolved := self.bench.session.task.unresolved:
            calls = "".join(f"\n{a.id} {a.tool} {one_line(a.summary)}" for a in unresolved)
            where = "F4" if self.bench.launch.has_screen else "/context task confirm"
            text = f"Outcome still unknown. Check what happened, then confirm it with {where}:{calls}"
            self.bench.channel.publish(Announcement(text=text, level="warning"))

    def pinned_as(self, text: str) -> Note | None:
        session = self.bench.session
        return next((note for note in session.task.pinned if note.text == session.clean_text(text)), None)

    async def add_new(self, notes: Iterable[tuple[Category, str]]) -> int:
        """Pin the notes that are not pinned yet, in one edit. Returns how many."""
        new = [note for note in dict.fromkeys(notes) if not self.pinned_as(note[1])]
        if new:
            what = _quoted(new[0][1]) if len(new) == 1 else plural(len(new), "note")
            await self.bench.session.edit_task(lambda state: edits.add_all(state, new), f"pinned {what}")
        return len(new)

    async def add(
        self, category: Category, text: str, note_id: str | None = None, revision: int | None = None
    ) -> TaskState:
        summary = f"pinned {category} {_quoted(text)}"
        return await self._edit(lambda state: edits.add(state, category, text, note_id), summary, revision)

    async def correct(self, old: str, text: str, new: str | None, revision: int) -> TaskState:
        summary = f"corrected {old} to {_quoted(text)}"
        return await self._edit(lambda state: edits.correct(state, old, text, new), summary, revision)

    async def resolve(self, note_id: str, revision: int) -> TaskState:
        return await self._edit(lambda state: edits.resolve(state, note_id), f"resolved {note_id}", revision)

    async def prune(self, ids: Sequence[str], revision: int) -> TaskState:
        return await self._edit(lambda state: edits.prune(state, ids), f"pruned {', '.join(ids)}", revision)

    async def resolve_and_prune(self, ids: Sequence[str], revision: int | None) -> TaskState:
        summary = f"resolved and pruned {', '.join(ids)}"
        return await self._edit(lambda state: edits.resolve_and_prune(state, ids), summary, revision)

    async def accept(self, note_id: str, revision: int) -> TaskState:
        return await self._edit(lambda state: edits.accept(state, note_id), f"accepted {note_id}", revision)

    async def reject(self, note_id: str, revision: int) -> TaskState:
        return await self._edit(lambda state: edits.reject(state, note_id), f"rejected {note_id}", revision)

    async def prune_actions(self, ids: Sequence[str], revision: int) -> TaskState:
        summary = f"pruned {', '.join(ids)}"
        return await self._edit(lambda state: edits.prune_actions(state, ids), summary, revision)

    async def confirm(
        self, action_id: str, verdict: Verdict, proof: str, revision: int, *, prune: bool = False
    ) -> TaskState:
        """Record the user's verdict on an action whose outcome was unknown, and tell the model.

        The receipt itself is never rewritten. Evidence that the proof cites must exist.
        """
        for cited in re.finditer(rf"(?<![\w./-]){REFERENCE.pattern}(?![\w/-])", proof[: edits.MAX_PROOF]):
            await resolve(self.bench.session, cited[0])

        def edit(state: TaskState) -> TaskState:
            state = edits.confirm(state, action_id, verdict, proof)
            return edits.prune_actions(state, [action_id]) if prune else state

        summary = f"confirmed {action_id} as {verdict} ({one_line(proof, edits.MAX_PROOF)})"
        state = await self._edit(edit, summary, revision)
        await self._tell_model(f"The user {summary}.")
        return state

    async def pin_plan(self, text: str = "") -> int | None:
        """Pin each line of `text`, or else of the last answer once the user has edited it.

        Returns how many notes were new, or None if the editor was dismissed.
        """
        if not text:
            question = Question(
                text="Edit the plan. Each line becomes a pinned note.",
                detail="A line starts with objective:, constraint:, decision:, question: or artifact:.",
                default=plan.draft(await last_answer(self.bench.session)),
                multiline=True,
                headless_hint="Give the lines after the command.",
            )
            if (edited := await self.bench.interaction.ask(question)) is None:
                return None
            text = edited
        return await self.add_new(plan.notes_of(text))

    async def _tell_model(self, text: str) -> None:
        if self.bench.runs.busy:  # nothing may come between a call and its result
            self.bench.runs.enqueue(
                Prompt(text="", attachments=(Attachment(name="confirmation", text=text),))
            )
        else:
            await self.bench.session.append(feedback(text))

    async def _edit(self, edit: edits.Edit, summary: str, revision: int | None) -> TaskState:
        try:
            return await self.bench.session.edit_task(edit, summary, revision)
        except edits.TaskError:
            await self.bench.session.refresh_task()  # another session may share the task
            raise


def _quoted(text: str) -> str:
    return f"“{one_line(text, 80)}”"
