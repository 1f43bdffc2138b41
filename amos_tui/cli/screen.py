"""Opening the workbench, and what is printed once it closes."""

import logging
import sys

from amos_tui.cli.tuning import tune_for
from amos_tui.headless import exit_status
from amos_tui.schema.launch import Launch
from amos_tui.schema.text import displayable
from amos_tui.ui.app import AmosApp


class _Toasts(logging.Handler):
    """Shows the store's warnings, such as that of a long upgrade, since the screen hides stderr."""

    def __init__(self, app: AmosApp) -> None:
        super().__init__(logging.WARNING)
        self._app = app

    def emit(self, record: logging.LogRecord) -> None:
        self._app.tell(record.getMessage())


def open_screen(launch: Launch, app: AmosApp | None = None) -> int:
    """Run the Textual app until it closes, and return the exit status."""
    app = app or AmosApp(launch)
    tune_for(launch)
    logging.getLogger("amos_tui.store").handlers = [_Toasts(app)]
    app.run()
    if app.failure:
        print(f"amos: {displayable(str(app.failure))}", file=sys.stderr)
        return exit_status.for_error(app.failure)
    if app.farewell:
        print(displayable(app.farewell), file=sys.stderr if app.return_code else sys.stdout)
    return app.return_code or 0
