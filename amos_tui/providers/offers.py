"""What a server says of one of its models."""

from amos_tui.schema.values import Value


class Offer(Value):
    """One entry of a server's list of models."""

    id: str
    window: int | None = None
    released: str = ""
    lifecycle: str = ""
