"""The composer's link to the workbench.

It is imported once the workbench is open, and does its work outside the key handlers.
"""

import asyncio
from typing import TYPE_CHECKING

from amos_tui.commands.submission import kind_of
from amos_tui.schema.drafts import Draft, pasted, revised, stacked, typed
from amos_tui.schema.errors import AmosError
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.conversation import UserSaid
from amos_tui.schema.live import Changed
from amos_tui.schema.messages import Attachment
from amos_tui.schema.values import Value
from amos_tui.ui.composer import plan, suggestions
from amos_tui.ui.composer.external import edit_text
from amos_tui.ui.composer.outbox import Outbox
from amos_tui.ui.composer.sizing import named_files, remark, size_up
from amos_tui.ui.host import SessionHost
from amos_tui.ui.pacing import Paced
from amos_tui.ui.signals import DraftSized
from amos_tui.workbench.features.drafts import Drafts
from amos_tui.workbench.features.user_shell import UserShell

if TYPE_CHECKING:
    from amos_tui.ui.composer.box import Composer


class Submitted(Value):
    """The signal that a draft has been handled: its run or command is over, or it is in the queue."""

    text: str


class ComposerController:
    """Submits, saves and sizes the composer's draft, and supplies its suggestions."""

    def __init__(self, host: SessionHost, composer: "Composer") -> None:
        self._host, self._bench, self._composer = host, host.bench, composer
        self.drafts, self.shell = host.bench.feature(Drafts), host.bench.feature(UserShell)
        self.outbox = Outbox(host, composer.give_back)
        self.suggest = Paced(self._suggest, delay=0)
        self.files = suggestions.Files(host.bench, self._files_listed)
        self.size = Paced(lambda: host.main.actions.start(self._size_up), delay=0.05, interval=0.3)
        self._save = Paced(self._keep, delay=0.4)
        self._named: tuple[list[Attachment], list[str]] = ([], [])
        self._sizing = asyncio.Lock()
        self._tokens = 0
        self._session = host.bench.session.id
        self._unsubscribe = host.channel.subscribe(self._follow)

    async def restore(self) -> None:
        if draft := await self.drafts.restore():
            self._composer.give_back(draft)

    def close(self) -> None:
        self._unsubscribe()
        self.files.close()
        for paced in (self.suggest, self.size, self._save):
            paced.cancel()
        self.drafts.keep(self._session, self._unsent())  # the workbench saves it as it closes

    def draft_changed(self) -> None:
        self.size.request()
        self._save.request()

    def remember(self, draft: Draft) -> None:
        self.drafts.remember(draft)
        self._save.request()

    async def submit(self, draft: Draft, steers: bool) -> None:
        kind = kind_of(draft)
        if kind != "command":
            self.remember(draft)
        if kind == "prompt":
            await self.outbox.send(draft, steers)
        else:
            self._host.main.transcript.action_bottom()
            try:
                await (self.shell.run if kind == "shell" else self._host.main.actions.execute)(draft.text)
            except AmosError:
                self._composer.offer(draft)
                raise
        if kind == "command":
            self.remember(draft)  # a key in the command is known, and so masked, only once it has run
        self._host.channel.publish(Submitted(text=draft.text))

    @staticmethod
    def is_shell(draft: Draft) -> bool:
        return kind_of(draft) == "shell"

    def save_to_history(self, draft: Draft) -> None:
        """Save a draft to the history when an earlier prompt replaces it, so that it can be recalled."""
        if draft.text.strip() and kind_of(draft) != "command":
            self.remember(draft)

    async def edit_outside(self) -> None:
        """Edit the draft in the user's editor or, if it is empty, the model's latest plan."""
        editor = self._composer.editor
        draft = editor.buffer.draft
        if draft or not (proposed := plan.last_plan(self._bench)):
            editor.load(revised(draft, await edit_text(self._host, draft.text)))
        elif (version := await edit_text(self._host, proposed, "plan.md")).strip():
            editor.load(pasted(version))  # the model wrote it, so no @ or ! in it counts
            self._host.app.last_key_at = 0  # nobody is typing, so the question need not wait
            if await plan.accept(self._host, version):
                editor.load(Draft())
                await self.outbox.send(typed(plan.GO_AHEAD), steers=True)

    async def search(self) -> None:
        query = self._composer.editor.buffer.draft.text
        found = await self.drafts.search(query)
        if self._composer.searching and query == self._composer.editor.buffer.draft.text:
            self._composer.popup.show(suggestions.earlier_prompts(found, query))

    def _suggest(self) -> None:
        composer = self._composer
        buffer, popup = composer.editor.buffer, composer.popup
        if composer.searching:
            self._host.main.actions.start(self.search)
        elif not composer.suggesting:
            popup.show(None)
        else:
            before, offer = buffer.content[: buffer.cursor], None
            kind = kind_of(buffer.content)
            if kind == "prompt":
                offer = self.files.offer(before, opening=not popup.offer)
            elif kind == "command" and before == buffer.draft and "\n" not in before.text:
                offer = suggestions.commands(self._bench, before.text)
            popup.show(offer)
        composer.caption()

    def _files_listed(self) -> None:
        if self._composer.is_mounted and not self._composer.popup.cursor:  # not once the user has moved it
            self.suggest.request()

    async def _size_up(self) -> None:
        async with self._sizing:
            draft = self._prompt()
            wanted = "@" in draft.text
            self._named = await asyncio.to_thread(named_files, self._bench, draft) if wanted else ([], [])
        self._show()

    def _show(self) -> None:
        (files, problems), width = self._named, self._composer.editor.size.width
        budget = self._host.main.gauge.latest.budget
        ratio = self._bench.session.state.window.ratio
        tokens, entries = size_up(self._prompt().text, self.outbox.held, files, budget, ratio, width)
        errors = [line for problem in problems for line in remark(problem, width, "✗ ", "error")]
        self._composer.tray.show([*self.outbox.entries(), *errors, *entries])
        self._composer.caption()
        if tokens != self._tokens:
            self._tokens = tokens
            self._host.channel.publish(DraftSized(estimates={"draft": tokens}))

    def _prompt(self) -> Draft:
        draft = self._composer.draft
        return draft if kind_of(draft) == "prompt" else Draft()

    def _unsent(self) -> Draft:
        """The unsent messages and the current draft, joined for saving.

        A slash command is left out: it can hold a key that is not known yet, and so cannot be masked.
        """
        draft = self._composer.draft
        return stacked([*self.outbox.unsent, draft if kind_of(draft) != "command" else Draft()])

    def _keep(self) -> None:
        self.drafts.keep(self._session, self._unsent())
        self._host.main.actions.start(self.drafts.save)

    def _follow(self, signal: object) -> None:
        self.outbox.follow(signal)
        if isinstance(signal, Logged) and isinstance(signal.event, UserSaid):
            self._save.request()  # or a crash would bring it back as unsent
        if not isinstance(signal, Changed):
            return
        if signal.topic == "session" and self._session != self._bench.session.id:
            self.drafts.keep(self._session, Draft())  # the draft on screen moves to the new session
            self._session = self._bench.session.id
            self._host.main.actions.start(self.restore)
        if signal.topic in ("queue", "session", "settings"):
            self.draft_changed()
        if signal.topic == "busy":
            self._composer.caption()
