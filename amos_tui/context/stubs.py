"""Stubs: the short texts that replace items removed from the window."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from amos_tui.context.revision import Revision
from amos_tui.schema.messages import Message
from amos_tui.schema.text import one_line
from amos_tui.schema.window import Item
from amos_tui.state.window import is_bulky


def drop_stale_state_messages(revision: Revision) -> None:
    for item in revision.ordered():
        if item.id in revision.window.superseded:
            revision.discard(item)


def mask(revision: Revision, item: Item) -> None:
    """Replace an item with a stub, if that is allowed and it is large enough to be worth it."""
    if is_bulky(item):
        stub(revision, item, "folded", _verdict(item))


def _verdict(item: Item) -> str:
    """A command's last line, which usually says how it went."""
    ran = item.kind == "result" and not item.reads and item.label.split(" ", 2)[1:2] == ["bash"]
    return (
        f"\nIts last line: {one_line(item.message.text.rstrip().rpartition(chr(10))[2], 80)}" if ran else ""
    )


def stub(revision: Revision, item: Item, why: str, more: str = "") -> None:
    """Replace an item's text with a pointer to its evidence.

    A result keeps its receipt, so that its outcome stays in sight.
    """
    if item.evidence:
        name = item.label if item.kind == "result" else f"e{item.evidence} {item.label}"
    else:
        revision.archive(item)
        name = f"{item.label if item.kind == 'result' else 'a message'}, in e{revision.archive_number}"
    revision.rewrite(item, replace(item.message, text=f"[{why}] {name}{more}", images=(), native=None))


def receipts_message(archive_number: int, lines: Iterable[str]) -> Message:
    heading = f"Your steps, in full in e{archive_number}:"
    return Message(role="user", text="\n".join(["<amos-receipts>", heading, *lines, "</amos-receipts>"]))


def receipt_lines(items: Iterable[Item]) -> list[str]:
    lines: list[str] = []
    for item in items:
        if item.kind == "result":
            lines.append(item.label)
        elif item.kind == "receipts":
            lines += item.message.text.split("\n")[2:-1]
    return lines


def replace_with_receipts(revision: Revision, items: Sequence[Item]) -> None:
    for item in items:
        revision.archive(item)
    if items:
        revision.rewrite(
            items[0], receipts_message(revision.archive_number, receipt_lines(items)), "receipts"
        )
