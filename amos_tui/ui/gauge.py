"""Measures the next request once, for everything that shows it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from amos_tui.schema.errors import AmosError
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.conversation import ModelReplied, RunEnded
from amos_tui.schema.live import Changed, TextDelta
from amos_tui.ui.pacing import Paced
from amos_tui.ui.signals import CameToFront, DraftSized, Measured

if TYPE_CHECKING:
    from amos_tui.workbench.bench import Workbench

CHARACTERS_PER_TOKEN = 4  # good enough for a reply that is still arriving


class Gauge:
    """Forecasts the next request's size as things change, and publishes it as `Measured`."""

    def __init__(self, bench: "Workbench", in_view: Callable[[], bool]) -> None:
        self._bench, self._in_view = bench, in_view
        self._draft: dict[str, int] = {}
        self._streamed = 0
        self.latest = Measured(spec=None, budget=None)
        self.measure = Paced(self._measure, delay=0.08, interval=0.25)

    def follow(self, signal: object) -> None:
        if isinstance(signal, TextDelta):
            self._streamed += len(signal.text)
        elif isinstance(signal, DraftSized):
            self._draft = signal.estimates
        elif isinstance(signal, Logged):
            if isinstance(signal.event, ModelReplied | RunEnded):
                self._streamed = 0
        elif not isinstance(signal, Changed | CameToFront):
            return
        if self._in_view():
            self.measure.request()

    def _measure(self) -> None:
        try:
            spec = self._bench.spec()
            if self._bench.session.state.running and (route := self._bench.session.state.route):
                spec.route = route
            pending = self._draft | {"reply": self._streamed // CHARACTERS_PER_TOKEN}
            self.latest = Measured(spec=spec, budget=spec.forecast(self._bench.session, pending))
        except AmosError as error:
            self.latest = Measured(spec=None, budget=None, problem=str(error))
        self._bench.channel.publish(self.latest)
