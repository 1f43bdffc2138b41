"""Parsing, matching and describing routing rules."""

import re
from collections.abc import Iterator, Sequence

from pydantic import ValidationError

from amos_tui.config.sections.routing import RoutingSettings, Rule
from amos_tui.routing.amounts import parse_amount
from amos_tui.schema.errors import UsageError
from amos_tui.schema.messages import Attachment
from amos_tui.schema.models import RuleTrial
from amos_tui.schema.ports import Mode
from amos_tui.schema.text import money, plural, short_count
from amos_tui.schema.values import Json, Value

CONDITIONS = "task=NAME, phase=NAME, mode=MODE, attachment=any|image|none, tokens>N, tokens<N, spend>USD"
_WORDS = {
    "task_type": "task=",
    "phase": "phase=",
    "mode": "mode=",
    "attachment": "attachment=",
    "above_tokens": "tokens>",
    "below_tokens": "tokens<",
    "above_cost": "spend>",
}


class Facts(Value):
    """What the rules can test as a run starts. The prompt's text is not included."""

    mode: Mode
    tokens: int = 0
    attachments: Sequence[Attachment] = ()
    cost: float = 0.0
    unpriced: int = 0


def condition_words(rule: Rule) -> list[str]:
    given = ((word, getattr(rule, field)) for field, word in _WORDS.items())
    return [word + _written(wanted) for word, wanted in given if wanted is not None]


def _written(wanted: object) -> str:
    return str(wanted).removesuffix(".0") if isinstance(wanted, float) else str(wanted)


def conditions(rule: Rule) -> str:
    return " ".join(condition_words(rule)) or "always"


def parse_rule(words: Sequence[str], route: str) -> Rule:
    """Parse the words of a rule's conditions. A bare word is a task hint."""
    given: Json = {"route": route}
    for word in words:
        word = word if re.search("[=<>]", word) else f"task={word}"
        field = next((field for field, start in _WORDS.items() if word.lower().startswith(start)), None)
        if field is None or field in given:
            raise UsageError(f"{word} is not a condition, or is given twice. Use: {CONDITIONS}.")
        text = word[len(_WORDS[field]) :]
        if field.startswith(("above", "below")):
            given[field] = parse_amount("cost" if field == "above_cost" else "tokens", text)
        else:
            given[field] = text
    try:
        return Rule.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        raise UsageError(f"{_WORDS[str(problem['loc'][0])]}: {problem['msg']}.") from None


def try_rule(rule: Rule, settings: RoutingSettings, facts: Facts) -> RuleTrial:
    findings = list(_findings(rule, settings, facts))
    matched = all(holds for holds, _ in findings)
    why = ", ".join(fact for holds, fact in findings if holds == matched) or "it has no conditions"
    return RuleTrial(rule=f"{conditions(rule)} → {rule.route}", matched=matched, why=why)


def _findings(rule: Rule, settings: RoutingSettings, facts: Facts) -> Iterator[tuple[bool, str]]:
    if rule.task_type is not None:
        yield rule.task_type == settings.task_type, f"the task hint is {settings.task_type or 'not set'}"
    if rule.phase is not None:
        yield rule.phase == settings.phase, f"the phase hint is {settings.phase or 'not set'}"
    if rule.mode:
        yield rule.mode == facts.mode, f"the mode is {facts.mode}"
    if rule.attachment:
        count, images = len(facts.attachments), sum(bool(each.image) for each in facts.attachments)
        holds = {"any": count > 0, "image": images > 0, "none": count == 0}[rule.attachment]
        yield (
            holds,
            f"the prompt has {plural(count, 'attachment')}"
            + (f" ({plural(images, 'image')})" if count else ""),
        )
    if rule.above_tokens is not None or rule.below_tokens is not None:
        above = rule.above_tokens is None or facts.tokens > rule.above_tokens
        below = rule.below_tokens is None or facts.tokens < rule.below_tokens
        yield above and below, f"the request is about {short_count(facts.tokens)} tokens"
    if rule.above_cost is not None:
        unknown = f" and {plural(facts.unpriced, 'call')} of unknown cost" if facts.unpriced else ""
        yield facts.cost > rule.above_cost, f"the session has spent {money(facts.cost)}{unknown}"
