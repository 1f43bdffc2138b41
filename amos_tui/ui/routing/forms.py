"""Short series of questions. Each gives the words of a command, or None if it was dismissed."""

import shlex
from typing import cast

from amos_tui.config.sections.helpers import ModelChoice, Role
from amos_tui.config.sections.routing import DEFAULT
from amos_tui.config.vendors import vendor_or_custom
from amos_tui.routing.rules import CONDITIONS, condition_words
from amos_tui.schema.errors import UsageError
from amos_tui.schema.ports import Question
from amos_tui.ui.dialogs.base import show
from amos_tui.ui.dialogs.question import QuestionDialog
from amos_tui.ui.host import SessionHost
from amos_tui.workbench.features.helpers import Helpers
from amos_tui.workbench.features.routing import Routing

Words = list[str] | None


class Forms:
    """The forms that edit routes, rules, helpers, fallbacks, hints and caps."""

    def __init__(self, host: SessionHost) -> None:
        self._host, self._bench = host, host.bench
        self._routing = host.bench.feature(Routing)

    async def route(self, name: str | None = None) -> Words:
        if name == DEFAULT:
            return ["model"]
        name = name or await self._ask(
            Question(text="A name for the route", detail="Such as cheap or local.")
        )
        if not name or not (model := await self._model(self._routing.settings.routes.get(name))):
            return None
        if model[0] != (main := self._bench.connectors.active().connector):
            text = f"May the conversation go from {main} to {model[0]}?"
            if await self._ask(Question(text=text, options=("No", "Yes"), free_text=False)) != "Yes":
                return None
            model.append("allow-transfer")
        return ["routing", "set", name, *model]

    async def helper(self, role: str) -> Words:
        model = await self._model(self._bench.feature(Helpers).chosen(cast(Role, role)))
        return model and ["helpers", "set", role, *model]

    async def rule(self, number: str | None = None) -> Words:
        settings = self._routing.settings
        if not settings.routes:
            raise UsageError("A rule needs a route to choose. Add one first, with a.")
        rule = settings.rules[int(number) - 1] if number else None
        written = (
            " ".join(shlex.quote(word) if " " in word else word for word in condition_words(rule))
            if rule
            else ""
        )
        detail = f"One or more of: {CONDITIONS}"
        if not (
            words := await self._words(
                Question(text="When does the rule apply?", detail=detail, default=written)
            )
        ):
            return None
        names = (*settings.routes, DEFAULT)
        asked = Question(
            text="Which route?", options=names, default=rule.route if rule else "", free_text=False
        )
        route = await self._ask(asked)
        return ["routing", *(["rerule", number] if number else ["rule"]), *words, route] if route else None

    async def fallbacks(self, name: str) -> Words:
        settings = self._routing.settings
        others = ", ".join(other for other in (DEFAULT, *settings.routes) if other != name)
        asked = Question(
            text=f"If {name} is down, which routes are tried, in order?",
            detail=f"Names with spaces between, or nothing. There are: {others or 'no others'}",
            default=" ".join(settings.fallbacks.get(name, ())),
        )
        words = await self._words(asked)
        return None if words is None else ["routing", "fallback", name, *words]

    async def hints(self) -> Words:
        settings = self._routing.settings
        now = shlex.join(filter(None, [settings.task_type, settings.phase]))
        words = await self._words(
            Question(text="A task hint, and perhaps a phase", detail="Nothing clears them.", default=now)
        )
        return None if words is None else ["routing", "hints", *(words or ["off"])]

    async def cap(self) -> Words:
        detail = "5 caps this session at $5. Or: tokens 2m, run calls 40, run time 10m, off."
        words = await self._words(Question(text="A cap", detail=detail))
        return ["spend", "cap", *words] if words else None

    async def _model(self, now: ModelChoice | None) -> Words:
        """Ask for a connector and a model. The current effort is kept if the model is unchanged."""
        known = self._bench.connectors.all()
        if not known:
            raise UsageError("There is no connector yet. Add one with /connector add.")
        asked = Question(
            text="Which connector?",
            options=tuple(known),
            default=now.connector if now else "",
            free_text=False,
        )
        if not (name := await self._ask(asked) if len(known) > 1 else next(iter(known))):
            return None
        now = now if now and now.connector == name else None
        listed = known[name].models or vendor_or_custom(known[name].vendor).models
        offered = tuple(dict.fromkeys([*([now.model] if now else []), *listed]))
        asked = Question(
            text=f"Which model on {name}?",
            detail="Any id, and after it an effort if you like.",
            options=offered,
        )
        if not (words := await self._words(asked)):
            return None
        return [name, *words, *([now.effort] if now and now.effort and words == [now.model] else [])]

    async def _words(self, question: Question) -> Words:
        answer = await self._ask(question)
        try:
            return None if answer is None else shlex.split(answer)
        except ValueError as error:
            raise UsageError(f"{error} in {answer}. Nothing changed.") from None

    async def _ask(self, question: Question) -> str | None:
        answer = await show(self._host, QuestionDialog(question))
        return answer and answer.strip()
