"""The checks of `amos doctor`. A failed check does not stop those that are independent of it."""

import asyncio
import os
import platform
import shutil
import sys
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from amos_tui import __version__
from amos_tui.config.connectors import ConnectorBook
from amos_tui.config.folders import Folders, find_folders
from amos_tui.config.network import proxy_name
from amos_tui.config.sections.general import General
from amos_tui.config.settings import Settings
from amos_tui.config.themes import read_palette, theme_files
from amos_tui.config.vendors import find_vendor, vendor_or_custom
from amos_tui.headless.nobody import Nobody
from amos_tui.masking.secrets import Secrets
from amos_tui.schema.errors import AmosError
from amos_tui.schema.launch import Launch
from amos_tui.schema.live import Announcement
from amos_tui.schema.models import Target
from amos_tui.schema.text import plural, short_size
from amos_tui.store import health
from amos_tui.store.database import Store
from amos_tui.wiring import new_workbench
from amos_tui.workbench import setup
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.features.connections import Connections

LOW_DISK_BYTES = 200_000_000


class Finding(Struct, frozen=True):
    """One line of the doctor's report."""

    topic: str
    text: str
    verdict: Literal["ok", "warning", "failed"] = "ok"


async def examine(launch: Launch) -> list[Finding]:
    """Run the checks, and return their findings with secrets masked."""
    folders, secrets = find_folders(launch.home), Secrets()
    found = [Finding("amos", f"{__version__}, on Python {platform.python_version()}, {platform.system()}")]
    try:
        settings = Settings(folders.config_file)
        connectors = ConnectorBook(settings, folders, launch, secrets)
    except AmosError as error:
        found += [
            Finding("config", str(error), "failed"),
            Finding("keys", "Not checked: fix the above.", "warning"),
        ]
    else:
        found += _config(settings, folders)
        found += await asyncio.to_thread(lambda: list(_keys(connectors, folders)))
    found += await _store(folders)
    if any(finding.verdict == "failed" and finding.topic != "keys" for finding in found):
        found.append(Finding("model", "Not checked: fix the above.", "warning"))
    else:
        found += await _start_up(launch, {finding.text for finding in found})
    return [replace(f, text=secrets.mask(f.text)) for f in (*found, *_terminal(), *_programs())]


def _config(settings: Settings, folders: Folders) -> Iterator[Finding]:
    yield Finding(
        "config",
        str(settings.path) + (" is not there, so the defaults apply" if not settings.path.exists() else ""),
    )
    yield from (Finding("config", warning, "warning") for warning in settings.warnings)
    for name in dict.fromkeys([settings.get(General).theme, *theme_files(folders)]):
        try:
            read_palette(folders, name)
        except AmosError as error:
            yield Finding("theme", str(error), "warning")


async def _model(bench: Workbench) -> list[Finding]:
    """Check the model in use.

    As at a launch, the user's own server is asked for what the settings leave open.
    """
    try:
        if agent := bench.external_agent:
            install = agent.missing()
            text = f"The runtime {agent.name} chooses it." + (f" It needs {install}." if install else "")
            return [Finding("model", text, "failed" if install else "ok")]
        await bench.feature(Connections).learn_window(bench.spec().route.target)
        target = bench.spec().route.target
        if vendor_or_custom(target.vendor).cloud:
            await bench.providers.provider(target)  # its client checks the region or the project
        proxy = proxy_name(target.base_url)
        return [
            _described(target),
            *[Finding("model", f"It is reached through the proxy {proxy}.")] * bool(proxy),
        ]
    except AmosError as error:
        return [Finding("model", str(error), "failed")]


def _described(target: Target) -> Finding:
    text = f"{target.model} at {target.base_url} ({target.api}), with a window of {target.window:,} tokens"
    if target.window_source == "guessed":
        return Finding(
            "model", f"{text}, which is a guess. Set context_window, or --context-window.", "warning"
        )
    return Finding("model", f"{text} ({target.window_source})")


