"""The draft that survives a crash, and the history of prompts. Both are masked before they are stored."""

from amos_tui.schema.drafts import Draft, joined, pasted
from amos_tui.schema.text import well_formed
from amos_tui.store import drafts
from amos_tui.store.database import Db
from amos_tui.workbench.feature import Feature

MOST_FOUND = 50


class Drafts(Feature):
    """Stores the unsent draft and the prompt history.

    `keep` and `remember` only buffer until `save`, so that no write lies between Enter and the request.
    """

    async def start(self) -> None:
        self._unsaved: dict[str, Draft] = {}  # by session
        self._sent: list[tuple[str, Draft]] = []

    def keep(self, session: str, draft: Draft) -> None:
        self._unsaved[session] = draft

    def remember(self, draft: Draft) -> None:
        self._sent.append((self.bench.session.id, draft))

    async def save(self) -> None:
        unsaved, sent, self._unsaved, self._sent = self._unsaved, self._sent, {}, []

        def write(db: Db) -> None:
            for session, draft in unsaved.items():
                drafts.keep(db, session, self._folder, self._masked(draft))
            for session, draft in sent:
                drafts.remember(db, session, self._folder, self._masked(draft))

        if unsaved or sent:
            await self.bench.store.write(write)

    async def restore(self) -> Draft:
        """Return the draft that was left unsent, and move it to the current session.

        Beside other sessions it takes only its own, since the folder's latest may be on their screen.
        """
        session = self.bench.session.id
        await self.save()
        found = await self.bench.store.read(
            drafts.unsent, session, "" if self.bench.neighbours else self._folder
        )
        if found:
            self.keep(found[0], Draft())
            self.keep(session, found[1])
        return found[1] if found else Draft()

    async def recall(self, back: int) -> Draft | None:
        await self.save()
        return await self.bench.store.read(drafts.recall, self._folder, back)

    async def search(self, query: str) -> list[Draft]:
        await self.save()
        return await self.bench.store.read(drafts.search, query, MOST_FOUND)

    async def close(self) -> None:
        await self.save()

    @property
    def _folder(self) -> str:
        return well_formed(str(self.bench.workspace.root))

    def _masked(self, draft: Draft) -> Draft:
        clean = self.bench.session.clean_text
        runs = ((clean(run.text), run.origins[0]) for run in draft.runs())
        masked = joined(Draft(text=text, origins=origin * len(text)) for text, origin in runs)
        whole = clean(draft.text)
        return masked if masked.text == whole else pasted(whole)  # a secret was part typed, part pasted
