"""/init and /review, which are prompts that most people want."""

from amos_tui.commands.families.custom import send_prompt
from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result
from amos_tui.schema.messages import Prompt

_INIT = """Write an AGENTS.md at the top of this project, for an agent that is new to it. If there is one, or a \
CLAUDE.md, improve that instead, and keep what its authors wrote.

First read the README, the build and CI files, and enough code to be right. Then put down only what a newcomer could \
not guess: how to build, lint and test, and how to run one test; how the main parts fit together; and the conventions \
that the code really follows. Leave out general advice and lists of files. Keep it under 60 lines."""
_REVIEW = """Review {what}. Change nothing.

Read each change with enough of the code around it to judge it. Look for what would really go wrong: \
wrong results, unhandled cases, security holes, lost data, callers that break, and tests that are missing. \
Check a suspicion before you report it. List the findings, worst first, each with its file and line, when it \
goes wrong, and a fix. Skip matters of taste, and say so plainly if you find nothing."""
_UNCOMMITTED = (
    "the uncommitted changes, untracked files included, or with none this branch against the main one"
)


@command(
    "init", "Have the model write an AGENTS.md for this project", "[TEXT]", group="Core", replaceable=True
)
async def init(call: Invocation) -> Result:
    return await send_prompt(call.bench, Prompt(text=f"{_INIT}\n\n{call.text}".strip()))


@command("review", "Have the model review your changes", "[WHAT]", group="Core", replaceable=True)
async def review(call: Invocation) -> Result:
    return await send_prompt(
        call.bench, Prompt(text=_REVIEW.format(what=call.text.rstrip(".") or _UNCOMMITTED))
    )
