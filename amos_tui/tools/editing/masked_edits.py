"""Editing a file as the model saw it, with masks in place of its secrets."""

from collections import Counter


def with_secrets_restored(original: str, masked: str, edited: str) -> str | None:
    """`edited`, which was made from `masked`, with each masked line that it kept as `original` has it.

    A mask on a line that was changed stays, and the write is then refused. None if the edit added or removed
    one of several lines that look alike, such as those of a private key.
    """
    hidden: dict[str, list[str]] = {}
    for real, seen in zip(original.split("\n"), masked.split("\n"), strict=True):
        hidden.setdefault(seen, []).append(real)
    hidden = {seen: reals for seen, reals in hidden.items() if {*reals} != {seen}}
    lines = edited.split("\n")
    kept = Counter(line for line in lines if line in hidden)
    if any(times != len(hidden[line]) for line, times in kept.items()):
        return None
    in_turn = {seen: iter(reals) for seen, reals in hidden.items()}
    return "\n".join(next(in_turn[line]) if line in in_turn else line for line in lines)
