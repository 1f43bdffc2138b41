"""What can be done with the record that a view shows."""

import shlex
from collections.abc import Awaitable, Callable
from typing import ClassVar

from textual.binding import Binding, BindingType

from amos_tui.schema.errors import UsageError
from amos_tui.schema.evidence import EvidenceRecord, passage_name, reference
from amos_tui.schema.messages import Attachment
from amos_tui.schema.ports import Question
from amos_tui.schema.text import displayable
from amos_tui.session.finding import find_info
from amos_tui.ui.dialogs.base import ZoomedView, show
from amos_tui.ui.dialogs.question import QuestionDialog
from amos_tui.ui.evidence.reader import RecordReader
from amos_tui.ui.host import SessionHost


async def back_to_conversation(host: SessionHost) -> None:
    while isinstance(host.screen, ZoomedView):
        await host.screen.dismiss()


async def jump_to_turn(host: SessionHost, record: EvidenceRecord) -> None:
    """Scroll the conversation to the turn that made a record.

    For a record of another session, it asks and then switches to that session.
    """
    if record.session != host.bench.session.id:
        question = Question(
            text=f"{record.id} was made in session {record.session}. Switch to it?",
            options=("Switch", "Stay"),
            free_text=False,
        )
        if await show(host, QuestionDialog(question)) != "Switch":
            return
        await host.bench.switch_session(await find_info(host.bench.store, record.session))
    if host.bench.session.state.is_rewound(record.seq):
        raise UsageError(f"The turn that made {record.id} was rewound, so it is not in the conversation.")
    await back_to_conversation(host)
    host.main.transcript.go_to(record.seq)
    host.main.transcript.focus()


class RecordView(ZoomedView):
    """The base of views that have a list beside a record reader, with the keys that act on the record."""

    PLACE = "Reading evidence"
    DEFAULT_CSS = "RecordView.-narrow Facts { height: 2; } RecordView.-narrow Filters { height: 1; }"
    SCOPED_CSS = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "match(1)", "next match", id="evidence.next_match"),
        Binding("N", "match(-1)", "previous match", id="evidence.previous_match", show=False),
        Binding("c", "jump", "turn", id="evidence.jump", tooltip="Jump to its turn in the conversation"),
        Binding("a", "attach", "attach", id="evidence.attach", tooltip="Attach a passage to the next prompt"),
        Binding(
            "v", "part", "part", id="evidence.part", tooltip="Show the result, the change or the arguments"
        ),
        Binding("y", "copy", "copy", id="evidence.copy", show=False, tooltip="Copy what is shown"),
        Binding("e", "export", "export", id="evidence.export", tooltip="Save the content as a file"),
        Binding("x", "purge", "purge", id="evidence.purge", tooltip="Erase the record for good"),
    ]

    def __init__(self, host: SessionHost) -> None:
        super().__init__(host)
        self.reader = RecordReader(host)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "match" or self.reader.has_matches

    def action_match(self, step: int) -> None:
        self.reader.step_to_match(step)

    def action_part(self) -> None:
        self.reader.next_part()

    def action_copy(self) -> None:
        if record := self.reader.record:
            self.amos.app.copy(self.reader.text, record.id)

    def action_jump(self) -> None:
        self._with_record(lambda record, name: jump_to_turn(self.amos, record))

    def action_purge(self) -> None:
        self._with_record(
            lambda record, name: self.amos.main.actions.execute(f"/context evidence purge {name}")
        )

    def action_export(self) -> None:
        async def export(record: EvidenceRecord, name: str) -> None:
            question = Question(text=f"Save {name} as:", default=f"amos-{record.session}-{record.id}.txt")
            if path := await show(self.amos, QuestionDialog(question)):
                await self.amos.main.actions.execute(f"/context evidence export {name} {shlex.quote(path)}")

        self._with_record(export)

    def action_attach(self) -> None:
        async def attach(record: EvidenceRecord, name: str) -> None:
            if record.purged:
                raise UsageError(f"{name} was purged, so there is nothing to attach.")
            question = Question(
                text=f"Attach this passage of {name} to your next prompt. Trim it as you like.",
                default=displayable(self.reader.passage()),
                multiline=True,
            )
            if passage := await show(self.amos, QuestionDialog(question)):
                await back_to_conversation(self.amos)
                attachment = Attachment(name=passage_name(record, self.bench.session.id), text=passage)
                self.amos.main.composer.attach_passage(attachment)

        self._with_record(attach)

    def _with_record(self, work: Callable[[EvidenceRecord, str], Awaitable[None]]) -> None:
        if record := self.reader.record:
            self.amos.main.actions.start(lambda: work(record, reference(record, self.bench.session.id)))
