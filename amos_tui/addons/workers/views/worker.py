"""Opening a worker: what it is and asks for, then its form, then its run."""

import asyncio
from typing import TYPE_CHECKING, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical

from amos_tui.addons.workers.feature import Workers
from amos_tui.schema.ports import Question
from amos_tui.ui.dialogs.base import ZoomedView, show, titled
from amos_tui.ui.draw.pager import Pager
from amos_tui.ui.draw.sections import section_lines
from amos_tui.ui.footer import KeyHints
from amos_tui.ui.host import SessionHost

if TYPE_CHECKING:
    from amos_tui.addons.workers.plan import Plan
    from amos_tui.addons.workers.summary import Sections


class WorkerConsent(ZoomedView):
    """The screen that shows what a worker is and asks for, so that the user can agree to it.

    On a narrow screen it is one page, with what the worker asks near the top.
    """

    DEFAULT_CSS = "WorkerConsent.-narrow #asks { display: none; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "agree", "agree, and fill in its form", id="worker.agree"),
        Binding("t", "trust", "read its code", id="worker.trust"),
        Binding("tab", "app.focus_next", "other side", show=False),
    ]

    def __init__(self, host: SessionHost, plan: "Plan", about: "Sections") -> None:
        super().__init__(host)
        self.plan, self.agreed, self._about = plan, False, about
        self._left, self._right = Pager(), Pager()

    def compose(self) -> ComposeResult:
        with Horizontal(classes="split"):
            yield titled(Vertical(self._left), "What it is · nothing has run")
            yield titled(Vertical(self._right, id="asks"), "What it asks of you")
        yield KeyHints()

    def on_resize(self, event: events.Resize) -> None:
        self._describe()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "trust" or bool(self.plan.quarantined)

    def action_agree(self) -> None:
        self.agreed = True
        self.action_close()

    def action_trust(self) -> None:
        self.amos.main.actions.start(self._trust)

    async def _trust(self) -> None:
        from amos_tui.addons.workers.trust import review_capsules

        async def confirm(text: str, detail: str) -> bool:
            question = Question(text=text, detail=detail, options=("No", "Yes"), free_text=False)
            return await self.bench.interaction.ask(question) == "Yes"

        self.amos.tell("\n".join(await review_capsules(self.bench.store, self.plan.worker, confirm)))
        self.plan = await self.bench.feature(Workers).plan(self.plan.worker, self.plan.run_inputs)
        self._describe()

    def _describe(self) -> None:
        from amos_tui.addons.workers.description import CHANGES, what_it_asks

        about, asks = self._about, what_it_asks(self.plan, self.bench.permissions.mode, form_follows=True)
        if self.amos.app.size.width < self.HORIZONTAL_BREAKPOINTS[-1][0]:
            about = dict(list(about.items())[:1]) | asks | about
        self._left.show_lines(lambda width: section_lines(about, width, [CHANGES]))
        self._right.show_lines(lambda width: section_lines(asks, width))


async def open_view(host: SessionHost, plan: "Plan", *, always_show: bool) -> None:
    """Ask for consent if the worker needs it, or with `always_show`, and then for its inputs."""
    from amos_tui.addons.workers import trust
    from amos_tui.addons.workers.description import what_it_is
    from amos_tui.addons.workers.form import Form
    from amos_tui.addons.workers.views.form import WorkerForm

    feature = host.bench.feature(Workers)
    if always_show or not plan.agreed:
        await show(host, consent := WorkerConsent(host, plan, await asyncio.to_thread(what_it_is, plan)))
        if not consent.agreed:
            return
        await trust.consent(host.bench.store, plan.worker)
        plan = await feature.plan(plan.worker, plan.run_inputs)
    form = await Form.of(feature.host(), plan, list(feature.mappable()))
    await show(host, screen := WorkerForm(host, form))
    if screen.run_inputs:
        await feature.run(plan.worker, screen.run_inputs)
