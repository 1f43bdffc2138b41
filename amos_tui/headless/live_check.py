"""The calls of `amos doctor --live`: a few small ones, which show how a real server takes our requests."""

import io
import platform
import re
import time
from collections.abc import AsyncIterator
from importlib.metadata import version
from secrets import token_hex
from typing import Literal

from msgspec.structs import replace

from amos_tui import __version__
from amos_tui.agent.stream import ReplyStream
from amos_tui.config.vendors import family_of, vendor_or_custom
from amos_tui.documents.images import fitted_image
from amos_tui.providers.failures import address
from amos_tui.providers.wire import own_blocks
from amos_tui.routing.amounts import amount_label
from amos_tui.schema.errors import ProviderError, RewordedError
from amos_tui.schema.messages import Message, ToolSchema
from amos_tui.schema.models import ModelRequest, Reply, Target, Usage
from amos_tui.schema.text import one_line
from amos_tui.schema.values import Value
from amos_tui.workbench.bench import Workbench

CALLS = 6
OUTPUT_TOKENS = 2048  # for each, with its reasoning
CACHED_TOKENS = 5000  # some models cache no prompt under 4,096
_SHORT_INPUT_TOKENS = 1000  # more than any of the other requests has
_WEATHER = ToolSchema(
    name="get_weather",
    description="Get the current weather in a city.",
    parameters={"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
)
Verdict = Literal["passed", "failed", "unsure", "skipped"]


class Row(Value):
    """One check's outcome. It is `unsure` when the server took the request, and the model did not play along."""

    check: str
    verdict: Verdict
    detail: str


class _Counted(ReplyStream):
    pieces = 0

    def add_text(self, delta: str) -> None:
        self.pieces += 1
        super().add_text(delta)


class LiveCheck:
    """Makes the calls to one model. Nothing of the user's is sent, nothing is stored, and no outage is retried."""

    def __init__(self, bench: Workbench, target: Target) -> None:
        self._bench = bench
        self._target = replace(target, output_cap=min(OUTPUT_TOKENS, target.window // 16))
        self._cached_tokens = min(CACHED_TOKENS, target.window // 3)
        self._costs: list[float | None] = []
        self._notes: list[str] = []

    @property
    def offer(self) -> str:
        """What the calls will take, at the most."""
        target = self._target
        long = 2 * self._cached_tokens * 3 // 2  # two requests, with a margin for the tokenizer
        most = Usage(
            input=CALLS * _SHORT_INPUT_TOKENS + long, output=CALLS * target.reserve, cache_write=long
        )
        price = self._bench.providers.price(target, most)
        cost = "Its price is unknown" if price is None else f"That is at most {amount_label('cost', price)}"
        return (
            f"This makes {CALLS} calls to {target.model} at {address(target)}, with up to {most.input:,} tokens in "
            f"and {most.output:,} out. {'They are free' if price == 0 else cost}."
        )

    async def rows(self) -> AsyncIterator[Row]:
        for names, check in (
            (["stream"], self._stream),
            (["tool call", "tool result", "reasoning replayed"], self._tools),
            (["image"], self._image),
            (["cache hit"], self._cache),
        ):
            try:
                async for verdict, detail in check():
                    yield self._row(names.pop(0), verdict, detail)
            except ProviderError as error:
                refused_image = error.failure == "image" and names == ["image"] and not self._has("vision")
                yield self._row(
                    names.pop(0),
                    "skipped" if refused_image else "failed",
                    error.said if refused_image else str(error),
                )
                if check == self._stream:
                    return
            for name in names:
                yield self._row(name, "skipped", "It needs the check before it.")

    def report(self, rows: list[Row]) -> str:
        """A Markdown table for a bug report. It names no key, and no address but a vendor's public one."""
        target, sdk = self._target, "anthropic" if self._target.api == "messages" else "openai"
        known = [cost for cost in self._costs if cost is not None]
        cost = amount_label("cost", sum(known)) if len(known) == len(self._costs) else "unknown"
        return "\n".join(
            [
                f"AMOS {__version__}, {sdk} {version(sdk)}, Python {platform.python_version()}, {platform.system()}",
                self._public(
                    f"{target.model} on {target.vendor} ({target.api} API), effort {target.effort or 'default'}"
                ),
                "",
                f"| {'Check':18} | {'Result':7} | Detail |",
                f"|{'-' * 20}|{'-' * 9}|--------|",
                *(f"| {row.check:18} | {row.verdict:7} | {row.detail} |" for row in rows),
                "",
                f"Calls: {len(self._costs)}. Cost: {cost}.",
            ]
        )

    async def _stream(self) -> AsyncIterator[tuple[Verdict, str]]:
        began = time.monotonic()
        reply, sink = await self._ask(
            ModelRequest(instructions="Be brief.", messages=[_user("Count from 1 to 20.")])
        )
        used = sink.usage
        counted = (
            f"{used.input} tokens in, {used.output} out"
            if used.input and used.output
            else "no usage reported"
        )
        sound = sink.pieces > 1 and bool(used.input and reply.message.text.strip())
        yield (
            "passed" if sound else "unsure",
            f"{sink.pieces} pieces in {time.monotonic() - began:.1f} s, {counted}",
        )

    async def _tools(self) -> AsyncIterator[tuple[Verdict, str]]:
        question = _user("What is the weather in Paris?")
        request = ModelRequest(instructions="Use your tools.", messages=[question], tools=[_WEATHER])
        called = (await self._ask(request))[0].message
        if not called.calls:
            yield "unsure", f"It answered without the tool: {one_line(called.text, 80)}"
            return
        call = called.calls[0]
        sound = call.name == _WEATHER.name and "city" in (call.parsed() or {})
        yield "passed" if sound else "failed", one_line(f"{call.name} {call.arguments}", 80)
        calls = tuple(replace(each, id=each.id or f"call_{token_hex(8)}") for each in called.calls)
        results = [Message(role="tool", text="Sunny, 17 degrees.", call_id=each.id) for each in calls]
        history = [question, replace(called, calls=calls), *results]
        answer = (await self._ask(replace(request, messages=history)))[0].message.text
        yield (
            "passed" if "17" in answer or "sunny" in answer.lower() else "unsure",
            one_line(answer, 80) or "No text.",
        )
        if own_blocks(called, self._target):
            yield "passed", "The server took its own reasoning back."
        else:
            yield "skipped", "The model sent no reasoning with its call."

    async def _image(self) -> AsyncIterator[tuple[Verdict, str]]:
        import PIL.Image

        if self._has("tools") and not self._has("vision"):
            yield "skipped", "This model takes no images."
            return
        PIL.Image.new("RGB", (224, 224), "red").save(packed := io.BytesIO(), "PNG")
        image = fitted_image(packed.getvalue(), "red.png")[0]
        shown = replace(_user("Which colour is this image? Answer in one English word."), images=(image,))
        answer = (await self._ask(ModelRequest(instructions="Be brief.", messages=[shown])))[0].message.text
        yield (
            "passed" if "red" in answer.lower() else "unsure",
            f"Of a red square it said: {one_line(answer, 60)}",
        )

    async def _cache(self) -> AsyncIterator[tuple[Verdict, str]]:
        key = token_hex(4)  # so that an earlier run's cache does not count
        filler = f"Be brief. Run {key}. " + "The quick brown fox jumps over the lazy dog. " * (
            self._cached_tokens // 10
        )
        request = ModelRequest(instructions=filler, messages=[_user("Say yes.")], cache_key=key)
        await self._ask(request)
        usage = (await self._ask(request))[1].usage
        if usage.cache_read is None:
            yield "unsure", "The server does not say what it read from a cache."
        else:
            yield (
                "passed" if usage.cache_read else "unsure",
                f"{usage.cache_read} of {usage.input} tokens were cached.",
            )

    async def _ask(self, request: ModelRequest) -> tuple[Reply, _Counted]:
        try:
            return await self._send(request)
        except RewordedError as error:
            self._notes.append(str(error))
            return await self._send(request)

    async def _send(self, request: ModelRequest) -> tuple[Reply, _Counted]:
        target, models, sink = self._target, self._bench.providers, _Counted()
        provider = await models.provider(target)
        try:
            reply = await provider.stream(provider.encode(request, target), target, sink)
        except ProviderError as error:
            self._costs.append(models.price(target, sink.usage) if error.billable else 0.0)
            raise
        self._costs.append(models.price(target, sink.usage))
        return reply, sink

    def _has(self, feature: str) -> bool:
        return feature in family_of(self._target.vendor, self._target.model).features

    def _row(self, check: str, verdict: Verdict, detail: str) -> Row:
        text, self._notes = " ".join([detail, *self._notes]), []
        return Row(check=check, verdict=verdict, detail=one_line(self._public(text), 500).replace("|", "/"))

    def _public(self, text: str) -> str:
        if not vendor_or_custom(self._target.vendor).base_url.startswith(f"https://{address(self._target)}"):
            text = text.replace(address(self._target), "the server")
        return re.sub(r"\w+://\S+|(?<=the server)/\S+", "…", self._bench.secrets.mask(text))


def _user(text: str) -> Message:
    return Message(role="user", text=text)
