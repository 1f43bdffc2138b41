"""The tools that a host program supplies."""

import inspect
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Self

from pydantic_core import to_jsonable_python

from amos_tui.addons.workers.tools.context import as_result, check_arguments
from amos_tui.api.callbacks import result_of
from amos_tui.schema.errors import BlockedError, ToolError
from amos_tui.schema.outcomes import Outcome
from amos_tui.schema.values import Json
from amos_tui.tools import tool as core
from amos_tui.tools.custom.functions import arguments_of, keywords_for
from amos_tui.tools.outside import call_summary, permission_to_run

SOURCE = "host"
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tool:
    """A tool that the host program supplies.

    The host wrote it, so a call needs no approval unless it has `ask`. The blocklist, plan mode and a worker's
    gate still apply.
    """

    name: str
    description: str
    call: Callable[[Json], Awaitable[object]]  # returns JSON data; a ToolError tells the model why not
    parameters: Json = field(default_factory=lambda: {"type": "object", "properties": {}})
    read_only: bool = False
    ask: bool = False

    @classmethod
    def of(cls, function: Callable[..., object], *, read_only: bool = False, ask: bool = False) -> Self:
        """Make a tool of a typed function, plain or async. Its docstring is the description."""
        name, model = function.__name__, arguments_of(function)

        async def call(arguments: Json) -> object:
            returned = await result_of(function, **keywords_for(model, arguments))
            return to_jsonable_python(returned, fallback=str)

        return cls(name, inspect.getdoc(function) or name, call, model.model_json_schema(), read_only, ask)

    def for_core(self) -> core.Tool:
        """Wrap this as a core tool that checks its arguments against `parameters`."""
        need = permission_to_run(SOURCE, self.name, f"runs {self.name}, a tool of the host program")

        async def prepare(arguments: Json, context: core.ToolContext) -> core.Action:
            check_arguments(arguments, self.parameters)
            return core.Action(
                summary=call_summary(arguments),
                effect="read" if self.read_only else "write",
                needs=(need,) * self.ask,
                run=lambda: self._run(arguments),
            )

        return core.Tool(
            name=self.name,
            description=self.description,
            parameters=self.parameters,
            prepare=prepare,
            source=SOURCE,
        )

    async def _run(self, arguments: Json) -> core.ToolResult:
        try:
            return as_result(await self.call(arguments))
        except ToolError as error:
            return as_result({"error": str(error) or "It failed."})
        except BlockedError:
            raise
        except Exception as fault:  # even a timeout or a lost connection may have come after its effect
            log.exception("the tool %s raised", self.name)
            outcome = Outcome(status="failed", completion="settled" if self.read_only else "unknown")
            return core.ToolResult(content=f"{type(fault).__name__}: {fault}", outcome=outcome)
