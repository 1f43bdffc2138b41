"""The form that is filled in before a run, and the WorkerInputs that its answers make."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Self

from msgspec.structs import replace

from amos_tui.addons.workers import bindings
from amos_tui.addons.workers.format.shape import Parameter
from amos_tui.addons.workers.host import Host
from amos_tui.addons.workers.parameters import default_of
from amos_tui.addons.workers.plan import Plan, make_plan
from amos_tui.config.vendors import vendors
from amos_tui.schema.errors import AmosError
from amos_tui.schema.events.workers import WorkerInputs
from amos_tui.schema.values import Json, Value
from amos_tui.store import workers

MOST_PATHS = 5000
_LAPSED = ("snapshot_changed", "binding_not_ready")


class Field(Value):
    """One field of the form."""

    key: str  # the subject of its gaps
    label: str
    start: str = ""
    hint: str = ""
    required: bool = False
    choices: Sequence[str] = ()
    path: bool = False
    multiline: bool = False


@dataclass
class Form:
    """The fields for a worker's parameters, sources, tools, model and message."""

    host: Host
    plan: Plan  # the latest, whose gaps the user has been shown
    fields: list[Field]
    saved: Json  # the bindings

    @classmethod
    async def of(cls, host: Host, plan: Plan, own_tools: Sequence[str]) -> Self:
        """Build the form for a plan, filled in with the answers from last time."""
        store, key, definition = host.session.store, plan.worker.key, plan.worker.definition
        earlier, saved = (
            await store.read(workers.state, key, "form"),
            await store.read(workers.state, key, "binding"),
        )
        mapping = await store.read(workers.state, key, "mapping")
        fields = [_parameter(parameter, earlier) for parameter in definition.parameters]
        for source in definition.sources:
            about = [
                source.description,
                f"A {source.kind}"
                + (f": {', '.join(source.accepts.file_types)}" if source.accepts.file_types else ""),
                *source.structure.required,
            ]
            start = saved.get(source.id, {}).get("path", "")
            start = start and host.workspace.show(host.path(start))
            field = Field(
                key=f"source:{source.id}",
                label=source.label,
                start=start,
                hint="\n".join(filter(None, about)),
            )
            fields.append(replace(field, required=source.required, path=True))
        hint = "One of your MCP or custom tools to stand behind this name. Leave it empty to go on without."
        fields += [
            Field(
                key=f"tool:{wire.name}",
                label=f"Tool {wire.name}",
                start=mapping.get(wire.name, ""),
                hint=hint,
                choices=own_tools,
            )
            for wire in plan.tools
            if wire.gap or wire.name in mapping
        ]
        target, hint = plan.route and plan.route.target, "A connector and a model. Your data goes there."
        start = f"{target.connector} {target.model}" if target else earlier.get("model", "")
        fields.append(
            Field(key="model", label="Model", start=start, hint=hint, required=True, choices=_models(host))
        )
        hint = f"A file to go with the message: {', '.join(definition.inputs.accepts)}."
        fields.append(Field(key="file", label="Attach", hint=hint, path=True))
        fields.append(
            Field(
                key="input", label="Message", start=plan.run_inputs.input, hint=definition.inputs.placeholder
            )
        )
        return cls(host, plan, fields, saved)

    def completions(self, field: Field, typed: str) -> list[str]:
        """The choices or paths that complete `typed`. It blocks, since it may list a folder."""
        if not field.path:
            matching = [choice for choice in field.choices if typed.lower() in choice.lower()]
            return list(field.choices) if typed in field.choices else matching
        folder, slash, start = typed.rpartition("/")
        with suppress(OSError, AmosError), os.scandir(self.host.path(folder + slash)) as entries:
            found = (
                e for e in entries if e.name.lower().startswith(start.lower()) and (start or e.name[0] != ".")
            )
            return sorted(f"{folder}{slash}{e.name}{'/' * e.is_dir()}" for e in islice(found, MOST_PATHS))
        return []

    async def submit(self, answers: Mapping[str, str]) -> WorkerInputs | None:
        """Check the answers, save them with the bindings, and return the run's inputs.

        If a gap still stops the run, it saves nothing and returns None, and `plan` lists the gaps.
        """
        host, worker, store = self.host, self.plan.worker, self.host.session.store
        grouped: dict[str, dict[str, str]] = {"parameter": {}, "source": {}, "tool": {}}
        for key, answer in answers.items():
            kind, _, name = key.partition(":")
            grouped.get(kind, {})[name] = answer.strip()
        # The user has seen these gaps, so running binds their sources anew.
        lapsed = {gap.subject for gap in self.plan.gaps if gap.code in _LAPSED}
        paths = {name: path and str(host.path(path)) for name, path in grouped["source"].items()}
        changed = {
            name: path
            for name, path in paths.items()
            if path != self.saved.get(name, {}).get("path", "")
            or f"source:{name}" in lapsed
            or name in self.plan.run_inputs.sources
        }
        connector, _, model = answers["model"].strip().rpartition(" ")
        if not connector and model in host.connectors.all():
            connector, model = model, ""
        run_inputs = WorkerInputs(
            input=answers["input"],
            files=tuple(filter(None, [answers["file"].strip()])),
            parameters=grouped["parameter"],
            sources=changed,
            tools=grouped["tool"],
            connector=connector.strip() or None,
            model=model or None,
        )
        if (route := self.plan.route) and (route.target.connector, route.target.model) == (connector, model):
            run_inputs = replace(
                run_inputs, connector=self.plan.run_inputs.connector, model=self.plan.run_inputs.model
            )
        self.plan = await make_plan(host, worker, run_inputs)
        if not self.plan.ready:
            return None
        for name, path in changed.items():
            await (bindings.bind(host, worker, name, path) if path else bindings.unbind(host, worker, name))
        for name, tool in run_inputs.tools.items():
            await store.write(workers.put, worker.key, "mapping", name, tool)
        for key, answer in answers.items():
            if key == "model" or key.startswith("parameter:"):
                await store.write(workers.put, worker.key, "form", key, host.session.clean_text(answer))
        return replace(run_inputs, sources={})


def _parameter(parameter: Parameter, earlier: Json) -> Field:
    key, artifact = f"parameter:{parameter.name}", parameter.artifact
    options = parameter.options if parameter.type == "select" else []
    hint = [
        parameter.description or parameter.placeholder,
        *((f"A file: {', '.join(artifact.accepts)}", *artifact.structure) if artifact else ()),
    ]
    hint += [
        f"{option.value}: {option.label}."
        for option in options
        if option.label.lower() != option.value.lower()
    ]
    return Field(
        key=key,
        label=parameter.label,
        start=earlier.get(key) or default_of(parameter),
        hint="\n".join(filter(None, hint)) or f"A value of the type {parameter.type}.",
        required=parameter.required,
        choices=["true", "false"] if parameter.type == "boolean" else [option.value for option in options],
        path=parameter.type == "file",
        multiline=parameter.type == "text",
    )


def _models(host: Host) -> list[str]:
    connectors, found = host.connectors, []
    with suppress(AmosError):
        chosen = connectors.selection()
        if chosen.model:
            found.append(f"{chosen.connector} {chosen.model}")
    for name, connector in connectors.all().items():
        usual = vendors().get(connector.vendor)
        found += [
            f"{name} {model}" for model in connector.models or [usual.default_model if usual else ""] if model
        ]
    return list(dict.fromkeys(found))
