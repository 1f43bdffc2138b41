import asyncio

import pytest

from amos_tui.commands.completion import complete
from amos_tui.commands.registry import execute
from amos_tui.headless.results import as_text
from amos_tui.schema.drafts import pasted, typed
from amos_tui.schema.errors import UsageError
from amos_tui.tools.mcp.elicitation import Elicitation
from amos_tui.workbench.attachments import prompt_from
from tests.extensions.conftest import called, declare, wire, write
from tests.extensions.test_mcp_results import HOTEL
from tests.support.driving import until
from tests.support.model_server import Say
from tests.support.screens import running


async def test_a_form_is_checked_reviewed_and_sent_or_else_refused(start, work, server, user):
    declare(work, h=HOTEL)
    bench = await start(trust=True, mode="auto")
    user.answers += ["Answer", "Birch", "two", "12", "2", "Yes", "", "Send", "Decline", "Answer", None]
    sent, declined, dismissed = await called(bench, server, *[("h__book", {"n": n}) for n in range(3)])
    assert "accept room='Birch' nights=2 breakfast=True" in sent.text
    assert "decline" in declined.text and "cancel" in dismissed.text
    first, *again = user.questions[2:5]
    assert "(2 of 4)" in first.text and "(4 of 4, optional)" in user.questions[6].text
    assert {question.detail for question in (first, *again)} == {"It takes a whole number, 1 to 9."}
    assert [question.text.removeprefix(first.text) for question in again] == [
        "\n✗ That answer does not fit. Give a whole number.",
        "\n✗ That answer does not fit. Give 9 or less.",
    ]
    assert all(question.text.startswith("The MCP server h ") for question in user.questions)


async def test_a_question_that_needs_the_older_protocol_names_the_setting(start, work, server, user):
    declare(work, new=HOTEL, old=HOTEL | {"protocol": "legacy"})
    bench = await start(trust=True, mode="auto")
    user.answers += ["Answer", "Ann", "Send"]
    failed, asked = await called(bench, server, ("new__check_in", {}), ("old__check_in", {}))
    assert all(
        'protocol = "legacy"' in said and "server new" in said for said in (failed.text, failed.notice)
    )
    assert failed.outcome.label == "failed" and asked.outcome.ok and "Ann" in asked.text


async def test_a_slow_answer_on_the_older_protocol_does_not_time_the_call_out(start, work, server, user):
    async def slowly(question):
        await asyncio.sleep(1.5)
        return "Accept"

    user.ask = slowly
    declare(work, w=wire(tool_timeout_sec=1))
    bench = await start(trust=True, mode="auto")
    (result,) = await called(bench, server, ("w__search", {"text": "ask"}))
    assert result.outcome.ok and "accept" in result.text


async def test_each_kind_of_field_and_a_page_to_visit(user):
    fields = {
        "tags": {
            "type": "array",
            "minItems": 1,
            "items": {"anyOf": [{"const": c, "title": c * 2} for c in "ab"]},
        },
        "size": {"type": "string", "enum": ["s", "l"], "enumNames": ["Small", "Large"]},
        "day": {"type": "string", "format": "date"},
        "share": {"type": "number", "minimum": "nonsense"},
    }
    user.answers += ["Answer", "bb", "(done)", "Large", "soon", "2030-01-02", "nan", "0.5", "Send"]
    asked = Elicitation(user, "s", "Please.")
    filled = {"tags": ["b"], "size": "l", "day": "2030-01-02", "share": 0.5}
    assert await asked.answer({"properties": fields}) == ("accept", filled)
    details = "\n".join(question.detail for question in user.questions)
    assert "Choose at least 1." in details and "It takes a date such as 2030-01-31." in details
    assert await asked.answer({"properties": ["nonsense"]}) == ("decline", None)
    user.answers.append("I will open it")
    assert await asked.answer({}, "http://127.0.0.1:1/pay") == ("accept", None)
    assert "127.0.0.1:1/pay" in user.questions[-1].detail


def test_a_script_attaches_a_resource_and_declines_a_question(amos, work, server):
    declare(work, h=HOTEL)
    server.say(Say(calls=[("h__book", {})]))
    done = amos.run("Book by @h:hotel://rules.md", "--trust", "--mode", "auto")
    assert done.returncode == 0 and "No dogs." in server.requests[0].text
    assert "decline" in server.requests[-1].text


async def test_the_question_is_a_dialog_on_the_screen(launch, work, server):
    declare(work, w=wire())
    server.say(Say(calls=[("w__search", {"text": "ask"})]))
    async with running(launch(interactive=True, trust=True, mode="auto")) as screen:
        await screen.see("Connected to the MCP server w")
        await screen.enter("Go.")
        await screen.see("The MCP server w has a question.")
        await screen.see("Sure?")
        assert len(server.requests) == 1


async def test_a_prompt_is_a_command_whose_text_is_never_run_or_expanded(start, work, server):
    write(work / "secret.txt", "CANARY")
    declare(work, h=HOTEL)
    bench = await start(trust=True, mode="auto")
    await execute(bench, "/mcp prompt h welcome Ann a quiet room")
    text = server.requests[-1].text
    assert "Greet Ann, who wants a quiet room." in text and text.count("</amos-attachment>") == 1
    assert "CANARY" not in text and not (work / "ran").exists()
    assert [option.label for option in complete(bench, "/h:")] == ["/h:welcome GUEST [WISH]"]
    await execute(bench, "/mcp__h__welcome wish=tea O'Neil")
    assert "Greet O'Neil, who wants tea." in server.requests[-1].text
    with pytest.raises(UsageError, match="Usage: /h:welcome GUEST"):
        await execute(bench, "/h:welcome")
    await called(bench, server, ("h__add_prompt", {}))
    await until(lambda: complete(bench, "/h:say-goodbye"))
    await execute(bench, "/mcp off h")
    assert complete(bench, "/h:") == []


async def test_resources_are_attached_by_a_typed_mention(start, work):
    declare(work, h=HOTEL)
    bench = await start(trust=True)
    text = "See @h:hotel://rules.md, @h:hotel://rooms/Alder。 (@h:hotel://map) @bob:hello"
    rules, room, picture = (await prompt_from(bench, typed(text))).attachments
    assert (rules.text, room.text) == ("No dogs.", "Alder faces south.") and picture.image
    assert "no file" not in str(bench.said)
    assert (await prompt_from(bench, pasted(text))).attachments == ()
    with pytest.raises(UsageError, match="did not give hotel://cellar"):
        await prompt_from(bench, typed("@h:hotel://cellar"))
    assert "@h:hotel://rooms/{name}" in as_text(await execute(bench, "/mcp info h"))
