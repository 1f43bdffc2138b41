"""/evidence and /context evidence."""

import time
from contextlib import aclosing

from amos_tui.commands.intents import OpenCitations, OpenEvidence
from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result, Table, Text
from amos_tui.config.files import new_file
from amos_tui.evidence.queries import Scope, count_records, recent_records, shares_by_session, stored_size
from amos_tui.evidence.reading import caveats, check_offset, read_bytes, read_text
from amos_tui.evidence.references import REFERENCE, resolve
from amos_tui.schema.evidence import EvidenceRecord, passage_name, reference, title
from amos_tui.schema.live import Activity
from amos_tui.schema.text import local_time, one_line, plural, short_size

LISTED = 20
CHUNK = 8192
DAY = 86_400


@command("evidence", "Open the evidence browser", "[ID | QUERY]", group="Context & Session")
async def browser(call: Invocation) -> Result:
    if call.bench.launch.has_screen:
        return OpenEvidence(query=call.text)
    if call.text and not REFERENCE.fullmatch(call.text):
        return await search(call)
    return await show(call)


@command("context evidence", "List this session's latest records, or read one", "[ID [OFFSET]]")
async def show(call: Invocation) -> Result:
    session = call.bench.session
    if not (words := call.words(0, 2)):
        records = await recent_records(session.store, session.id, LISTED)
        total = await count_records(session.store, session.id)
        return Table(
            title=f"The latest {len(records)} of {plural(total, 'record')}",
            columns=("id", "time", "call", "outcome", "effect", "size"),
            rows=[
                (
                    r.id,
                    local_time(r.at, seconds=True),
                    one_line(title(r), 80),
                    _outcome(r),
                    r.effect,
                    short_size(r.size),
                )
                for r in records
            ],
            note="/context evidence ID reads one."
            if records
            else "No evidence yet: every tool result is kept here.",
            data=[_facts(call, record) for record in records],
        )
    record, start = await resolve(session, words[0]), call.number(words[1]) if words[1:] else 0
    text = await read_text(session.store, record)
    check_offset(record, text, start)
    chunk, name = text[start : start + CHUNK], reference(record, session.id)
    onward = start + CHUNK if start + CHUNK < len(text) else None
    ending = f"[more: /context evidence {name} {onward}]" if onward else "[end]"
    page = Text(
        text=f"{name} {title(record)}: {_outcome(record)}\n{chunk}\n{ending}",
        data=_facts(call, record) | {"text": chunk, "offset": start, "next": onward},
    )
    return page if words[1:] else OpenEvidence(query=name, headless=page)


@command("context evidence search", "Search the evidence of every session", "QUERY")
async def search(call: Invocation) -> Result:
    from amos_tui.evidence.search import Query, browse, matching_line

    if not (query := Query(call.text)).terms:
        raise call.misuse()
    rows: list[tuple[str, str, str]] = []
    async with aclosing(browse(call.bench.store, query, Scope(), call.bench.session.id)) as batches:
        async for hits in batches:
            viewer = call.bench.session.id
            rows += [
                (reference(h.record, viewer), one_line(title(h.record), 60), matching_line(query, h))
                for h in hits
            ]
            if len(rows) > LISTED:
                break
    more = "More match. Add words, or use /evidence." if len(rows) > LISTED else ""
    note = more if rows else "Nothing matches. In other sessions, words match from their start."
    return Table(title="Matches", columns=("id", "call", "passage"), rows=rows[:LISTED], note=note)


@command("context evidence citations", "Check the citations of the last answer")
async def citations(call: Invocation) -> Result:
    from amos_tui.evidence.answers import last_answer
    from amos_tui.evidence.citations import check

    answer = await last_answer(call.bench.session)
    rows = [(c.name, c.finding, c.claim, c.explanation) for c in await check(call.bench.session, answer)]
    table = Table(
        title="Citations",
        columns=("id", "finding", "claim", "explanation"),
        rows=rows,
        note="" if rows else "The last answer cites no evidence.",
    )
    return OpenCitations(answer=answer, headless=table)


@command("context evidence export", "Save a record's content as a file", "ID [FILE]")
async def export(call: Invocation) -> Result:
    bench, (name, *given) = call.bench, call.words(1, 2)
    record = await resolve(bench.session, name)
    body = bench.secrets.mask_bytes(
        await read_bytes(bench.store, record)
    )  # a secret may have become known since
    path = bench.workspace.resolve(given[0] if given else f"amos-{record.session}-{record.id}.txt")
    with new_file(path) as file:
        file.write(body)
    return Text(text=f"Exported {record.id} to {path}", data={"path": str(path)})


