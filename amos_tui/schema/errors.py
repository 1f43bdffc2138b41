"""Failures that we expect. Their messages are for the user: the cause, then the next step."""

from typing import Literal

INTERNAL_ERROR = "AMOS hit an internal error. The log has the details."
RunStatus = Literal["done", "failed", "blocked", "limit", "cancelled", "interrupted"]
Failure = Literal["auth", "model", "overflow", "image", "reasoning", "outage", "request"]


class AmosError(Exception):
    """The base of every expected failure. `status` is that of a run that it ends."""

    status: RunStatus = "failed"


class UsageError(AmosError):
    """A command, option or file of the user's is wrong."""


class ConfigError(UsageError):
    """The configuration is broken or incomplete."""


class StoreError(AmosError):
    """The store cannot be read or written."""


class UnreadableStoreError(StoreError):
    """The store is damaged, or not one that this version can read. Trying again cannot help."""


class SessionBusyError(AmosError):
    """Another process writes to this session."""


class BlockedError(AmosError):
    """An approval or an answer is needed, and nobody is there to give it."""

    status = "blocked"

    def __init__(self, message: str, advice: str = "") -> None:
        super().__init__(message)
        self.advice = advice  # how a script gets past it


class LimitError(AmosError):
    """A cap on steps, size, time or spend was reached."""

    status = "limit"


class ToolError(AmosError):
    """A tool cannot do what was asked. The message goes to the model."""


class BadCallError(ToolError):
    """The call itself is malformed."""


class RefusedError(ToolError):
    """The call must not start, because of a rule or the user's answer."""

    def __init__(self, message: str, advice: str = "") -> None:
        super().__init__(message)
        self.advice = advice  # given if a rule of the user's refused it, so that a script must be told


class ProviderError(AmosError):
    """A model call failed. Only an `outage` is worth retrying as it is."""

    def __init__(
        self,
        message: str,
        failure: Failure,
        *,
        retry_after: float | None = None,
        billable: bool = True,
        busy: bool = False,
        http_status: int = 0,
        said: str = "",
    ) -> None:
        super().__init__(message)
        self.failure = failure
        self.retry_after = retry_after
        self.billable = billable  # false when the server turned the request away, or never got it
        self.busy = busy  # overloaded, limiting the rate or still loading, which is worth a long wait
        self.http_status, self.said = http_status, said  # the server's own


class RewordedError(ProviderError):
    """The server refused a part of the request, which the provider words otherwise from now on. Encode again."""
