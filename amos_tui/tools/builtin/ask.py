"""The ask_user tool."""

from pydantic import Field

from amos_tui.schema.live import Activity
from amos_tui.schema.outcomes import Outcome
from amos_tui.schema.ports import Question
from amos_tui.tools.tool import Action, Arguments, ToolContext, ToolResult, tool


class Ask(Arguments):
    question: str = Field(min_length=1)
    options: list[str] = Field([], max_length=20)


@tool(
    "ask_user",
    "Ask the user something that only they can decide, and wait for the answer.",
    Ask,
    deferred="ask a question",
)
async def ask_user(arguments: Ask, context: ToolContext) -> Action:
    async def run() -> ToolResult:
        context.session.channel.publish(Activity(label="waiting for your answer"))
        hint = "Put the answer in the prompt."
        question = Question(text=arguments.question, options=tuple(arguments.options), headless_hint=hint)
        if answer := await context.interaction.ask(question):
            return ToolResult(
                content=f"The user answered: {answer}", data=answer, notice=f"You answered: {answer}"
            )
        return ToolResult(
            content="The user gave no answer.", outcome=Outcome(status="failed", detail="dismissed")
        )

    return Action(summary=arguments.question, effect="read", run=run, alone=True)
