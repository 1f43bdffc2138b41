"""The text being edited: a cursor, a selection, undo, and big pastes folded into one character each."""

import re
from collections import deque

from amos_tui.schema.drafts import PASTED, Draft, joined, pasted
from amos_tui.schema.text import plural

UNDO_STEPS, UNDO_CHARACTERS = 200, 16_000_000
# Well-formed text holds no lone surrogate, so one can stand for a fold.
_FIRST_FOLD, _MOST_FOLDS = 0xD800, 2048
FOLD = re.compile("[\ud800-\udfff]")


class Buffer:
    """The editor's text, cursor, selection and undo history.

    Code outside the editor reads `draft`, in which every fold is expanded, so a label can never take a
    paste's place.
    """

    def __init__(self) -> None:
        self.content = Draft()
        self.cursor = 0
        self.anchor: int | None = None  # the other end of the selection
        self.labels: dict[str, str] = {}
        self._folds: dict[str, str] = {}
        self._undo: deque[tuple[Draft, int]] = deque(maxlen=UNDO_STEPS)
        self._redo: list[tuple[Draft, int]] = []
        self._word_end: int | None = None  # typing here joins the last undo step

    @property
    def draft(self) -> Draft:
        return self.unfolded(self.content)

    @property
    def selection(self) -> tuple[int, int]:
        anchor = self.cursor if self.anchor is None else self.anchor
        return min(anchor, self.cursor), max(anchor, self.cursor)

    def unfolded(self, content: Draft) -> Draft:
        parts, at = [], 0
        for fold in FOLD.finditer(content.text):
            parts += [content[at : fold.start()], pasted(self._folds[fold[0]])]
            at = fold.end()
        return joined([*parts, content[at:]]) if parts else content

    def move(self, to: int, *, select: bool = False) -> None:
        self.anchor = (self.cursor if self.anchor is None else self.anchor) if select else None
        self.cursor = max(0, min(to, len(self.content)))

    def insert(self, draft: Draft) -> None:
        self.replace(*self.selection, joined(map(self._folded, draft.runs())))

    def load(self, draft: Draft) -> None:
        self.anchor, self.cursor = 0, len(self.content)
        self.insert(draft)

    def replace(self, start: int, end: int, new: Draft) -> None:
        typing = start == end and len(new) == 1 and new.text.isalnum()
        if not (typing and start == self._word_end):
            self._undo.append((self.content, self.cursor))
            while sum(len(content) for content, _ in self._undo) > UNDO_CHARACTERS:
                self._undo.popleft()
        self._redo.clear()
        self.content = joined((self.content[:start], new, self.content[end:]))
        self.move(start + len(new))
        self._word_end = self.cursor if typing else None

    def open_fold(self) -> bool:
        """Expand the folded paste nearest the cursor. Returns False if there is none."""
        places = [fold.start() for fold in FOLD.finditer(self.content.text)]
        if places:
            at = min(places, key=lambda place: abs(place + 0.5 - self.cursor))
            self.replace(at, at + 1, self.unfolded(self.content[at : at + 1]))
        return bool(places)

    def undo(self, *, redo: bool = False) -> None:
        source, other = (self._redo, self._undo) if redo else (self._undo, self._redo)
        if source:
            other.append((self.content, self.cursor))
            (self.content, self.cursor), self.anchor, self._word_end = source.pop(), None, None

    def _folded(self, run: Draft) -> Draft:
        if not run.is_big_paste:
            return run
        mark = next((mark for mark, text in self._folds.items() if text == run.text), None)
        if mark is None:
            if len(self._folds) == _MOST_FOLDS:
                return run
            mark, lines = chr(_FIRST_FOLD + len(self._folds)), run.text.rstrip("\n").count("\n") + 1
            self._folds[mark] = run.text
            self.labels[mark] = (
                f"[pasted {plural(lines, 'line') if lines > 1 else plural(len(run), 'character')}]"
            )
        return Draft(text=mark, origins=PASTED)
