"""Turning a prompt into the events and evidence that put it in the window."""

from base64 import b64decode

from amos_tui.context.budget import Budget, attachment_shares, shared_out
from amos_tui.evidence.capture import capture, preview
from amos_tui.masking.notices import masking_notice
from amos_tui.schema.events.base import Event
from amos_tui.schema.events.conversation import ContextAdded, Noticed, UserSaid
from amos_tui.schema.evidence import Capture
from amos_tui.schema.messages import Prompt
from amos_tui.schema.text import short_count, without_closing_tags
from amos_tui.schema.tokens import IMAGE_TOKENS, estimate_text
from amos_tui.session.journal import Session
from amos_tui.state.files import NO_LINES


def take_in(
    session: Session, prompt: Prompt, room: Budget | int, *, steering: bool
) -> tuple[list[Event], list[Capture]]:
    """Build the events and evidence for a prompt, with the user's words last.

    An attachment that does not fit the budget is previewed, and the user is told. Given a number of tokens
    instead, the attachments share those, and nobody is told.
    """
    events: list[Event] = []
    notices: list[Event] = []
    attachments = prompt.attachments
    captures = [
        capture(session, "attachment", a.name, b64decode(a.image.data) if a.image else a.text)
        for a in attachments
    ]
    texts = [
        a.text if a.image else c.body.decode(errors="replace")
        for a, c in zip(attachments, captures, strict=True)
    ]
    sizes = [
        IMAGE_TOKENS if a.image else estimate_text(text) for a, text in zip(attachments, texts, strict=True)
    ]
    if isinstance(room, int):
        shares = shared_out(room, sizes)
    else:
        shares = attachment_shares(room, estimate_text(prompt.text), sizes, session.state.window.ratio)
    for attachment, captured, body, size, share in zip(
        attachments, captures, texts, sizes, shares, strict=True
    ):
        record, in_part = captured.record, attachment.seen_in_part
        if size > share and not attachment.image:
            body, in_part = preview(captured, share), dict.fromkeys(attachment.seen, NO_LINES)
            told = (
                f"{record.summary} does not fit the window, so the model gets {short_count(share)} of its "
                f"{short_count(size)} tokens, from its start and end. It can look up the rest in {record.id}."
            )
            notices += [Noticed(text=told, level="warning")] * isinstance(room, Budget)
        events.append(
            ContextAdded(
                kind="attachment",
                label=record.summary,
                text=f"<amos-attachment>\n[{record.id}] {record.summary}\n{body}\n</amos-attachment>",
                image=attachment.image,
                evidence=record.number,
                seen=attachment.seen,
                seen_in_part=in_part,
            )
        )
    if prompt.text.strip():
        said = session.secrets.mask_quoted(prompt.text)
        events += [UserSaid(text=said, steering=steering), *masking_notice(prompt.text, said, "your message")]
    return events + notices, captures


def feedback(text: str) -> ContextAdded:
    """The event that adds a notice from AMOS to the model's window. Output quoted in it cannot close it."""
    text = without_closing_tags(text)
    return ContextAdded(kind="feedback", label=text, text=f"<amos-notice>\n{text}\n</amos-notice>")
