"""Carrying out an intent. Each view is imported when it is first opened, which keeps the launch quick."""

from amos_tui.commands import intents
from amos_tui.commands.results import Intent
from amos_tui.ui.host import AppHost

# What the key bindings open, by the names that they use.
BY_KEY: dict[str, Intent] = {
    "context": intents.OpenContext(),
    "evidence": intents.OpenEvidence(),
    "task": intents.OpenTask(),
    "routing": intents.OpenRouting(),
    "changes": intents.OpenChanges(),
    "palette": intents.OpenPalette(),
    "find": intents.OpenFind(),
    "keys": intents.OpenKeys(),
}


async def carry_out(app: AppHost, intent: Intent) -> None:
    match intent:
        case intents.OpenContext():
            from amos_tui.ui.views import context

            await context.open_view(app, intent.at)
        case intents.OpenEvidence():
            from amos_tui.ui.views import evidence

            await evidence.open_view(app, intent.query)
        case intents.OpenCitations():
            from amos_tui.ui.views import citations

            await citations.open_view(app, intent.answer)
        case intents.OpenTask():
            from amos_tui.ui.views import task

            await task.open_view(app)
        case intents.OpenRouting():
            from amos_tui.ui.views import routing

            await routing.open_view(app, intent.run)
        case intents.OpenChanges():
            from amos_tui.ui.views import changes

            await changes.open_view(app, intent.scope)
        case intents.OpenSessions():
            from amos_tui.ui.views import sessions

            await sessions.open_view(app, intent.query)
        case intents.OpenPalette():
            from amos_tui.ui.views import palette

            await palette.open_view(app)
        case intents.OpenFind():
            from amos_tui.ui.views import find

            await find.open_view(app)
        case intents.OpenKeys():
            from amos_tui.ui.views import keys

            await keys.open_view(app)
        case intents.ShowDiskUse():
            from amos_tui.ui.views import disk_use

            await disk_use.open_view(app)
        case intents.PickTheme():
            from amos_tui.ui.views import theme

            await theme.open_view(app, intent.choice)
        case intents.CopyMessage():
            from amos_tui.ui.views import copying

            await copying.copy_message(app)
        case intents.CopyCode():
            from amos_tui.ui.views import copying

            await copying.copy_code(app)
        case intents.Greet():
            from amos_tui.ui.views import greeting

            await greeting.open_view(app)
        case intents.ReadText():
            from amos_tui.ui.dialogs.reader import read

            await read(app, intent.title, intent.text, intent.syntax)
        case intents.UseTheme():
            app.use_theme(intent.name)  # its file is read again, so that an edit to it shows
            app.refresh_css(animate=False)
        case intents.ReturnPrompt():
            app.main.transcript.show_result(intent.report)
            app.main.composer.paste(intent.prompt)
        case intents.ClearScreen():
            app.main.transcript.clear()
        case intents.Quit():
            app.exit()
        case intents.AddonIntent():
            await intent.carry_out(app)
        case _:
            raise TypeError(f"no view carries out {type(intent).__name__}")
