"""What a server says of one of its models."""

from amos_tui.schema.values import Value


class Offer(Value):
    id: str
    window: int | None = None
    released: str = ""
    lifecycle: str = ""
