"""A trigger's cron expression and time zone, checked, and written out for cron and for systemd."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from amos_tui.schema.errors import UsageError

_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_FIELDS = (("minute", 0, 59), ("hour", 0, 23), ("day", 1, 31), ("month", 1, 12), ("weekday", 0, 7))
_NAMES = {"month": _MONTHS, "weekday": _WEEKDAYS}
_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


@dataclass(frozen=True)
class Timetable:
    """When a trigger fires: the five fields of a crontab, in a time zone or else in the machine's."""

    fields: tuple[str, ...]
    values: tuple[tuple[int, ...], ...]
    zone: str

    @classmethod
    def parse(cls, cron: str, zone: str = "") -> Self:
        fields = _SHORTHANDS.get(cron.strip().lower(), cron.lower()).split()
        try:
            if len(fields) != len(_FIELDS):
                raise ValueError("it takes five fields: minute, hour, day, month and weekday")
            values = tuple(_expand(text, *field) for text, field in zip(fields, _FIELDS, strict=True))
        except ValueError as error:
            raise UsageError(f"The schedule {cron!r} is not a cron expression: {error}.") from None
        try:
            if zone:
                ZoneInfo(zone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise UsageError(f"The time zone {zone!r} is unknown. Give one such as Europe/Paris.") from None
        return cls(tuple(fields), values, zone)

    @property
    def is_local(self) -> bool:
        """Whether its clock shows this machine's time, all through the coming year."""
        days = (datetime.now(UTC) + timedelta(days=n) for n in range(366))
        return not self.zone or all(
            day.astimezone(ZoneInfo(self.zone)).utcoffset() == day.astimezone().utcoffset() for day in days
        )

    @property
    def for_cron(self) -> str:
        """The expression in a form that every cron takes. Not all take names, or a step from a single number."""
        return " ".join(
            ",".join(map(str, values)) if re.search(r"[a-z]|(^|,)\d+/", text) else text
            for text, values in zip(self.fields, self.values, strict=True)
        )

    @property
    def for_systemd(self) -> list[str]:
        """Its `OnCalendar` values."""
        minutes, hours, days, months = (
            "*" if len(values) > last - first else ",".join(f"{number:02}" for number in values)
            for values, (_, first, last) in zip(self.values[:4], _FIELDS, strict=False)
        )
        names = [_WEEKDAYS[number].title() for number in self.values[4]]
        weekdays = ",".join(names) if len(names) < len(_WEEKDAYS) else ""
        # Given both a day and a weekday, cron fires on either, and systemd only when both hold.
        either = not (self.fields[2].startswith("*") or self.fields[4].startswith("*"))
        dates = [("", days), (weekdays, "*")] if either else [(weekdays, days)]
        return [f"{week} *-{months}-{day} {hours}:{minutes}:00 {self.zone}".strip() for week, day in dates]


def _expand(text: str, name: str, first: int, last: int) -> tuple[int, ...]:
    def number(word: str) -> int:
        names = _NAMES.get(name, ())
        value = names.index(word) + first if word in names else int(word) if word.isdigit() else -1
        if not first <= value <= last:
            raise ValueError(f"{word} is no {name}")
        return value

    values: set[int] = set()
    for part in text.split(","):
        if not (
            found := re.fullmatch(r"(?:\*|([a-z0-9]{1,3})(?:-([a-z0-9]{1,3}))?)(?:/([1-9][0-9]?))?", part)
        ):
            raise ValueError(f"{part or 'nothing'} is no {name}")
        start = number(found[1]) if found[1] else first
        end = number(found[2]) if found[2] else last if found[3] or not found[1] else start
        end = last if found[2] == "sun" and start else end
        if end < start:
            raise ValueError(f"{part} runs backwards")
        values.update(range(start, end + 1, int(found[3] or 1)))
    return tuple(sorted({value % 7 for value in values} if name == "weekday" else values))
