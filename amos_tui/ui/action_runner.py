"""Carrying out what the user asks for: prompts, commands and views. Expected failures become notices."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from amos_tui.schema.errors import AmosError
from amos_tui.schema.live import Announcement
from amos_tui.schema.messages import Prompt
from amos_tui.ui.host import SessionHost

if TYPE_CHECKING:
    from amos_tui.commands.results import Intent, Result


class ActionRunner:
    """Runs the user's prompts, commands and intents, and shows their results."""

    def __init__(self, host: SessionHost) -> None:
        self._host = host

    def start(
        self, work: Callable[[], Awaitable[object]], on_failure: Callable[[], object] | None = None
    ) -> None:
        """Run `work` in the background, once the workbench is ready."""

        async def guarded() -> None:
            await self._host.ready.wait()
            try:
                await work()
            except AmosError as error:
                self.report(error)
                if on_failure:
                    on_failure()

        self._host.app.run_worker(guarded(), group=self._host.mode)

    def report(self, error: AmosError) -> None:
        host = self._host
        text = host.bench.secrets.mask(str(error))
        if host.screen is host.main:
            host.main.transcript.follow(Announcement(text=text, level="error"))
        else:
            host.tell(text, "error")

    async def send(self, prompt: Prompt, *, steers: bool = True) -> None:
        """Run the prompt, or queue it if something is running. Raises if it was not taken."""
        runs = self._host.bench.runs
        self._host.main.transcript.action_bottom()
        if runs.busy:
            runs.enqueue(prompt, steers=steers)
        else:
            await runs.send(prompt)

    def run_command(self, line: str, on_failure: Callable[[], object] | None = None) -> None:
        self.start(lambda: self.execute(line), on_failure)

    async def execute(self, line: str) -> None:
        from amos_tui.commands.registry import execute

        await self.show(await execute(self._host.bench, line))

    def open(self, intent: "Intent") -> None:
        self.start(lambda: self.show(intent))

    async def show(self, result: "Result") -> None:
        from amos_tui.commands.results import Choice, Intent, Several, Table, Text
        from amos_tui.ui.dialogs.picker import pick
        from amos_tui.ui.views.opening import carry_out

        host = self._host
        match result:
            case Several():
                for part in result.parts:
                    await self.show(part)
            case Intent():
                await carry_out(host, result)
            case Choice() if not result.options:
                await self.show(Text(text=result.note))
            case Choice():
                if option := await pick(host, result.title, result.options, result.note):
                    await self.execute(option.command)
            case Text() if host.screen is not host.main:
                host.tell(result.text)
            case Text() | Table():
                host.main.transcript.show_result(result)
