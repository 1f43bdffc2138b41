"""Detecting a run that repeats itself or keeps failing."""

import json
import re
from collections import Counter
from hashlib import sha256

from amos_tui.config.sections.limits import LoopSettings
from amos_tui.schema.events.limits import Finding
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.messages import ToolCall
from amos_tui.schema.outcomes import BAD_CALL
from amos_tui.schema.text import one_line, plural

POLLING_TOOLS = ("job",)
_WAITS = re.compile(r"(?:^|[;&|(\n]|\bdo)\s*sleep\s+\.?\d")


class LoopDetector:
    """Tracks one run's progress. Any new result that is not a failure counts, and so does waiting."""

    def __init__(self, settings: LoopSettings) -> None:
        self._settings = settings
        self._seen: set[bytes] = set()
        self._repeats: Counter[bytes] = Counter()
        self._exhausted: set[bytes] = set()  # calls that must not run again before some progress
        self._failed_steps = 0
        self._begin_step()

    def note_progress(self) -> None:
        """Record progress, which clears the counts of repeats and failures."""
        self._repeats.clear()
        self._exhausted.clear()
        self._failed_steps = 0
        self.progressed = True

    def refusal(self, call: ToolCall) -> str | None:
        """Why the call must not run, if it has given the same result too often."""
        if not self._exhausted or _key(call) not in self._exhausted:
            return None
        times = plural(self._settings.max_repeated_results, "time")
        return f"Not run: the same call has given the same result {times}. Use that result, or try something else."

    def note(self, call: ToolCall, finished: ToolFinished, content: bytes) -> None:
        """Count a finished call as progress, a repeat or a failure."""
        outcome, key = finished.outcome, _key(call)
        label = one_line(f"{finished.tool} {finished.summary}", 80)
        if key in self._exhausted:
            self._repeated = label
        elif outcome.ok or (outcome.completion == "settled" and outcome.detail.startswith("exit ")):
            self._worked = True
            result = key + sha256(content).digest() + outcome.detail.encode(errors="replace")
            if result not in self._seen or self._waits(call):
                self._seen.add(result)
                self.note_progress()
            self._repeats[result] += 1
            if self._repeats[result] >= self._settings.max_repeated_results and not self._waits(call):
                self._exhausted.add(key)
                self._repeated = label
        else:
            self._malformed |= outcome.detail == BAD_CALL

    def end_step(self) -> tuple[Finding, str] | None:
        """End a step, once all its calls are noted, and return what is wrong, if anything."""
        settings = self._settings
        self._failed_steps = 0 if self._worked else self._failed_steps + 1
        finding: tuple[Finding, str] | None = None
        if self._repeated and (settings.max_repeated_results == 1 or not self.progressed):
            times = plural(settings.max_repeated_results, "time")
            finding = "repeated_results", f"No progress: {self._repeated} gave the same result {times}."
        elif self._malformed and not self._worked:
            finding = "malformed_calls", "The tool call was malformed, so nothing ran."
        elif self._failed_steps >= settings.max_consecutive_tool_failures:
            finding = (
                "tool_failures",
                f"Every tool call failed in {plural(self._failed_steps, 'step')} in a row.",
            )
        self._begin_step()
        return finding

    def _begin_step(self) -> None:
        self.progressed = self._worked = self._malformed = False
        self._repeated = ""

    def _waits(self, call: ToolCall) -> bool:
        if call.name == "bash" and _WAITS.search(str((call.parsed() or {}).get("command"))):
            return True
        return call.name in POLLING_TOOLS or call.name in self._settings.repeatable_tools


def _key(call: ToolCall) -> bytes:
    """A hash of a call that ignores spacing, the order of keys and a command's description."""
    arguments = call.parsed() or {}
    if call.name == "bash":
        arguments.pop("description", None)
    return sha256(json.dumps([call.name, arguments], sort_keys=True).encode()).digest()
