"""Turning a prompt into the events and evidence that put it in the window."""

from base64 import b64decode

from amos_tui.evidence.capture import capture, preview, whole_text
from amos_tui.schema.events.base import Event
from amos_tui.schema.events.conversation import ContextAdded, UserSaid
from amos_tui.schema.evidence import Capture
from amos_tui.schema.messages import Prompt
from amos_tui.session.journal import Session
from amos_tui.state.files import NO_LINES


def take_in(
    session: Session, prompt: Prompt, limit: int, *, steering: bool
) -> tuple[list[Event], list[Capture]]:
    """Build the events and evidence for a prompt, with the user's words last.

    The attachments share `limit` tokens; one over its share is previewed.
    """
    events: list[Event] = []
    captures = []
    for attachment in prompt.attachments:
        image = attachment.image
        captured = capture(
            session, "attachment", attachment.name, b64decode(image.data) if image else attachment.text
        )
        record = captured.record
        share, in_part = limit // len(prompt.attachments), attachment.seen_in_part
        if (body := attachment.text if image else whole_text(captured, share)) is None:
            body, in_part = preview(captured, share), dict.fromkeys(attachment.seen, NO_LINES)
        text = f"<amos-attachment>\n[{record.id}] {record.summary}\n{body}\n</amos-attachment>"
        events.append(
            ContextAdded(
                kind="attachment",
                label=record.summary,
                text=text,
                image=image,
                evidence=record.number,
                seen=attachment.seen,
                seen_in_part=in_part,
            )
        )
        captures.append(captured)
    if prompt.text.strip():
        events.append(UserSaid(text=prompt.text, steering=steering))
    return events, captures


def feedback(text: str) -> ContextAdded:
    """The event that adds a notice from AMOS to the model's window. Output quoted in it cannot close it."""
    text = text.replace("</amos-", "<\\/amos-")
    return ContextAdded(kind="feedback", label=text, text=f"<amos-notice>\n{text}\n</amos-notice>")
