"""The vendor-neutral types of a conversation."""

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
    """A vendor's opaque output, such as signed reasoning. It may be sent back only to its owner."""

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
    """A tool as it is described to the model."""

    name: str
    description: str
    parameters: Json


class Attachment(Value):
    """Text or an image that goes with a prompt."""

    name: str
    text: str = ""
    image: Image | None = None
    seen: dict[str, str] = field(default_factory=dict)  # the path and digest of the file that it shows
    seen_in_part: dict[str, LineRange] = field(default_factory=dict)


class Prompt(Value):
    """The user's input for a run, with its attachments."""

    text: str
    attachments: tuple[Attachment, ...] = ()
