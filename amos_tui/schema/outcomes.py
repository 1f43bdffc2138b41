"""What became of a tool call."""

from typing import Literal

from amos_tui.schema.values import Value

Status = Literal["succeeded", "failed", "denied", "timed_out", "cancelled", "running"]
Completion = Literal["not_started", "unknown", "settled", "running"]  # running: it goes on as a job
LineRange = tuple[int, int, int]  # the first line, the last, and how many the file has
BAD_CALL = "bad call"  # the detail of a malformed call


class Outcome(Value):
    """How a tool call ended, and whether it is known to have run to its end."""

    status: Status = "succeeded"
    completion: Completion = "settled"
    detail: str = ""  # a few words, such as "exit 1"

    @property
    def ok(self) -> bool:
        """Whether nothing has gone wrong so far."""
        return self.status in ("succeeded", "running")

    @property
    def mark(self) -> str:
        if self.completion == "settled":
            return "✓" if self.ok else "✗"
        return {"unknown": "?", "not_started": "⊘", "running": "→"}[self.completion]

    @property
    def label(self) -> str:
        words = "done" if self.status == "succeeded" else self.status.replace("_", " ")
        if (self.status, self.completion) == ("cancelled", "unknown"):
            words = "stopped waiting"  # "cancelled" would say that it did not happen
        suffix = {"unknown": ", outcome unknown", "not_started": ", not started"}
        return words + suffix.get(self.completion, "") + (f" ({self.detail})" if self.detail else "")


class FileWrite(Value):
    """A write that a file tool is about to make: the file's content now, and afterwards."""

    path: str
    before: bytes | None  # None: there is no such file
    after: bytes | None
