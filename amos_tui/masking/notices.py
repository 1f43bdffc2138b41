"""Telling the user that a mask has replaced something that they typed."""

from amos_tui.masking.secrets import MASK
from amos_tui.schema.events.conversation import Noticed


def masking_notice(given: str, kept: str, what: str) -> list[Noticed]:
    """The notice, if `kept` has more masks than `given`. `what` names the text, as in "your message"."""
    masks = [mask for mask in dict.fromkeys(MASK.findall(kept)) if kept.count(mask) > given.count(mask)]
    text = (
        f"A secret in {what} was replaced by {', '.join(masks[:5])}, so it is not sent or shown again. "
        "For the model to use it, put it in a variable or a file, and name that."
    )
    return [Noticed(text=text, level="warning")] * bool(masks)
