"""Choosing the model that runs a worker. Only the user can replace the one that the worker names."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from amos_tui.addons.workers.format.shape import DEFAULT_MODEL, Blueprint
from amos_tui.addons.workers.gaps import Gap, warning
from amos_tui.config.addresses import is_local
from amos_tui.config.connectors import LAUNCH, ConnectorBook
from amos_tui.config.sections.connectors import Connector
from amos_tui.config.vendors import family_of, vendors
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.events.workers import WorkerInputs
from amos_tui.schema.models import Route, Target

_OWN_SERVER = r"(local|custom)/"
_KEYS = {  # the first prefix that fits names the vendor, by its key's variable
    r".*/": "OPENROUTER_API_KEY",
    r"claude-|anthropic\.": "ANTHROPIC_API_KEY",
    r"gpt-|openai\.|o[134](-|$)": "OPENAI_API_KEY",
    r"gemini-|google\.": "GEMINI_API_KEY",
    r"deepseek-": "DEEPSEEK_API_KEY",
    r"glm-": "ZHIPU_API_KEY",
    r"kimi-|moonshot-": "MOONSHOT_API_KEY",
    r"qwen": "DASHSCOPE_API_KEY",
    r"minimax": "MINIMAX_API_KEY",
    r"grok-": "XAI_API_KEY",
    r"(mis|codes|minis|magis|pix|devs|vox|open-mis|open-mix)tral-": "MISTRAL_API_KEY",
}
LONG_CONTEXT = 128_000
# The format's capabilities, by their names in our vendors' table.
_FEATURES = {"tool_use": "tools", "vision": "vision", "reasoning": "reasoning"}
_EFFORTS = ((4096, "low"), (12_000, "medium"), (24_000, "high"))  # a thinking budget, as an effort


def wanted_models(blueprint: Blueprint) -> list[str]:
    """The models that the worker asks for, best first. An empty list leaves the choice to the user."""
    policy, primary = blueprint.model_policy, blueprint.primary_model.strip() or DEFAULT_MODEL
    if policy and policy.mode == "host_choice":
        return []
    listed = list(dict.fromkeys([*(policy.preferred_models if policy else ()), primary]))
    return listed[:1] if policy and policy.mode == "pinned" else listed


def choose(
    connectors: ConnectorBook, blueprint: Blueprint, run_inputs: WorkerInputs, given: Target | None
) -> tuple[Route | None, list[Gap]]:
    """The route for a worker with any warnings, or None with the gap if no model can be used."""
    wanted, problems = wanted_models(blueprint), []
    chosen = bool(given or run_inputs.model or run_inputs.connector)
    for model in wanted[:1] or [""] if chosen or not wanted else wanted:
        try:
            target = given or (
                _users(connectors, run_inputs, wanted) if chosen or not model else _routed(connectors, model)
            )
        except ConfigError as error:
            problems.append(str(error))
            continue
        misfits = list(_misfits(target, blueprint))
        if misfits and not chosen:
            problems += misfits
            continue
        notes = [*problems, *misfits, *_unchecked(target, blueprint)]
        reason = "your choice" if chosen or not model else "the worker's choice"
        if wanted and target.model not in (wanted[0], re.sub(_OWN_SERVER, "", wanted[0])):
            reason += f", instead of {wanted[0]}"
        route = Route(target=sized(target, blueprint), name="worker", source="explicit", reason=reason)
        return route, [warning("model_policy", note, "model") for note in notes]
    message, flag = (
        f"{' '.join(problems)} You can choose another model.",
        "Give --model ID, --connector or --base-url.",
    )
    return None, [Gap(code="model_unavailable", message=message, subject="model", flag=flag)]


def is_portable(target: Target) -> bool:
    """Whether the target's model id alone would lead another host to the same vendor."""
    vendor = vendors().get(target.vendor)
    return bool(vendor and vendor.key_env and vendor.key_env == _key_for(target.model))


def sized(target: Target, blueprint: Blueprint) -> Target:
    """`target` with the worker's output cap, unless the user's is lower, and its thinking budget."""
    cap, effort = min(max(int(blueprint.max_tokens or 8192), 256), 64_000), target.effort
    if blueprint.extended_thinking_budget > 0 and _takes_budget(target):
        budget = min(max(int(blueprint.extended_thinking_budget), 1024), 24_000)
        cap, effort = max(cap, budget + 4096), next(name for most, name in _EFFORTS if budget <= most)
    caps = (cap, target.output_cap, family_of(target.vendor, target.model).max_output)
    return replace(target, output_cap=min(filter(None, caps)), effort=effort)


