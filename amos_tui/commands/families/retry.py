"""/retry."""

from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result
from amos_tui.schema.errors import UsageError
from amos_tui.schema.events.conversation import RunEnded
from amos_tui.schema.messages import Prompt
from amos_tui.session.queries import latest_events

CARRY_ON = "Carry on from where you stopped."


@command("retry", "Carry on with the run that failed or was stopped", group="Context & Session")
async def retry(call: Invocation) -> Result:
    runs, session = call.bench.runs, call.bench.session
    runs.require_idle("retry")
    ends = await latest_events(session.store, session.id, (RunEnded,), 1)
    standing = [end.event for end in ends if not session.state.is_rewound(end.seq)]
    if not any(isinstance(end, RunEnded) and end.status != "done" for end in standing):
        raise UsageError("There is nothing to retry: the last run did not fail and was not stopped.")
    # A request cannot end on the model's own words, and another agent's loop needs a prompt.
    last = next(reversed(session.state.window.items.values()), None)
    unanswered = last and last.message.role != "assistant" and not call.bench.external_agent
    return await runs.send(Prompt(text="" if unanswered else CARRY_ON))
