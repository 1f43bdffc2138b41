"""Which chunks a run begins with, also as a follow-up."""

import pytest

from amos_tui.schema.tokens import estimate_text
from tests.support.driving import send
from tests.workers.making import citing, command, contracts, folder, id_of, run, source, supplied, write

WARRANTY = "The warranty lasts 24 months.\n"


def contents(server):
    return [item["content"] for item in supplied(server.requests[-1])]


def on_the_warranty(request):
    return f"Two years [cite:{id_of(request, 'warranty lasts')}]."


@pytest.fixture
async def small(open_bench, server):
    server.otherwise = citing
    return await open_bench(context_window=12_000)


async def test_a_source_that_fits_goes_whole_and_the_same_way_for_any_message(open_bench, server, work):
    server.otherwise, bench = citing, await open_bench(context_window=200_000)
    await run(bench, "ask-documents", "Who is supplier7?", **folder(work, files := contracts(1000)))
    assert contents(server) == list(files.values()) and "All of it is below." in server.requests[0].text
    await send(bench, "And supplier900?")
    assert supplied(server.requests[1]) == supplied(server.requests[0])


async def test_a_larger_source_fills_its_share_of_the_window_and_says_so(small, server, work):
    await run(small, "ask-documents", "Who is supplier299?", **folder(work, contracts(300)))
    block, target = small.spec().instructions[0].text, small.spec().route.target
    assert 0.85 < estimate_text(block) / ((target.window - target.reserve) / 2) < 1.1
    assert "supplier299" in contents(server)[0] and f"{len(contents(server))} of 300 chunks" in block


async def test_the_setting_caps_the_evidence(open_bench, server, work, home):
    (home / "config.toml").write_text("[workers]\nsource_tokens = 200\n")
    server.otherwise = citing
    await run(await open_bench(), "ask-documents", **folder(work, contracts(40)))
    assert 1 < len(contents(server)) < 8


async def test_a_large_source_does_not_crowd_out_a_small_one(small, server, work):
    folder(work, contracts(300), "large"), folder(work, contracts(20), "small")
    path = write(work, sources=[source("a", "folder"), source("b", "folder")])
    await run(small, path, "contract", sources={"a": "large", "b": "small"})
    assert sum(item["citation"].startswith("b: ") for item in supplied(server.requests[0])) == 20


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("返金は購入後三十日以内に申請してください。", "返金"),
        ("返金は購入後三十日以内に申請してください。", "返金の期限はいつですか？"),
        ("新しいiPhone15の保証について", "iphone15"),
        ("ﾊﾟｽﾜｰﾄﾞを変更する", "パスワード"),
        ("所有商品均须缴纳关税。", "税"),
        ("환불은 삼십 일 이내에 신청하세요.", "환불을 받으려면?"),
        ("กรุณาขอคืนเงินภายในสามสิบวัน", "คืนเงิน"),
        ("धनवापसी तीस दिनों में होगी।", "धनवापसी कब होगी?"),
        ("يجب تقديم طلب للاسترداد خلال ثلاثين يوما", "الاِسْتِرْدَاد"),
        ("יש לבקש את ההחזר בתוך חודש", "החזר"),
        ("Срок возврата составляет месяц.", "ВОЗВРАТ"),
        ("Η επιστροφή γίνεται σε ένα μήνα.", "ΕΠΙΣΤΡΟΦΗ"),
        ("Die Straße von Müller", "STRASSE muller"),
        ("Ask HR about it.", "HR?"),
        ("Raises SMTPResponseException.", 'exception "AND (a-b* NEAR'),
        ("Zebras are refunded.", " ".join(f"unheard{n} supplier contract" for n in range(3000)) + " zebra"),
    ],
    ids=lambda given: given[:20],
)
async def test_the_whole_question_is_searched_in_any_script(open_bench, server, work, home, text, question):
    (home / "config.toml").write_text("[workers]\nsource_tokens = 300\n")
    server.otherwise = citing
    await run(await open_bench(), "ask-documents", question, **folder(work, contracts(30) | {"z.md": text}))
    assert text in contents(server)


async def test_a_cited_chunk_stays_through_follow_ups_and_a_restart(small, open_bench, server, work):
    server.say(on_the_warranty)
    first = await run(
        small,
        "ask-documents",
        "How long is the warranty?",
        **folder(work, contracts(300) | {"z.md": WARRANTY}),
    )
    for _ in range(4):
        await send(small, "Which supplier has a contract?")
    await small.__aexit__()
    server.say(first.text)
    last = await send(
        await open_bench(context_window=12_000, resume=True, worker="ask-documents"), "In French"
    )
    assert (last.status, last.receipt["citations"][0]["file"]) == ("done", "z.md")
    assert contents(server).count(WARRANTY) == 1


