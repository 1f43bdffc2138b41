"""Finding the answer that commands on "the last answer" act on."""

from amos_tui.schema.errors import UsageError
from amos_tui.schema.events.conversation import ModelReplied
from amos_tui.session.journal import Session
from amos_tui.store import events

PAGE = 50


async def last_answer(session: Session) -> str:
    """The text of the model's latest reply that has any and was not rewound."""
    before = events.END
    while page := await session.store.read(events.latest, session.id, [ModelReplied], PAGE, before):
        for logged in reversed(page):
            reply = logged.event
            assert isinstance(reply, ModelReplied)
            if reply.message.text.strip() and not session.state.is_rewound(logged.seq):
                return reply.message.text
        before = page[0].seq
    raise UsageError("This session has no answer yet. Headless, choose a session with -c or --session.")
