"""/copy."""

from amos_tui.commands.intents import CopyCode, CopyMessage
from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result


@command("copy", "Copy the last answer, as source")
async def copy_answer(call: Invocation) -> Result:
    return CopyMessage()


@command("copy code", "Copy one of its code blocks")
async def copy_code(call: Invocation) -> Result:
    return CopyCode()
