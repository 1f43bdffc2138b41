"""The checklist tool: the model's own list of steps, which the user watches and no fold removes."""

from typing import Annotated

from pydantic import Field, WithJsonSchema

from amos_tui.schema.events.checklist import ChecklistItem, ChecklistSet, StepStatus
from amos_tui.session.journal import Session
from amos_tui.tools.tool import Action, Arguments, ToolContext, ToolResult, tool

MAX_ITEMS, MAX_TEXT = 50, 300
_ITEM = {
    "type": "object",
    "properties": {
        "text": {"type": "string"},
        "status": {"enum": ["pending", "in_progress", "completed"], "type": "string"},
    },
    "required": ["text", "status"],
}


class Step(Arguments):
    text: str = Field(min_length=1, max_length=MAX_TEXT)
    status: StepStatus = "pending"


class Checklist(Arguments):
    items: Annotated[list[Step] | None, WithJsonSchema({"type": "array", "items": _ITEM})] = Field(
        None, max_length=MAX_ITEMS
    )


@tool(
    "checklist",
    "Track work of several steps. Send the whole list again whenever a step starts or ends.",
    Checklist,
)
async def checklist(arguments: Checklist, context: ToolContext) -> Action:
    session = context.session
    items = tuple(
        ChecklistItem(text=" ".join(s.text.split()), status=s.status) for s in arguments.items or ()
    )
    new = (
        session.state.checklist
        if arguments.items is None
        else ChecklistSet(items=items, call_id=context.call_id)
    )

    async def run() -> ToolResult:
        if arguments.items is None:
            return ToolResult(content=new.text or "The checklist is empty.", recorded=False)
        await session.append(new)
        return ToolResult(content=f"{new.progress}.", recorded=False)

    current = [f"now “{item.text}”" for item in new.items if item.status == "in_progress"]
    return Action(
        summary=", ".join([f"at {new.progress.removesuffix(' done')}", *current]),
        effect="read",
        run=run,
        alone=True,
    )


def checklist_view(session: Session) -> str | None:
    """The checklist as text for the request, or None while the call that set it is still in the window."""
    state, window = session.state, session.state.window
    step = window.items.get(next(iter(window.steps.get(state.checklist_step, ())), 0))
    if step and not step.folded and any(call.id == state.checklist.call_id for call in step.message.calls):
        return None
    return state.checklist.text and f"Your checklist:\n{state.checklist.text}"
