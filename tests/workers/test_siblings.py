"""A question from a worker that another has invoked."""

from tests.support.driving import send
from tests.support.model_server import Say, call
from tests.workers.making import results, run, source, write

INVOKE = ("invoke_agent", {"agent_id": "other", "input": "Help."})


async def test_a_siblings_question_waits_across_a_restart_and_nothing_is_repeated(open_bench, server, work):
    write(work, ["ask_user", "create_reminder"], file="other.agent", id="other", name="Other")
    asks = Say(calls=[("create_reminder", {"title": "Pay"}), ("ask_user", {"question": "Which currency?"})])
    server.say(Say(calls=[INVOKE]), asks)
    paused = await run(bench := await open_bench(mode="auto"), write(work, ["invoke_agent"]))
    assert (paused.question.text, paused.receipt["actions"][0]["status"]) == ("Which currency?", "pending")
    await bench.__aexit__()
    server.say(call("invoke_agent", agent_id="other", input="They said dollars."), "In euros.", "All done.")
    done = await send(await open_bench(mode="auto", resume=True, worker="checker"), "Euros.")
    assert server.requests[-2].messages[-1]["content"] == "Euros."  # the user's words, not its caller's
    assert results(server)[-1]["output"] == "In euros." and done.text == "All done."
    assert [action["status"] for action in done.receipt["actions"]] == ["succeeded"]
    assert (work / "reminders.ics").read_text().count("BEGIN:VEVENT") == 1


async def test_a_sibling_never_gets_the_answer_to_another_question(open_bench, server, work):
    write(work, ["ask_user"], file="other.agent", id="other", name="Other")
    server.say(Say(calls=[("ask_user", {"question": "Who?"}), INVOKE]), call("ask_user", question="When?"))
    first = await run(bench := await open_bench(mode="auto"), write(work, ["invoke_agent", "ask_user"]))
    server.say(Say(calls=[INVOKE]))
    second = await send(bench, "Sam.")
    assert (first.question.text, second.question.text, len(server.requests)) == ("Who?", "When?", 3)
    server.say("I gave up.")
    assert (await send(bench, "Today.")).receipt["metadata"]["outcomeStatus"] == "pending"


async def test_a_caller_cannot_cite_what_only_its_sibling_saw(open_bench, server, work):
    write(work, ["query_csv"], file="other.agent", id="other", name="Other")
    server.say(Say(calls=[INVOKE]), call("query_csv", csv="a\n1"), "One row.")
    server.otherwise = "One [cite:e1]."
    path = write(work, ["invoke_agent"], sources=[source(required=False)])
    assert "never given" in (await run(await open_bench(mode="auto"), path)).reason
