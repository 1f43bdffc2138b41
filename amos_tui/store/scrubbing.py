"""Taking purged records out of one session's log, and out of the requests that were built from it."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping

from msgspec.structs import replace

from amos_tui.schema.events.base import Event
from amos_tui.schema.events.conversation import ContextAdded, ModelReplied, RunEnded
from amos_tui.schema.events.tools import ToolFinished, ToolStarted
from amos_tui.schema.events.window import WindowEdited
from amos_tui.schema.messages import Message, ToolCall
from amos_tui.schema.tokens import estimate_message
from amos_tui.schema.window import Item
from amos_tui.store import blobs, events, sessions
from amos_tui.store.codec import decode_event, encode
from amos_tui.store.database import Db

PURGED = "[purged by the user]"
PROBE_LENGTH = 80  # a copy that was shortened still starts with these characters
_HEADING = re.compile(r"^\[((?:[0-9a-f]+:)?e\d+)\] ", re.MULTILINE)


class Scrubber:
    """Removes purged records from one log.

    A window item has the id of the event that made it, so both are found by seq.
    """

    def __init__(self, db: Db, log: str, purged: Mapping[int, bool], quoted: Collection[str]) -> None:
        """Scan the log for what must be removed.

        `purged` maps record numbers to whether their call goes too. `quoted` holds the ids, as this session
        writes them, of the records that the evidence tools must not be left quoting.
        """
        self._db, self._log = db, log
        self.copies: dict[str, str] = {}  # text that may have been copied whole, and what takes its place
        self._receipts: dict[str, str] = {}
        self._titles: set[str] = set()
        self._results: dict[int, str] = {}
        self._calls: dict[int, set[str]] = {}
        self._arguments: list[bytes] = []  # as a string and as an object, since dialects differ
        self._nameless: set[int] = set()  # the events that lose their summary
        asked: dict[str, tuple[int, ToolCall]] = {}
        started: dict[str, int] = {}
        for logged in events.between(db, log):
            match event := logged.event:
                case ModelReplied():
                    asked |= {call.id: (logged.seq, call) for call in event.message.calls}
                case ToolStarted():
                    started[event.call_id] = logged.seq
                case ContextAdded() if event.evidence and event.evidence in purged:
                    self._mark_result(logged.seq, event.text, f"[e{event.evidence}] {PURGED}")
                    if purged[event.evidence]:
                        self._nameless.add(logged.seq)
                case ToolFinished():
                    call, intent = asked.pop(event.call_id, None), started.pop(event.call_id, logged.seq)
                    quotes = not event.evidence and any(n in quoted for n in _HEADING.findall(event.text))
                    if quotes or event.evidence in purged:
                        status = "" if quotes else event.text.partition("\n")[0] + "\n"
                        self._mark_result(logged.seq, event.text, status + PURGED)
                    if quotes or purged.get(event.evidence or 0):
                        self._mark_call(event, {logged.seq, intent}, call)

    def rewrite_events(self) -> None:
        changed = []
        without_receipts = replacer({_in_json(old): _in_json(new) for old, new in self._receipts.items()})
        for seq, _, kind, version, payload in events.payloads(self._db, self._log):
            event = decode_event(kind, version, payload)
            scrubbed = self._scrubbed(seq, event)
            stored = payload if scrubbed == event else encode(scrubbed)
            stored = without_receipts(stored)  # they turn up in indexes, summaries and state messages
            if stored != payload:
                changed.append((seq, version if scrubbed == event else event.VERSION, stored))
        for change in changed:
            events.rewrite(self._db, self._log, *change)
        sessions.drop_checkpoint(self._db, self._log)

    def drop_request_parts(self, content_starts: Iterable[str]) -> None:
        """Drop the stored request parts that hold purged text.

        A message is stored in its vendor's format, so one that holds a copy is dropped whole.
        """
        texts = [*(text[:PROBE_LENGTH] for text in self.copies), *content_starts]
        probes = [*map(_in_json, texts), *self._arguments]
        probes += [_in_json(_in_json(text).decode()) for text in texts]  # a worker's chunks are JSON in JSON
        query = "SELECT DISTINCT blob FROM request_parts WHERE session = ? AND +blob"
        rows = ((blob, blobs.salvage(self._db, blob)) for (blob,) in self._db.execute(query, (self._log,)))
        without_probes = replacer(dict.fromkeys(probes, b""))
        holding = [(self._log, blob) for blob, body in rows if without_probes(body) != body]
        self._db.executemany("UPDATE request_parts SET blob = NULL WHERE session = ? AND blob = ?", holding)

    def _mark_result(self, seq: int, text: str, stand_in: str) -> None:
        self._results[seq] = self.copies[text] = stand_in

    def _mark_call(self, event: ToolFinished, seqs: set[int], asked: tuple[int, ToolCall] | None) -> None:
        self._nameless |= seqs
        self._titles.add(f"{event.tool} {event.summary}")
        name = (f"e{event.evidence} " if event.evidence else "") + event.tool
        receipts = {
            f"{name} {summary}:": f"{name} {PURGED}:" for summary in (event.summary, event.summary[:80])
        }
        self._receipts |= receipts
        self.copies |= receipts
        if asked:
            seq, call = asked
            self._calls.setdefault(seq, set()).add(call.id)
            if call.parsed() != {}:
                self._arguments += [_in_json(call.arguments.strip()), call.arguments.strip().encode()]
            self.copies[f"{call.name} {call.arguments}"] = f"{call.name} {PURGED}"

    def _scrubbed(self, seq: int, event: Event) -> Event:
        nameless = seq in self._nameless
        match event:
            case ToolFinished() if seq in self._results:
                summary = PURGED if nameless else event.summary
                return replace(
                    event,
                    text=self._results[seq],
                    summary=summary,
                    diff="",
                    notice="",
                    seen={},
                    seen_in_part={},
                    image=None,
                )
            case ContextAdded() if seq in self._results:
                return replace(
                    event, text=self._results[seq], label=PURGED if nameless else event.label, image=None
                )
            case ToolStarted() if nameless:
                return replace(event, summary=PURGED)
            case ModelReplied() if seq in self._calls:
                return replace(event, message=self._without_calls(seq, event.message), reasoning_tokens=0)
            case WindowEdited():
                return replace(event, put=tuple(map(self._item, event.put)))
            case RunEnded() if any(title in event.reason for title in self._titles):
                return replace(event, reason=PURGED)
        return event

    def _item(self, item: Item) -> Item:
        if item.id in self._results and item.kind in ("result", "attachment", "feedback"):
            message = replace(item.message, text=self._results[item.id], images=())
        elif item.id in self._calls:
            message = self._without_calls(item.id, item.message)
        else:
            return item
        label = PURGED if item.kind == "attachment" and item.id in self._nameless else item.label
        return replace(item, message=message, label=label, estimate=estimate_message(message))

    def _without_calls(self, seq: int, message: Message) -> Message:
        """The reply with its purged calls' arguments emptied.

        The vendor's own form of the reply repeats the arguments, so it is dropped too.
        """
        calls = (replace(c, arguments="{}") if c.id in self._calls[seq] else c for c in message.calls)
        return replace(message, calls=tuple(calls), native=None)


def replacer(replacements: Mapping[bytes, bytes]) -> Callable[[bytes], bytes]:
    """A function that makes all these replacements in one pass, however many they are."""
    import re2

    options = re2.Options()
    options.encoding, options.max_mem, options.log_errors = re2.Options.Encoding.LATIN1, 2**28, False
    by_start: dict[bytes, list[bytes]] = {}
    for old in sorted(filter(None, replacements), key=len, reverse=True):
        by_start.setdefault(old[:PROBE_LENGTH], []).append(old)
    if not by_start:
        return lambda data: data
    starts = re2.compile(b"|".join(map(re2.escape, by_start)), options)

    def replace_all(data: bytes) -> bytes:
        pieces, done, at = [], 0, 0
        while found := starts.search(data, at):
            at = found.start() + 1
            if old := next((old for old in by_start[found[0]] if data.startswith(old, found.start())), None):
                pieces += [data[done : found.start()], replacements[old]]
                done = at = found.start() + len(old)
        return b"".join([*pieces, data[done:]])

    return replace_all


def _in_json(text: str) -> bytes:
    return encode(text)[1:-1]