def _keys(connectors: ConnectorBook, folders: Folders) -> Iterator[Finding]:
    """Check each connector's key, and the key file's permissions.

    A missing key is a failure only if its connector is the one in use.
    """

    def check(name: str) -> Finding:
        source = connectors.key_source(name)
        if connectors.find(name).token_url:
            return Finding("keys", f"{name}: gets a token from its server, which was not asked", "warning")
        connectors.key(name)
        connectors.headers(name)
        signs = find_vendor(connectors.find(name).vendor).cloud == "bedrock"
        where = {
            "none": "signs with your AWS credentials" if signs else "sends no key",
            "file": "has a saved key",
            "command": "gets a key from its command",
        }
        return Finding("keys", f"{name}: {where.get(source.kind, f'has a key in ${source.detail}')}")

    try:
        in_use = [connectors.selection().connector]
    except AmosError:  # the check of the model says so
        in_use = []
    for name in dict.fromkeys([*in_use, *connectors.all()]):
        try:
            yield check(name)
        except AmosError as error:
            yield Finding("keys", str(error), "failed" if name in in_use else "warning")
    if folders.key_file.exists() and folders.key_file.stat().st_mode & 0o077:
        yield Finding(
            "keys", f"Others can read {folders.key_file}. Run: chmod 600 {folders.key_file}", "failed"
        )


async def _store(folders: Folders) -> list[Finding]:
    path = folders.store_file
    try:
        store = await Store.open(path)
        try:
            problems, sessions = await store.read(health.damage), await store.read(health.session_count)
            await store.write(lambda db: None)
        finally:
            await store.close()
    except AmosError as error:
        return [Finding("store", str(error), "failed")]
    if problems:
        return [
            Finding("store", f"{path} is damaged ({problems[0]}). Move it aside for a fresh one.", "failed")
        ]
    free = shutil.disk_usage(path.parent).free
    text = (
        f"{path}: {plural(sessions, 'session')} in {short_size(path.stat().st_size)}, {short_size(free)} free"
    )
    return [Finding("store", text, "warning" if free < LOW_DISK_BYTES else "ok")]


async def _start_up(launch: Launch, said: set[str]) -> list[Finding]:
    """Open a workbench, and report what only its features can detect.

    That is broken tools, prompts, routes or project files.
    """
    found: list[Finding] = []

    def listen(signal: object) -> None:
        if isinstance(signal, Announcement) and signal.level != "info" and signal.text not in said:
            found.append(Finding("start-up", signal.text, "warning"))

    try:
        bench = new_workbench(replace(launch, resume=False, session=None, pins=()), Nobody())
        bench.channel.subscribe(listen)
        async with bench:
            found.append(
                Finding(
                    "start-up", f"{plural(len(bench.all_tools()), 'tool')} load in {bench.workspace.root}"
                )
            )
            found += [Finding("set-up", text) for text in setup.loaded(bench)]
            found += [Finding("set-up", f"Not used: {text}", "warning") for text in await setup.unused(bench)]
            found += [await _sandbox(bench), *await _model(bench)]
    except AmosError as error:
        found += [Finding("start-up", str(error), "failed")]
    return found


async def _sandbox(bench: Workbench) -> Finding:
    if not await bench.confiner.works(bench.workspace):
        return Finding(
            "sandbox", f"None, so commands ask before they run. {bench.confiner.problem}", "warning"
        )
    return Finding("sandbox", "It passed its self-test, so commands run unasked in edit mode.")


def _terminal() -> Iterator[Finding]:
    name = os.environ.get("TERM", "")
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()) or name in ("", "dumb"):
        yield Finding("terminal", "None here. `amos run` works; the workbench needs one.", "warning")
        return
    columns, rows = shutil.get_terminal_size()
    full = os.environ.get("COLORTERM") in ("truecolor", "24bit")
    colours = "no colours" if os.environ.get("NO_COLOR") else "full colour" if full else "a limited palette"
    panes = "all five panes show" if columns >= 120 else "the side panes open on demand (F2 to F5)"
    yield Finding("terminal", f"{name}, {columns}x{rows}, {colours}: {panes}")
    if columns < 80 or rows < 24:
        yield Finding("terminal", "It is smaller than 80x24, so some of the screen is cut.", "warning")
    if "utf" not in sys.stdout.encoding.lower():
        yield Finding("terminal", "Its encoding is not UTF-8. Set LANG, as in LANG=C.UTF-8.", "warning")


def _programs() -> Iterator[Finding]:
    editor = (os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi").strip().partition(" ")[0]
    without = {
        "bash": "commands run in /bin/sh",
        "rg": "grep is slower",
        editor: "Ctrl+G has no editor: set $VISUAL",
    }
    if present := [program for program in without if shutil.which(program)]:
        yield Finding("programs", ", ".join(present))
    for program in sorted(without.keys() - present):
        yield Finding("programs", f"{program} was not found, so {without[program]}.", "warning")
