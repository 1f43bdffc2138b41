"""Putting a server's questions to the user, one field of its form at a time."""

import json
import math
import re
from datetime import date, datetime
from typing import Any, Literal

from amos_tui.schema.errors import BlockedError
from amos_tui.schema.ports import Interaction, Question
from amos_tui.schema.text import one_line
from amos_tui.schema.values import Json

MOST_FIELDS = 50
MAX_MESSAGE = 4000
DECLINE, SKIP, DONE = "Decline", "(leave it out)", "(done)"
Answer = tuple[Literal["accept", "decline", "cancel"], Json | None]
_PATTERNS = {"email": r"[^@\s]+@[^@\s]+", "uri": r"[A-Za-z][\w+.-]*:\S+"}
_NAMES = {
    "email": "an email address",
    "uri": "a URI",
    "date": "a date such as 2030-01-31",
    "date-time": "a date such as 2030-01-31 14:00",
}


class _DismissedError(Exception):
    """The user closed a dialog without an answer."""


class Elicitation:
    """One request of a server for the user's input. With nobody to answer, it is declined.

    Answers are checked here, and not by a schema validator, so no `$ref` of a server's is ever followed.
    """

    def __init__(self, interaction: Interaction, server: str, message: str) -> None:
        self._interaction, self._server, self._message = interaction, server, message[:MAX_MESSAGE]

    async def answer(self, schema: Json, url: str = "") -> Answer:
        """Ask for a form's fields, or with `url` whether the user will visit that page."""
        try:
            return await (self._visit(url) if url else self._fill(schema))
        except BlockedError:
            return "decline", None
        except _DismissedError:
            return "cancel", None

    async def _visit(self, url: str) -> Answer:
        detail = f"{self._message}\n\n{one_line(url, MAX_MESSAGE)}"
        chosen = await self._ask("asks you to visit a page.", detail, (DECLINE, "I will open it"))
        return "decline" if chosen == DECLINE else "accept", None

    async def _fill(self, schema: Json) -> Answer:
        fields, required = schema.get("properties") or {}, schema.get("required") or []
        is_form = isinstance(fields, dict) and all(isinstance(field, dict) for field in fields.values())
        if not (is_form and isinstance(required, list) and len(fields) <= MOST_FIELDS):
            return "decline", None
        options = ("Answer", DECLINE) if fields else (DECLINE, "Accept")
        chosen = await self._ask("has a question.", self._message, options)
        content: Json = {}
        while fields and chosen in ("Answer", "Start again"):
            given = {
                name: await self._field(name, one, name in required, f"{number} of {len(fields)}")
                for number, (name, one) in enumerate(fields.items(), 1)
            }
            content = {name: value for name, value in given.items() if value is not None}
            review = "\n".join(f"{name}: {json.dumps(v, ensure_ascii=False)}" for name, v in content.items())
            chosen = await self._ask("will get these answers.", review, ("Send", "Start again", DECLINE))
        return ("accept", content) if chosen in ("Send", "Accept") else ("decline", None)

    async def _field(self, name: str, field: Json, required: bool, place: str) -> object:
        """A field's value, or None if it is left out."""
        text = f"asks for {one_line(str(field.get('title') or name), 100)} ({place}{', optional' * (not required)})."
        about, default = one_line(str(field.get("description") or ""), 1000), field.get("default")
        about = "\n".join(filter(None, [about, _what_it_takes(field)]))
        if field.get("type") == "array":
            return await self._several(text, about, field, required)
        if choices := {"Yes": True, "No": False} if field.get("type") == "boolean" else _choices(field):
            usual = next((label for label, value in choices.items() if value == default), "")
            return choices.get(await self._ask(text, about, (*choices, *[SKIP] * (not required)), usual))
        typed, problem = "" if default is None else str(default), ""
        while True:
            typed = await self._ask(text + problem, about, (), typed)
            if not typed.strip() and not required:
                return None
            try:
                return _checked(typed, field)
            except ValueError as error:
                problem = f"\n✗ That answer does not fit. {error}"

    async def _several(self, text: str, about: str, field: Json, required: bool) -> list[object] | None:
        left = _choices(items) if isinstance(items := field.get("items"), dict) else {}
        picked: dict[str, object] = {}
        while left and len(picked) < _limit(field, "maxItems", math.inf):
            options = (*left, *[DONE] * (len(picked) >= _limit(field, "minItems", 0)))
            detail = f"{about}\nChosen so far: {', '.join(picked) or 'none'}.".strip()
            if (label := await self._ask(text, detail, options)) not in left:
                break
            picked[label] = left.pop(label)
        return list(picked.values()) if picked or required else None

    async def _ask(self, text: str, detail: str, options: tuple[str, ...], default: str = "") -> str:
        """Each dialog names the server first, so that it cannot pass for one of AMOS's own."""
        question = Question(
            text=f"The MCP server {self._server} {text}",
            detail=detail,
            options=options,
            free_text=not options,
            default=default,
        )
        if (answer := await self._interaction.ask(question)) is None:
            raise _DismissedError
        return answer