async def test_a_follow_up_may_cite_a_chunk_that_only_an_earlier_request_held(small, server, work):
    await run(small, "ask-documents", "supplier299", **folder(work, contracts(300)))
    dropped = supplied(server.requests[0])[-1]
    server.say(f"This one [cite:{dropped['id']}].")
    result = await send(small, " ".join(f"supplier{n}" for n in range(200, 299)))
    assert dropped not in supplied(server.requests[1])
    assert (result.status, result.receipt["citations"][0]["sourceRequirementId"]) == ("done", "documents")


@pytest.mark.parametrize("now", ["The warranty lasts 36 months.\n", None])
async def test_a_cited_file_that_has_changed_is_never_carried_as_it_was(small, server, work, now):
    server.say(on_the_warranty)
    await run(small, "ask-documents", "warranty", **folder(work, contracts(300) | {"z.md": WARRANTY}))
    (work / "docs/z.md").write_text(now) if now else (work / "docs/z.md").unlink()
    await send(small, "Are you sure?")
    assert [text for text in contents(server) if "warranty" in text] == [now] * bool(now)
    assert "have changed since you cited them" in server.requests[-1].text


async def test_a_fork_carries_the_cited_chunk_too(small, server, work):
    server.say(on_the_warranty)
    first = await run(small, "ask-documents", "warranty", **folder(work, contracts(300) | {"z.md": WARRANTY}))
    await command(small, "/fork")
    server.say(first.text)
    assert (await send(small, "In French")).status == "done" and WARRANTY in contents(server)


async def test_another_indexed_source_does_not_change_the_ranking(small, server, work):
    await run(small, "ask-documents", **folder(work, {f"{n}.md": "zebra" for n in range(400)}, "zoo"))
    files = {f"{n}.md": f"A {'contract' if n % 4 == 0 else 'note'}, number {n}" for n in range(300)}
    await run(small, "ask-documents", "zebra contract", **folder(work, files | {"z.md": "A zebra"}))
    assert contents(server)[0] == "A zebra"


@pytest.fixture
def ranked(open_bench, server, work, home):
    """The chunks that a question brings from some files, among many that are beside the point."""

    async def ranked(question, files):
        (home / "config.toml").write_text("[workers]\nsource_tokens = 600\n")
        server.otherwise = citing
        await run(await open_bench(), "ask-documents", question, **folder(work, contracts(60) | files))
        return contents(server)

    return ranked


async def test_words_that_stand_together_outrank_the_same_words_apart(ranked):
    apart, together = "Notice one two three four five six period", "One two three four five six notice period"
    assert (await ranked("notice period", {"x.md": apart, "y.md": together}))[:2] == [together, apart]


async def test_another_form_of_a_word_is_found_after_the_word_itself(ranked):
    files = {"x.md": "Die Rechnungen kommen.", "y.md": "Die Rechnung kommt."}
    assert (await ranked("Rechnung", files))[:2] == [files["y.md"], files["x.md"]]


async def test_a_passage_in_other_words_is_found_through_the_best_match(ranked):
    files = {"y.md": "A holiday counts as annual leave.", "x.md": "Annual leave lasts 25 days."}
    assert (await ranked("holiday", files))[:2] == list(files.values())


async def test_an_exact_match_deep_in_a_long_file_leads_short_files_that_are_only_like_it(ranked):
    rows = "".join(f"Entry {n} was checked and filed as usual.\n" for n in range(8000))
    files = {
        "long.md": f"{rows}The Carlsberg order is late.\n",
        "a.md": "Carlson",
        "b.md": "The order is late.",
    }
    assert any("Carlsberg" in text for text in await ranked("Carlsberg", files))


async def test_a_word_that_is_in_nearly_every_chunk_is_still_found(ranked):
    files = {f"z{n}.md": f"Zebra {n}" for n in range(3100)}
    assert (await ranked("zebra unheard", files))[0].startswith("Zebra")


async def test_an_exact_quotation_comes_first(ranked):
    files = {"order.md": "Order late, order late.", "z.md": "As we said on Monday, the order is late."}
    assert (await ranked("the order is late", files))[0] == files["z.md"]
