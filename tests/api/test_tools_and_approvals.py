"""The host's own tools, and the callbacks that stand in for the user."""

import datetime

import pytest

from amos_tui import api
from tests.api.conftest import of_type
from tests.extensions.conftest import write
from tests.support.model_server import Say, call


async def outcomes(opened, server, *calls):
    server.say(Say(calls=list(calls)))
    events = []
    await opened.run("Go.", on_event=events.append)
    return [(event["status"], event["completion"]) for event in of_type(events, "tool_finished")]


async def test_typed_functions_get_typed_arguments_also_from_a_delegate(agent, server):
    async def weekday(day: datetime.date, json: bool = False):
        """Name the day."""
        return {"name": f"{day:%A}", "day": day}

    async with agent(tools=[api.Tool.of(weekday, read_only=True)], mode="plan") as opened:
        calls = [("weekday", {"day": "2027-01-04"}), ("weekday", {"day": "soon"}), ("weekday", {})]
        assert [status for status, _ in await outcomes(opened, server, *calls)] == [
            "succeeded",
            *["failed"] * 2,
        ]
        assert '{"name": "Monday", "day": "2027-01-04"}' in server.requests[1].text
        server.say(call("delegate", task="Look."), call("weekday", day="2027-01-05"))
        await opened.run("Go.")
    assert "Name the day." in server.requests[0].text and "Tuesday" in server.requests[-2].text


async def test_what_a_tool_changes_can_be_undone(agent, server, work):
    def stamp() -> None:
        (work / "a.txt").write_text("stamped")

    write(work / "a.txt", "mine")
    async with agent(tools=[api.Tool.of(stamp)]) as opened:
        await outcomes(opened, server, ("stamp", {}))
        assert "+stamped" in (await opened.command("/diff")).text
        await opened.command("/rewind 1 files --yes")
    assert (work / "a.txt").read_text() == "mine"


@pytest.mark.parametrize("fault", [TimeoutError, ConnectionResetError, ValueError, api.AmosError])
async def test_a_write_that_raises_is_not_repeated_unasked(agent, server, fault):
    paid = []

    def pay(amount: int) -> None:
        if amount > 100:
            raise api.ToolError("Too much.")
        paid.append(amount)
        raise fault("no reply")

    async with agent(tools=[api.Tool.of(pay)], mode="auto") as opened:
        assert await outcomes(opened, server, *(("pay", {"amount": n}) for n in (500, 5, 5))) == [
            ("failed", "settled"),
            ("failed", "unknown"),
            ("denied", "not_started"),
        ]
    assert paid == [5]


@pytest.mark.parametrize(
    ("options", "config", "runs", "asked"),
    [
        ({}, "", 2, 1),
        ({"mode": "auto"}, "", 2, 0),
        ({"mode": "plan"}, "", 0, 0),
        ({"mode": "auto"}, '[permissions]\nblocklist = ["ship"]', 0, 0),
    ],
)
async def test_a_tool_that_asks_is_under_the_mode_and_the_rules(
    agent, server, home, options, config, runs, asked
):
    shipped, approvals = [], []

    def ship(to: str) -> None:
        shipped.append(to)

    async def approve(approval):
        approvals.append(approval)
        return api.Decision(answer="session")

    write(home / "config.toml", config)
    async with agent(tools=[api.Tool.of(ship, ask=True)], approve=approve, **options) as opened:
        await outcomes(opened, server, ("ship", {"to": "Oslo"}), ("ship", {"to": "Rome"}))
    assert (len(shipped), len(approvals)) == (runs, asked)


@pytest.mark.parametrize(
    ("approve", "status", "told"),
    [
        (lambda approval: "+new" in approval.preview, "done", "a.txt"),
        (lambda approval: False, "done", "denied it"),
        (lambda approval: api.Decision(answer="deny", reason="Not today."), "done", "Not today."),
        (None, "blocked", "nobody is here"),
        (lambda approval: "no", "blocked", "returned 'no'"),
        (lambda approval: None, "blocked", "returned None"),
        (lambda approval: api.Decision(answer="no"), "blocked", "valid Decision"),
        (lambda approval: 1 / 0, "blocked", "ZeroDivisionError"),
    ],
)
async def test_only_a_clear_yes_allows_a_call(agent, server, work, approve, status, told):
    server.say(call("write_file", file_path="a.txt", content="new"))
    async with agent(approve=approve) as opened:
        assert (await opened.run("Go.")).status == status
    assert told in server.requests[1].messages[-1]["content"] and (work / "a.txt").exists() == (
        told == "a.txt"
    )
    assert ("Nobody can answer or approve" in server.requests[0].text) == (approve is None)


async def test_the_model_s_question_goes_to_the_callback(agent, server):
    server.say(call("ask_user", question="Which?", options=["Tea", "Cake"]))
    async with agent(ask=lambda question: question.options[1]) as opened:
        assert (await opened.run("Go.")).status == "done"
    assert "The user answered: Cake" in server.requests[1].text


async def test_only_a_real_error_is_a_failure(agent, server):
    errors = [None, False, "", 0, {}, 0.25, "No such item.", True, {"code": 7}]

    def create(which: int):
        if which == len(errors):
            raise api.ToolError("")
        return {"id": 7, "error": errors[which]}

    async with agent(tools=[api.Tool.of(create)]) as opened:
        found = await outcomes(opened, server, *(("create", {"which": n}) for n in range(len(errors) + 1)))
    assert [status for status, _ in found] == ["succeeded"] * 6 + ["failed"] * 4
