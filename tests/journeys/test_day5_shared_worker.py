"""Run an `.agent` file that someone saved on Windows, and send it back with one change."""

import json

from tests.support.model_server import call
from tests.workers.making import INVOICES, TABLE, check, definition, evaluation, source, with_capsule

PROMPT = "Find the overdue invoices in {{params.invoices}}."
WORKER = definition(
    ["gmail.send", "shell.execute", "ask_user"],
    {"systemPrompt": PROMPT},
    name="Invoice check",
    description="Lists the invoices that are overdue.",
    parameters=[TABLE],
    sources=[source("terms")],
    evaluation=evaluation(
        check("terms-ready", "source-ready", "pre-run", sourceIds=["terms"]),
        check("polite", "invariant", severity="warning", assertion="It is polite."),
    ),
    senderOnly={"colour": "teal"},
)


def save(path, worker):
    path.write_bytes((json.dumps(worker, indent=2) + "\n").replace("\n", "\r\n").encode("utf-8-sig"))


def test_day(amos, start, configure, server, work):
    configure()
    save(file := work / "invoice-check.agent", WORKER)
    (work / "bad.csv").write_text("number,amount\nA-1,120\n")
    (work / "invoices.csv").write_text(INVOICES)
    (work / "terms.txt").write_text("Invoices are due in 30 days.")

    checked = amos("agent", "check", file.name)
    facts = ["overdue.", PROMPT, "claude-sonnet-4-6", "gmail.send", "shell.execute", "terms", "polite"]
    assert checked.returncode == 1 and all(fact in checked.stdout for fact in facts), checked.stdout

    with start() as term:
        term.see("ready ·")
        term.enter("/agent run invoice-check.agent", "nothing has run", "claude-sonnet-4-6", "gmail.send")
        term.see("shell.execute", "ask")
        term.press("y")
        term.see("Before it runs")

        # The form completes paths, and names the missing column before any model call.
        fill(term, "ba", "bad.csv", "down")
        fill(term, "te", "terms.txt", "down", "down")
        fill(term, "wo", "work big", "^s")
        term.see("✗ Invoices", "bad.csv", "due_date")
        assert not server.requests
        term.press("^u")
        term.see(without=["  bad.csv  "])
        server.say(call("ask_user", question="As of which date?"), "A-1 is overdue.")
        fill(term, "invoices", "invoices.csv", "^s")
        term.see("Invoice check", "goes to big on this machine", "As of which date?")
        term.quit()

    with start("-c") as term:
        term.see("As of which date?", "enter answer")
        term.turn("1 February 2030", "A-1 is overdue.", "passed", "skipped", "terms", "$0.00")
        assert len(server.requests) == 2 and "A-2,80" in server.requests[0].text

        # A new version is shown as a change, and its code stays off.
        code = with_capsule()
        newer = WORKER | {"version": "1.1.0", "$schema": code["$schema"]}
        newer["capabilityCapsules"] = code["capabilityCapsules"]
        newer["blueprint"] = WORKER["blueprint"] | code["blueprint"]
        newer["blueprint"]["tools"] = [*WORKER["blueprint"]["tools"], *code["tools"]]
        save(file, newer)
        term.enter(
            "/agent run invoice-check.agent", "Changed since", "1.1.0", "convert is off", "t read its code"
        )
        term.close()

        before = file.read_bytes().decode("utf-8-sig")
        term.enter(f"/agent edit invoice-check.agent {PROMPT} Be brief.", "brief.", "Saved")
    assert file.read_bytes().decode("utf-8-sig") == before.replace(PROMPT, f"{PROMPT} Be brief.")


def fill(term, typed, completed, *keys):
    term.press(typed, "tab")
    term.see(f"  {completed}  ")
    term.press(*keys)
