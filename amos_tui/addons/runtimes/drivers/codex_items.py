"""Translates Codex's notifications and approval requests into harness reports."""

import json
import shlex

from msgspec.structs import replace

from amos_tui.addons.runtimes.drivers.child import SeenCalls
from amos_tui.harness.driver import Observer
from amos_tui.harness.events import (
    STOPPED,
    Ending,
    Gauged,
    Planned,
    Remarked,
    Said,
    StepStatus,
    ToolEnded,
    ToolUse,
    Used,
    added,
    outcome_of,
)
from amos_tui.schema.live import ReasoningDelta, TextDelta, ToolOutput
from amos_tui.schema.models import Usage
from amos_tui.schema.outcomes import Outcome
from amos_tui.schema.values import Json
from amos_tui.tools.editing.diffs import unified_diff

TAIL_CHARACTERS = 2000
_STEPS: dict[str, StepStatus] = {"inProgress": "in_progress", "completed": "completed"}
_SHELLS = {f"{folder}/{shell}" for folder in ("/bin", "/usr/bin") for shell in ("bash", "zsh", "sh")}


class NotificationReader:
    """Reports one turn's Codex notifications to the observer, and passes on its approval requests."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._seen_calls = SeenCalls()
        self._uses: dict[str, ToolUse] = {}
        self._tails: dict[str, str] = {}
        self._usage = Usage()
        self._total: Json = {}

    async def read(self, method: str, note: Json) -> Ending | None:
        report = self._observer.report
        match method:
            case "item/agentMessage/delta":
                await report(TextDelta(text=note["delta"]))
            case "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta":
                await report(ReasoningDelta(text=note["delta"]))
            case "item/commandExecution/outputDelta":
                call_id = note["itemId"]
                self._tails[call_id] = (self._tails.get(call_id, "") + note["delta"])[-TAIL_CHARACTERS:]
                await report(ToolOutput(call_id=call_id, tail=self._tails[call_id]))
            case "item/started" if use := _use(note["item"]):
                self._uses[use.id] = use
                await report(use)
                self._seen_calls.add(use.id)
            case "item/completed":
                await self._read_item(note["item"])
            case "turn/plan/updated":
                steps = ((_STEPS.get(step["status"], "pending"), step["step"]) for step in note["plan"])
                await report(Planned(steps=tuple(steps)))
            case "thread/tokenUsage/updated":
                await self._read_usage(note["tokenUsage"])
            case "error" if note.get("willRetry"):
                await report(Remarked(text=note["error"]["message"], level="warning"))
            case "turn/completed":
                turn = note["turn"]
                failed = Ending(
                    status="failed", reason=(turn.get("error") or {}).get("message", "It failed.")
                )
                return {"completed": Ending(), "interrupted": STOPPED}.get(turn["status"], failed)
        return None

    async def permits(self, request: Json) -> bool:
        call_id = request.get("itemId", "")
        await self._seen_calls.wait_for(call_id)
        use = self._uses.get(call_id) or ToolUse(id=call_id, name="apply_patch", arguments=request)
        if request.get("command"):
            use = _command(call_id, request)
        beyond = ("reason", "grantRoot", "networkApprovalContext", "additionalPermissions")
        wishes = "; ".join(str(request[key]) for key in beyond if request.get(key))
        warning = f"asks to leave its sandbox: {wishes}" if wishes else ""
        return await self._observer.permit(replace(use, warning=warning)) is None

    async def _read_item(self, item: Json) -> None:
        if item["type"] in ("agentMessage", "plan"):
            await self._observer.report(Said(text=item["text"]))
        elif item["type"] == "contextCompaction":
            await self._observer.report(Remarked(text="Codex compacted its context."))
        elif use := _use(item):
            self._uses.pop(use.id, None)
            self._tails.pop(use.id, None)
            status = item.get("status", "completed")
            outcome = outcome_of(status == "completed", item.get("exitCode"))
            if status == "declined":
                outcome = Outcome(status="denied", completion="not_started")
            given = next(filter(None, map(item.get, ("error", "result", "results"))), None)
            output = item.get("aggregatedOutput") or (
                json.dumps(given, ensure_ascii=False) if given else use.diff
            )
            await self._observer.report(ToolEnded(use=use, output=output, outcome=outcome))

    async def _read_usage(self, figures: Json) -> None:
        last = figures["last"]
        await self._observer.report(
            Gauged(tokens=last["totalTokens"], window=figures.get("modelContextWindow"))
        )
        if figures["total"] != self._total:  # it repeats itself when only its rate limits have changed
            self._total = figures["total"]
            call = Usage(
                input=last["inputTokens"],
                output=last["outputTokens"],
                cache_read=last["cachedInputTokens"],
                cache_write=last.get("cacheWriteInputTokens"),
                reasoning=last["reasoningOutputTokens"],
            )
            self._usage = added(self._usage, call)
            await self._observer.report(Used(usage=self._usage))


def _use(item: Json) -> ToolUse | None:
    call_id = item["id"]
    match item["type"]:
        case "commandExecution":
            return _command(call_id, item)
        case "fileChange":
            changes = item["changes"]
            paths = [path for c in changes for path in (c["path"], c["kind"].get("move_path")) if path]
            diff = "\n".join(map(_diff, changes))
            return ToolUse(id=call_id, name="apply_patch", kind="edit", paths=tuple(paths), diff=diff)
        case "mcpToolCall":
            name = f"{item['server']}/{item['tool']}"
            return ToolUse(id=call_id, name=name, arguments={"arguments": item.get("arguments")})
        case "webSearch":
            return ToolUse(id=call_id, name="web_search", kind="read", summary=item["query"], remote=True)
        case "imageView":
            return ToolUse(id=call_id, name="view_image", kind="read", paths=(item["path"],))
        case "collabAgentToolCall":
            return ToolUse(id=call_id, name=item["tool"], kind="think", summary=item.get("prompt") or "")
    return None


def _command(call_id: str, item: Json) -> ToolUse:
    command = item["command"]
    try:
        words = shlex.split(command)
    except ValueError:
        words = []
    # Codex wraps each command in the user's shell. A shell from anywhere else is part of the command.
    if len(words) == 3 and words[0] in _SHELLS and words[1] in ("-lc", "-c"):
        command = words[2]
    return ToolUse(
        id=call_id,
        name="shell",
        kind="command",
        summary=command,
        arguments={"command": command},
        command=command,
        folder=item.get("cwd") or "",
    )


def _diff(change: Json) -> str:
    """The diff of one file change. For a new or deleted file, Codex gives the content instead of a diff."""
    text: str = change["diff"]
    kind = change["kind"]["type"]
    return unified_diff("", text) if kind == "add" else unified_diff(text, "") if kind == "delete" else text
