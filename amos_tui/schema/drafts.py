"""A message being written. It remembers what was pasted, since pasted text is never expanded or run."""

import re
from collections.abc import Iterable, Iterator

from amos_tui.schema.values import Value

TYPED, PASTED = "t", "p"
BIG_PASTE_LINES, BIG_PASTE_CHARACTERS = 10, 1000
_RUN = re.compile(f"{TYPED}+|{PASTED}+")


class Draft(Value):
    """Text that records, for each character, whether it was typed or pasted."""

    text: str = ""
    origins: str = ""  # TYPED or PASTED, for each character

    def __getitem__(self, part: slice) -> "Draft":
        return Draft(text=self.text[part], origins=self.origins[part])

    def __add__(self, other: "Draft") -> "Draft":
        return joined((self, other))

    def __len__(self) -> int:
        return len(self.text)

    def runs(self) -> Iterator["Draft"]:
        """Split the draft into runs that are all typed or all pasted."""
        return (self[run.start() : run.end()] for run in _RUN.finditer(self.origins))

    @property
    def is_big_paste(self) -> bool:
        big = len(self.text) > BIG_PASTE_CHARACTERS or self.text.count("\n") >= BIG_PASTE_LINES
        return big and TYPED not in self.origins


def typed(text: str) -> Draft:
    return Draft(text=text, origins=TYPED * len(text))


def pasted(text: str) -> Draft:
    return Draft(text=text, origins=PASTED * len(text))


def joined(drafts: Iterable[Draft]) -> Draft:
    parts = list(drafts)
    return Draft(text="".join(p.text for p in parts), origins="".join(p.origins for p in parts))


def stacked(drafts: Iterable[Draft]) -> Draft:
    """Join drafts into one, as paragraphs."""
    return joined(typed("\n\n") + draft for draft in drafts if draft)[2:]


def revised(draft: Draft, text: str) -> Draft:
    """A draft of `text`, which is an edit of `draft`. Unchanged lines keep their origins."""
    before = {found[0]: found.start() for found in re.finditer(r".+", draft.text)}
    lines: list[Draft] = []
    for line in text.split("\n"):
        start = before.get(line)
        lines.append(typed(line) if start is None else draft[start : start + len(line)])
        lines.append(
            Draft(text="\n", origins=lines[-1].origins[-1:] or (lines[-2].origins if lines[1:] else TYPED))
        )
    return joined(lines[:-1])
