"""Opening the workbench, and what is printed once it closes."""

import sys

from amos_tui.cli.tuning import tune_for
from amos_tui.headless import exit_status
from amos_tui.schema.launch import Launch
from amos_tui.schema.text import displayable
from amos_tui.ui.app import AmosApp


def open_screen(launch: Launch, app: AmosApp | None = None) -> int:
    """Run the Textual app until it closes, and return the exit status."""
    app = app or AmosApp(launch)
    tune_for(launch)
    app.run()
    if app.failure:
        print(f"amos: {displayable(str(app.failure))}", file=sys.stderr)
        return exit_status.for_error(app.failure)
    if app.farewell:
        print(displayable(app.farewell), file=sys.stderr if app.return_code else sys.stdout)
    return app.return_code or 0
