"""Sending a model only the images that it can take. The window keeps them all, for the next model."""

from collections.abc import Sequence

from msgspec.structs import replace

from amos_tui.config.vendors import family_of, vendor_or_custom
from amos_tui.schema.messages import Message
from amos_tui.schema.models import Target
from amos_tui.schema.text import plural

MOST_IMAGE_BYTES = 16_000_000  # in one request: Bedrock and Gemini refuse one of 20 MB


def with_images_that_fit(messages: Sequence[Message], target: Target) -> tuple[Sequence[Message], str]:
    """The messages with their newest images that fit, and what to tell the user if a new one pushes any out."""
    if not (places := [n for n, message in enumerate(messages) if message.images]):
        return messages, ""
    features = family_of(target.vendor, target.model).features
    blind = bool(features) and "vision" not in features
    why = f"{target.model} takes {'no images' if blind else 'no more images in one request'}"
    room, size = 0 if blind else vendor_or_custom(target.vendor).max_images, MOST_IMAGE_BYTES
    fitted, left_out = list(messages), 0
    for n in reversed(places):
        kept = []
        for image in reversed(messages[n].images):
            room, size = room - 1, size - len(image.data)
            kept += [image] * (room >= 0 and size >= 0)
        if missing := len(messages[n].images) - len(kept):
            text = f"{messages[n].text}\n[An image is left out: {why}. Say so if it matters.]"
            fitted[n], left_out = (
                replace(messages[n], text=text, images=tuple(reversed(kept))),
                left_out + missing,
            )
    is_new = all(message.role != "assistant" for message in messages[places[-1] :])
    notice = f"The request leaves out {plural(left_out, 'image' if blind else 'older image')}, since {why}."
    return fitted, notice if left_out and is_new else ""
