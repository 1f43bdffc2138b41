"""The interaction for headless runs, which have no user to ask."""

from amos_tui.schema.errors import BlockedError
from amos_tui.schema.ports import Approval, Decision, Question

_ANSWER_IT = "Put the answer in the prompt, or use the workbench."


class Nobody:
    """Raises BlockedError for every approval and question."""

    async def approve(self, approval: Approval) -> Decision:
        raise BlockedError(
            f"It needs approval ({'; '.join(approval.reasons)}), and nobody is here to give it. "
            "The user is told how to allow it."
        )

    async def ask(self, question: Question) -> str | None:
        hint = question.headless_hint or "Run it in the workbench, where you can answer."
        raise BlockedError(
            f"Nobody is here to answer: {question.text} {hint}", question.headless_hint or _ANSWER_IT
        )
