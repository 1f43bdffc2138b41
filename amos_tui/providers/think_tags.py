"""Telling reasoning from the answer, for models that write both into their text."""

import re

from amos_tui.schema.ports import StreamSink

_TAGS = {"<think>": "</think>", "<thought>": "</thought>", "[THINK]": "[/THINK]"}
_UNOPENED = re.compile(r"(?m)^</think>$")


class TaggedText:
    """Splits streamed text. Only a tag at the very start opens reasoning, so an answer may talk of tags."""

    def __init__(self, sink: StreamSink) -> None:
        self._sink = sink
        self._answer: list[str] = []
        self._thought: list[str] = []
        self._opening = self._held = ""
        self._decided = False
        self._closing = ""  # the tag that is awaited

    @property
    def thought(self) -> str:
        """The reasoning in its tags, as such a model wants it back."""
        return self._opening and f"{self._opening}{''.join(self._thought)}{_TAGS[self._opening]}\n\n"

    def add(self, delta: str) -> None:
        if self._answer:
            return self._say(delta)
        text, self._held = self._held + delta, ""
        if not self._decided:
            start = text.lstrip()
            self._opening = next((tag for tag in _TAGS if start.startswith(tag)), "")
            if not self._opening and any(tag.startswith(start) for tag in _TAGS):
                self._held = text
                return None
            self._decided, self._closing = True, _TAGS.get(self._opening, "")
            text = start.removeprefix(self._opening) if self._opening else text
        if self._closing:
            thought, closed, text = text.partition(self._closing)
            if closed:
                self._closing = ""
            elif (at := thought.rfind(self._closing[0])) >= 0 and self._closing.startswith(thought[at:]):
                thought, self._held = thought[:at], thought[at:]
            self._think(thought)
        return self._say(text.lstrip() if self._opening else text)

    def finish(self) -> str:
        """The whole answer."""
        (self._think if self._closing else self._say)(self._held)
        self._held, answer = "", "".join(self._answer)
        # Some chat templates write the opening tag themselves, so only the closing one arrives.
        if not self._opening and (end := _UNOPENED.search(answer)):
            before = answer[: end.start()]
            if "<think>" not in before and before.count("```") % 2 == 0:
                self._sink.add_reasoning(before)
                return answer[end.end() :].lstrip()
        return answer

    def _think(self, text: str) -> None:
        if text:
            self._thought.append(text)
            self._sink.add_reasoning(text)

    def _say(self, text: str) -> None:
        if text:
            self._answer.append(text)
            self._sink.add_text(text)
