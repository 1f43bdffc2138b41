"""Loading, parsing and validating an `.agent` file."""

import json
import math
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from amos_tui.addons.workers.format.shape import SCHEMAS, V1, Definition
from amos_tui.config.files import MAX_DEPTH, nests_deeper
from amos_tui.schema.discovery import shipped
from amos_tui.schema.errors import UsageError
from amos_tui.schema.events.workers import SHIPPED
from amos_tui.schema.text import one_line, short_size, well_formed
from amos_tui.schema.values import Json
from amos_tui.store.codec import map_strings

MAX_FILE_BYTES = 5_000_000
MOST_PROBLEMS = 20
_BINDING_MEMBERS = {"path", "url", "locator", "credentialRef", "revision", "adapterId", "bindingId", "token"}


class InvalidWorkerError(UsageError):
    """The file breaks the format."""


@dataclass(frozen=True)
class Worker:
    """A parsed `.agent` file: its text, its raw JSON and its validated definition."""

    text: str  # as it was saved, so that a rewrite can leave the rest alone
    raw: Json
    definition: Definition
    path: Path | None = None

    @property
    def key(self) -> str:
        """The key of the worker's private state: its id and its path.

        The path is included so that a file elsewhere cannot get that state by claiming the same id.
        """
        return json.dumps([self.definition.id, self.place])

    @property
    def place(self) -> str:
        """Its path as it is stored. That of a shipped worker stays the same when AMOS is installed elsewhere."""
        if self.path and self.path.parent == shipped("data", "workers").resolve():
            return SHIPPED + self.path.name
        return str(self.path or "")

    @property
    def title(self) -> str:
        return one_line(f"{self.definition.name} {self.definition.version or ''}")

    @property
    def reach(self) -> str:
        """A digest of where its sources' content can go. A new prompt, skill or page leaves it alone."""
        parts = [self.raw["blueprint"]["tools"], self.raw.get("sources"), self.raw.get("connectivity")]
        return sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def path_of(place: str) -> Path:
    """The file that a `Worker.place` stands for."""
    if place.startswith(SHIPPED):
        return shipped("data", "workers").resolve() / place.removeprefix(SHIPPED)
    return Path(place)


def load(path: Path | str) -> Worker:
    path = Path(path).resolve()
    try:
        if path.stat().st_size > MAX_FILE_BYTES or not path.is_file():
            raise InvalidWorkerError(f"{path} must be a file of at most {short_size(MAX_FILE_BYTES)}.")
        return parse(path.read_bytes(), path)
    except OSError as error:
        raise InvalidWorkerError(f"Cannot read {path}: {error.strerror}.") from error


def parse(source: str | bytes, path: Path | None = None) -> Worker:
    """Parse and validate a file's content.

    Raises InvalidWorkerError, which names each member that is wrong and its fix.
    """
    name = path.name if path else "The worker"
    if len(source) > MAX_FILE_BYTES:
        raise InvalidWorkerError(f"{name} is over the limit of {short_size(MAX_FILE_BYTES)}.")
    try:
        text = source if isinstance(source, str) else source.decode(json.detect_encoding(source))
        raw = read_json(text := text.removeprefix("\ufeff"))
    except UnicodeError as error:
        raise InvalidWorkerError(f"{name} is not UTF-8 text. Save it again as UTF-8.") from error
    except ValueError as error:
        problem = (
            f"{error}. Look there for a stray comma, quote or comment" if text.strip() else "it is empty"
        )
        raise InvalidWorkerError(f"{name} is not valid JSON: {problem}.") from error
    if not isinstance(raw, dict) or raw.get("$schema") not in SCHEMAS:
        raise InvalidWorkerError(
            f'{name} must be a JSON object whose $schema is "{V1}", or the same with v2.'
        )
    try:
        # JavaScript can save half an emoji, which nothing here could store or send.
        return Worker(text, raw, Definition.model_validate(map_strings(raw, well_formed)), path)
    except ValidationError as error:
        problems = [f"\n  {one_line(_explain(found), 400)}" for found in error.errors()[:MOST_PROBLEMS]]
        raise InvalidWorkerError(f"{name} is not a valid .agent file:{''.join(problems)}") from None


def read_json(text: str) -> object:
    """Parse JSON as JavaScript does: 1.0 is 1, and NaN is not a number. Raises ValueError."""
    try:
        parsed = json.loads(text, parse_float=_number, parse_constant=_number)
    except RecursionError:
        raise ValueError(f"it nests deeper than {MAX_DEPTH} levels") from None
    if nests_deeper(parsed, MAX_DEPTH):
        raise ValueError(f"it nests deeper than {MAX_DEPTH} levels")
    return parsed


def _number(text: str) -> int | float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _explain(problem: ErrorDetails) -> str:
    place = problem["loc"]
    member = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place).lstrip(".")
    match problem["type"]:
        case "missing":
            fix = "it is missing, so add it"
        case "extra_forbidden" if place[0] == "sources" and place[-1] in _BINDING_MEMBERS:
            fix = "remove it, and bind the source when you run the worker (private_binding_in_contract)"
        case "extra_forbidden":
            fix = "the format has no such member here, so remove it or check its spelling"
        case "model_type" | "dict_type":
            fix = "it should be an object"
        case _:
            fix = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"{member}: {fix}." if member else f"{fix}."