def _takes_budget(target: Target) -> bool:
    efforts = family_of(target.vendor, target.model).efforts
    return target.api == "messages" and (efforts is None or "medium" in efforts)


def _users(connectors: ConnectorBook, run_inputs: WorkerInputs, wanted: Sequence[str]) -> Target:
    if name := run_inputs.connector:
        served = (model for model in wanted if name == LAUNCH or name in _connectors_for(connectors, model))
        model = run_inputs.model or _as_listed(connectors, name, next(served, ""))
        return connectors.target(name, model or _usual_model(connectors, name))
    if not run_inputs.model:
        return connectors.active()
    # A user whose usual connector is a server of their own means that server, whatever the id looks like.
    usual = connectors.selection().connector
    vendor = vendors().get(connectors.find(usual).vendor)
    if vendor and vendor.key_env in _KEYS.values() and _connectors_for(connectors, run_inputs.model):
        return _routed(connectors, run_inputs.model)
    return connectors.target(usual, run_inputs.model)


def _usual_model(connectors: ConnectorBook, name: str) -> str | None:
    """The model that the user's settings choose, if they choose it for this connector."""
    chosen = connectors.selection()
    return chosen.model if chosen.connector == name else None


def _as_listed(connectors: ConnectorBook, name: str, model: str) -> str:
    return model if model in connectors.find(name).models else re.sub(f"(?i)^{_OWN_SERVER}", "", model)


def _routed(connectors: ConnectorBook, model: str) -> Target:
    if names := _connectors_for(connectors, model):
        return connectors.target(names[0], _as_listed(connectors, names[0], model))
    if re.match(_OWN_SERVER, model, re.IGNORECASE):
        raise ConfigError(f"The model {model} needs a server of your own. Add one with /connector add.")
    key = _key_for(model)
    raise ConfigError(
        f"The model {model} needs a connector {f'with {key}' if key else 'that lists it'}, and you have none."
    )


def _connectors_for(connectors: ConnectorBook, model: str) -> list[str]:
    """The connectors that can serve `model`, those that list it first.

    A model that none lists or serves gets no fallback.
    """
    key, known, every = _key_for(model), vendors(), connectors.all()
    prefix = model.lower().partition("/")[:2]

    def serves(found: Connector) -> bool:
        vendor = known.get(found.vendor)
        local = is_local(found.base_url or (vendor.base_url if vendor else ""))
        if prefix in (("local", "/"), ("custom", "/")):
            return local or prefix[0] == found.vendor
        return bool(key) and key in (vendor and vendor.key_env, found.api_key_env)

    listing = [name for name, found in every.items() if model in found.models]
    return listing + [name for name, found in every.items() if serves(found)]


def _key_for(model: str) -> str:
    if re.match(_OWN_SERVER, model, re.IGNORECASE):
        return ""
    return next((key for prefix, key in _KEYS.items() if re.match(prefix, model, re.IGNORECASE)), "")


def _misfits(target: Target, blueprint: Blueprint) -> Iterator[str]:
    if policy := blueprint.model_policy:
        least = max(
            policy.minimum_context_tokens, LONG_CONTEXT * ("long_context" in policy.required_capabilities)
        )
        if target.window < least and target.window_source != "guessed":
            yield f"{target.model} has a window of {target.window:,} tokens, and the worker needs {least:,}."
        if target.local and not policy.allow_local:
            yield f"{target.model} is local, which the worker does not allow."
        has = " ".join(family_of(target.vendor, target.model).features)
        if has and (lacking := [n for n in policy.required_capabilities if _FEATURES.get(n, "") not in has]):
            yield f"{target.model} lacks what the worker needs: {', '.join(lacking)}."


def _unchecked(target: Target, blueprint: Blueprint) -> Iterator[str]:
    if policy := blueprint.model_policy:
        needed, known = policy.required_capabilities, family_of(target.vendor, target.model).features
        unknown: list[str] = [name for name in needed if name in _FEATURES and not known]
        if target.window_source == "guessed" and (
            policy.minimum_context_tokens > 1 or "long_context" in needed
        ):
            unknown.append("a large enough window")
        if unknown:
            yield f"It is unknown whether {target.model} has what the worker needs: {', '.join(unknown)}."
    if blueprint.extended_thinking_budget > 0 and not _takes_budget(target):
        yield f"extendedThinkingBudget has no effect on {target.model}."
