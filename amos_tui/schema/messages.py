"""A conversation in no vendor's dialect."""

from typing import Literal

from msgspec import field

from amos_tui.schema.jsontext import JsonError, from_json
from amos_tui.schema.outcomes import LineRange
from amos_tui.schema.values import Json, Value


class Image(Value):
    media_type: str
    data: str  # base64


class ToolCall(Value):
    id: str
    name: str
    arguments: str  # as the model wrote them, so perhaps not JSON

    def parsed(self) -> Json | None:
        """The arguments, or None if they are not a JSON object."""
        try:
            arguments = from_json(self.arguments.strip() or "{}")
        except JsonError:  # also for a lone surrogate or NaN, which servers would refuse
            return None
        return arguments if isinstance(arguments, dict) else None


class Native(Value):
    """Opaque output, such as signed reasoning, that only its owner may be sent again."""

    owner: str
    blocks: tuple[Json, ...]
    bound_to: str = ""  # digest of the request that a signature covers


class Message(Value):
    role: Literal["user", "assistant", "tool"]
    text: str
    images: tuple[Image, ...] = ()
    calls: tuple[ToolCall, ...] = ()
    native: Native | None = None
    call_id: str = ""  # the call that a tool message answers
    failed: bool = False


class ToolSchema(Value):
    name: str
    description: str
    parameters: Json


class Attachment(Value):
    name: str
    text: str = ""
    image: Image | None = None
    seen: dict[str, str] = field(default_factory=dict)  # the path and digest of the file that it shows
    seen_in_part: dict[str, LineRange] = field(default_factory=dict)


class Prompt(Value):
    text: str
    attachments: tuple[Attachment, ...] = ()
