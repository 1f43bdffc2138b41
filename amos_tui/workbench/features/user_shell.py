"""`!command` and `!!command`: the user's own commands, with a receipt and evidence like any other."""

import asyncio
from secrets import token_hex

from amos_tui.agent.receipts import Receipt
from amos_tui.agent.recorder import ActionRecorder
from amos_tui.masking.secrets import MASK
from amos_tui.schema.errors import BlockedError, UsageError
from amos_tui.schema.events.tools import USER_SHELL, ToolFinished, ToolStarted
from amos_tui.schema.messages import Attachment, Prompt
from amos_tui.tools.builtin.bash import MAX_TIMEOUT_MS, bash_tool
from amos_tui.tools.tool import ToolContext
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.feature import Feature
from amos_tui.workbench.features.env_secrets import EnvSecrets
from amos_tui.workbench.features.jobs import Shell

SHOWN_TOKENS = 4000  # longer output reaches the model as its start, its end and its evidence id


class UserShell(Feature):
    """Runs the commands that the user types after `!` or `!!`."""

    def __init__(self, bench: Workbench, shell: Shell, env_secrets: EnvSecrets) -> None:
        super().__init__(bench)
        self._shell = shell
        self._env_secrets = env_secrets

    async def start(self) -> None:
        self.running: set[asyncio.Task[Receipt]] = set()

    async def run(self, line: str) -> Receipt | None:
        """Run a line that starts with `!` or `!!`, without asking permission. None if it was stopped."""
        bench, private = self.bench, line.startswith("!!")
        command = line[1 + private :].strip()
        if not command:
            raise UsageError("Write a command after the !, such as: !git status")
        if mask := MASK.search(command):
            raise UsageError(
                f"{mask[0]} stands for a secret that was not stored. Put the real value, or its variable."
            )
        if not bench.runs.busy:
            return await bench.runs.operate("your command", lambda: self._execute(command, private))
        self.running.add(task := asyncio.create_task(self._execute(command, private)))
        task.add_done_callback(self.running.discard)
        await asyncio.wait([task])
        return None if task.cancelled() else task.result()

    async def stop(self) -> None:
        """End the commands that run beside another operation."""
        for task in self.running:
            task.cancel()
        if self.running:
            await asyncio.wait(self.running)

    async def session_opened(self) -> None:
        await self.stop()

    async def close(self) -> None:
        await self.stop()

    async def _execute(self, command: str, private: bool) -> Receipt:
        bench, session = self.bench, self.bench.session
        await self._env_secrets.safeguard()  # the user's own command needs no trust, but its output is stored
        context = ToolContext(
            session=session,
            workspace=bench.workspace,
            interaction=bench.interaction,
            call_id=f"user_{token_hex(8)}",
            result_tokens=SHOWN_TOKENS,
            range_tokens=SHOWN_TOKENS,
            private=private,
            permissions=bench.permissions,
        )
        reading_only = bench.permissions.mode == "plan" and not bench.launch.interactive  # nobody typed it
        bash = bash_tool(self._shell.jobs, MAX_TIMEOUT_MS, bench.confiner if reading_only else None)
        action = await bash.prepare({"command": command}, context)
        if reading_only and action.effect != "read":
            raise BlockedError("Plan mode is read-only, so that command did not run. Choose another --mode.")
        intent = ToolStarted(
            call_id=context.call_id,
            tool=USER_SHELL,
            summary=("!!" if private else "!") + action.summary,
            effect=action.effect,
            approval="the user, who typed it",
            private=private,
        )
        session.users_calls.add(intent.call_id)
        try:
            receipt = await ActionRecorder(session, intent, command).perform(action, SHOWN_TOKENS)
        finally:
            session.users_calls.discard(intent.call_id)
            if session is not bench.session:
                session.lock.release()  # its receipt took the lock again
        if not private:
            bench.runs.enqueue(Prompt(text="", attachments=(_for_the_model(receipt.event),)))
        return receipt


def _for_the_model(finished: ToolFinished) -> Attachment:
    return Attachment(name=finished.summary, text=f"The user ran this command.\n{finished.text}")
