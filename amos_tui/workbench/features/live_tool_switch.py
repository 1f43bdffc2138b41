"""A tool that is disabled in the middle of a run stops at once, though the run still lists it."""

from amos_tui.agent.spec import Hooks, RunSpec
from amos_tui.config.sections.permissions import ToolSettings
from amos_tui.schema.messages import ToolCall
from amos_tui.session.journal import Session
from amos_tui.tools.tool import Action
from amos_tui.workbench.feature import Feature, RunRequest


class LiveToolSwitch(Feature, Hooks):
    """Refuses a call to a tool that has been disabled since the run began."""

    def configure_run(self, spec: RunSpec, request: RunRequest) -> None:
        spec.hooks.append(self)

    async def before_tool(self, session: Session, call: ToolCall, action: Action) -> str | None:
        names = {call.name, *(name for name, _ in action.steps)}
        disabled = names.intersection(self.bench.settings.get(ToolSettings).disabled)
        return f"The user has disabled {min(disabled)}." if disabled else None
