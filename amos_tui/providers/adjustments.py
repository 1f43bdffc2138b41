"""What a server has refused in a request's form, and how later requests avoid it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from amos_tui.config.vendors import vendor_or_custom
from amos_tui.providers.failures import ROLES_MUST_ALTERNATE
from amos_tui.providers.wire import within_limit
from amos_tui.schema.errors import ProviderError, RewordedError
from amos_tui.schema.jsontext import from_json, to_json
from amos_tui.schema.messages import ToolSchema
from amos_tui.schema.models import Target, WireRequest
from amos_tui.schema.text import one_line
from amos_tui.schema.values import Json

LEAST_LIMIT = 1024  # a smaller number in an error is not a model's limit on output
_CAP_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_ABOUT_THE_CAP = re.compile(r"max(imum)?.?(completion.?|output.?|new.?)?tokens", re.IGNORECASE)
_ABOUT_A_SCHEMA = re.compile(r"schema|parameters|function_declarations", re.IGNORECASE)
_KEYWORDS = ("$ref", "pattern", "format", "oneOf")
_TOOL_POSITION = re.compile(r"(?:function_declarations|tools)[.\[](\d+)")


class Adjustments:
    """Learns from one connector's refusals, model by model, for as long as it stays connected."""

    def __init__(self) -> None:
        self.summaries = True  # of reasoning
        self.alternating: set[str] = set()  # the models whose chat template wants user and assistant in turn
        self._output_limits: dict[str, int] = {}  # 0 where a cap of our own choice is refused
        self._refused_tools: set[tuple[str, str]] = set()

    def output_cap(self, target: Target) -> int | None:
        """The cap to send. With none chosen, one is sent only where the vendor's default would be too low."""
        needed = target.api == "messages" or "needs_output_cap" in vendor_or_custom(target.vendor).quirks
        limit = self._output_limits.get(target.model)
        if not (target.output_cap or (needed and limit != 0)):
            return None
        wanted = target.reserve if target.api == "messages" else target.output_cap or target.reserve
        return min(within_limit(wanted, target), limit or wanted)

    def offered(self, tools: Sequence[ToolSchema], target: Target) -> list[ToolSchema]:
        return [tool for tool in tools if (target.model, tool.name) not in self._refused_tools]

    @contextmanager
    def learning(self, wire: WireRequest, target: Target) -> Iterator[None]:
        """Turns a refusal that the next encoding will avoid into RewordedError."""
        try:
            yield
        except ProviderError as error:
            if error.failure in ("auth", "outage") or not error.said:
                raise
            sent = from_json(wire.opening + b"]}")
            if (
                change := self._form(error, target)
                or self._cap(error, sent, target)
                or self._tool(error, sent, target)
            ):
                raise RewordedError(change, "request", billable=error.billable) from None
            raise

    def _form(self, error: ProviderError, target: Target) -> str:
        if self.summaries and re.search(r"reasoning[. ]summar", error.said):
            self.summaries = False  # OpenAI gives them only to a verified organisation
            return f"{target.connector} gives no reasoning summaries, so AMOS now leaves them out."
        if (
            target.api == "chat"
            and target.model not in self.alternating
            and ROLES_MUST_ALTERNATE.search(error.said)
        ):
            self.alternating.add(target.model)
            return (
                f"{target.model} wants user and assistant in turn, so AMOS now joins neighbouring messages."
            )
        return ""

    def _cap(self, error: ProviderError, sent: Json, target: Target) -> str:
        cap = next((sent[name] for name in _CAP_FIELDS if name in sent), 0)
        per_minute = (
            error.http_status == 413 and error.failure == "request"
        )  # Groq's allowance counts the cap
        if not (cap and (per_minute or _ABOUT_THE_CAP.search(error.said))):
            return ""
        numbers = map(int, re.findall(r"(?<![\w.-])\d{4,7}(?![\w-])", error.said))
        named = max((n for n in numbers if LEAST_LIMIT <= n < cap), default=0)
        if named and error.failure == "request" and not per_minute:
            self._output_limits[target.model] = named
            return f"{target.model} writes at most {named:,} tokens, so AMOS now asks for no more."
        if target.output_cap or target.api == "messages":
            return ""
        self._output_limits[target.model] = 0
        return (
            f"{target.connector} refused room for {cap:,} tokens of output, so its own default now applies."
        )

    def _tool(self, error: ProviderError, sent: Json, target: Target) -> str:
        if not _ABOUT_A_SCHEMA.search(error.said):
            return ""
        tools = [tool.get("function", tool) for tool in sent.get("tools", ())]
        named = [tool for tool in tools if re.search(rf"""['"`]{re.escape(tool["name"])}['"`]""", error.said)]
        if positions := _TOOL_POSITION.findall(error.said):
            named = named or tools[int(positions[-1]) :][:1]
        if argument := re.search(r"At path 'properties\.([^.']+)", error.said):  # Moonshot names nothing else
            named = (
                named
                or [t for t in tools if argument[1] in t.get("parameters", {}).get("properties", ())][-1:]
            )
        if (
            not named and "schema" in error.said.lower()
        ):  # llama.cpp names none, and ours are known to be sound
            foreign = [tool for tool in tools if "__" in tool["name"]]
            words = [
                b'"%s":' % word.encode()
                for word in _KEYWORDS
                if word.strip("$").lower() in error.said.lower()
            ]
            named = [tool for tool in foreign if any(word in to_json(tool) for word in words)] or foreign
        if not (names := [tool["name"] for tool in named]):
            return ""
        self._refused_tools |= {(target.model, name) for name in names}
        off = one_line(", ".join(names), 300)
        return f"{target.connector} refuses a schema, so AMOS switches off {off} there: {one_line(error.said, 300)}"
