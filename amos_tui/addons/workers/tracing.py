"""OpenTelemetry spans for a run, its model calls and its tools. They hold names and figures, never content."""

import time
from contextlib import AbstractContextManager

from amos_tui.addons.workers.audio import PURPOSE
from amos_tui.addons.workers.host import Host
from amos_tui.config.sections.workers import WorkerSettings
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.calls import CallEnded
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.values import Json


class Spans(AbstractContextManager[None]):
    """A context manager that traces one run, if tracing is on."""

    def __init__(self, host: Host, receipt: Json) -> None:
        self._host, self._receipt, self._tracer = host, receipt, host.tracer
        self._ids = {"agentmug.run.id": receipt["runId"], "agentmug.agent.id": receipt["agentId"]}

    def __enter__(self) -> None:
        if self._tracer or self._host.settings.get(WorkerSettings).tracing:
            from opentelemetry import trace

            self._trace, self._tracer = trace, self._tracer or trace.get_tracer("amos_tui.addons.workers")
            self._run = self._tracer.start_span("worker.run", attributes=self._ids)
            self._unsubscribe = self._host.session.channel.subscribe(self._follow)

    def __exit__(self, *error: object) -> None:
        if self._tracer:
            self._unsubscribe()
            status, codes = self._receipt.get("status", "failed"), self._trace.StatusCode
            self._run.set_attribute("agentmug.run.status", status)
            self._run.set_status(codes.OK if status in ("succeeded", "paused") else codes.ERROR)
            self._run.end()

    def _follow(self, signal: object) -> None:
        match event := signal.event if isinstance(signal, Logged) else None:
            case CallEnded() if event.purpose == PURPOSE:
                facts: Json = {"provider": event.target.vendor, "audio_tokens": event.usage.input}
                self._span(
                    "transcription", "transcription", event.seconds, event.status == "completed", facts
                )
            case CallEnded():
                usage, cents = event.usage, None if event.cost is None else event.cost * 100
                tokens = None if usage.input is None or usage.output is None else usage.input + usage.output
                facts = {"model": event.target.model, "tokens": tokens, "cost_cents": cents}
                self._span("llm.call", "llm", event.seconds, event.status == "completed", facts)
            case ToolFinished() if event.outcome.completion != "not_started":
                self._span("tool.call", "tool", event.seconds, event.outcome.ok, {"name": event.tool})

    def _span(self, name: str, prefix: str, seconds: float | None, ok: bool, facts: Json) -> None:
        """Emit a span for a call that has already ended. Unknown attributes are left out."""
        assert self._tracer
        facts["latency_ms"] = None if seconds is None else round(seconds * 1000)
        known = {f"agentmug.{prefix}.{key}": fact for key, fact in facts.items() if fact is not None}
        began, parent = time.time_ns() - int((seconds or 0) * 1e9), self._trace.set_span_in_context(self._run)
        span = self._tracer.start_span(name, parent, attributes=self._ids | known, start_time=began)
        span.set_status(self._trace.StatusCode.OK if ok else self._trace.StatusCode.ERROR)
        span.end()