@command("context evidence purge", "Erase a record and every copy of it, for good", "ID [--yes]")
async def purge(call: Invocation) -> Result:
    from amos_tui.evidence import removal

    bench = call.bench
    bench.runs.require_idle("purge evidence")
    record = await resolve(bench.session, call.split_yes()[0].words(1)[0])
    plan = await removal.plan_purge(bench.store, record)
    others = [reference(other, bench.session.id) for other in plan.records if other != record]
    detail = (
        f"Its content and arguments leave the evidence, the conversation and past requests of "
        f"{plural(len(plan.sessions), 'session')}. "
        + (
            f"{plural(len(others), 'other record')} with the same content will lose it too: {_some(others)}. "
            if others
            else ""
        )
        + "Undo loses its copies of files that hold it. Its time and outcome stay, and so does what was said about it."
    )
    if not await call.confirm(f"Purge {record.id}, {one_line(title(record), 80)}, for good?", detail):
        return Text(text="Nothing was purged.")
    names = {name for gone in plan.records for name in (gone.summary, passage_name(gone, bench.session.id))}
    bench.runs.take_queued(
        [q for q in bench.runs.held if any(one_line(a.name, 400) in names for a in q.prompt.attachments)]
    )
    bench.runs.require_idle("purge evidence")  # a run may have begun during the question
    clean = await bench.runs.run_store_operation(
        Activity(label="purging"), lambda: removal.purge(bench.session, record)
    )
    if clean is None:
        return Text(text="Stopped. Nothing was purged.")
    text = f"Purged {_some([reference(record, bench.session.id), *others])}."
    if not clean:
        text += " Another program is reading the store: old pages stay in its log until that one closes."
    return Text(text=text, data={"purged": [reference(purged, bench.session.id) for purged in plan.records]})


@command(
    "context evidence prune",
    "Remove the content of records older than some days, after a preview",
    "DAYS [--yes]",
)
async def prune(call: Invocation) -> Result:
    from amos_tui.evidence import removal

    bench, days = call.bench, call.number(call.split_yes()[0].words(1)[0], 0, 36_500)
    before = time.time() - days * DAY
    if not (shares := await shares_by_session(bench.store, before)):
        return Text(text=f"No record is older than {plural(days, 'day')}.", data={"records": 0})
    count = sum(share.records for share in shares)
    what = f"{plural(count, 'record')} ({short_size(await stored_size(bench.store, before))})"
    lines = [
        f"{s.session} {s.title}: {plural(s.records, 'record')}, {short_size(s.size)}" for s in shares[:LISTED]
    ]
    if len(shares) > LISTED:
        lines.append(f"and {plural(len(shares) - LISTED, 'more session')}")
    lines.append("Their receipts stay, and so does what the conversations hold of them.")
    cutoff = local_time(before, seconds=True)
    question = f"Remove the content of {what} in {plural(len(shares), 'session')}, made before {cutoff}?"
    if not await call.confirm(question, "\n".join(lines)):
        return Text(text="Nothing was removed.")
    bench.runs.require_idle("remove evidence")
    await bench.runs.run_store_operation(
        Activity(label="pruning"), lambda: removal.expire(bench.session, before)
    )
    if left := sum(share.records for share in await shares_by_session(bench.store, before)):
        text = f"Stopped. The content of {count - left:,} of {what} was removed."
        return Text(text=text, data={"records": count - left})
    size = short_size(removal.size_on_disk(bench.store))
    return Text(text=f"Removed the content of {what}. The store now takes {size}.", data={"records": count})


@command("context evidence disk", "Show what the store takes on disk, and whose evidence is largest")
async def disk(call: Invocation) -> Table:
    from amos_tui.evidence.removal import size_on_disk

    store = call.bench.store
    shares, stored = await shares_by_session(store), await stored_size(store)
    count, on_disk = sum(share.records for share in shares), size_on_disk(store)
    return Table(
        title="Evidence by session, largest first",
        columns=("session", "title", "records", "size"),
        rows=[(s.session, s.title, f"{s.records:,}", short_size(s.size)) for s in shares[:LISTED]],
        note=f"{store.path} takes {short_size(on_disk)}, of which {short_size(stored)} is the content of "
        f"{plural(count, 'record')}. Equal content is stored once. Nothing is removed unless you ask: "
        "/context evidence prune DAYS.",
        data={"path": str(store.path), "bytes": on_disk, "content_bytes": stored, "sessions": shares},
    )


def _outcome(record: EvidenceRecord) -> str:
    return ", ".join([record.outcome.label, *caveats(record)])


def _some(names: list[str]) -> str:
    return ", ".join(names[:10]) + (f" and {len(names) - 10:,} more" if len(names) > 10 else "")


def _facts(call: Invocation, record: EvidenceRecord) -> dict[str, object]:
    fields = ("at", "tool", "summary", "effect", "size", "cut", "masked", "private", "purged")
    outcome = {"status": record.outcome.status, "completion": record.outcome.completion}
    return (
        {"id": reference(record, call.bench.session.id)}
        | outcome
        | {name: getattr(record, name) for name in fields}
    )
