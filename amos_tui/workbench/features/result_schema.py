"""--schema: the answer must be JSON of a given shape."""

import json

from amos_tui.agent.schema_check import MismatchError, check_schema, parse_and_check
from amos_tui.agent.spec import Hooks, RunSpec
from amos_tui.config.files import read_text
from amos_tui.context.prefix import Instruction
from amos_tui.schema.errors import UsageError
from amos_tui.schema.values import Json
from amos_tui.session.journal import Session
from amos_tui.workbench.feature import Feature, RunRequest

REPAIRS = 2


def schema_instruction(schema: Json) -> str:
    return f"Your final answer must be only JSON that matches this schema:\n{json.dumps(schema)}"


class ResultSchema(Feature):
    """Tells the model the answer's schema, and checks the answer against it."""

    schema: Json | None = None

    async def start(self) -> None:
        if path := self.bench.launch.schema:
            try:
                self.schema = json.loads(read_text(path))
            except (ValueError, RecursionError) as error:
                raise UsageError(f"{path} is not JSON: {error}.") from None
            if not isinstance(self.schema, dict):
                raise UsageError(f"{path} must hold a JSON Schema object.")
            try:
                check_schema(self.schema)
            except UsageError as error:
                raise UsageError(f"{path}: {error}") from None

    def configure_run(self, spec: RunSpec, request: RunRequest) -> None:
        schema = self.schema if request.schema is None else request.schema
        if schema is not None and request.prompt:  # a delegated run has no prompt of the user's
            spec.instructions.append(Instruction(name="result schema", text=schema_instruction(schema)))
            spec.hooks.append(AnswerCheck(schema))


class AnswerCheck(Hooks):
    """Checks one run's answer against a schema, and asks for a limited number of repairs."""

    def __init__(self, schema: Json) -> None:
        self._schema, self._repairs_left = schema, REPAIRS

    async def review_answer(self, session: Session, text: str) -> str | None:
        try:
            parse_and_check(text, self._schema)
        except MismatchError as error:
            if not self._repairs_left:
                raise
            self._repairs_left -= 1
            return f"{error} Answer again, with only the JSON."
        return None

    def final_text(self, text: str) -> str:
        """The answer as bare JSON, even if the model fenced it."""
        return json.dumps(parse_and_check(text, self._schema), ensure_ascii=False)
