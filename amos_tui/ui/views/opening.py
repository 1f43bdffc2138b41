"""Carrying out an intent. Each view is imported when it is first opened, which keeps the launch quick."""

from amos_tui.commands import intents
from amos_tui.commands.results import Intent
from amos_tui.ui.host import SessionHost

# What the key bindings open, by the names that they use.
BY_KEY: dict[str, Intent] = {
    "context": intents.OpenContext(),
    "evidence": intents.OpenEvidence(),
    "task": intents.OpenTask(),
    "routing": intents.OpenRouting(),
    "changes": intents.OpenChanges(),
    "sub_agents": intents.OpenSubAgents(),
    "confirm": intents.ConfirmOutcome(),
    "palette": intents.OpenPalette(),
    "find": intents.OpenFind(),
    "keys": intents.OpenKeys(),
}


async def carry_out(host: SessionHost, intent: Intent) -> None:
    match intent:
        case intents.OpenContext():
            from amos_tui.ui.views import context

            await context.open_view(host, intent.at)
        case intents.OpenEvidence():
            from amos_tui.ui.views import evidence

            await evidence.open_view(host, intent.query)
        case intents.OpenCitations():
            from amos_tui.ui.views import citations

            await citations.open_view(host, intent.answer)
        case intents.OpenTask():
            from amos_tui.ui.views import task

            await task.open_view(host)
        case intents.ConfirmOutcome():
            from amos_tui.ui.task.editing import confirm_latest

            await confirm_latest(host)
        case intents.OpenRouting():
            from amos_tui.ui.views import routing

            await routing.open_view(host, intent.run)
        case intents.OpenChanges():
            from amos_tui.ui.views import changes

            await changes.open_view(host, intent.scope, intent.path)
        case intents.OpenSessions():
            from amos_tui.ui.views import sessions

            await sessions.open_view(host, intent.query)
        case intents.OpenPalette():
            from amos_tui.ui.views import palette

            await palette.open_view(host)
        case intents.OpenFind():
            from amos_tui.ui.views import find

            await find.open_view(host)
        case intents.OpenKeys():
            from amos_tui.ui.views import keys

            await keys.open_view(host)
        case intents.ShowDiskUse():
            from amos_tui.ui.views import disk_use

            await disk_use.open_view(host)
        case intents.PickTheme():
            from amos_tui.ui.views import theme

            await theme.open_view(host, intent.choice)
        case intents.CopyMessage():
            from amos_tui.ui.views import copying

            await copying.copy_message(host)
        case intents.CopyCode():
            from amos_tui.ui.views import copying

            await copying.copy_code(host)
        case intents.Greet():
            from amos_tui.ui.views import greeting

            await greeting.open_view(host)
        case intents.ReadText():
            from amos_tui.ui.dialogs.reader import read

            await read(host, intent.title, intent.text, intent.syntax)
        case intents.UseTheme():
            host.app.use_theme(intent.name)  # its file is read again, so that an edit to it shows
            host.app.refresh_css(animate=False)
        case intents.ReturnPrompt():
            host.main.transcript.show_result(intent.report)
            host.main.composer.paste(intent.prompt)
        case intents.ClearScreen():
            host.main.transcript.clear()
        case intents.Quit():
            host.app.action_leave()
        case intents.OpenBeside():
            await host.app.sessions.open_beside(host, intent)
        case intents.SwitchSession():
            host.app.sessions.switch(intent.number)
        case intents.CloseSession():
            await host.app.sessions.close(host, intent.farewell)
        case intents.OpenSubAgents():
            from amos_tui.ui.views import sub_agents

            await sub_agents.open_view(host, intent.sub_run)
        case intents.AddonIntent():
            await intent.carry_out(host)
        case _:
            raise TypeError(f"no view carries out {type(intent).__name__}")
