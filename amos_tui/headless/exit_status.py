"""The process exit statuses. No other module defines them."""

from amos_tui.schema.errors import AmosError, RunStatus, UsageError

BAD_USAGE = 2
_BY_STATUS: dict[RunStatus, int] = {
    "done": 0,
    "failed": 1,
    "interrupted": 1,
    "blocked": 3,
    "limit": 4,
    "cancelled": 130,
}


def for_status(status: RunStatus) -> int:
    return _BY_STATUS[status]


def for_error(error: AmosError) -> int:
    return BAD_USAGE if isinstance(error, UsageError) else for_status(error.status)
