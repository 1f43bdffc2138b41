"""/config."""

import json
from collections.abc import Iterator

from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result, Table, Text
from amos_tui.config.section import all_sections
from amos_tui.schema.errors import UsageError
from amos_tui.workbench.bench import Workbench

_KEPT_BY_RESET = ("connectors", "connector", "model")


def _settings(bench: Workbench) -> dict[str, object]:
    """Every dotted key with its value in force."""

    def flat(prefix: str, table: dict[str, object]) -> Iterator[tuple[str, object]]:
        for name, setting in table.items():
            key = f"{prefix}.{name}".strip(".")
            if name in ("env", "headers") and isinstance(setting, dict):  # these often hold credentials
                yield key, dict.fromkeys(setting, "(hidden)")
            elif isinstance(setting, dict) and setting:
                yield from flat(key, setting)
            else:
                yield key, bench.session.clean_text(setting) if isinstance(setting, str) else setting

    found: dict[str, object] = {}
    for key, section in sorted(all_sections().items()):
        table = bench.settings.get(section).model_dump(mode="json")
        found.update(flat(key, table["entries"] if section.NAMED else table))
    return found


def _saved(bench: Workbench, changes: dict[str, object], message: str) -> Result:
    bench.save_settings(changes)
    return Text(text=message)


@command("config", "Show the settings, or one of them", "[KEY]", aliases="cfg settings", complete=_settings)
@command("config get", "Show one setting", "KEY", complete=_settings)
async def show(call: Invocation) -> Result:
    wanted = "".join(call.words(0, 1))
    settings = call.bench.settings
    found = {k: v for k, v in _settings(call.bench).items() if not wanted or f"{k}.".startswith(f"{wanted}.")}
    if not found:
        raise UsageError(f"There is no setting {wanted}. /config lists them.")
    rows = [
        (
            key,
            "unset" if v is None else json.dumps(v, ensure_ascii=False),
            "" if settings.is_set(key) else "default",
        )
        for key, v in found.items()
    ]
    return Table(
        title="Settings", columns=("key", "value", "from"), rows=rows, note=str(settings.path), data=found
    )


@command("config set", "Save a setting; null removes it", "KEY VALUE", complete=_settings)
async def set_value(call: Invocation) -> Result:
    (key,), text = call.words_then_text(1)
    try:
        setting = json.loads(text)
    except (ValueError, RecursionError):
        setting = text
    if key.partition(".")[0] == "connectors":
        call.bench.runs.require_idle("change a connector")
        call.bench.providers.reconnect()
    return _saved(call.bench, {key: setting}, f"Saved {key}.")


@command("config reset", "Restore the defaults, keeping the connectors and model", "[--yes]")
async def reset(call: Invocation) -> Result:
    if not await call.confirm("Restore the default settings?", "Your allowlist and blocklist go too."):
        return Text(text="Nothing changed.")
    keys = [*all_sections()[""].model_fields, *filter(None, all_sections())]
    return _saved(
        call.bench, dict.fromkeys(k for k in keys if k not in _KEPT_BY_RESET), "Restored the defaults."
    )