def _choices(field: Json) -> dict[str, Any]:
    """A field's allowed values by their labels, in any of the protocol's three forms."""
    pairs: list[tuple[object, object]] = []
    if isinstance(values := field.get("enum"), list):
        names = field.get("enumNames")
        titles = names if isinstance(names, list) and len(names) == len(values) else values
        pairs = list(zip(titles, values, strict=True))
    elif isinstance(titled := field.get("oneOf") or field.get("anyOf"), list):
        constants = (one for one in titled if isinstance(one, dict) and "const" in one)
        pairs = [(one.get("title") or one["const"], one["const"]) for one in constants]
    choices: dict[str, Any] = {}
    for title, value in pairs:
        label = str(title)
        choices[f"{label} ({value})" if label in (*choices, SKIP, DONE) else label] = value
    return choices


def _limit(field: Json, key: str, otherwise: float) -> float:
    return limit if isinstance(limit := field.get(key), int | float) else otherwise


def _what_it_takes(field: Json) -> str:
    """The kind and range of a field's answer, so that the user need not find them out by trial."""
    kind, form = field.get("type"), str(field.get("format"))
    if kind == "boolean" or _choices(field):
        return ""
    if kind == "array":
        return f"Choose {span}." if (span := _span(field, "minItems", "maxItems")) else ""
    if kind in ("integer", "number"):
        span = _span(field, "minimum", "maximum")
        return f"It takes a {'whole ' * (kind == 'integer')}number{f', {span}' if span else ''}."
    span = _span(field, "minLength", "maxLength")
    parts = ", ".join(filter(None, [_NAMES.get(form), span and f"{span} characters"]))
    return parts and f"It takes {parts}."


def _span(field: Json, lower: str, upper: str) -> str:
    least, most = _limit(field, lower, -math.inf), _limit(field, upper, math.inf)
    if least == -math.inf:
        return "" if most == math.inf else f"at most {most}"
    return f"at least {least}" if most == math.inf else f"{least} to {most}"


def _checked(typed: str, field: Json) -> str | float:
    """The value of a text or number field. Raises ValueError with what to type instead."""
    kind, form = field.get("type"), str(field.get("format"))
    if kind in ("integer", "number"):
        return _number(typed, field, whole=kind == "integer")
    if len(typed) < (least := _limit(field, "minLength", 1)):
        raise ValueError(f"Give {least} or more characters.")
    if len(typed) > (most := _limit(field, "maxLength", math.inf)):
        raise ValueError(f"Give {most} or fewer characters.")
    if form in _PATTERNS and not re.fullmatch(_PATTERNS[form], typed):
        raise ValueError(f"Give {_NAMES[form]}.")
    try:
        if form == "date":
            return date.fromisoformat(typed.strip()).isoformat()
        if form == "date-time":
            return datetime.fromisoformat(typed.strip()).astimezone().isoformat()
    except (ValueError, OverflowError):
        raise ValueError(f"Give {_NAMES[form]}.") from None
    return typed


def _number(typed: str, field: Json, *, whole: bool) -> float:
    try:
        number = int(typed) if whole else float(typed)
    except ValueError:
        raise ValueError(f"Give a {'whole ' * whole}number.") from None
    if not (whole or math.isfinite(number)):
        raise ValueError("Give a number.")
    if number < (least := _limit(field, "minimum", -math.inf)):
        raise ValueError(f"Give {least} or more.")
    if number > (most := _limit(field, "maximum", math.inf)):
        raise ValueError(f"Give {most} or less.")
    return number
