"""The tour on screen: the real app, with a guide above the composer."""

from collections.abc import Sequence

from textual.containers import Vertical
from textual.content import Content

from amos_tui.schema.drafts import typed
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.conversation import RunEnded
from amos_tui.schema.live import Changed
from amos_tui.ui.app import AmosApp
from amos_tui.ui.composer.controller import Submitted
from amos_tui.ui.draw.canvas import Canvas
from amos_tui.ui.draw.lines import BLANK, Line, hang, paragraph
from amos_tui.ui.host import SessionHost
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.tour.stage import use_script
from amos_tui.workbench.tour.story import NEXT, STEPS

ROOMY = 36  # rows; with fewer, the guide is hidden while the model works


class TourApp(AmosApp):
    """The app with the tour's scripted model and guide."""

    async def make_bench(self, host: SessionHost) -> Workbench:
        use_script(bench := await super().make_bench(host))
        self.guide = Guide(host)
        host.main.actions.start(self.guide.begin)
        return bench

    def resume_hint(self) -> str:
        return (
            NEXT
            if any(host.ready.is_set() and host.bench.session.state.seq for host in self.sessions.hosts)
            else ""
        )


class Card(Vertical):
    """The frame around the guide."""

    DEFAULT_CSS = "Card { height: auto; }"


class Guide(Canvas):
    """Shows the current step of the tour, and advances once the user has done it."""

    DEFAULT_CSS = "Guide { height: 1; }"

    def __init__(self, host: SessionHost) -> None:
        super().__init__()
        self._amos = host
        self.step = 0
        self._run_failed = False
        self._card = Card(self, classes="frame")

    async def begin(self) -> None:
        main = self._amos.main
        await main.query_one("#main").mount(self._card, before="Composer")
        self._amos.channel.subscribe(self._follow)
        self._invite()

    def draw(self, width: int, height: int) -> Sequence[Line]:
        lines: list[Line] = []
        if self.step and not self._amos.bench.runs.busy:
            lines += hang(paragraph(STEPS[self.step - 1].afterwards, "", width - 2), ("✓ ", "success"))
            if self.screen.size.height >= ROOMY:
                lines.append(BLANK)
        ahead = STEPS[self.step].invitation if self.step < len(STEPS) else NEXT
        lines += hang(paragraph(ahead, "bold", width - 2), ("→ ", "secondary"))
        if len(lines) != height:
            self.styles.height = len(lines)
        return lines

    def _follow(self, signal: object) -> None:
        match signal:
            case Logged(event=RunEnded(status=status)):
                self._run_failed = status != "done"
            case Changed(topic="busy") if self.is_attached:
                self._card.display = self.screen.size.height >= ROOMY or not self._amos.bench.runs.busy
                self.redraw()
            case Submitted(text=text) if self.step < len(STEPS) and not self._amos.bench.runs.busy:
                step = STEPS[self.step]
                followed = text.strip() == step.line and not (step.scene and self._run_failed)
                self.step += followed and step.worked(self._amos.bench.session)
                self._invite()

    def _invite(self) -> None:
        card, over = self._card, self.step == len(STEPS)
        progress = "●" * self.step + "○" * (len(STEPS) - self.step)
        card.border_title = Content.styled(
            f"Tour {progress} {'The end' if over else STEPS[self.step].promise}", "$secondary"
        )
        card.border_subtitle = Content(
            f"scripted model · {'look around, or ' if over else 'enter goes on · '}^q leaves"
        )
        if not over:
            self._amos.main.composer.offer(typed(STEPS[self.step].line))
        self.redraw()
