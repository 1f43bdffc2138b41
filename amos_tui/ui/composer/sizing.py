"""What a draft would cost, before it is sent."""

from collections.abc import Sequence

from amos_tui.context.budget import Budget, attachment_shares
from amos_tui.schema.drafts import Draft
from amos_tui.schema.errors import UsageError
from amos_tui.schema.messages import Attachment
from amos_tui.schema.text import one_line, short_count
from amos_tui.schema.tokens import IMAGE_TOKENS, estimate_text
from amos_tui.ui.composer.tray import Entry
from amos_tui.ui.draw.lines import hang, paragraph
from amos_tui.workbench.attachments import attach, mentions
from amos_tui.workbench.bench import Workbench


def named_files(bench: Workbench, draft: Draft) -> tuple[list[Attachment], list[str]]:
    """Read the files that a draft names with `@`.

    Returns the attachments, and the reasons why the other files cannot be attached. It blocks.
    """
    files, problems = [], []
    try:
        for mention in mentions(bench.workspace, draft):
            try:
                files.append(attach(bench, mention))
            except UsageError as error:
                problems.append(str(error))
    except UsageError as error:
        problems.append(str(error))
    return files, problems


def size_up(
    text: str,
    held: Sequence[Attachment],
    files: Sequence[Attachment],
    budget: Budget | None,
    ratio: float,
    width: int,
) -> tuple[int, list[Entry]]:
    """Estimate the tokens that a draft would add, and build the tray's lines.

    `held` are the attachments already queued for the next prompt.
    """
    total, entries = estimate_text(text), []
    if budget and total > budget.capacity:
        figures = f"about {short_count(total)} tokens, and the window takes {short_count(budget.capacity)}"
        entries += remark(
            f"This will not fit: it is {figures}. Save it as a file, and name that with @.", width
        )
    sizes = [IMAGE_TOKENS if each.image else estimate_text(each.text) for each in (*held, *files)]
    shares = attachment_shares(budget, total, sizes, ratio) if budget else sizes
    for number, (attachment, tokens, share) in enumerate(zip([*held, *files], sizes, shares, strict=True), 1):
        cost = "secrets masked · " * ("[masked:" in attachment.text) + f"≈{short_count(tokens)} tokens"
        hint = " · ^x drops" if number == len(held) else ""
        entries.append(((("+ ", "accent"), (one_line(attachment.name, 200), "")), (cost + hint, "muted")))
        if tokens > share and not attachment.image:
            lines = max(1, attachment.text.count("\n") * share * 9 // (tokens * 10))
            offer = f" Or give a range, such as :1-{lines}." if number > len(held) else ""
            entries += remark(
                f"It will not fit whole. Enter sends a preview of {short_count(share)} tokens, "
                f"with an evidence id for the rest.{offer}",
                width,
            )
            tokens = share
        total += tokens
    return total, entries


def remark(text: str, width: int, mark: str = "! ", role: str = "warning") -> list[Entry]:
    return [(line, ("", "")) for line in hang(paragraph(text, role, width - 2), (mark, role))]
